"""Preparing raw output for the emulator: bounded pieces, whole sequences, no binary data."""

import re
from collections.abc import Iterator

_UNFINISHED_SEQUENCE = re.compile(rb"\x1b(?:\[[0-?]{0,256}[ -/]{0,4}|[ -/]{0,4})\Z")
_UNFINISHED_STRING = re.compile(rb"\x1b(?:(\])[^\a\x18\x1a]*|[PX^_][^\x18\x1a]*)\Z")
_UNFINISHED_CHARACTER = re.compile(rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z")
_HOME = b"\x1b[H"

# Controls that neither text nor terminal programs have a use for. NUL is apart: `find -print0` is text.
_ODD = bytes([*range(1, 7), *range(0x10, 0x1B), *range(0x1C, 0x20)])
_ODD_AS_NUL = bytes.maketrans(_ODD, bytes(len(_ODD)))
_NOT_ODD = bytes(set(range(256)) - set(_ODD))
_TEXT = bytes([*range(0x20, 0x7F), *b"\r\n\t"])


def pieces(data: bytes, most_bytes: int, most_lines: int) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        size = most_bytes
        while data.count(b"\n", at, at + size) > most_lines:
            size //= 2
        yield data[at : at + size]
        at += size


def is_plain(data: bytes, *, piped: bool) -> bool:
    """Whether this is printable ASCII in lines, which an emulator would not change."""
    if data.translate(None, _TEXT) or (not piped and b"\t" in data):
        return False
    line_ends = data.count(b"\r\n")
    return data.count(b"\r", 0, -1) == line_ends and (piped or data.count(b"\n", 1) == line_ends)


def split_unfinished(data: bytes) -> tuple[bytes, bytes]:
    """Hold back a sequence or character that the end of `data` has cut."""
    start = data.rfind(b"\x1b")
    if start >= 0:
        if string := _UNFINISHED_STRING.match(data, start):
            # The payload is of no use, so an endless title or image costs nothing to wait for.
            return data[:start], b"\x1b]9999;" if string[1] else b"\x1bX"
        # With a J after it, going home is half of clearing the screen.
        if data[start:] == _HOME or _UNFINISHED_SEQUENCE.match(data, start):
            if data[start:] != _HOME and data.endswith(_HOME, 0, start):
                start -= len(_HOME)
            return data[:start], data[start:]
    character = _UNFINISHED_CHARACTER.search(data, max(0, len(data) - 3))
    return (data[: character.start()], character[0]) if character else (data, b"")


def around_binary(data: bytes) -> tuple[bytes, int, bytes]:
    """The text before any binary data, the size of that data, and the text after it."""
    odd = data.translate(None, _NOT_ODD)
    if len(odd) < 16 or len(set(odd)) < 6:
        return b"", 0, data
    flattened = data.translate(_ODD_AS_NUL)
    first, last = flattened.find(b"\0"), flattened.rfind(b"\0")
    if flattened.count(b"\0") * 25 < last - first:
        return b"", 0, data
    before = data[: data.rfind(b"\n", 0, first) + 1]
    if before.decode(errors="replace").count("\ufffd") * 10 > len(before):
        before = b""
    # Text resumes with the printable end of the data's last line.
    line_end = data.find(b"\r\n" if b"\r\n" in data[last:] else b"\n", last)
    after = b"" if line_end < 0 else data[len(data[:line_end].rstrip(_TEXT)) :]
    if after.decode(errors="replace").count("\ufffd") * 10 > len(after) or not after.strip():
        after = b""
    return before, len(data) - len(before) - len(after), after
