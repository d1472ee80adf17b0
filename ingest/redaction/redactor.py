"""One pass over the text that finds every secret, and the two ways of masking them."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from ...core import styled
from ...core.patterns import compile_pattern, compile_user_pattern
from . import blocks, labels
from .forgotten import Forgotten
from .shapes import MASK, REDACTED, SHAPES, Shape

Span = tuple[int, int]
# A value without quotes may run into the start of another rule, as in `TOKEN=a;mysql -pb`. So its end is
# read again. Reading all of it again would not be linear.
_READ_AGAIN_BYTES = 48
_MASKED_RUN = re.compile(b"(?:%s)+" % MASK)


class _Opener(NamedTuple):
    """The words that open a block, and the stretch of text in which the block is open."""

    words: bytes
    start: int
    end: int


class Redactor:
    def __init__(
        self, user_patterns: Sequence[str] = (), *, forgotten: Forgotten | None = None, built_in: bool = True
    ) -> None:
        self._forgotten, self._built_in = forgotten or Forgotten(), built_in
        self._user_patterns = [compile_user_pattern(pattern) for pattern in user_patterns]

    def field(self, text: bytes, *, command: bool = False) -> bytes:
        """Plain text with each secret replaced by [REDACTED]."""
        return seal(_masked(text, 0, self._find(text, command)[0]))

    def screen(self, context: bytes, above: bytes, visible: bytes) -> tuple[bytes, bytes, bytes]:
        """Mask styled text cell for cell, so that a program can still redraw it.

        `context` is what the previous call returned. It stands for text that has been stored
        already, and carries an open block into `above`, the text that has left the screen since.
        """
        texts = [context, styled.plain(above), styled.plain(visible)]
        _, above_at, visible_at, _ = accumulate(map(len, texts), initial=0)
        spans, openers = self._find(b"".join(texts), False)
        settled_end = above_at + texts[1].rfind(b"\n") + 1
        still_open = [opener.words for opener in openers if opener.start < settled_end <= opener.end]
        return (
            still_open[-1] + b"\n" if still_open else b"",
            _restyled(above, texts[1], _masked(texts[1], above_at, spans)),
            _restyled(visible, texts[2], _masked(texts[2], visible_at, spans)),
        )

    def pieces(self, pieces: list[bytes]) -> list[bytes]:
        """Mask styled text cell for cell. A secret may lie across the pieces."""
        texts = list(map(styled.plain, pieces))
        spans = self._find(b"".join(texts), False)[0]
        masked = []
        for piece, text, at in zip(pieces, texts, accumulate(map(len, texts), initial=0), strict=False):
            first = bisect_right(spans, at, key=lambda span: span[1])
            last = bisect_right(spans, at + len(text), key=lambda span: span[0])
            masked.append(_restyled(piece, text, _masked(text, at, spans[first:last])))
        return masked

    def suspects(self, texts: list[bytes]) -> set[int]:
        """The places of the plain texts in which any rule may find something, from one pass over them all."""
        joined, starts = b"\n".join(texts), [0, *accumulate(len(text) + 1 for text in texts)]
        found, at = {bisect_right(starts, start) - 1 for start, _ in self._forgotten.spans(joined)}, 0
        while at < len(joined) and (match := _scanner()[0].search(joined, at)):
            found.add(number := bisect_right(starts, match.start()) - 1)
            at = starts[number + 1]
        # These may be anchored to a text's ends.
        for pattern in self._user_patterns:
            found.update(number for number, text in enumerate(texts) if pattern.search(text))
        return found

    def _find(self, text: bytes, command: bool) -> tuple[list[Span], list[_Opener]]:
        spans, openers = self._find_built_in(text, command) if self._built_in else ([], [])
        for pattern in self._user_patterns:
            spans += (found.span(found.lastindex or 0) for found in pattern.finditer(text))
        return _merged(spans + self._forgotten.spans(text)), openers

    def _find_built_in(self, text: bytes, command: bool) -> tuple[list[Span], list[_Opener]]:
        scanner, rules = _scanner()
        spans: list[Span] = []
        openers: list[_Opener] = []
        at = key_end = indented_end = 0
        programs: set[str] = set()
        while found := scanner.search(text, at):
            group = found.lastindex
            rule, rule_groups = rules[group]
            start, at = found.span()
            if rule == blocks.KEY_BEGINS:
                if start >= key_end:
                    body, key_end = blocks.key_after(text, at)
                    spans += body
                    openers.append(_Opener(found[0], start, key_end))
            elif rule == blocks.KEY_ENDS:
                spans += blocks.key_before(text, start, min(key_end, start))
                key_end = max(key_end, at)
            elif rule in _LABEL_RULES:
                label_start, joint_start = found.span(group + 1)
                label = labels.Label(text, label_start, joint_start, at)
                if label.opens_block():
                    if label_start >= indented_end:
                        body, indented_end = blocks.indented_after(text, label_start)
                        spans += body
                        depth = label_start - text.rfind(b"\n", 0, label_start) - 1
                        words = b" " * depth + text[label_start:at] + b"|"
                        openers.append(_Opener(words, start, indented_end))
                elif secret := label.secret(command=command):
                    spans.append(secret)
                    # A key's header must still be seen: its body may lie on the next lines.
                    header = text.find(b"-----BEGIN", *secret)
                    at = _resumption(text, *secret) if header < 0 else header
                else:
                    spans += _shapes_within(text, label_start, joint_start)
                    # The next rule may start with the joint, as in `--auth --password` or `keydb://`.
                    at = joint_start
            elif rule in _OPTIONS:
                if rule not in programs:
                    programs.add(rule)
                    spans += _options(text, _OPTIONS[rule], start)
                at = start + 1
            elif rule_groups:
                secret = _secret_of(text, found, range(group + 1, group + 1 + rule_groups))
                spans.append(secret)
                # A shape that starts at a command's name has stepped over the arguments between.
                if secret[0] - start > 24:
                    spans += self._within(text, start + 1, secret[0], command)
                at = _resumption(text, *secret)
            else:
                spans.append((start, at))
        return spans, openers

    def _within(self, text: bytes, start: int, end: int, command: bool) -> list[Span]:
        return [(start + a, start + b) for a, b in self._find(text[start:end], command)[0]]


def seal(masked: bytes) -> bytes:
    """The form that is stored, which no longer shows how long a secret was."""
    return _MASKED_RUN.sub(REDACTED, masked) if MASK in masked else masked


_LABEL_RULES = (labels.ASSIGNED, labels.FLAGGED, labels.CONFIGURED)
# Ruling out an option takes the rest of the line. In the shared pass, each label on it would pay that again.
_OPTIONS = {shape.program: shape for shape in SHAPES if shape.program}
_compiled = cache(compile_pattern)


@cache
def _scanner() -> tuple[Any, dict[int, tuple[str, int]]]:
    """All rules as one expression, and for each rule's outer group the rule and its number of groups."""
    shapes = (shape.pattern for shape in SHAPES if not shape.program)
    patterns = [blocks.KEY_BEGINS, blocks.KEY_ENDS, *shapes, *_LABEL_RULES, *_OPTIONS]
    scanner = compile_pattern("|".join(f"(?P<rule{n}>{pattern})" for n, pattern in enumerate(patterns)))
    outer = [*sorted(scanner.groupindex.values()), scanner.groups + 1]
    return scanner, {outer[n]: (rule, outer[n + 1] - outer[n] - 1) for n, rule in enumerate(patterns)}


