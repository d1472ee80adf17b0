"""What the store holds and where, for `mw retention report` and `mw audit`."""

import os
from contextlib import suppress
from datetime import datetime

import msgspec

from ..core.amounts import parse_age
from ..core.config import Retention
from ..core.ids import Ref
from ..core.paths import DataDir
from ..core.records import moment
from ..store import damage
from ..store.database import Store
from ..store.deletion import RUN_MEMORY_ID
from ..store.visibility import PENDING_NOTE
from . import pruning

_LISTED = 10
_AGES = ("30d", "90d", "1y")
_OUTPUT_BYTES = f"(SELECT coalesce(sum(size), 0) FROM passages WHERE memory_id = {RUN_MEMORY_ID})"


class Share(msgspec.Struct):
    name: str | None
    runs: int
    output_bytes: int


class LargeRun(msgspec.Struct):
    id: int
    command: str
    output_bytes: int


class Volume(msgspec.Struct):
    sessions: int
    runs: int
    # As plain text. On disk it is compressed, and has an index.
    output_bytes: int
    store_bytes: int
    journal_bytes: int
    log_bytes: int
    oldest: datetime | None
    newest: datetime | None
    damaged_stores: list[str]


class Report(Volume):
    limits: Retention
    # Of any state. No limit removes them.
    notes: int
    # Written by agents, and waiting for review.
    pending_notes: int
    largest: list[LargeRun]
    projects: list[Share]
    agents: list[Share]
    # What each of these commands would remove.
    candidates: dict[str, pruning.Extent]


def volume(store: Store) -> Volume:
    data = store.data
    sessions, output_bytes, runs, oldest, newest = store.row(
        "SELECT (SELECT count(*) FROM sessions),"
        " (SELECT coalesce(sum(size), 0) FROM passages WHERE +memory_id NOT BETWEEN ? AND ?),"
        " count(*), min(started_at), max(started_at) FROM runs",
        Ref("note", 0).memory_id,
        Ref("session", 0).memory_id,
    )
    return Volume(
        sessions=sessions,
        runs=runs,
        output_bytes=output_bytes,
        store_bytes=_size_of([data.store, f"{data.store}-wal"]),
        journal_bytes=_journal_bytes(data),
        log_bytes=_size_of([data.log, f"{data.log}.1"]),
        oldest=moment(oldest) if runs else None,
        newest=moment(newest) if runs else None,
        damaged_stores=damage.set_aside_files(data),
    )


def report(store: Store, limits: Retention) -> Report:
    with store.reading():
        largest = store.rows(
            f"SELECT id, command, {_OUTPUT_BYTES} AS size FROM runs ORDER BY size DESC, id LIMIT {_LISTED}"
        )
        selections = {"mw prune": pruning.select(store)}
        selections |= {
            f"mw prune --older-than {age}": pruning.select(store, age_ms=parse_age(age)) for age in _AGES
        }
        return Report(
            **msgspec.structs.asdict(volume(store)),
            limits=limits,
            notes=store.value("SELECT count(*) FROM notes"),
            pending_notes=store.value(f"SELECT count(*) FROM notes WHERE {PENDING_NOTE}"),
            largest=[LargeRun(*row) for row in largest if row[2]],
            projects=shares(store, "project"),
            agents=shares(store, "agent"),
            candidates={command: pruning.extent(store, each) for command, each in selections.items()},
        )


def shares(store: Store, column: str) -> list[Share]:
    """The values of a column of `runs` that have the most output."""
    found = store.rows(
        f"SELECT {column}, count(*), sum({_OUTPUT_BYTES}) FROM runs"
        f" GROUP BY 1 ORDER BY 3 DESC, 2 DESC, 1 LIMIT {_LISTED}"
    )
    return [Share(*row) for row in found]


def _journal_bytes(data: DataDir) -> int:
    return _size_of([f"{parent}/{name}" for parent, _, names in os.walk(data.journal) for name in names])


def _size_of(paths: list[str]) -> int:
    total = 0
    for path in paths:
        with suppress(FileNotFoundError):
            total += os.path.getsize(path)
    return total
