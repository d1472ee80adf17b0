"""Appends frames to a recording's journal. It never raises and never waits for the disk."""

import errno
import fcntl
import os
import time
from _thread import allocate_lock
from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice

from ..core.errors import describe
from ..core.paths import DataDir, open_private, remove_if_present
from ..core.uids import new_uid
from ..ipc import fields, frames
from ..ipc.journal import Journal
from .allowance import Allowance
from .sparing import Sparing

_SEGMENT_BYTES = 1 << 20
_MOST_DELAYED_FRAMES = 4096


class JournalWriter:
    def __init__(
        self,
        data: DataDir,
        opening: dict[str, object],
        output_cap: int,
        uid: str = "",
        *,
        is_brief: bool = False,
    ) -> None:
        """Takes the lock that says the recording is alive. This alone raises, if it cannot.

        One that `is_brief` is written all at once, and nobody reads it until it is `complete`.
        """
        self.data, self.journal = data, Journal(data, uid or new_uid())
        self.on_new_segment: Callable[[], object] = lambda: None
        # Why frames could not be written, once that has happened.
        self.problem = ""
        self._opening = fields.pack(opening)
        self._cap, self._is_brief = output_cap, is_brief
        self._allowance = Allowance(data.journal, output_cap)
        self._guard = allocate_lock()
        self._segment: int | None = None
        self._number = self._size = 0
        self._printed = [0, 0]
        # Frames other than output wait here while the disk refuses them.
        self._delayed: deque[bytes] = deque(maxlen=_MOST_DELAYED_FRAMES)
        self._lost_output: set[int] = set()
        # Sealed segments that hold only output from past the cap, oldest first: the number, and
        # for each stream the bytes in it and the bytes printed up to its end.
        self._droppable: deque[tuple[int, list[int], list[int]]] = deque()
        self._sparing = Sparing()
        self._segment_bytes = [0, 0]
        self._segment_is_droppable = False
        data.create()
        self._lock: int | None = None
        try:
            self._lock = self._claim()
        except OSError as error:
            # The first write that finds room claims it.
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
        self.event(frames.OPEN, opening)
        if not is_brief:
            self.seal()

    def output(self, data: bytes, stream: int = frames.OUTPUT) -> None:
        with self._guard:
            printed = self._printed[stream]
            self._printed[stream] += len(data)
            refusal = self._allowance.refusal(frames.HEADER_SIZE + len(data))
            if self._may_write(refusal) and self._write(frames.header(stream, data, printed), data):
                self._segment_is_droppable &= printed >= self._cap
                self._segment_bytes[stream] += len(data)
                self._lost_output.discard(stream)
            else:
                self._lost_output.add(stream)
            if self._size >= _SEGMENT_BYTES:
                self._seal()

    def event(self, kind: int, values: Mapping[str, object]) -> None:
        with self._guard:
            # Empty output carries the count, which tells the reader how much is missing.
            self._delayed += (frames.header(each, b"", self._printed[each]) for each in self._lost_output)
            self._lost_output.clear()
            payload = fields.pack(values)
            self._delayed.append(frames.header(kind, payload) + payload)
            self._write_delayed()
            if kind == frames.START:
                self._printed = [0, 0]
                self._droppable.clear()

    def seal(self) -> None:
        """End the open segment, so that it can be removed once it is saved."""
        with self._guard:
            self._write_delayed()
            self._seal()

    def complete(self) -> None:
        """Let a brief recording be read, unless some of it could not be written."""
        self.seal()
        if not self.problem:
            remove_if_present(self.journal.draft_flag)

    def release(self) -> None:
        """The recording is over."""
        self.seal()
        if self._lock is not None:
            fcntl.flock(self._lock, fcntl.LOCK_UN)

    def close(self) -> None:
        """Release it, in a process that lives on."""
        self.seal()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    @property
    def printed(self) -> int:
        """By the current command, so far."""
        return sum(self._printed)

    @property
    def is_behind(self) -> bool:
        return bool(self._delayed)

    def _claim(self) -> int:
        # The lock comes first: a directory without a held lock is a dead recording.
        lock = open_private(self.journal.lock, os.O_WRONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            os.mkdir(self.journal.directory, 0o700)
            if self._is_brief:
                os.close(open_private(self.journal.draft_flag, os.O_WRONLY))
        except OSError:
            os.close(lock)
            raise
        return lock

    def _may_write(self, refusal: str) -> bool:
        if refusal:
            self.problem = f"not recording until it can write again: {refusal}"
        return not refusal

    def _write_delayed(self) -> None:
        if self._delayed and self._may_write(self._allowance.refusal_of_events()):
            self._write()

    def _write(self, *parts: bytes) -> bool:
        try:
            if self._segment is None:
                if os.path.exists(self.journal.discard_flag):
                    self._delayed.clear()
                    return True
                self._begin_segment()
            while self._delayed:
                self._append(self._delayed[0])
                self._delayed.popleft()
                self._segment_is_droppable = False
            if parts:
                self._append(*parts)
        except Exception as error:
            self._abandon_segment()
            return self._may_write(describe(error))
        return True

    def _append(self, *parts: bytes) -> None:
        size = sum(map(len, parts))
        assert self._segment is not None
        written = os.writev(self._segment, parts)
        while written < size:
            written += os.write(self._segment, b"".join(parts)[written:])
        self._size += size

    def _begin_segment(self) -> None:
        if not os.path.isdir(self.journal.directory):
            # Someone has deleted it, or the disk had no room for it.
            self.data.create()
            remove_if_present(self.journal.lock)
            self._lock = self._claim()
            self._delayed.appendleft(frames.header(frames.OPEN, self._opening) + self._opening)
        # Numbered by the clock, so that a relay that replaces a killed one goes on in order.
        self._number = max(time.monotonic_ns(), self._number + 1)
        self._segment = open_private(self.journal.segment_path(self._number), os.O_WRONLY | os.O_EXCL)
        self._size, self._segment_bytes, self._segment_is_droppable = 0, [0, 0], True
        self.on_new_segment()

    def _abandon_segment(self) -> None:
        """Take back half a frame, so that a full disk does not read as damage."""
        if self._segment is not None:
            segment, self._segment = self._segment, None
            path = self.journal.segment_path(self._number)
            try:
                os.ftruncate(segment, self._size)
                if self._size:
                    self._allowance.sealed(path, self._size)
                else:
                    os.unlink(path)
            except OSError:
                pass
            os.close(segment)

    def _seal(self) -> None:
        if self._segment is None:
            return
        try:
            self._append(frames.header(frames.SEAL, b""))
            if self._segment_is_droppable:
                self._drop_old_output()
        except OSError:
            pass
        self._abandon_segment()

    def _drop_old_output(self) -> None:
        """Keep the journal bounded when a flood outruns the daemon."""
        self._droppable.append((self._number, self._segment_bytes, self._printed.copy()))
        for entry in list(islice(self._droppable, 3)):
            number, sizes, ends = entry
            # A flood on one stream must not take the last words of the other.
            streams = zip(sizes, ends, self._printed, strict=True)
            needed = any(size and printed - end <= self._cap // 2 for size, end, printed in streams)
            path = self.journal.segment_path(number)
            if not needed or not os.path.exists(path):
                self._droppable.remove(entry)
                later = (self.journal.segment_path(each[0]) for each in self._droppable if each[0] > number)
                if not self._sparing.spares(path, next(later, None)):
                    remove_if_present(path)
                    self._allowance.removed(path)
