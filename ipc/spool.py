"""A journal that a shell appends to by itself, with no recorder. docs/protocol.md defines the records."""

import os
from collections.abc import Iterator

from ..core.paths import DataDir, open_private
from . import fields, frames
from .journal import SEGMENT_DONE, Journal, Position

# The records come after any real segment.
_SEGMENT = SEGMENT_DONE - 1
_RECORD_END = b"\x1e\n"
_BLOCK = 1 << 20
# The year 3084. A much later time could be neither stored nor printed.
_LATEST_MS = 1 << 45


class Spool(Journal):
    """The shell keeps the file's name, so saved records are overwritten with zeros instead of removed."""

    def __init__(self, data: DataDir, uid: str) -> None:
        super().__init__(data, uid)
        self._owner = f"{self.directory}/owner"

    def adopt(self, shell_pid: int) -> None:
        with open(self._owner, "w", encoding="ascii", opener=open_private) as owner:
            owner.write(f"{shell_pid} {_birth(shell_pid)}")
        os.close(open_private(self.spool, os.O_WRONLY))

    def is_alive(self) -> bool:
        try:
            with open(self._owner, encoding="ascii") as owner:
                pid, _, birth = owner.read().partition(" ")
            return _birth(int(pid)) == birth
        except (OSError, ValueError):
            return False

    def segments(self) -> list[int]:
        try:
            with open(self.spool, "rb", buffering=0) as spool:
                last = os.pread(spool.fileno(), 1, max(0, os.fstat(spool.fileno()).st_size - 1))
        except FileNotFoundError:
            last = b""
        return super().segments() + [_SEGMENT] * (last not in (b"", b"\0"))

    def read(self, after: Position, *, alive: bool) -> Iterator[tuple[frames.Frame, Position]]:
        yield from (each for each in super().read(after, alive=False) if each[1][0] != _SEGMENT)
        at = after[1] if after[0] == _SEGMENT else 0
        try:
            with open(self.spool, "rb") as spool:
                spool.seek(at)
                *records, _unfinished = spool.read().split(_RECORD_END)
        except (OSError, ValueError):
            records = []
        for record in records:
            end = at + len(record) + len(_RECORD_END)
            *first, last = _frames_of(record.lstrip(b"\0"))
            # A turn may stop between the two frames of a record. The first is harmless to repeat.
            yield from ((frame, (_SEGMENT, at)) for frame in first)
            yield last, (_SEGMENT, end)
            at = end
        if not alive:
            yield frames.Frame(frames.CLOSE, 0, 0, 0, b"unseen=1\0untimed=1"), (_SEGMENT, at)

    def release(self, saved: Position) -> None:
        super().release(saved)
        if saved[0] < _SEGMENT or not os.path.exists(self.spool):
            return
        with open(self.spool, "r+b", buffering=0) as spool:
            end = min(saved[1], os.fstat(spool.fileno()).st_size)
            while end:
                start = max(0, end - _BLOCK)
                used = len(os.pread(spool.fileno(), end - start, start).lstrip(b"\0"))
                os.pwrite(spool.fileno(), bytes(used), end - used)
                end = start if used == end - start else 0


def _frames_of(record: bytes) -> list[frames.Frame]:
    try:
        kind, seconds, clock, status, stages, cwd, line = record.split(b"\x1f", 6)
        # bash writes the locale's decimal mark.
        wall_ms = int(float(seconds.replace(b",", b".")) * 1000)
        clock_ms = int(clock) if clock else wall_ms
        if not (0 <= wall_ms < _LATEST_MS and abs(clock_ms) < _LATEST_MS):
            raise ValueError
    except (ValueError, OverflowError):
        return [frames.Frame(frames.DAMAGE, 0, 0, 0, b"")]
    if kind == b"B":
        line = fields.history_entry(line).removesuffix(b"\n")
    found: list[tuple[int, dict[str, object]]] = [(frames.END, {"status": status, "stages": stages})]
    if kind in (b"B", b"C") and line and not line.startswith(b" "):
        found.append((frames.START, {"command": line, "cwd": cwd, "capture_kind": "hook"}))
    return [frames.Frame(each, wall_ms, clock_ms, 0, fields.pack(values)) for each, values in found]


def _birth(pid: int) -> str:
    """When a process started, which tells it from a later one with the same pid."""
    if os.path.exists("/proc/self/stat"):
        with open(f"/proc/{pid}/stat", "rb") as stat:
            state, *values = stat.read().rpartition(b")")[2].split()
        return "" if state == b"Z" else values[18].decode()
    import psutil

    try:
        return str(int(psutil.Process(pid).create_time()))
    except psutil.Error:
        return ""
