"""The journal's frames. docs/protocol.md defines the layout."""

import struct
import time
from zlib import crc32

MAGIC = b"\xf7mw1"
_CHECKED = struct.Struct("<BIqqQ")
_PREFIX_SIZE = len(MAGIC) + 4
HEADER_SIZE = _PREFIX_SIZE + _CHECKED.size

# The two kinds of output double as stream numbers.
OUTPUT, ERROR_OUTPUT = 0, 1
OPEN, START, END, RESIZE, GAP, CLOSE, SEAL, ENTER, LEAVE, HINT = range(2, 12)
# Never written: the reader reports unreadable bytes with it.
DAMAGE = 255


class Frame:
    __slots__ = ("clock_ms", "kind", "payload", "printed", "wall_ms")

    def __init__(self, kind: int, wall_ms: int, clock_ms: int, printed: int, payload: bytes) -> None:
        self.kind = kind
        self.wall_ms = wall_ms
        self.clock_ms = clock_ms
        # Bytes that the command had printed on this stream before. A jump shows a loss.
        self.printed = printed
        self.payload = payload


def header(kind: int, payload: bytes, printed: int = 0) -> bytes:
    wall_ms, clock_ms = time.time_ns() // 1_000_000, time.monotonic_ns() // 1_000_000
    checked = _CHECKED.pack(kind, len(payload), wall_ms, clock_ms, printed)
    return MAGIC + crc32(payload, crc32(checked)).to_bytes(4, "little") + checked


def decode(segment: bytes, at: int) -> tuple[Frame, int] | None:
    """The frame at `at` and where it ends, or None if no whole, sound frame is there."""
    start = at + HEADER_SIZE
    if start > len(segment) or not segment.startswith(MAGIC, at):
        return None
    kind, size, wall_ms, clock_ms, printed = _CHECKED.unpack_from(segment, at + _PREFIX_SIZE)
    end = start + size
    checksum = int.from_bytes(segment[at + len(MAGIC) : at + _PREFIX_SIZE], "little")
    if end > len(segment) or crc32(memoryview(segment)[at + _PREFIX_SIZE : end]) != checksum:
        return None
    return Frame(kind, wall_ms, clock_ms, printed, segment[start:end]), end


def next_sound_frame(segment: bytes, at: int) -> int:
    """Where reading can go on after damage at `at`."""
    while (at := segment.find(MAGIC, at + 1)) >= 0:
        if decode(segment, at):
            return at
    return len(segment)
