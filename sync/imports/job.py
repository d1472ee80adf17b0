"""What every format shares while one path is imported."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from ...core.filesystems import require_room
from ...core.records import now_ms
from ...core.settings import CaptureSettings
from ...ingest.events import Settings
from ...ingest.policy import Policy
from ...store.database import Store
from .probe import Probe

# How much is done, and of how much.
Progress = Callable[[int, int], None]

# How long one transaction may take, and the pause after it in which the daemon gets the store.
TURN_SECONDS, PAUSE_SECONDS = 0.1, 0.003

# Reasons to skip a record. Each follows a number.
DAMAGED = "damaged"
EXCLUDED = "excluded by the capture rules"
HIDDEN = "typed with a leading space"
REMOVED = "removed here earlier"

_HOLDS = "EXISTS (SELECT 1 FROM {} WHERE uid = ?1)"
_HAS_GONE = " OR ".join(map(_HOLDS.format, ("runs", "sessions", "tombstones", "dropped")))


def latest_sound_time() -> int:
    """A later one is wrong, and would stay on top of `mw history`."""
    return now_ms() + 86_400_000


class Report(msgspec.Struct):
    path: str
    format: str
    dry_run: bool = False
    # By a plural noun, such as "commands" or "notes".
    added: Counter[str] = msgspec.field(default_factory=Counter)
    known: Counter[str] = msgspec.field(default_factory=Counter)
    # A merge also brings later states of what is here, and removals.
    updated: Counter[str] = msgspec.field(default_factory=Counter)
    removed: Counter[str] = msgspec.field(default_factory=Counter)
    # By reason.
    skipped: Counter[str] = msgspec.field(default_factory=Counter)
    # Added records in which something was masked.
    redacted: int = 0
    warnings: list[str] = []


class Job:
    def __init__(self, store: Store, report: Report, progress: Progress, machine: str = "") -> None:
        self.store, self.report, self.progress, self.dry_run = store, report, progress, report.dry_run
        self._machine = machine
        self.policy = self.policy_for(terminal=False)

    def policy_for(self, *, terminal: bool) -> Policy:
        settings = msgspec.convert(CaptureSettings(terminal=terminal).fields(), Settings, strict=False)
        return Policy(
            self.store.data, msgspec.structs.replace(settings, machine=self._machine or settings.machine)
        )

    @contextmanager
    def noting_machines(self) -> Iterator[None]:
        """So that what ran elsewhere is marked, and is not taken for the last failure here."""
        store, here = self.store, Job(self.store, self.report, self.progress).policy.machine
        before = store.value("SELECT coalesce(max(id), 0) FROM sessions")
        yield
        names = {name for (name,) in store.rows("SELECT DISTINCT machine FROM sessions WHERE id > ?", before)}
        if others := (names | {self.policy.machine}) - {here}:
            with self.writing():
                store.execute_many(
                    "INSERT OR IGNORE INTO other_machines VALUES (?)", [(each,) for each in others]
                )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, which a dry run undoes. Keep it short: captures wait for it."""
        require_room(self.store.data.local)
        try:
            with self.store.writing():
                yield
                if self.dry_run:
                    raise _UndoError
        except _UndoError:
            pass

    def is_new(self, table: str, uid: str, noun: str) -> bool:
        """If it is not, it is counted as known or as removed."""
        is_here, has_gone = self.store.row(f"SELECT {_HOLDS.format(table)}, {_HAS_GONE}", uid)
        if is_here:
            self.report.known[noun] += 1
        elif has_gone:
            self.report.skipped[REMOVED] += 1
        else:
            return True
        return False


class Format(NamedTuple):
    # As `--format` takes it.
    name: str
    # Follows "it is".
    title: str
    recognises: Callable[[Probe], bool]
    read: Callable[[Probe, Job], None]
    # Where a bare `mw import` looks, given the home directory.
    usual_paths: Callable[[str], list[str]] = lambda home: []


class _UndoError(Exception):
    pass
