"""The journal on disk: a directory of numbered segments and a lock for each recording.

It is the only place where unredacted bytes exist.
"""

import fcntl
import os
import time

from ..core.paths import DataDir, remove_if_present
from ..core.uids import is_uid
from . import frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# A segment's number, and a byte offset in it.
Position = tuple[int, int]
SEGMENT_DONE = 1 << 62
_DRAFT = "draft"


def recordings(data: DataDir) -> list[str]:
    return [name for name in _names(data.journal) if is_uid(name)]


def remove_stray_locks(data: DataDir) -> None:
    """A recorder killed between taking its lock and making its directory leaves one."""
    names = set(_names(data.journal))
    for uid in {name.removesuffix(".lock") for name in names} - names:
        journal = Journal(data, uid)
        try:
            if time.time() - os.path.getmtime(journal.lock) > 60 and not journal.is_alive():
                os.unlink(journal.lock)
        except FileNotFoundError:
            pass


def journal_of(data: DataDir, uid: str) -> "Journal":
    journal = Journal(data, uid)
    if os.path.exists(journal.spool):
        from .spool import Spool

        return Spool(data, uid)
    return journal


class Journal:
    def __init__(self, data: DataDir, uid: str) -> None:
        self.uid = uid
        self.directory = f"{data.journal}/{uid}"
        self.lock = f"{self.directory}.lock"
        self.discard_flag = f"{self.directory}/discarded"
        self.purge_flag = f"{self.directory}/purged"
        self.pause_flag = f"{self.directory}/paused"
        self.draft_flag = f"{self.directory}/{_DRAFT}"
        self.hint_fifo = f"{self.directory}/hints"
        self.spool = f"{self.directory}/spool"

    def is_alive(self) -> bool:
        """Whether a recorder still holds the lock."""
        try:
            with open(self.lock, "rb", buffering=0) as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def has_backlog(self) -> bool:
        return bool(self.segments()) or not self.is_alive()

    def segment_path(self, number: int) -> str:
        return f"{self.directory}/{number:020}.seg"

    def carry_path(self, position: Position) -> str:
        """Holds the unfinished word or escape that goes with the text saved up to `position`."""
        return f"{self.directory}/{position[0]:020}-{position[1]:020}.carry"

    def segments(self) -> list[int]:
        if _DRAFT in (present := _names(self.directory)):
            return []
        names = (name.removesuffix(".seg") for name in present if name.endswith(".seg"))
        return sorted(int(name) for name in names if name.isdecimal())

    def read(self, after: Position, *, alive: bool) -> "Iterator[tuple[frames.Frame, Position]]":
        """Each frame past `after`, with the position that follows it."""
        # A listing may miss a file made while it runs, yet show a later one. The second cannot.
        newest = max(self.segments(), default=0)
        for number in self.segments():
            if after < (number, SEGMENT_DONE) and number <= newest:
                start = after[1] if number == after[0] else 0
                yield from self._read_segment(number, start, growing=alive and number == newest)

    def _read_segment(
        self, number: int, start: int, *, growing: bool
    ) -> "Iterator[tuple[frames.Frame, Position]]":
        try:
            with open(self.segment_path(number), "rb") as file:
                file.seek(start)
                segment = file.read()
        except FileNotFoundError:
            return  # dropped in a flood; the next frame's count shows how much
        at = 0
        while at < len(segment):
            if decoded := frames.decode(segment, at):
                frame, at = decoded
                if frame.kind == frames.SEAL:
                    break
            elif growing:
                return
            else:
                frame, at = frames.Frame(frames.DAMAGE, 0, 0, 0, b""), frames.next_sound_frame(segment, at)
            yield frame, (number, start + at)
        else:
            if growing:
                return
        yield frames.Frame(frames.SEAL, 0, 0, 0, b""), (number, SEGMENT_DONE)

    def release(self, saved: Position) -> None:
        """Remove what the store has made needless."""
        self.drop_carries(saved)
        for number in self.segments():
            if (number, SEGMENT_DONE) <= saved:
                remove_if_present(self.segment_path(number))

    def erase(self, saved: Position) -> None:
        """As `release`, and also what has been saved of a segment that is still being written."""
        self.release(saved)
        try:
            with open(self.segment_path(saved[0]), "r+b") as segment:
                segment.write(bytes(min(saved[1], os.fstat(segment.fileno()).st_size)))
        except FileNotFoundError:
            pass

    def drop_carries(self, before: Position = (SEGMENT_DONE, SEGMENT_DONE)) -> None:
        limit = os.path.basename(self.carry_path(before))
        for name in _names(self.directory):
            if name.endswith(".carry") and name < limit:
                remove_if_present(f"{self.directory}/{name}")

    def remove(self) -> None:
        import shutil

        shutil.rmtree(self.directory, ignore_errors=True)
        remove_if_present(self.lock)


def _names(directory: str) -> list[str]:
    try:
        return os.listdir(directory)
    except (FileNotFoundError, NotADirectoryError):
        return []
