"""Merging the segments of the full-text indexes while the store is at rest.

Every word of a query is looked up in every segment. Saving lets many pile up, which spares the disk.
"""

from collections.abc import Iterator

from ..core.filesystems import require_room
from .database import Store

_STEP_PAGES = 200


def merge(store: Store) -> Iterator[None]:
    """In short steps. With nothing to merge, nothing is written."""
    indexes = "SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5 (%'"
    for (name,) in store.rows(indexes):
        while _step(store, name):
            yield


def _step(store: Store, name: str) -> bool:
    require_room(store.data.local)
    with store.writing():
        before = store.value("SELECT total_changes()")
        store.execute(f"INSERT INTO {name} ({name}, rank) VALUES ('merge', {_STEP_PAGES})")
        # The command itself counts as one.
        return store.value("SELECT total_changes()") - before > 1
