"""Runs and sessions, and their text."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ..core.errors import MwError, NotFoundError
from ..core.exits import STOPPED
from ..core.ids import Ref
from ..core.projects import project_name
from ..core.records import Repository, Run, Session, moment
from ..store import passages
from ..store.database import Store
from ..store.sources import source_of

_RUNS = """
    SELECT runs.id, command, argv, cwd, exit_code, stage_exit_codes, status, started_at, duration_ms, agent,
           session_id, parent_id, host, capture_kind, notes, project, machine, machine IN other_machines,
           full_screen, binary, identity, name, worktree_root
    FROM runs LEFT JOIN repositories ON repositories.id = repository_id
"""
_NEWEST_RUNS_FIRST = "ORDER BY started_at DESC, runs.id DESC"
_SESSIONS = """
    SELECT id, status, started_at, ended_at, notes, shell, cwd, project, machine, machine IN other_machines,
           coalesce((SELECT runs FROM session_sizes WHERE session_id = sessions.id), 0)
    FROM sessions
"""


def history(store: Store, *, failed: bool, limit: int) -> list[Run]:
    where = "WHERE exit_code != 0" if failed else ""
    return runs_where(store, f"{where} {_NEWEST_RUNS_FIRST} LIMIT ?", limit)


def run(store: Store, run_id: int) -> Run:
    for found in runs_where(store, "WHERE runs.id = ?", run_id):
        return found
    raise NotFoundError(f"there is no command c:{run_id}; `mw history` lists them")


def runs_of(store: Store, session_id: int) -> list[Run]:
    return runs_where(store, "WHERE session_id = ? ORDER BY runs.id", session_id)


def last_run(store: Store, session_uid: str, *, failed: bool) -> Run:
    """The terminal's latest command that has ended, our own queries aside."""
    session_id = session_id_of(store, session_uid)
    if session_id is None:
        raise MwError("this terminal is not being recorded; start `mw`, or pick a command from `mw history`")
    where = "WHERE session_id = ? AND status != 'running' AND NOT reads_memory"
    where += f" AND exit_code != 0 AND exit_code NOT IN {STOPPED}" if failed else ""
    for found in runs_where(store, f"{where} ORDER BY runs.id DESC LIMIT 1", session_id):
        return found
    raise MwError(f"no command has {'failed' if failed else 'finished'} in this terminal yet")


def runs_where(store: Store, clause: str, *values: Any) -> list[Run]:
    with store.reading():
        return [_run(store, *row) for row in store.rows(f"{_RUNS} {clause}", *values)]


def sessions(
    store: Store,
    *,
    limit: int | None,
    project: str | None = None,
    machine: str | None = None,
    after: int | None = None,
    skip: int = 0,
) -> list[Session]:
    """`after` keeps those that were open at some time since then."""
    found = store.rows(
        f"{_SESSIONS} WHERE (?1 IS NULL OR project = ?1 COLLATE NOCASE)"
        " AND (?4 IS NULL OR machine = ?4 COLLATE NOCASE)"
        " AND (?5 IS NULL OR status = 'recording' OR coalesce(ended_at, started_at) >= ?5)"
        " ORDER BY started_at DESC, id DESC LIMIT ?2 OFFSET ?3",
        project and project_name(project),
        -1 if limit is None else limit,
        skip,
        machine,
        after,
    )
    return [_session(*row) for row in found]


def session(store: Store, session_id: int) -> Session:
    if row := store.row(f"{_SESSIONS} WHERE id = ?", session_id):
        return _session(*row)
    is_run = store.row("SELECT 1 FROM runs WHERE id = ?", session_id)
    advice = f"the command with that number is c:{session_id}" if is_run else "`mw list` lists them"
    raise NotFoundError(f"there is no session {session_id}; {advice}")


def far_machine(store: Store, memory_id: int) -> str | None:
    """Where a memory was recorded, if that was another machine."""
    source = source_of(memory_id)
    sql = f"SELECT machine FROM {source.table} WHERE id = ? AND machine IN other_machines"
    return store.value(sql, memory_id - source.first_id)


def other_machines(store: Store) -> set[str]:
    return {name for (name,) in store.rows("SELECT name FROM other_machines")}


def newest_session_here(store: Store) -> int | None:
    sql = "SELECT id FROM sessions WHERE machine NOT IN other_machines ORDER BY started_at DESC, id DESC"
    return store.value(f"{sql} LIMIT 1")


def session_id_of(store: Store, uid: str) -> int | None:
    return store.value("SELECT id FROM sessions WHERE uid = ?", uid) if uid else None


def uid_of_session(store: Store, session_id: int) -> str:
    return store.value("SELECT uid FROM sessions WHERE id = ?", session(store, session_id).id)


def run_id_of(store: Store, uid: str) -> int | None:
    return store.value("SELECT id FROM runs WHERE uid = ?", uid)


def stream(store: Store, run_id: int, number: int, *, from_line: int = 0) -> Iterator[bytes]:
    """Styled text in pieces: 0 is the terminal or stdout, 1 is stderr."""
    return passages.read(store, Ref("command", run_id).memory_id, number, from_line=from_line)


def line_count(store: Store, run_id: int, number: int) -> int:
    """The whole lines that a stream has had, cut ones included."""
    last = passages.of_stream(store, Ref("command", run_id).memory_id, number)[-1:]
    return sum(each.first_line + passages.text(store, each.text_id).count(b"\n") for each in last)


def output(store: Store, run_id: int, *, whole_lines: bool = False) -> Iterator[bytes]:
    """Both streams, stderr starting on a line of its own."""
    line_is_open = False
    for number in (0, 1):
        separator = b"\n" if line_is_open else b""
        for piece in filter(None, stream(store, run_id, number)):
            yield separator + piece
            separator, line_is_open = b"", not piece.endswith(b"\n")
    if whole_lines and line_is_open:
        yield b"\n"


def _run(store: Store, run_id: int, *row: Any) -> Run:
    command, argv, cwd, exit_code, stages, status, started_at, duration_ms, agent, session_id, *rest = row
    parent_id, host, capture_kind, notes, project, machine, is_far, full_screen, binary, *repository = rest
    sizes = store.rows(
        "SELECT sum(size), max(position + size) FROM passages WHERE memory_id = ? GROUP BY stream",
        Ref("command", run_id).memory_id,
    )
    return Run(
        id=run_id,
        command=command,
        argv=argv and msgspec.json.decode(argv),
        cwd=cwd,
        exit_code=exit_code,
        stage_exit_codes=stages and msgspec.json.decode(stages),
        status=status,
        started_at=moment(started_at),
        duration_ms=duration_ms,
        agent=agent,
        session_id=session_id,
        parent_id=parent_id,
        host=host,
        capture_kind=capture_kind,
        notes=notes,
        project=project,
        repository=Repository(*repository) if repository[0] else None,
        machine=machine,
        from_elsewhere=bool(is_far),
        full_screen=bool(full_screen),
        binary=bool(binary),
        stored_bytes=sum(stored for stored, _ in sizes),
        original_bytes=sum(original for _, original in sizes),
    )


def _session(session_id: int, status: Any, started_at: int, ended_at: int | None, *rest: Any) -> Session:
    notes, shell, cwd, project, machine, is_far, run_count = rest
    return Session(
        id=session_id,
        status=status,
        started_at=moment(started_at),
        ended_at=moment(ended_at) if ended_at else None,
        notes=notes,
        shell=shell,
        cwd=cwd,
        project=project,
        machine=machine,
        from_elsewhere=bool(is_far),
        run_count=run_count,
    )
