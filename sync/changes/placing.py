"""Records as rows. Call these inside a write transaction."""

from collections.abc import Collection
from operator import attrgetter
from typing import Any

import msgspec

from ...core import styled
from ...ingest.run import repository_row
from ...store import index, passages, texts
from ...store.database import LISTED, Store, listed
from ...store.index import Indexing
from ...store.sources import RUNS
from .records import Run
from .tables import EDIT_REFERENCES, ENDS, JSON_FIELDS, MEMORIES, NAMED, Reference, Table

_PLACE = "memory_id, stream, position, size, first_line, title"
# A record with the id of its row, if it has one yet.
Placed = tuple[int | None, Any]


def ids_of(store: Store, name: str, uids: Collection[str | None]) -> dict[str, tuple[int, str | None]]:
    """The id and the owner of each."""
    found = store.rows(f"SELECT uid, id, owner FROM {name} WHERE uid {LISTED}", listed(uids))
    return {uid: (row_id, owner) for uid, row_id, owner in found}


def memory_ids(store: Store, uids: Collection[str]) -> dict[str, int]:
    return {
        uid: table.first_id + row_id
        for table in MEMORIES
        for uid, (row_id, _) in ids_of(store, table.name, uids).items()
    }


def place(store: Store, table: Table, entries: list[Placed]) -> dict[int, Any]:
    """Insert or update. Returns the records by row id."""
    name, records = table.name, [record for _, record in entries]
    last_id = store.value(
        f"SELECT max(coalesce((SELECT max(id) FROM {name}), 0),"
        " coalesce((SELECT seq FROM sqlite_sequence WHERE name = ?), 0))",
        name,
    )
    ids = [row_id or (last_id := last_id + 1) for row_id, _ in entries]
    columns: dict[str, Any] = {each: list(map(attrgetter(each), records)) for each in table.columns}
    for each in set(JSON_FIELDS) & set(columns):
        columns[each] = [None if it is None else msgspec.json.encode(it).decode() for it in columns[each]]
    first_change = store.next_changes(len(ids))
    columns["change"] = range(first_change, first_change + len(ids))
    if known := [row_id for row_id, _ in entries if row_id]:
        store.execute(
            f"DELETE FROM awaited_targets WHERE row_id {LISTED} AND holder = ?", listed(known), name
        )
    for reference in table.references:
        columns[reference.column] = _resolved(store, name, reference, ids, records)
    for field, column in ENDS.get(table.shape, {}).items():
        uids = list(map(attrgetter(field), records))
        columns[column] = list(map(memory_ids(store, uids).get, uids))
    if table.shape is Run:
        rows = {each: repository_row(store, *each) for each in {run.repository for run in records} if each}
        columns["repository_id"] = [rows.get(run.repository) for run in records]
    rows, old = list(zip(*columns.values(), ids, strict=True)), set(known)
    store.execute_many(
        f"INSERT INTO {name} ({', '.join(columns)}, id) VALUES ({'?, ' * len(columns)}?)",
        [row for row in rows if row[-1] not in old],
    )
    store.execute_many(
        f"UPDATE {name} SET {', '.join(f'{each} = ?' for each in columns)} WHERE id = ?",
        [row for row in rows if row[-1] in old],
    )
    _satisfy(store, name, records)
    return dict(zip(ids, records, strict=True))


def place_passages(store: Store, table: Table, records: dict[int, Any], updated: Collection[int]) -> None:
    """They wait to be indexed. Of an updated row, those that are the same stay, and no word of the others."""
    old = {
        tuple(place): passage_id
        for passage_id, *place in store.rows(
            f"SELECT passages.id, {_PLACE}, digest, times, indexing > 0 FROM passages"
            f" JOIN texts ON texts.id = text_id WHERE memory_id {LISTED}",
            listed(table.first_id + row_id for row_id in updated),
        )
    }
    digests, rows, same = {}, [], set()
    for row_id, record in records.items():
        for each in record.passages:
            if not (digest := digests.get(each.text)):
                digest = digests[each.text] = texts.digest_of(each.text.encode())
            where = table.first_id + row_id, each.stream, each.position, each.size, each.first_line
            row = *where, each.title, digest, each.times, each.is_searchable
            same.add(old[row]) if row in old else rows.append(row)
    if old:
        stored = passages.of_memories(store, [table.first_id + row_id for row_id in updated])
        passages.erase_passages(store, [each for each in stored if each.id not in same])
    store.execute_many(
        "INSERT OR IGNORE INTO texts (digest, body) VALUES (?, ?)",
        [(digest, texts.pack(text.encode())) for text, digest in digests.items()],
    )
    store.execute_many(
        f"INSERT INTO passages ({_PLACE}, text_id, times, indexing, id) VALUES (?, ?, ?, ?, ?, ?,"
        f" (SELECT id FROM texts WHERE digest = ?), ?, iif(?, {Indexing.WAITING}, {Indexing.NEVER}), ?)",
        [(*row, passage_id) for passage_id, row in enumerate(rows, store.value(passages.LAST_ID) + 1)],
    )


