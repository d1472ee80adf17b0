"""What the writers of one import share: short transactions, and which memories have arrived."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ....chats.rules import Rules
from ....core.errors import UsageError, describe
from ....core.ids import Ref
from ....core.uids import uid_of
from ....knowledge.batching import BatchWriter
from ....sources.memories.records import Name
from ....store.sources import SOURCES
from ..job import EXCLUDED, PAUSE_SECONDS, REMOVED, TURN_SECONDS, Job

_T = TypeVar("_T")
_MOST_REASONS = 20


class Arrivals:
    def __init__(self, job: Job) -> None:
        self.job, self.store, self.report = job, job.store, job.report
        self.writer, self.rules = BatchWriter(job.store), Rules(job.store.data)

    def write_each(self, records: Iterable[_T], write: Callable[[_T], None]) -> None:
        """`write` checks a record before it stores any of it, and raises `UsageError` if it is bad."""
        with self.store.in_bulk():
            self._write_in_turns(iter(records), write)

    def _write_in_turns(self, waiting: Iterator[_T], write: Callable[[_T], None]) -> None:
        record = next(waiting, None)
        while record is not None:
            with self.job.writing():
                # The rules are read inside it, so a text that is being forgotten cannot slip in.
                self.writer, deadline = BatchWriter(self.store), time.monotonic() + TURN_SECONDS
                self.follow_rules()
                while record is not None and time.monotonic() < deadline:
                    try:
                        write(record)
                    except UsageError as error:
                        self._refuse(error)
                    record = next(waiting, None)
                self.writer.flush()
            time.sleep(PAUSE_SECONDS)

    def follow_rules(self) -> None:
        if not self.rules.is_current():
            self.rules = Rules(self.store.data)

    def pair(self, uid: str, run_id: int) -> bool:
        """Notes that a command is the run that came another way, unless another command is."""
        claim = uid_of("imported as", str(run_id))
        if self.has_come(self.uid_here(Ref("command", run_id)) or ""):
            return False
        if not self.store.row("INSERT OR IGNORE INTO dropped (uid) VALUES (?) RETURNING 1", claim):
            return False
        self.store.execute("INSERT OR REPLACE INTO dropped VALUES (?, ?)", uid_of("imported", uid), run_id)
        return True

    def twin_of(self, uid: str) -> int | None:
        sql = "SELECT runs.id FROM dropped JOIN runs ON runs.id = through WHERE dropped.uid = ?"
        return self.store.value(sql, uid_of("imported", uid))

    def may_store(self, cwd: str) -> bool:
        if is_off := self.rules.mode_in(cwd) == "off":
            self.report.skipped[EXCLUDED] += 1
        return not is_off

    def ref(self, name: Name | None) -> Ref | None:
        """In a dry run, row 0 stands for a memory that would have arrived."""
        if name is None:
            return None
        if row := self.store.value(f"SELECT id FROM {SOURCES[name.source].table} WHERE uid = ?", name.uid):
            return Ref(name.source, row)
        if name.source == "command" and (row := self.twin_of(name.uid)):
            return Ref(name.source, row)
        is_coming = self.job.dry_run and not (self.is_buried(name.uid) or self.has_come(name.uid))
        return Ref(name.source, 0) if is_coming else None

    def uid_here(self, ref: Ref) -> str | None:
        return self.store.value(f"SELECT uid FROM {SOURCES[ref.source].table} WHERE id = ?", ref.row)

    def is_buried(self, uid: str) -> bool:
        return bool(self.store.row("SELECT 1 FROM tombstones WHERE uid = ?", uid))

    def note_arrival(self, uid: str) -> None:
        """For what can go without a tombstone, as a case or a pruned run does."""
        self.store.execute("INSERT OR IGNORE INTO dropped (uid) VALUES (?)", uid_of("imported", uid))

    def has_gone(self, uid: str) -> bool:
        """Of what is not here. It is counted if it was."""
        if has_come := self.has_come(uid):
            self.report.skipped[REMOVED] += 1
        return has_come

    def has_come(self, uid: str) -> bool:
        return bool(self.store.row("SELECT 1 FROM dropped WHERE uid = ?", uid_of("imported", uid)))

    def _refuse(self, error: UsageError) -> None:
        cause = self.writer.policy.field(describe(error).partition(";")[0].replace("`$.", "`"))
        reason, skipped = f"unusable, since {cause}", self.report.skipped
        skipped[reason if reason in skipped or len(skipped) < _MOST_REASONS else "unusable"] += 1