@cache
def _bare_shapes() -> Any:
    return compile_pattern("|".join(shape.pattern for shape in SHAPES if shape.example.startswith("|")))


def _shapes_within(text: bytes, start: int, end: int) -> list[Span]:
    """A token can pass for a label, when it happens to contain `key` and ends in `=`."""
    if end - start < 20:
        return []
    return [found.span() for found in _bare_shapes().finditer(text, start, end)]


def _options(text: bytes, shape: Shape, at: int) -> Iterator[Span]:
    """The secrets that one kind of program is given, from `at` on."""
    first, again, repeats_end = _compiled(shape.pattern), _compiled(shape.again), 0
    groups = range(1, first.groups + 1)
    while found := first.search(text, at):
        yield (secret := _secret_of(text, found, groups))
        at = _resumption(text, *secret)
        if found.start() >= repeats_end:
            while found:
                repeats_end = found.end()
                if found := again.match(text, repeats_end):
                    yield _secret_of(text, found, groups)


def _resumption(text: bytes, start: int, end: int) -> int:
    is_quoted = text[start - 1 : start] in (b'"', b"'")
    return end if is_quoted else max(start, end - _READ_AGAIN_BYTES)


def _secret_of(text: bytes, found: Any, groups: range) -> Span:
    """The group that matched, without its quotes."""
    start, end = max(map(found.span, groups))
    is_quoted = end - start > 2 and text[start] == text[end - 1] and text[start] in b"\"'"
    return (start + 1, end - 1) if is_quoted else (start, end)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return merged


def _masked(text: bytes, offset: int, spans: list[Span]) -> bytes:
    """`text`, which starts at `offset` of what `spans` refer to, with one MASK for each secret cell."""
    parts, at = [], 0
    for start, end in spans:
        start, end = max(start - offset, 0), min(end - offset, len(text))
        if start < end:
            lines = text[start:end].split(b"\n")
            parts += (text[at:start], b"\n".join(MASK * _cells(line) for line in lines))
            at = end
    return b"".join((*parts, text[at:])) if parts else text


def _cells(text: bytes) -> int:
    if text.isascii():
        return len(text)
    characters = text.decode(errors="replace")
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in characters)


def _restyled(original: bytes, text: bytes, masked: bytes) -> bytes:
    """Lines without a secret keep their colours."""
    if masked is text:
        return original
    lines = zip(original.split(b"\n"), masked.split(b"\n"), strict=True)
    return b"\n".join(line if MASK in line else coloured for coloured, line in lines)
