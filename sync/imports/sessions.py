"""Storing another tool's sessions. Nothing given here is redacted yet."""

import msgspec

from ...core.ids import Ref
from ...ingest.redaction.shapes import REDACTED
from ...ingest.run import project_of
from ...store import passages
from ...store.database import Store
from .job import EXCLUDED, Job, Report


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
