"""The store in a few numbers."""

from datetime import datetime
from typing import Literal

import msgspec

from ..core.records import moment
from ..store.database import Store
from ..store.visibility import VISIBLE_NOTE
from .fixes.outcomes import RecallTotals, recall_totals


class Totals(msgspec.Struct):
    # Runs, and the notes that retrieval may return.
    memories: int
    # Runs that exited with a code other than 0.
    errors: int
    latest: datetime | Literal["none"]
    db: str
    recall: RecallTotals


def memory_count(store: Store) -> int:
    return store.value(f"SELECT (SELECT count(*) FROM runs) + count(*) FROM notes WHERE {VISIBLE_NOTE}")


def latest_memory(store: Store) -> datetime | None:
    latest_run = store.value("SELECT max(started_at) FROM runs")
    latest_note = store.value(f"SELECT max(created_at) FROM notes WHERE {VISIBLE_NOTE}")
    latest = max(latest_run or 0, latest_note or 0)
    return moment(latest) if latest else None


def totals(store: Store) -> Totals:
    with store.reading():
        errors = store.value("SELECT count(*) FROM runs WHERE exit_code != 0")
        latest = latest_memory(store) or "none"
        return Totals(memory_count(store), errors, latest, store.data.store, recall_totals(store))
