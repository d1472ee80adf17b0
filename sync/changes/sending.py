"""What leaves a store, in the order of its changes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import apsw
import msgspec

from ...store.database import LISTED, Store, listed
from ...store.sources import SOURCES
from . import cursors
from .fixes import runs_of_fixes
from .reading import read
from .records import Batch, Feedback, Link, Record, Selection, Since, Tombstone
from .tables import ENDS, NAMED, Table

_BATCH_RECORDS, _BATCH_BYTES = 2000, 4 << 20
_TOMBSTONES = {"tombstones": "NULL", "teammates_tombstones": "owner"}
_SHARED = {
    "everything": (*NAMED, *_TOMBSTONES, "parked"),
    "output": ("sessions", "runs", "notes", "links", "feedback", "tombstones"),
    "knowledge": ("runs", "notes", "links", "feedback", "tombstones"),
}


class Summary(msgspec.Struct):
    # Removals count as `tombstone`, and under no project. What has no project counts under "".
    by_kind: dict[str, int] = {}
    by_project: dict[str, int] = {}
    # Of commands, output and other text, before compression.
    bytes: int = 0

    @property
    def total(self) -> int:
        return sum(self.by_kind.values())


def outgoing(store: Store, since: Since, selection: Selection) -> Iterator[Batch]:
    """What has changed up to now. No transaction stays open between batches. The last may be empty."""
    mark, source = cursors.current_mark(store), cursors.source_name(cursors.identity(store), selection)
    reached = cursors.position_of(store, since.cursor)
    gathered: list[Record] = []
    size = 0
    for after, through in cursors.unseen(store, since, mark.through):
        while after < through:
            with store.reading():
                records, fix_runs, after, its_size = _next(store, selection, after, through)
            if fix_runs:
                with store.writing():
                    sql = "INSERT OR IGNORE INTO shared_runs SELECT id, ? FROM runs WHERE id = ?"
                    store.execute_many(sql, fix_runs)
            gathered, size = gathered + records, size + its_size
            if len(gathered) >= _BATCH_RECORDS // 2 or size >= _BATCH_BYTES // 2:
                yield Batch(gathered, f"{mark.uid}:{after}", source, mark.uid)
                gathered, size, reached = [], 0, after
    if reached < mark.through:
        yield Batch(gathered, f"{mark.uid}:{mark.through}", source, mark.uid)


def snapshot(store: Store, selection: Selection) -> Iterator[tuple[list[Record], int]]:
    """All that is selected, as it was at one moment. With each part comes the change number reached."""
    with store.reading():
        after, through = 0, cursors.last_change(store)
        while after < through:
            records, _, after, _ = _next(store, selection, after, through)
            yield records, after


def summary(store: Store, since: Since, selection: Selection) -> Summary:
    kinds, projects, size = Counter[str](), Counter[str](), 0
    with store.reading():
        for after, through in cursors.unseen(store, since, cursors.last_change(store)):
            for name in _tables(selection):
                for project, count, its_size in _totals(store, selection, name, after, through):
                    kind = NAMED[name].shape.__name__.lower() if name in NAMED else "tombstone"
                    kinds["link" if name == "parked" else kind] += count
                    projects[project or ""] += 0 if name in _TOMBSTONES else count
                    size += int(its_size)
    return Summary(dict(+kinds), dict(+projects), size)


def _totals(store: Store, selection: Selection, name: str, after: int, through: int) -> list[Any]:
    rows = f"FROM {name} AS own WHERE change > ? AND change <= ? AND {_wanted(selection, name)}"
    if name == "runs" and selection.share == "knowledge":
        ids = [row_id for (row_id,) in store.rows(f"SELECT id {rows}", after, through)]
        runs = runs_of_fixes(store, ids, _chosen(selection)).values()
        return [(run.project, 1, len(msgspec.msgpack.encode(run))) for run in runs]
    sql = f"SELECT {_project(name)}, count(*), total({_size(name)}) {rows} GROUP BY 1"
    return store.rows(sql, after, through)


def _next(
    store: Store, selection: Selection, after: int, through: int
) -> tuple[list[Record], list[tuple[str | None, int]], int, int]:
    """Records, the project and id of those that are parts of fixes, the change reached, and their size."""
    through = _window(store, selection, after, through)
    found = [
        (change, name, key, size)
        for name in _tables(selection)
        for change, key, size in store.rows(
            f"SELECT change, {'uid' if name in _TOMBSTONES else 'id'},"
            f" {0 if selection.share == 'knowledge' and name == 'runs' else _size(name)} FROM {name} AS own"
            f" INDEXED BY {name}_by_change WHERE change > ? AND change <= ? AND {_wanted(selection, name)}",
            *(after, through),
        )
    ]
    found.sort()
    keys, total, previous = defaultdict(list), 0, None
    for change, name, key, size in found:
        if total + size > _BATCH_BYTES and previous not in (None, change):
            through = change - 1
            break
        keys[name].append(key)
        total, previous = total + size, change
    records, fix_runs = [], []
    for name in _tables(selection):
        if name in _TOMBSTONES:
            sql = f"SELECT uid, {_TOMBSTONES[name]} FROM {name} WHERE change > ? AND change <= ?"
            records += (Tombstone(uid=uid, owner=owner) for uid, owner in store.rows(sql, after, through))
        elif name == "parked":
            parked = store.rows(f"SELECT details FROM parked WHERE id {LISTED}", listed(keys[name]))
            records += (msgspec.json.decode(details, type=Link | Feedback) for (details,) in parked)
        elif name == "runs" and selection.share == "knowledge":
            runs = runs_of_fixes(store, keys[name], _chosen(selection))
            records += runs.values()
            fix_runs = [(run.project, run_id) for run_id, run in runs.items()]
        elif keys[name]:
            records += read(store, NAMED[name], keys[name]).values()
    return records, fix_runs, through, int(total)


def _window(store: Store, selection: Selection, after: int, through: int) -> int:
    """A change number up to which no table has more rows than a batch takes."""
    for name in _tables(selection):
        sql = f"SELECT change FROM {name} WHERE change > ? AND change <= ? ORDER BY change LIMIT 1 OFFSET ?"
        through = store.value(sql, after, through, _BATCH_RECORDS - 1) or through
    return through


def _tables(selection: Selection) -> list[str]:
    # There is no telling which project a link belongs to before its ends are known.
    return [name for name in _SHARED[selection.share] if name != "parked" or selection.projects is None]


def _chosen(selection: Selection) -> str:
    """SQL on the columns `project` and `owner`."""
    names = ", ".join(map(apsw.format_sql_value, selection.projects or ()))
    chosen = "1" if selection.projects is None else f"project COLLATE NOCASE IN ({names})"
    return chosen if selection.share == "everything" else f"{chosen} AND owner IS NULL"


def _wanted(selection: Selection, name: str) -> str:
    """SQL on a row of the table, which is called `own`."""
    table, chosen = NAMED.get(name), _chosen(selection)
    if table is None or (name == "runs" and selection.share == "knowledge"):
        return "1"
    if name == "usage":
        return f"EXISTS (SELECT 1 FROM conversations WHERE id = own.conversation_id AND {chosen})"
    if table.shape in ENDS:
        ends = [_end_is_wanted(selection, column) for column in ENDS[table.shape].values()]
        return " AND ".join(ends if selection.share == "everything" else [*ends, "owner IS NULL"])
    if name == "conversations":
        return f"{chosen} AND version >= 0"
    return (
        f"{chosen} AND review = 'approved'" if name == "notes" and selection.share != "everything" else chosen
    )


def _end_is_wanted(selection: Selection, column: str) -> str:
    in_project = _chosen(Selection(selection.projects))
    tests = [
        f"EXISTS (SELECT 1 FROM {source.table} WHERE id = own.{column} - {source.first_id} AND {in_project}"
        + (
            " AND review = 'approved')"
            if source.table == "notes" and selection.share != "everything"
            else ")"
        )
        for source in SOURCES.values()
        if source.table in _SHARED[selection.share]
        and (selection.share != "knowledge" or source.table == "notes")
    ]
    return f"({' OR '.join(tests)})"


def _project(name: str) -> str:
    table: Table | None = NAMED.get(name)
    if name == "usage":
        return "(SELECT project FROM conversations WHERE id = own.conversation_id)"
    if table and table.shape in ENDS:
        column = [*ENDS[table.shape].values()][-1]
        of_each = (
            f"(SELECT project FROM {source.table} WHERE id = own.{column} - {source.first_id})"
            for source in SOURCES.values()
        )
        return f"coalesce({', '.join(of_each)})"
    return "project" if table else "NULL"


def _size(name: str) -> str:
    if name not in NAMED or not NAMED[name].first_id:
        return "0"
    passages = f"passages WHERE memory_id = own.id + {NAMED[name].first_id}"
    edits = " + (SELECT total(length(diff)) FROM edits WHERE retry_id = own.id)" if name == "runs" else ""
    return f"(SELECT total(size + length(title)) FROM {passages}){edits}"
