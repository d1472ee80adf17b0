"""A store of the Rust MemoryWhale: its database, its data directory or a bundle."""

import os
import re
from collections.abc import Iterator

from ....core.errors import MwError
from ....core.paths import RUST_STORE
from ....ingest.policy import project_in
from ....sources import records as dialogue
from ....sources.memories import whale, whale_logs, whale_rows
from ....sources.memories.tables import Tables
from ....sources.memories.whale_rows import ms
from ....sources.sessions import DIRECTIONS
from ....sources.terminals.recordings import Shown, read_script
from ..job import DAMAGED, Job, latest_sound_time
from ..logs import add_log, ending_with
from ..probe import Probe
from ..sessions import ForeignSession
from .arrivals import Arrivals
from .runs import ForeignRun, add_runs
from .storing import store_records, store_turns

_NEWEST_SCHEMA = 17
_DERIVED = ("command_arguments", "command_fts")
_LOST_ARGUMENTS = "the arguments of some commands are damaged there, so only their programs are named here"
_DURATION = re.compile(r"\bdur:(\d{1,9})s\b")


def read(probe: Probe, job: Job) -> None:
    directory = probe.path if probe.is_directory else os.path.dirname(probe.path)
    # Logs beside a database under another name are another store's.
    has_logs = probe.is_directory or os.path.basename(probe.path) == RUST_STORE
    arrivals, logs = Arrivals(job), whale_logs.logs_in(directory) if has_logs else {}
    if not probe.is_directory or os.path.exists(f"{directory}/{RUST_STORE}"):
        _read_database(Probe(f"{directory}/{RUST_STORE}") if probe.is_directory else probe, arrivals, logs)
    for name, path in logs.items():
        session = ForeignSession(
            uid=whale_rows.uid_of_log(name), started_at=whale_logs.start_of(name), status="interrupted"
        )
        _add_session(arrivals, session, path, "")


def _read_database(probe: Probe, arrivals: Arrivals, logs: dict[str, str]) -> None:
    """Takes the logs that have a row out of `logs`."""
    job = arrivals.job
    if not probe.tables & set(whale.TABLES):
        raise MwError(f"{os.path.basename(probe.path)} is {probe.kind()}, with no table of MemoryWhale's")
    with probe.database(job.report.skipped) as database:
        if (schema := database.rows("PRAGMA user_version")[0][0]) > _NEWEST_SCHEMA:
            job.report.warnings.append(
                f"its schema is {schema}; columns newer than schema {_NEWEST_SCHEMA} are not read"
            )
        tables = Tables(database, job.progress)
        tables.expect(*whale.TABLES)
        for row in tables.each("sessions", whale_rows.Session):
            _add_session(arrivals, _session(row), logs.pop(row.log_name, None), row.transcript)
        runs = (_run(job, row, words) for row, words in whale.runs_in(tables))
        add_runs(arrivals, filter(None, runs))
        store_turns(arrivals, whale_rows.TURN_ENGINE, _turns(tables))
        store_records(arrivals, whale_rows.ENGINE, whale.records_in(tables))
        tables.count_homeless(whale.TABLES + whale.MEMBER_TABLES, _DERIVED)


def _session(row: whale_rows.Session) -> ForeignSession:
    return ForeignSession(
        uid=row.uid,
        started_at=ms(row.started_at),
        ended_at=ms(row.ended_at) or None,
        shell=row.shell,
        cwd=row.cwd,
        notes=row.notes,
        project=row.project or project_in(row.notes) or row.repository_name,
        machine=row.machine,
        status="finished" if row.status == "finished" else "interrupted",
    )


def _add_session(arrivals: Arrivals, session: ForeignSession, log: str | None, transcript: str) -> None:
    """From the log if there is one, since a transcript may be cut or compacted."""
    job = arrivals.job
    if _was_pruned(arrivals, "sessions", session.uid):
        return
    if log and whale_logs.is_discarded(log):
        job.report.skipped["discarded in MemoryWhale"] += 1
        return
    is_in_doubt = session.status != "finished" and not _is_here(arrivals, "sessions", session.uid)
    if log and is_in_doubt and os.path.basename(log) in whale_logs.being_written():
        job.report.skipped["still being recorded; import again when that terminal has closed"] += 1
        return
    if log and not os.access(log, os.R_OK):
        job.report.skipped["with a log that cannot be read"] += 1
        return
    # A log that has grown is read on from where it ended, and a transcript's bytes are not the log's.
    own_form, other_form = (f"{session.uid} {form}" for form in (bool(log), not log))
    if arrivals.has_come(other_form):
        job.report.known["sessions"] += 1
        return
    if log:
        with open(log, "rb") as file:
            recording = read_script(file, None)
            add_log(job, ending_with(session, log), recording.events, size=recording.size)
    else:
        add_log(job, session, [Shown(0, re.sub("\r?\n", "\r\n", transcript).encode())])
    if _is_here(arrivals, "sessions", session.uid) and not arrivals.has_come(own_form):
        arrivals.write_each([session.uid, own_form], arrivals.note_arrival)


def _run(job: Job, row: whale_rows.Run, words: list[str]) -> ForeignRun | None:
    if not words and row.argv_json.strip() not in ("", "[]") and _LOST_ARGUMENTS not in job.report.warnings:
        job.report.warnings.append(_LOST_ARGUMENTS)
    words = words or [row.command]
    if not "".join(words).strip():
        job.report.skipped[DAMAGED] += 1
        return None
    # A hook stores a line, whole or split at its spaces. Only the other captures have real arguments.
    is_typed = row.capture_kind == "hook" or "source:shell-history" in row.notes
    duration = int(found[1]) * 1000 if (found := _DURATION.search(row.notes)) else None
    saved_at = ms(row.created_at)
    return ForeignRun(
        uid=row.uid,
        command=" ".join(words),
        argv=None if is_typed or len(words) == 1 else words,
        # Its time is that of the save, when the command had ended.
        started_at=max(0, saved_at - (duration or 0)) if saved_at <= latest_sound_time() else 0,
        duration_ms=duration,
        exit_code=row.exit_code,
        cwd=row.cwd,
        stdout=row.stdout,
        stderr=row.stderr,
        notes=row.notes,
        project=project_in(row.notes) or row.repository_name,
        agent=row.agent or "terminal",
        capture_kind="commands-only" if is_typed and not (row.stdout or row.stderr) else "full",
    )


def _turns(tables: Tables) -> Iterator[tuple[dialogue.Header, dialogue.Turn]]:
    for row in tables.each("agent_turns", whale_rows.Turn):
        named = {"verdict": row.verdict, "group": row.turn_group_id}
        details: dict[str, str | int] = {name: value for name, value in named.items() if value is not None}
        role = DIRECTIONS.get(row.direction, "system")
        yield (
            dialogue.Header(str(row.session_id), row.cwd),
            dialogue.Turn(row.key, role, row.text, ms(row.ts), details=details),
        )


def _is_here(arrivals: Arrivals, table: str, uid: str) -> bool:
    return bool(arrivals.store.row(f"SELECT 1 FROM {table} WHERE uid = ?", uid))


def _was_pruned(arrivals: Arrivals, table: str, uid: str) -> bool:
    return not _is_here(arrivals, table, uid) and arrivals.has_gone(uid)
