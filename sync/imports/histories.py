"""Stores a command history, a staged batch at a time. `entries` and `places` are the batch's tables."""

import time
from collections.abc import Iterable
from contextlib import ExitStack, closing

from ...chats.beside import beside
from ...core.filesystems import require_room
from ...sources.terminals.entries import Block
from ...store import deletion, passages, texts
from ...store.database import Store
from ...store.history_marks import HISTORY
from ...store.index import Indexing
from ...store.sources import RUNS
from .fates import KNOWN, Fates
from .job import PAUSE_SECONDS, Job
from .staging import Batch, Stager

# Below this size, a second process costs more than it saves.
_LARGEST_READ_ALONE = 256 << 10
_REINDEXED_AT_ONCE = 1000
_PLACED = "entries CROSS JOIN places ON places.id = place"
_SESSION = "iif(session IS NULL, NULL, (SELECT id FROM sessions WHERE uid = session))"
_REPOSITORY = """iif(root IS NULL, NULL, (
    SELECT id FROM repositories AS own WHERE own.identity = places.identity AND worktree_root = root
))"""
# Whether the entry knows where a run happened that came from a shell's file.
_TELLS_MORE = f"""(cwd IS NOT NULL AND EXISTS (
    SELECT 1 FROM runs WHERE id = twin AND runs.cwd IS NULL AND capture_kind = '{HISTORY}'
))"""
_USED = f"{_PLACED} WHERE (fate IS NULL OR {_TELLS_MORE})"


def add_history(job: Job, blocks: Iterable[Block], size: int) -> None:
    """`blocks` must not have been begun. `size` is that of their file."""
    store, report = job.store, job.report
    with job.writing():
        empty_text_id = texts.keep(store, b"")
    batches = Stager(store.data, job.policy, empty_text_id).batches(blocks)
    fates, sessions = Fates(store), set()
    with ExitStack() as stack:
        ready = stack.enter_context(
            closing(beside(batches, Batch) if size > _LARGEST_READ_ALONE else batches)
        )
        stack.callback(
            lambda: report.updated and not job.dry_run and deletion.finish(deletion.reclaim(store))
        )
        stack.enter_context(store.in_bulk())
        for batch in ready:
            store.stage(batch.database)
            fates.prepare()
            with store.reading() if job.dry_run else store.writing():
                settled = fates.settle()
                added, redacted = store.row(
                    "SELECT count(*), total(is_redacted) FROM entries WHERE fate IS NULL"
                )
                sessions.update(_new_sessions(store))
                filled_in = _count_fuller(store)
                if not job.dry_run:
                    _write(store)
                    for run_id, started_at in fates.times.items():
                        store.update("runs", run_id, started_at=started_at)
            if filled_in:
                report.updated["commands"] += filled_in
                while not job.dry_run and passages.reindex_history(store, _REINDEXED_AT_ONCE):
                    time.sleep(PAUSE_SECONDS)
            report.added["commands"] += added
            report.known["commands"] += settled.pop(KNOWN, 0) - filled_in
            report.redacted += int(redacted)
            report.skipped.update(settled)
            report.skipped.update(batch.skipped)
            job.progress(batch.done, batch.total)
            time.sleep(PAUSE_SECONDS)
    report.added["sessions"] += len(sessions)


def _has_places(store: Store) -> bool:
    return bool(store.row("SELECT 1 FROM places WHERE cwd IS NOT NULL LIMIT 1"))


def _count_fuller(store: Store) -> int:
    return store.value(f"SELECT count(*) FROM {_PLACED} WHERE {_TELLS_MORE}") if _has_places(store) else 0


def _new_sessions(store: Store) -> list[str]:
    sql = f"SELECT DISTINCT session FROM {_USED} AND session IS NOT NULL AND {_SESSION} IS NULL"
    return [uid for (uid,) in store.rows(sql)] if _has_places(store) else []


def _write(store: Store) -> None:
    require_room(store.data.local)
    # The shell's file has these too, without the directory that rules them out.
    store.execute("INSERT OR IGNORE INTO dropped SELECT mark, 0 FROM ruled_out")
    if _has_places(store):
        _add_sessions(store)
        store.execute(
            "INSERT OR IGNORE INTO repositories (identity, name, worktree_root)"
            f" SELECT DISTINCT identity, name, root FROM {_USED} AND root IS NOT NULL"
        )
        _fill_in(store)
    _add_runs(store)


def _add_sessions(store: Store) -> None:
    # With one min(), the other columns are those of that row.
    for session_id, uid, machine, cwd, project, started_at, ends in store.rows(
        f"SELECT {_SESSION}, session, machine, cwd, project, min(started_at),"
        " group_concat(started_at + coalesce(duration_ms, 0))"
        f" FROM {_USED} AND session IS NOT NULL GROUP BY 2"
    ):
        ended_at = max(map(int, ends.split(",")))
        if not session_id:
            row = {"uid": uid, "machine": machine, "cwd": cwd, "project": project, "shell": "", "notes": ""}
            row |= {"status": "finished", "started_at": started_at, "ended_at": ended_at}
            store.insert("sessions", row | {"change": store.next_change()})
        elif store.value("SELECT ended_at < ? FROM sessions WHERE id = ?", ended_at, session_id):
            store.update("sessions", session_id, ended_at=ended_at)


def _fill_in(store: Store) -> None:
    names = "exit_code", "duration_ms", "cwd", "project", "machine", "session_id", "repository_id"
    columns = ", ".join((*names[:-2], _SESSION, _REPOSITORY))
    sql = f"SELECT twin, {columns} FROM {_PLACED} WHERE {_TELLS_MORE}"
    for run_id, *values in store.rows(sql):
        store.update("runs", run_id, **dict(zip(names, values, strict=True)))


def _add_runs(store: Store) -> None:
    """An entry's id, added to a base, is its run's, its passage's and its change number."""
    first, last = store.row("SELECT min(id), max(id) FROM entries WHERE fate IS NULL")
    if not first:
        return
    run = (store.value("SELECT seq FROM sqlite_sequence WHERE name = 'runs'") or 0) + 1 - first
    passage = passages.HISTORY_BASE + passages.history_count(store) + 1 - first
    # OR ROLLBACK spares SQLite a journal for undoing the one statement.
    store.execute(
        "INSERT OR ROLLBACK INTO runs (id, change, uid, machine, agent, capture_kind, command, cwd, notes,"
        " project, status, exit_code, started_at, duration_ms, reads_memory, session_id, repository_id)"
        f" SELECT entries.id + ?, entries.id + ?, uid, machine, agent, '{HISTORY}', command, cwd, '',"
        f" project, 'finished', exit_code, started_at, duration_ms, reads_memory, {_SESSION}, {_REPOSITORY}"
        f" FROM {_PLACED} WHERE fate IS NULL",
        *(run, store.next_changes(last - first + 1) - first),
    )
    store.execute(
        "INSERT OR ROLLBACK INTO passages (id, memory_id, stream, position, size, first_line, title, text_id,"
        " times, indexing, document_id, facets) SELECT id + ?1, id + ?2, 0, 0, 0, 0, command, ?3, x'',"
        f" iif(reads_memory, {Indexing.NEVER}, {Indexing.DONE}), iif(reads_memory, NULL, id + ?1),"
        " iif(reads_memory, NULL, facets) FROM entries WHERE fate IS NULL",
        *(passage, run + RUNS.first_id, texts.keep(store, b"")),
    )
    store.execute(
        f"INSERT INTO {RUNS.text_index} (rowid, words)"
        " SELECT id + ?, document FROM entries WHERE fate IS NULL AND NOT reads_memory",
        passage,
    )
