"""Taking rows out, and giving the space back. Tombstones are the caller's business."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence

from ..core.ids import Ref
from . import passages
from .database import LISTED, Store, listed

# A run's id, as SQL, in the form that `passages` has it.
RUN_MEMORY_ID = f"runs.id + {Ref('command', 0).memory_id}"
# The ids of the runs that a case holds, and of those that they were typed inside.
SPARED_RUNS = """(
    WITH RECURSIVE spared (id) AS (
        SELECT run_id FROM case_runs
        UNION SELECT parent_id FROM spared JOIN runs USING (id) WHERE parent_id IS NOT NULL
    ) SELECT id FROM spared
)"""
SPARED_SESSIONS = f"(SELECT session_id FROM runs WHERE id IN {SPARED_RUNS} AND session_id IS NOT NULL)"
# The columns that hold memory ids, which no foreign key can follow.
_ATTACHED = (
    ("links", "from_id"),
    ("links", "to_id"),
    ("feedback", "memory_id"),
    ("contradictions", "left_id"),
    ("contradictions", "right_id"),
)

# One transaction's work, which bounds both the log and how long captures wait for the store.
_STEP_RUNS, _STEP_BYTES, _STEP_PAGES = 500, 2 << 20, 500

# Long work as a generator that pauses between transactions. Nothing happens until it is iterated.
Steps = Iterator[None]


def with_children(store: Store, run_ids: Iterable[int]) -> list[int]:
    """These runs, and all that were typed inside them."""
    found = store.rows(
        "WITH RECURSIVE family (id) AS (SELECT value FROM json_each(?)"
        " UNION SELECT runs.id FROM runs JOIN family ON parent_id = family.id) SELECT id FROM family",
        listed(run_ids),
    )
    return [run_id for (run_id,) in found]


def delete_run_rows(store: Store, run_ids: Collection[int]) -> list[tuple[str, str, int | None]]:
    """Their passages must go separately. Returns the uid, status and session of each."""
    turns = store.rows(f"SELECT id FROM turns WHERE run_id {LISTED}", listed(run_ids))
    detach(store, _memory_ids("command", run_ids) + _memory_ids("conversation", (row[0] for row in turns)))
    sql = f"DELETE FROM runs WHERE id {LISTED} RETURNING uid, status, session_id, repository_id"
    deleted = store.rows(sql, listed(run_ids))
    store.execute(
        f"DELETE FROM repositories WHERE id {LISTED}"
        " AND NOT EXISTS (SELECT 1 FROM runs WHERE repository_id = repositories.id)",
        listed({row[3] for row in deleted if row[3]}),
    )
    return [row[:3] for row in deleted]


def detach(store: Store, memory_ids: list[int]) -> None:
    """Delete these memories' links, feedback and flags."""
    for table, column in _ATTACHED:
        store.execute(f"DELETE FROM {table} WHERE {column} {LISTED}", listed(memory_ids))


def case_holding(store: Store, run_ids: Iterable[int]) -> tuple[int, int] | None:
    """One of these runs and a case that holds it, if there is any."""
    return store.row(f"SELECT run_id, case_id FROM case_runs WHERE run_id {LISTED} LIMIT 1", listed(run_ids))


def bury(store: Store, uid: str, owner: str | None = None) -> None:
    """Leave a tombstone, so that no replay or merge brings the row back.

    For a teammate's row, a second one of the same change travels in its place, and spares their original.
    """
    change = store.next_change()
    store.execute("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", uid, change)
    if owner:
        store.execute("INSERT OR IGNORE INTO teammates_tombstones VALUES (?, ?, ?)", uid, owner, change)


def owners(store: Store, table: str, ids: Iterable[int]) -> dict[str, str]:
    """By uid, of those that are a teammate's."""
    return dict(
        store.rows(f"SELECT uid, owner FROM {table} WHERE id {LISTED} AND owner NOT NULL", listed(ids))
    )


def delete_runs(store: Store, run_ids: Sequence[int]) -> Steps:
    """Those still running, or in a case, are left."""
    for batch in _batches(store, run_ids):
        with store.writing():
            unspared = _unspared(store, batch)
            passages.drop(store, passages.of_memories(store, _memory_ids("command", unspared)))
            delete_run_rows(store, unspared)
        yield


def drop_outputs(store: Store, run_ids: Sequence[int]) -> Steps:
    """The commands stay, and can still be found. Those still running, or in a case, are left whole."""
    for batch in _batches(store, run_ids):
        with store.writing():
            passages.expire(store, _memory_ids("command", _unspared(store, batch)))
        yield


def delete_sessions(store: Store, session_ids: Sequence[int]) -> Steps:
    """Those that are being recorded, or have a run left, stay."""
    for start in range(0, len(session_ids), _STEP_RUNS):
        with store.writing():
            deleted = store.rows(
                f"DELETE FROM sessions WHERE id {LISTED} AND status != 'recording'"
                " AND NOT EXISTS (SELECT 1 FROM runs WHERE session_id = sessions.id) RETURNING id",
                listed(session_ids[start : start + _STEP_RUNS]),
            )
            memory_ids = _memory_ids("session", (row[0] for row in deleted))
            passages.drop(store, passages.of_memories(store, memory_ids))
            detach(store, memory_ids)
        yield


def reclaim(store: Store) -> Steps:
    """Rewrite the index without the words of what was dropped, and shrink the file."""
    for name in passages.LARGE_INDEXES:
        # A negative count begins a merge of everything. Positive ones go on with it.
        pages, is_merging = -_STEP_PAGES, True
        while is_merging:
            with store.writing():
                before = store.value("SELECT total_changes()")
                store.execute(f"INSERT INTO {name} ({name}, rank) VALUES ('merge', ?)", pages)
                pages, is_merging = _STEP_PAGES, store.value("SELECT total_changes()") - before > 1
            yield
    yield from shrink(store)


def shrink(store: Store) -> Steps:
    for _ in range(0, store.value("PRAGMA freelist_count"), _STEP_PAGES):
        with store.writing():
            store.execute(f"PRAGMA incremental_vacuum({_STEP_PAGES})")
        yield


def finish(steps: Steps) -> None:
    for _ in steps:
        time.sleep(0.002)  # lets the daemon have the store


def _batches(store: Store, run_ids: Sequence[int]) -> Iterator[list[int]]:
    batch, size = [], 0
    for run_id in run_ids:
        batch.append(run_id)
        size += store.value(
            "SELECT total(size) FROM passages WHERE memory_id = ?", Ref("command", run_id).memory_id
        )
        if len(batch) >= _STEP_RUNS or size >= _STEP_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _unspared(store: Store, run_ids: list[int]) -> list[int]:
    sql = f"SELECT id FROM runs WHERE id {LISTED} AND status != 'running' AND id NOT IN {SPARED_RUNS}"
    found = store.rows(sql, listed(run_ids))
    return [run_id for (run_id,) in found]


def _memory_ids(source: str, rows: Iterable[int]) -> list[int]:
    return [Ref(source, row).memory_id for row in rows]
