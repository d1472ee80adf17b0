"""What leaves a store, in the order of its changes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from ...store.database import LISTED, Store, listed
from ...store.sources import NOTES
from . import cursors
from .fixes import runs_of_fixes
from .reading import read
from .records import Batch, Feedback, Link, Record, Selection, Since, Tombstone, kind_of
from .selecting import TOMBSTONES, chosen, project_of, size_of, tables_of, wanted
from .tables import ENDS, NAMED

_BATCH_RECORDS, _BATCH_BYTES = 2000, 4 << 20
# A kind, a project, and how many records and bytes.
_Total = tuple[str, str | None, int, float]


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
        after, through = 0, store.last_change()
        while after < through:
            records, _, after, _ = _next(store, selection, after, through)
            yield records, after


def summary(store: Store, since: Since, selection: Selection) -> Summary:
    kinds, projects, size = Counter[str](), Counter[str](), 0
    totals = _totals if selection.share == "everything" else _totals_of_records
    with store.reading():
        for after, through in cursors.unseen(store, since, store.last_change()):
            for kind, project, count, its_size in totals(store, selection, after, through):
                kinds[kind] += count
                projects[project or ""] += 0 if kind == "tombstone" else count
                size += int(its_size)
    return Summary(dict(+kinds), dict(+projects), size)


def _totals(store: Store, selection: Selection, after: int, through: int) -> Iterator[_Total]:
    for name in tables_of(selection):
        shape = NAMED[name].shape if name in NAMED else Link if name == "parked" else Tombstone
        yield from store.rows(
            f"SELECT ?, {project_of(name)}, count(*), total({size_of(name)}) FROM {name} AS own"
            f" WHERE change > ? AND change <= ? AND {wanted(selection, name)} GROUP BY 2",
            *(shape.__name__.lower(), after, through),
        )


def _totals_of_records(store: Store, selection: Selection, after: int, through: int) -> Iterator[_Total]:
    """Where one row brings others along, only the records can tell."""
    seen = set()
    while after < through:
        records, _, after, _ = _next(store, selection, after, through)
        for record in (each for each in records if each.uid not in seen):
            seen.add(record.uid)
            yield kind_of(record), record.project, 1, len(msgspec.msgpack.encode(record))


def _next(
    store: Store, selection: Selection, after: int, through: int
) -> tuple[list[Record], list[tuple[str | None, int]], int, int]:
    """Records, the project and id of those that are parts of fixes, the change reached, and their size."""
    through = _window(store, selection, after, through)
    found = [
        (change, name, key, size)
        for name in tables_of(selection)
        for change, key, size in store.rows(
            f"SELECT change, {'uid' if name in TOMBSTONES else 'id'},"
            f" {0 if selection.share == 'knowledge' and name == 'runs' else size_of(name)} FROM {name} AS own"
            f" INDEXED BY {name}_by_change WHERE change > ? AND change <= ? AND {wanted(selection, name)}",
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
    if selection.share != "everything":
        _add_attached(store, selection, keys)
    records, fix_runs = [], []
    for name in tables_of(selection):
        if name in TOMBSTONES:
            sql = f"SELECT uid, {TOMBSTONES[name]} FROM {name} AS own WHERE change > ? AND change <= ?"
            sql += f" AND {wanted(selection, name)}"
            records += (Tombstone(uid=uid, owner=owner) for uid, owner in store.rows(sql, after, through))
        elif name == "parked":
            parked = store.rows(f"SELECT details FROM parked WHERE id {LISTED}", listed(keys[name]))
            records += (msgspec.json.decode(details, type=Link | Feedback) for (details,) in parked)
        elif name == "runs" and selection.share == "knowledge":
            runs = runs_of_fixes(store, keys[name], keys["links"], chosen(selection))
            records += runs.values()
            fix_runs = [(run.project, run_id) for run_id, run in runs.items()]
        elif keys[name]:
            records += read(store, NAMED[name], keys[name]).values()
    return records, fix_runs, through, int(total)


def _add_attached(store: Store, selection: Selection, keys: dict[str, list[Any]]) -> None:
    """A note's links and feedback were passed over while it was pending."""
    notes = listed(NOTES.first_id + note_id for note_id in keys["notes"])
    for name in ("links", "feedback"):
        for column in ENDS[NAMED[name].shape].values():
            sql = f"SELECT id FROM {name} AS own WHERE {column} {LISTED} AND {wanted(selection, name)}"
            keys[name] += (row_id for (row_id,) in store.rows(sql, notes))


def _window(store: Store, selection: Selection, after: int, through: int) -> int:
    """A change number up to which no table has more rows than a batch takes."""
    for name in tables_of(selection):
        sql = f"SELECT change FROM {name} WHERE change > ? AND change <= ? ORDER BY change LIMIT 1 OFFSET ?"
        through = store.value(sql, after, through, _BATCH_RECORDS - 1) or through
    return through
