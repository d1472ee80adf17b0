"""Storing another tool's commands with their output, and its sessions. Nothing given here is redacted yet."""

import time
from collections.abc import Iterable

import msgspec

from ...core.ids import Ref
from ...ingest.policy import Policy, project_in, reads_memory
from ...ingest.redaction.shapes import REDACTED
from ...ingest.run import LiveRun, project_of
from ...store import passages
from ...store.database import Store
from .job import EXCLUDED, PAUSE_SECONDS, REMOVED, TURN_SECONDS, Job, Report


class ForeignRun(msgspec.Struct, kw_only=True):
    uid: str
    # The line, unless `argv` is given.
    command: str = ""
    argv: list[str] | None = None
    # Milliseconds since 1970, or 0 if that is not known.
    started_at: int = 0
    duration_ms: int | None = None
    exit_code: int | None = None
    cwd: str = ""
    stdout: bytes = b""
    stderr: bytes = b""
    notes: str = ""
    project: str | None = None
    agent: str = "terminal"
    # This machine, if empty.
    machine: str = ""
    # Of a session that `add_session` was given before.
    session_uid: str | None = None
    # "commands-only" where the other tool kept no output.
    capture_kind: str = "full"
    status: str = "finished"


class ForeignSession(msgspec.Struct, kw_only=True):
    uid: str
    started_at: int = 0
    ended_at: int | None = None
    shell: str = ""
    cwd: str = ""
    notes: str = ""
    project: str | None = None
    machine: str = ""
    status: str = "finished"


def add_runs(job: Job, runs: Iterable[ForeignRun]) -> None:
    """Call this outside a transaction. Afterwards a run is found by its uid."""
    waiting = iter(runs)
    run = next(waiting, None)
    while run:
        with job.writing():
            deadline = time.monotonic() + TURN_SECONDS
            while run and time.monotonic() < deadline:
                _add_run(job, run)
                run = next(waiting, None)
        time.sleep(PAUSE_SECONDS)


def add_session(job: Job, session: ForeignSession) -> int | None:
    """Call this inside `job.writing()`. Returns its id, if it is new and may be stored."""
    store, policy = job.store, job.policy
    if not job.is_new("sessions", session.uid, "sessions"):
        return None
    if policy.judge(session.cwd).mode == "off":
        job.report.skipped[EXCLUDED] += 1
        return None
    notes = policy.field(session.notes)
    row = {"uid": session.uid, "change": store.next_change(), "status": session.status, "notes": notes}
    row |= {"machine": policy.field(session.machine) or policy.machine, "shell": policy.field(session.shell)}
    row |= {"started_at": session.started_at, "ended_at": session.ended_at}
    row["project"] = policy.field(session.project or "") or project_of(session.cwd, notes, policy)
    session_id = store.insert("sessions", row | {"cwd": policy.field(session.cwd) or None})
    if notes:
        passages.add(store, Ref("session", session_id).memory_id, b"", title=notes)
    job.report.added["sessions"] += 1
    job.report.redacted += notes != session.notes
    return session_id


def count_added(report: Report, store: Store, run_id: int) -> None:
    """For a run that has just been stored."""
    stored = passages.of_memories(store, [Ref("command", run_id).memory_id])
    report.added["commands"] += 1
    report.redacted += any(
        REDACTED in each.title.encode() + passages.text(store, each.text_id) for each in stored
    )
    # The files have moved on since, so they say nothing about its errors.
    store.execute("DELETE FROM awaited_looks WHERE run_id = ?", run_id)


def _add_run(job: Job, run: ForeignRun) -> None:
    store, policy = job.store, job.policy
    if not job.is_new("runs", run.uid, "commands"):
        return
    if store.row("SELECT 1 FROM tombstones WHERE uid = ?", run.session_uid):
        job.report.skipped[REMOVED] += 1
        return
    command, argv = _command(policy, run)
    mode = policy.judge(run.cwd, command).mode
    if mode == "off":
        job.report.skipped[EXCLUDED] += 1
        return
    keeps_output = mode == "full" and not reads_memory(command)
    live = LiveRun.start(
        store,
        policy,
        (80, 24),
        run.cwd,
        uid=run.uid,
        session_id=store.value("SELECT id FROM sessions WHERE uid = ?", run.session_uid),
        host=None,
        capture_kind=policy.field(run.capture_kind) if keeps_output else "commands-only",
        command=command,
        argv=argv and msgspec.json.encode(argv).decode(),
        notes=policy.field(run.notes),
        project=policy.field(run.project or "") or project_in(policy.field(run.notes)),
        agent=policy.field(run.agent),
        started_at=run.started_at,
    )
    for number, text in enumerate((run.stdout, run.stderr) if keeps_output else ()):
        if text:
            live.write(number, text, 0)
    outcome = {"status": run.status, "exit_code": run.exit_code, "duration_ms": run.duration_ms}
    live.finish(machine=policy.field(run.machine) or None, **outcome)
    count_added(job.report, store, live.id)


def _command(policy: Policy, run: ForeignRun) -> tuple[str, list[str] | None]:
    return policy.argv(run.argv) if run.argv else (policy.field(run.command, command=True), None)
