"""Reading what is new in agents' files into the store."""

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

import apsw
import msgspec

from ..core.batches import batches
from ..core.errors import MwError, safe_description
from ..core.filesystems import require_room
from ..sources.records import Header, Record, Tally
from ..sources.registry import READERS
from ..store.database import Store
from . import roots
from .beside import beside
from .entries import Batch, number_of
from .preparing import Preparer
from .rules import Rules
from .writing import Writer

# One transaction's work, in bytes of text. Captures wait for the store meanwhile.
_STEP_WEIGHT, _GENTLE_STEP_WEIGHT = 3_000_000, 150_000
_EMPTY_WEIGHT = 1000
_BRIEF_SECONDS = 2.0
_WORTH_A_PROCESS_BYTES = 4 << 20


class File(NamedTuple):
    engine: str
    path: str
    version: str
    cursor: bytes
    size: int
    modified_at: int


class Report(msgspec.Struct):
    files_found: int = 0
    files_read: int = 0
    added: dict[str, int] = {}
    # What was survived or passed over.
    counts: dict[str, int] = {}
    # The files that could not be read, each with its reason. They are tried again.
    problems: list[str] = []


def unread(
    store: Store, rules: Rules, files: list[tuple[str, str]], tally: Tally, *, anew: bool = False
) -> list[File]:
    """The files that have changed, oldest first, so that runs come roughly in their order."""
    excluded = [os.path.expanduser(pattern) for pattern in rules.config.index.exclude]
    found = []
    with store.reading():
        for engine, path in files:
            if any(fnmatchcase(path, each) or path.startswith(f"{each.rstrip('/')}/") for each in excluded):
                tally["excluded files"] += 1
                continue
            known = store.row(
                "SELECT version, cursor FROM index_files WHERE key = ?", number_of(engine, path)
            )
            old_version, cursor = known if known and not anew else (None, b"")
            with suppress(FileNotFoundError):
                if (version := READERS[engine].version(path)) != old_version:
                    facts = os.stat(path)
                    found.append(
                        File(engine, path, version, cursor, facts.st_size, facts.st_mtime_ns // 10**6)
                    )
    return sorted(found, key=lambda file: file.modified_at)


def index(
    store: Store,
    files: list[tuple[str, str]],
    *,
    session: str = "",
    rebuild: bool = False,
    gently: bool = False,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Report:
    """`progress` is told of bytes after each transaction. `gently` keeps to one process and short steps."""
    report, added, tally = Report(files_found=len(files)), Tally(), Tally()
    step_weight = _GENTLE_STEP_WEIGHT if gently else _STEP_WEIGHT
    while True:
        rules = Rules(store.data)
        waiting = unread(store, rules, files, tally, anew=rebuild or bool(session))
        if session:
            waiting = [file for file in waiting if session in file.path] or waiting
        total, done, sizes = sum(file.size for file in waiting), 0, iter(waiting)
        prepared = batches_of(rules, waiting, session)
        if total > _WORTH_A_PROCESS_BYTES and not gently:
            prepared = beside(prepared, Batch)
        with closing(prepared):
            for step in batches(prepared, lambda batch: batch.weight + _EMPTY_WEIGHT, step_weight):
                if not write(store, rules, step, added, tally, reorder=rebuild):
                    break
                for batch in (batch for batch in step if batch.is_last):
                    done, report.files_read = done + next(sizes).size, report.files_read + 1
                    tally.update(batch.tally)
                    report.problems += filter(None, [batch.problem])
                progress(done, total)
                time.sleep(0.002)  # lets captures have the store
            else:
                report.added, report.counts = dict(+added), dict(+tally)
                return report


def catch_up(store: Store) -> None:
    """For a command that someone waits for, when no daemon keeps the history fresh."""
    data, deadline = store.data, time.monotonic() + _BRIEF_SECONDS
    with roots.lock(data.watching, shared=True, wait=False) as is_unwatched:
        if not is_unwatched:
            return
    with roots.lock(data.indexing, wait=False) as is_ours:
        files = roots.files_in(roots.recorded_roots(data)) if is_ours else []
        for file in reversed(unread(store, Rules(data), files, Tally())):
            if time.monotonic() > deadline:
                raise MwError("agents' latest history is not all indexed yet; `mw index` does that")
            index(store, [(file.engine, file.path)], gently=True)


def write(
    store: Store, rules: Rules, step: list[Batch], added: Tally, tally: Tally, *, reorder: bool = False
) -> bool:
    """In one transaction. False if the rules have changed, as by `mw forget`: they must be prepared again."""
    require_room(store.data.local)
    with store.writing():
        if not rules.is_current():
            return False
        writer = Writer(store, rules.policy.machine, added, tally, reorder=reorder)
        for batch in step:
            writer.write(batch)
        writer.finish()
    return True


def batches_of(rules: Rules, files: list[File], session: str = "") -> Generator[Batch, None, None]:
    for file in files:
        tally, last = Tally(), Batch(file.engine, is_last=True, version=file.version)
        # One session may be only a part of its file, which then does not count as read.
        last.file_key = 0 if session else number_of(file.engine, file.path)
        records = READERS[file.engine].read(file.path, file.cursor, tally)
        preparer = Preparer(rules, file.engine, file.path, file.modified_at, tally)
        try:
            for batch in preparer.batches(_of_session(records, session) if session else records):
                batch.file_key = last.file_key
                yield batch
        except Exception as error:  # no one file may keep the others from being read
            is_expected = isinstance(error, OSError | ValueError | apsw.Error)
            reason = getattr(error, "strerror", None) or (
                str(error) if is_expected else safe_description(error)
            )
            reason = reason.removeprefix(f"{file.path} ")
            last.version, last.problem = "", rules.field(f"{file.path}: {reason}")
        last.tally = dict(tally)
        yield last


def _of_session(records: Iterable[Record], session: str) -> Iterator[Record]:
    is_inside = False
    for record in records:
        if isinstance(record, Header):
            is_inside = record.id.startswith(session) or record.parent.startswith(session)
        if is_inside:
            yield record
