"""Styled text, the form that output is stored in.

It is UTF-8 whose only controls are newline, tab and colour (SGR) sequences. No colour
reaches past the end of a line, so the text can be cut between any two lines.
"""

import re

_COLOUR = re.compile(rb"\x1b\[[0-9:;]*m")
# A cut moves this far, at most, to fall between lines or words.
_CUT_REACH = 512


def plain(styled: bytes) -> bytes:
    return _COLOUR.sub(b"", styled) if b"\x1b" in styled else styled


def cut(styled: bytes, size: int, *, round_up: bool = False) -> tuple[bytes, bytes]:
    """Split near `size` plain bytes: never after that point, or with `round_up` never before it."""
    text = plain(styled)
    if size >= len(text):
        return styled, b""
    at = _boundary(text, size, round_up)
    if text is styled:
        return text[:at], text[at:]
    *before, rest = styled.split(b"\n", text.count(b"\n", 0, at))
    column = at - text.rfind(b"\n", 0, at) - 1
    if column:
        line, newline, after = rest.partition(b"\n")
        rest = plain(line) + newline + after
    return b"\n".join([*before, rest[:column]]), rest[column:]


def _boundary(text: bytes, size: int, round_up: bool) -> int:
    reach = min(_CUT_REACH, (len(text) - size if round_up else size) // 2)
    for separator in (b"\n", b" "):
        if round_up:
            found = text.find(separator, max(size - 1, 0), size + reach)
        else:
            found = text.rfind(separator, size - reach, size)
        if found >= 0:
            return found + 1
    while 0 < size < len(text) and text[size] & 0xC0 == 0x80:
        size += 1 if round_up else -1
    return size


def cut_marker(stored: int, original: int, *, at_line_start: bool) -> bytes:
    """What stands in place of the middle of a text that was over its cap."""
    return b"%s[TRUNCATED: stored %d of %d bytes]\n" % (b"" if at_line_start else b"\n", stored, original)


def cap_shares(cap: int) -> tuple[int, int]:
    """How many bytes of the start and of the end fit in `cap` beside the marker."""
    head = max(1, cap // 2)
    return head, max(1, cap - head - min(64, cap // 4))


def capped(text: bytes, cap: int) -> bytes:
    if len(text) <= cap:
        return text
    head_size, end_size = cap_shares(cap)
    head = text[: _boundary(text, head_size, False)]
    end = text[_boundary(text, len(text) - end_size, True) :]
    return head + cut_marker(len(head) + len(end), len(text), at_line_start=head.endswith(b"\n")) + end
