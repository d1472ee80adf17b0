"""JSON, with or without comments and trailing commas.

Those are blanked out in a copy of the same length, so the standard parser finds every position.
"""

import json
import re
from typing import Any, NamedTuple

from .editor import Keys, line_end, line_start

_STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
# Each match passes over a stretch of data. Its group is the comment, or the comma, that follows.
_COMMENT = re.compile(rf'(?:[^"/]++|{_STRING})*+(//[^\r\n]*|/\*(?s:.*?)\*/)')
_LAST_COMMA = re.compile(rf'(?:[^",]++|{_STRING}|,(?!\s*+[\]}}]))*+(,)')
_SPACE = re.compile(r"\s*")
# It is only asked where a value ends, so it builds no objects.
_DECODER = json.JSONDecoder(object_pairs_hook=len)


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int
    comma: int | None


class _Container(NamedTuple):
    opening: int
    members: list[_Member]
    closing: int


class JsonEditor:
    blank = "{}\n"

    def __init__(self, *, comments: bool) -> None:
        self._comments = comments

    def load(self, text: str) -> Any:
        if self._comments:
            text = _blanked(_LAST_COMMA, _blanked(_COMMENT, text))
        try:
            return json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at")
            if text.startswith(("//", "/*"), error.pos) and not self._comments:
                cause = "this client allows no comments"
            elif text.startswith(("]", "}"), error.pos) and text[: error.pos].rstrip().endswith(","):
                cause = "a comma comes before the closing bracket"
            raise ValueError(f"line {error.lineno}: {cause}") from error

    def add(self, text: str, keys: Keys, value: Any) -> str:
        if not (bare := self._bare(text)).strip():
            return self.add(text + "\n" * (text[-1:] not in "\n") + self.blank, keys, value)
        (opening, members, closing), unit = self._container(bare, keys[:-1]), _unit(bare)
        label = "" if isinstance(keys[-1], int) else f"{json.dumps(keys[-1])}: "
        if not members:
            outer, inside = _indentation(bare, opening), text[opening + 1 : closing]
            at = opening + 1 + len(inside.rstrip())
            entry = f"\n{outer}{unit}{label}{_laid_out(value, outer + unit, unit)}"
            return text[:at] + entry + ("" if "\n" in text[at:closing] else f"\n{outer}") + text[at:]
        last = members[-1]
        after = last.end if last.comma is None else last.comma + 1
        # A list that ends in a comma goes on doing so.
        before, behind = (",", "") if last.comma is None else ("", ",")
        if "\n" not in bare[opening : members[0].start]:
            return f"{text[:after]}{before} {label}{_laid_out(value, '', None)}{behind}{text[after:]}"
        at, indentation = _past_comments(text, bare, after), _indentation(bare, members[0].start)
        entry = f"\n{indentation}{label}{_laid_out(value, indentation, unit)}{behind}"
        return text[:after] + before + text[after:at] + entry + text[at:]

    def replace(self, text: str, keys: Keys, value: Any) -> str:
        member = _member(self._container(self._bare(text), keys[:-1]), keys[-1])
        return text[: member.value] + _laid_out(value, "", None) + text[member.end :]

    def remove(self, text: str, keys: Keys) -> str:
        bare = self._bare(text)
        opening, members, closing = container = self._container(bare, keys[:-1])
        member = _member(container, keys[-1])
        start, end = len(text[: member.start].rstrip()), member.end
        # Without its line break, a comment above would swallow what follows us on our line.
        if bare[start - 1] != text[start - 1] and text[end : line_end(text, end)].strip(", \t\r"):
            start = member.start
        comma = member.comma
        if comma is None and len(members) > 1:
            comma = members[-2].comma
        cuts = [(start, end)] if comma is None else [(start, end), (comma, comma + 1)]
        if len(members) == 1 and text[opening:closing] == bare[opening:closing]:
            cuts = [(opening + 1, closing)]
        for start, end in sorted(cuts, reverse=True):
            text = text[:start] + text[end:]
        return text

    def _container(self, bare: str, keys: Keys) -> _Container:
        plain = _blanked(_LAST_COMMA, bare) if self._comments else bare
        container = _scan(bare, plain, _skip(bare, 0))
        for key in keys:
            container = _scan(bare, plain, _member(container, key).value)
        return container

    def _bare(self, text: str) -> str:
        return _blanked(_COMMENT, text) if self._comments else text


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    pieces, position = [], 0
    while found := pattern.match(text, position):
        pieces += text[position : found.start(1)], re.sub(r"[^\n]", " ", found[1])
        position = found.end()
    return "".join(pieces) + text[position:]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key[:80]!r} is there twice")
        found[key] = value
    return found


def _scan(bare: str, plain: str, opening: int) -> _Container:
    members: list[_Member] = []
    position = _skip(bare, opening + 1)
    while bare[position] not in "]}":
        start, key = position, len(members)
        if bare[opening] == "{":
            key, position = _DECODER.raw_decode(plain, position)
            position = _skip(bare, _skip(bare, position) + 1)
        end = _DECODER.raw_decode(plain, position)[1]
        following = _skip(bare, end)
        comma = following if bare[following] == "," else None
        members.append(_Member(key, start, position, end, comma))
        position = following if comma is None else _skip(bare, comma + 1)
    return _Container(opening, members, position)


def _member(container: _Container, key: str | int) -> _Member:
    return next(member for member in container.members if member.key == key)


def _skip(bare: str, position: int) -> int:
    found = _SPACE.match(bare, position)
    return found.end() if found else position


def _past_comments(text: str, bare: str, position: int) -> int:
    """Comments after the last member stay with it."""
    return position + len(text[position : _skip(bare, position)].rstrip())


def _indentation(bare: str, position: int) -> str:
    line = bare[line_start(bare, position) : position + 1]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unit(bare: str) -> str:
    found = re.search(r'\n([ \t]+)"', bare)
    return found[1] if found else "  "


def _laid_out(value: Any, indentation: str, unit: str | None) -> str:
    return json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", f"\n{indentation}")