def index_small(store: Store, runs: dict[int, Run]) -> None:
    """Those of one passage, while their text is at hand. The others wait their turn."""
    small = [
        run_id
        for run_id, run in runs.items()
        if len(run.passages) == 1 and len(run.passages[0].text) < 1 << 16
    ]
    documents = []
    for passage_id, run_id in store.rows(
        f"SELECT passages.id, value FROM json_each(?)"
        f" CROSS JOIN passages ON memory_id = value + {RUNS.first_id}"
        f" WHERE +indexing = {Indexing.WAITING} AND document_id IS NULL ORDER BY 1",
        listed(small),
    ):
        (passage,) = runs[run_id].passages
        words = index.words_of([passage.title.encode(), styled.plain(passage.text.encode())])
        documents.append((passage_id, RUNS.first_id + run_id, words))
    index.add_new(store, documents)


def place_edits(store: Store, runs: dict[int, Run]) -> None:
    store.execute(f"DELETE FROM edits WHERE retry_id {LISTED}", listed(runs))
    for retry_id, run in runs.items():
        for edit in run.edits:
            row = {name: getattr(edit, name) for name in ("path", "is_named", "changed_at", "diff")}
            # Until its failure is here, it reads as the marker of an edit that may have been missed.
            edit_id = store.insert("edits", row | {"run_id": retry_id, "retry_id": retry_id})
            for reference in EDIT_REFERENCES:
                target = _resolved(store, "edits", reference, [edit_id], [edit], run.owner)[0]
                if target:
                    store.execute(f"UPDATE edits SET {reference.column} = ? WHERE id = ?", target, edit_id)


def _resolved(
    store: Store,
    holder: str,
    reference: Reference,
    ids: list[int],
    records: list[Any],
    owner: str | None = None,
) -> list[int | None]:
    """The targets' ids. Those that are not here are awaited."""
    uids = list(map(attrgetter(reference.field), records))
    known, found, awaited = ids_of(store, reference.table, set(uids)), [], []
    for row_id, uid, record in zip(ids, uids, records, strict=True):
        target, whose = known.get(uid, (None, None))
        # Nothing becomes a part of what is another person's.
        if reference.cascades and whose != getattr(record, "owner", owner):
            target = None
        found.append(target)
        if uid and not target:
            awaited.append((holder, row_id, reference.column, uid))
    store.execute_many("INSERT OR REPLACE INTO awaited_targets VALUES (?, ?, ?, ?)", awaited)
    return found


def _satisfy(store: Store, name: str, arrived: list[Any]) -> None:
    """Tie to these the rows that came before them. As records those stay the same, so it is no change."""
    holders = [(each.name, each.references, "owner") for each in NAMED.values()]
    holders.append(("edits", EDIT_REFERENCES, "(SELECT owner FROM runs WHERE id = retry_id)"))
    uids = listed(record.uid for record in arrived)
    fields = store.rows(f"SELECT DISTINCT holder, field FROM awaited_targets WHERE target {LISTED}", uids)
    for holder, references, owner in holders:
        for each in (each for each in references if each.table == name and (holder, each.column) in fields):
            # As one UPDATE … FROM, SQLite goes through all the uids for each row of the holder.
            tied = store.rows(
                f"SELECT target_id, row_id FROM (SELECT row_id, {name}.id AS target_id, owner AS whose"
                " FROM json_each(?) CROSS JOIN awaited_targets INDEXED BY awaited_by_target ON target = value"
                f" CROSS JOIN {name} ON uid = target WHERE holder = ? AND field = ?)"
                f" CROSS JOIN {holder} ON {holder}.id = row_id WHERE whose IS {owner} OR NOT ?",
                *(uids, holder, each.column, each.cascades),
            )
            store.execute_many(f"UPDATE {holder} SET {each.column} = ? WHERE id = ?", tied)
            store.execute_many(
                "DELETE FROM awaited_targets WHERE holder = ? AND row_id = ? AND field = ?",
                [(holder, row_id, each.column) for _, row_id in tied],
            )
