"""Secrets that span lines: private keys, and YAML block values."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .shapes import MASK

# RE2 patterns.
KEY_BEGINS = r"-{4,5} ?BEGIN[A-Z0-9 ]* PRIVATE KEY[A-Z ]*-{4,5}"
KEY_ENDS = KEY_BEGINS.replace("BEGIN", "END")

_KEY_ENDS = re.compile(KEY_ENDS.encode())
_BASE64 = rb"(?:[A-Za-z0-9+/=]|" + MASK + b")"
_RUN = re.compile(_BASE64 + b"+")
# A key on one line, as in JSON or an environment variable.
_INLINE_BODY = re.compile(
    rb"(?:(?:\\+[nr]| )*+" + _BASE64 + rb"{16,}+)+(?:(?:\\+[nr]| )++" + _BASE64 + b"++)?"
)
_LINE_TRIM = re.compile(rb"""(?:\\[nr]|[\s"',;\\$]|\^M| \+)*$""")
_BODY_RUN = 16
# Lines of something else, such as key headers or another job's output, that a key may be broken by.
_MOST_STRAY_LINES = 8
_LONGEST_KEY_LINE = 512


class Block(NamedTuple):
    spans: list[tuple[int, int]]
    # Where the text after the block starts; the text's length if the block may go on.
    end: int


def key_after(text: bytes, at: int) -> Block:
    """The body of the private key whose header ends at `at`. It stays masked if it never ends."""
    spans: list[tuple[int, int]] = []
    if inline := _INLINE_BODY.match(text, at):
        spans.append(inline.span())
        at = inline.end()
    if _KEY_ENDS.search(text, at, at + 80) and b"\n" not in text[at : at + 8]:
        return Block(spans, at)
    stray, after_body = 0, True
    for start, end in _lines_after(text, at):
        if _KEY_ENDS.search(text, start, min(end, start + _LONGEST_KEY_LINE)):
            return Block(spans, start)
        run = _last_run(text, start, end)
        is_long = run is not None and run[1] - run[0] >= _BODY_RUN
        if run and (is_long or (after_body and _is_alone(text, start, run))):
            spans.append(run)
        stray, after_body = (0 if is_long else stray + 1), is_long
        if stray > _MOST_STRAY_LINES or end - start > _LONGEST_KEY_LINE:
            return Block(spans, start)
    return Block(spans, len(text))


def key_before(text: bytes, at: int, floor: int) -> list[tuple[int, int]]:
    """The body of a private key that ends at `at` and has lost its header, as `tail` prints it."""
    spans: list[tuple[int, int]] = []
    end = at
    for distance in range(at):
        start = max(floor, text.rfind(b"\n", floor, end) + 1)
        run = _last_run(text, start, end)
        # The footer's own line and the body's short last line come first.
        if run and (run[1] - run[0] >= _BODY_RUN or (distance == 1 and _is_alone(text, start, run))):
            spans.append(run)
        elif distance:
            break
        if start == floor:
            break
        end = start - 1
    return spans


def indented_after(text: bytes, label_start: int) -> Block:
    """The lines that are indented deeper than the label at `label_start`."""
    depth = label_start - text.rfind(b"\n", 0, label_start) - 1
    spans: list[tuple[int, int]] = []
    for start, end in _lines_after(text, label_start):
        content = text[start:end].lstrip()
        if content and end - start - len(content) <= depth:
            return Block(spans, start)
        if content:
            spans.append((end - len(content), end))
    return Block(spans, len(text))


def _lines_after(text: bytes, at: int) -> Iterator[tuple[int, int]]:
    end = text.find(b"\n", at)
    while 0 <= end < len(text):
        start = end + 1
        end = text.find(b"\n", start)
        yield start, len(text) if end < 0 else end


def _last_run(text: bytes, start: int, end: int) -> tuple[int, int] | None:
    """The base64 that a line ends in, whatever numbers or file names stand before it."""
    start = max(start, end - _LONGEST_KEY_LINE)
    trimmed = _LINE_TRIM.search(text, start, end)
    end = trimmed.start() if trimmed else end
    runs = [run.span() for run in _RUN.finditer(text, start, end)]
    return runs[-1] if runs and runs[-1][1] == end else None


def _is_alone(text: bytes, line_start: int, run: tuple[int, int]) -> bool:
    """Whether a short run is a key's last line rather than the last word of a sentence."""
    return text[run[1] - 1 : run[1]] == b"=" or not text[line_start : run[0]].rstrip()[-1:].isalpha()
