"""The process that saves and indexes, so that the one that answers is never busy.

It reads jobs from standard input and writes reports to standard output, one JSON line each.
It ends when its input does, which is when the daemon has gone.
"""

import gc
import math
import os
import select
import time
from collections import deque
from collections.abc import Iterator

import msgspec

from ..core.errors import MwError, safe_description
from ..core.paths import DataDir
from ..ingest import recording, saving  # noqa: F401  loaded now, or an upgrade could mix two versions
from ..ingest.attempts import edits, failures
from ..ipc.journal import journal_of
from ..recall.picking import shelves
from ..store import passages, retention, segments  # noqa: F401
from ..store.database import Store, StoreReplacedError
from .child import begin_as
from .embedder import Embedder
from .jobs import EVERYTHING, Job, Progress
from .log import log

# Receipts and file events are hints. This finds whatever they missed.
_SWEEP_EVERY = 2.0
# Indexing waits for a pause in the output, but no longer than the second figure.
_INDEX_AFTER_QUIET, _INDEX_AT_LATEST = 0.05, 1.0
_INDEX_BYTES = 256 << 10
_EXAMINING_SECONDS = 0.02
# Lets another process that waits for the store have it.
_BREATH = 0.002
# After a pass of retention, which may have found nothing that it is allowed to remove.
_RETENTION_PAUSE = 10.0
# The indexes are merged once nothing has been saved for so long, and no more often than the second figure.
_MERGE_AFTER_REST, _MERGE_PAUSE = 60.0, 600.0
_SHELVING, _MERGING = "packing commands for the picker", "merging the indexes"


