"""Files with one JSON record a line, which grow at their end.

A read goes on from a saved offset. What the translator needs from earlier lines, such as the header or a
call that awaits its result, is not saved: the cursor names those lines, and they are translated again.
"""

import io
import os
from collections.abc import Iterable, Iterator
from typing import IO
from zlib import crc32

import msgspec
import zstandard

from . import records
from .damage import glued_at, repaired
from .files import open_regular
from .reader import LARGEST_RECORD
from .records import Checkpoint, Header, Record, Tally

_HUGE_LINE = 1 << 20
_CHECKPOINT_BYTES = 4 << 20
_SAMPLED_BYTES = 1024
_MOST_LINES_KEPT = 256
_MOST_LINES_JOINED = 16
# Where a line begins, and its length.
_Span = tuple[int, int]


class Translator:
    """Turns one file's lines into records. It may remember what the lines that it keeps can tell again."""

    def __init__(self, path: str, tally: Tally) -> None:
        self.path, self.tally = path, tally
        self.kept: dict[str, _Span] = {}
        # Of the line in hand. Its start is a key for a record that has no id.
        self.span: _Span = (0, 0)

    def translate(self, line: bytes) -> Iterable[Record]:
        """Decode before changing anything: after a ValueError the line may come again, repaired."""
        raise NotImplementedError

    def keep(self, name: str) -> None:
        """Have this line translated again when a later read begins. Only its `Header`s then count."""
        self.kept[name] = self.span

    def release(self, name: str) -> None:
        self.kept.pop(name, None)


class _Cursor(msgspec.Struct, array_like=True):
    offset: int = 0
    # Of the file's first bytes and those before the offset, which tells a file that was rewritten.
    checksum: int = 0
    kept: list[_Span] = []


def read_lines(translator: Translator, cursor: bytes) -> Iterator[Record]:
    """All of `Reader.read` for such a file. One that ends in .zst is read whole."""
    with open_regular(translator.path) as raw:
        if translator.path.endswith(".zst"):
            yield from _read_compressed(translator, raw)
            return
        descriptor, tally = raw.fileno(), translator.tally
        saved = msgspec.msgpack.decode(cursor, type=_Cursor) if cursor else _Cursor()
        if saved.checksum != _checksum(descriptor, saved.offset):
            tally[records.REWRITTEN] += 1
            saved = _Cursor()
        counted = tally.copy()
        for start, size in saved.kept:
            translator.span = start, size
            again = _translated(translator, os.pread(descriptor, size, start)) or ()
            yield from (record for record in again if isinstance(record, Header))
        tally.clear()
        tally.update(counted)
        file = io.BufferedReader(io.FileIO(descriptor, closefd=False), 1 << 18)
        for found, offset in _stretches(translator, file, file.seek(saved.offset)):
            yield from found
            kept = sorted(set(translator.kept.values()))
            del kept[_MOST_LINES_KEPT // 2 : -_MOST_LINES_KEPT // 2]
            yield Checkpoint(msgspec.msgpack.encode(_Cursor(offset, _checksum(descriptor, offset), kept)))


def _read_compressed(translator: Translator, raw: IO[bytes]) -> Iterator[Record]:
    translator.tally[records.COMPRESSED] += 1
    try:
        stream = zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True)
        for found, _ in _stretches(translator, io.BufferedReader(stream, 1 << 18), 0):
            yield from found
            yield Checkpoint(b"")
    except zstandard.ZstdError as error:
        raise ValueError("it cannot be decompressed") from error


def _stretches(translator: Translator, file: IO[bytes], offset: int) -> Iterator[tuple[list[Record], int]]:
    """The records of a few megabytes at a time, and the offset from which to go on after them."""
    tally, found, reported = translator.tally, [], offset
    # Lines that are no JSON alone. A string may have had raw newlines in it.
    broken: list[bytes] = []
    while line := file.readline(LARGEST_RECORD):
        size = len(line)
        if size == LARGEST_RECORD and line[-1] != 10:
            while line and line[-1] != 10:
                size += len(line := file.readline(_HUGE_LINE))
            tally[records.TOO_LARGE] += 1
            offset += size
            continue
        translator.span = offset, size
        translated = _translated(translator, line, is_whole=line[-1] == 10)
        if translated is None and broken:
            joined = b"".join([*broken, line])
            translator.span = offset + size - len(joined), len(joined)
            if (translated := _mended(translator, joined)) is not None:
                broken = []
        if translated is None and line[-1] != 10:
            tally[records.TORN] += 1
            break
        offset += size
        if translated is None and len(broken) < _MOST_LINES_JOINED:
            broken.append(line)
            continue
        if broken:
            tally[records.DAMAGED] += len(broken)
            broken = [line] if translated is None else []
        if size > _HUGE_LINE:
            tally[records.HUGE] += 1
        found += translated or ()
        if offset - reported >= _CHECKPOINT_BYTES:
            yield found, offset
            found, reported = [], offset
    if broken:
        tally[records.DAMAGED] += len(broken)
    yield found, offset


def _translated(translator: Translator, line: bytes, *, is_whole: bool = True) -> list[Record] | None:
    """None if no record can be got from the line."""
    try:
        return list(translator.translate(line))
    except (ValueError, RecursionError):
        pass
    if not line.strip():
        return []
    if b"\0\0" in line or line[0] == 0:
        pieces = [piece for piece in line.replace(b"\0", b"\n").splitlines() if piece.strip()]
        # A file can grow before its data arrives.
        if not is_whole and line[-1] == 0:
            return None
        translator.tally[records.NUL_RUNS] += 1
        return _each(translator, pieces)
    if (found := _mended(translator, line)) is not None:
        return found
    if is_whole and (at := glued_at(line)):
        return _each(translator, [line[:at], line[at:]])
    return None


def _each(translator: Translator, pieces: list[bytes]) -> list[Record]:
    found = []
    for piece in pieces:
        if (translated := _mended(translator, piece)) is None:
            translator.tally[records.DAMAGED] += 1
        found += translated or ()
    return found


def _mended(translator: Translator, text: bytes) -> list[Record] | None:
    tally = translator.tally
    try:
        try:
            # A wrong type may be noticed before the text turns out to be cut off.
            msgspec.json.decode(text.decode(), type=msgspec.Raw)
        except ValueError:
            text = repaired(text, tally)
    except (ValueError, RecursionError):
        return None
    try:
        return list(translator.translate(text))
    except (ValueError, RecursionError):
        tally[records.MISSHAPEN] += 1
        return []


def _checksum(descriptor: int, offset: int) -> int:
    size = min(offset, _SAMPLED_BYTES)
    return crc32(os.pread(descriptor, size, 0) + os.pread(descriptor, size, offset - size))