class Worker:
    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._store: Store | None = None
        # The recordings to visit, in turn, each with the newest segment that has been asked for.
        self._queue: dict[str, int] = {}
        # Someone is waiting for these, so their next turn comes first.
        self._urgent: set[str] = set()
        self._tickets: dict[int, set[str]] = {}
        self._problems: dict[str, str] = {}
        self._logged: deque[str] = deque(maxlen=8)
        self._input = b""
        self._next_sweep = 0.0
        self._unindexed_since: float | None = time.monotonic()
        self._retention: Iterator[None] | None = None
        self._next_retention = 0.0
        # Work in steps, for the moments with nothing else to do.
        self._chores: dict[str, Iterator[None]] = {}
        self._merged_at, self._next_merge = -math.inf, math.inf
        self._changes_at_sweep = 0
        self._embedder = Embedder()

    def run(self) -> None:
        while True:
            is_busy = self._queue or self._retention or self._chores
            pause = _BREATH if is_busy else self._next_sweep - time.monotonic()
            if self._unindexed_since is not None:
                overdue = time.monotonic() - self._unindexed_since > _INDEX_AT_LATEST
                pause = min(pause, _BREATH if overdue else _INDEX_AFTER_QUIET)
            quiet = not select.select([0], (), (), max(0, pause))[0]
            if not quiet and not self._read_jobs():
                break
            if time.monotonic() >= self._next_sweep:
                self._sweep()
                self._plan_upkeep()
            if self._queue:
                self._save_next()
                quiet = False
            self._index(quiet)
            if self._retention and not self._urgent:
                self._step_retention(self._retention)
            if self._chores and quiet:
                self._step_chore(_SHELVING if _SHELVING in self._chores else _MERGING)
        while self._queue:
            self._save_next()

    def _read_jobs(self) -> bool:
        data = os.read(0, 1 << 16)
        *lines, self._input = (self._input + data).split(b"\n")
        for line in lines:
            job = msgspec.json.decode(line, type=Job)
            wanted = self._sweep() if job.recording == EVERYTHING else [job.recording]
            for uid in wanted:
                self._enqueue(uid)
            if job.ticket:
                self._tickets[job.ticket] = set(wanted)
                self._urgent.update(wanted)
        self._report()
        return bool(data)

    def _enqueue(self, uid: str) -> None:
        self._queue[uid] = max(journal_of(self._data, uid).segments(), default=0)

    def _sweep(self) -> list[str]:
        self._next_sweep = time.monotonic() + _SWEEP_EVERY
        try:
            waiting = saving.pending(self._open_store())
        except Exception as error:
            self._note("store", error)
            self._report()
            return []
        had_problems = bool(self._problems)
        if had_problems:
            self._unindexed_since = self._unindexed_since or time.monotonic()
        self._problems = {uid: problem for uid, problem in self._problems.items() if uid in waiting}
        for uid in waiting:
            self._enqueue(uid)
        if had_problems:
            self._report()
        return waiting

    def _save_next(self) -> None:
        uid = min(self._queue, key=lambda each: each not in self._urgent)
        self._urgent.discard(uid)
        up_to, more, warning = self._queue.pop(uid), False, ""
        try:
            turn = saving.save_turn(self._open_store(), uid, up_to=up_to)
            self._problems.pop(uid, None)
            if more := turn.more:
                self._queue[uid] = up_to
            if warning := turn.warning:
                log.warning(warning)
            if turn.recovered:
                log.info("recovered the interrupted recording %s", uid)
            self._unindexed_since = self._unindexed_since or time.monotonic()
        except StoreReplacedError:
            self._queue[uid], more = up_to, True
        except Exception as error:
            self._note(uid, error)
        self._look()
        for waiting in () if more else self._tickets.values():
            waiting.discard(uid)
        self._report(uid, warning)

    def _look(self) -> None:
        """Before the save is reported, since whoever waits for that is about to edit the files."""
        try:
            while not self._problems and edits.look_at_waiting(self._open_store()):
                pass
        except Exception as error:
            self._log_once(f"edits were not learned: {safe_description(error)}")

    def _index(self, quiet: bool) -> None:
        if self._unindexed_since and (quiet or time.monotonic() - self._unindexed_since > _INDEX_AT_LATEST):
            try:
                more = passages.index_waiting(self._open_store(), _INDEX_BYTES)
                more |= failures.examine_waiting(self._open_store(), _EXAMINING_SECONDS)
            except Exception as error:
                self._note("store", error)
                more = False
            # Once begun, indexing goes on without waiting for another pause.
            self._unindexed_since = time.monotonic() - _INDEX_AT_LATEST if more else None

    def _plan_upkeep(self) -> None:
        try:
            store = self._open_store()
            store.trim_log()
            self._embedder.tend(store)
            self._plan_chores(store)
            if self._retention is None and time.monotonic() >= self._next_retention:
                self._retention = saving.retention_steps(store)
        except Exception as error:
            self._log_once(safe_description(error))

    def _step_retention(self, steps: Iterator[None]) -> None:
        try:
            next(steps)
            return
        except StopIteration:
            pass
        except Exception as error:
            self._log_once(f"retention was not applied: {safe_description(error)}")
        self._retention, self._next_retention = None, time.monotonic() + _RETENTION_PAUSE

    def _plan_chores(self, store: Store) -> None:
        changes, now = store.last_change(), time.monotonic()
        if changes != self._changes_at_sweep:
            self._next_merge = max(now + _MERGE_AFTER_REST, self._merged_at + _MERGE_PAUSE)
        elif now >= self._next_merge:
            self._chores[_MERGING], self._merged_at, self._next_merge = segments.merge(store), now, math.inf
        # An import or a sync has the store to itself.
        if changes - self._changes_at_sweep < shelves.RUNS_PER_SHELF // 2:
            self._chores[_SHELVING] = shelves.fill(store)
        else:
            self._chores.clear()
        self._changes_at_sweep = changes

    def _step_chore(self, name: str) -> None:
        try:
            if next(self._chores[name], True):
                del self._chores[name]
        except Exception as error:
            self._log_once(f"{name} failed: {safe_description(error)}")

    def _log_once(self, problem: str) -> None:
        if problem not in self._logged:
            log.error(problem)
            self._logged.append(problem)

    def _open_store(self) -> Store:
        if not os.path.isdir(self._data.run):
            raise MwError(f"{self._data.root} has been removed")
        if self._store is None or self._store.was_replaced():
            self._store = Store(self._data)
        return self._store

    def _note(self, subject: str, error: Exception) -> None:
        if isinstance(error, StoreReplacedError):
            self._next_sweep = 0.0
            return self._report()
        self._problems[subject] = saving.waiting_because(safe_description(error))
        return self._log_once(self._problems[subject])

    def _report(self, saved: str = "", warning: str = "") -> None:
        done = [ticket for ticket, waiting in self._tickets.items() if not waiting]
        for ticket in done:
            del self._tickets[ticket]
        if notice := self._store and self._store.take_notice():
            log.error(warning := notice)
        problem = next(iter(self._problems.values()), "")
        os.write(1, msgspec.json.encode(Progress(done, saved, problem, warning)) + b"\n")


def main() -> None:
    data = begin_as("mw-ingest")
    gc.freeze()
    try:
        Worker(data).run()
    except BrokenPipeError:
        pass


if __name__ == "__main__":
    main()
