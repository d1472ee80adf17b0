"""Storing a raw terminal log as a session, by the path that a live recording takes.

Where the log shows a shell's marks or prompts, each command is a run. What no command owns is a run too.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from copy import copy
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from ...core.paths import DataDir
from ...core.uids import uid_of
from ...ingest.events import End, Resize, Start
from ...ingest.farshell import Ended, FarShell, FarState, Started, visible
from ...ingest.redaction.pasted import IN_A_KEY
from ...ingest.run import LiveRun
from ...ingest.runstack import Moment, RunStack, StackState
from ...ingest.screen import Carry
from ...sources.terminals.recordings import Shown
from ...store.database import Store
from ...store.history_marks import is_kept_out
from .job import EXCLUDED, HIDDEN, PAUSE_SECONDS, REMOVED, TURN_SECONDS, Job, latest_sound_time
from .sessions import ForeignSession, add_session, count_added
from .twins import absorb_bare_twin
from .untimed import SessionLines

_PIECE_BYTES = 16 << 10
_LONGEST_SESSION_MS = 7 * 86_400_000


def ending_with(session: ForeignSession, log: str) -> ForeignSession:
    """One with no known end ended when its log was last written. A much later time is that of a copy."""
    written_at = os.stat(log).st_mtime_ns // 1_000_000
    is_likely = session.started_at and 0 < written_at - session.started_at < _LONGEST_SESSION_MS
    return replace(session, ended_at=written_at) if is_likely and not session.ended_at else session


def add_log(
    job: Job,
    session: ForeignSession,
    events: Iterable[Shown],
    *,
    size: tuple[int, int] = (80, 24),
    command: str = "",
    exit_code: int | None = None,
) -> None:
    """Call this outside a transaction. `command` and `exit_code` are the recorded program's.

    Of a log that has grown since it was imported, the rest is added.
    """
    if not 0 <= session.started_at <= latest_sound_time():
        session = replace(session, started_at=0)
    with job.writing():
        writer = _LogWriter(job, session, Resize(*(max(0, each) for each in size)).size, command, exit_code)
        is_new = add_session(job, session) is not None
        if not (is_new or writer.can_go_on()):
            return
        writer.note_progress()
    if not job.dry_run:
        writer.write(job.store, events)
        return
    # Only rendering it tells what a log holds.
    with TemporaryDirectory() as scratch, closing(Store(DataDir(scratch))) as store:
        writer.write(store, events)


class _LogWriter:
    def __init__(
        self, job: Job, session: ForeignSession, size: tuple[int, int], command: str, exit_code: int | None
    ) -> None:
        self._exit_code = exit_code
        self._job, self._store, self._session, self._command = job, job.store, session, command
        self._policy, self._state = job.policy_for(terminal=True), StackState(size=size)
        self._shell, self._runs = FarShell(FarState(), b"", size), self._stack({})
        self._mark = uid_of(session.uid, "bytes read")
        self._read: int = self._store.value("SELECT through FROM dropped WHERE uid = ?", self._mark) or 0
        self._started, self._is_open = 0, False
        # Why the open run is not kept.
        self._hidden = ""
        # The history's run that the open one is, if the log has no times.
        self._twin_id: int | None = None
        machine = job.policy.field(session.machine) or job.policy.machine
        self._lines = SessionLines(job.store, machine, session.started_at, session.ended_at)

    def can_go_on(self) -> bool:
        sql = "SELECT 1 FROM sessions, dropped WHERE sessions.uid = ? AND dropped.uid = ?"
        return bool(self._store.row(sql, self._session.uid, self._mark))

    def note_progress(self) -> None:
        self._store.execute("INSERT OR REPLACE INTO dropped VALUES (?, ?)", self._mark, self._read)

    def write(self, store: Store, events: Iterable[Shown]) -> None:
        self._store, waiting, carries = store, self._unread(events), {}
        self._state.session_id = store.value("SELECT id FROM sessions WHERE uid = ?", self._session.uid)
        try:
            event = next(waiting, None)
            while event:
                with store.writing():
                    self._runs, deadline = self._stack(carries), time.monotonic() + TURN_SECONDS
                    while event and time.monotonic() < deadline:
                        self._show(event)
                        event = next(waiting, None)
                    if not event:
                        self._close()
                    carries = self._runs.save()
                    self.note_progress()
                time.sleep(PAUSE_SECONDS)
        finally:
            self._end_cut_runs()

    def _stack(self, carries: dict[int, Carry]) -> RunStack:
        return RunStack(self._store, self._policy, self._state, carries, self._new_uid)

    def _new_uid(self, _: Start) -> str:
        self._started += 1
        return uid_of(self._session.uid, str(self._read), str(self._started))

    def _unread(self, events: Iterable[Shown]) -> Iterator[Shown]:
        known = self._read
        for event in events:
            skipped, known = min(known, len(event.data)), max(0, known - len(event.data))
            for start in range(0, skipped, _PIECE_BYTES):
                self._pass_over(event.data[start : min(skipped, start + _PIECE_BYTES)])
            for start in range(skipped, len(event.data), _PIECE_BYTES):
                yield event._replace(data=event.data[start : start + _PIECE_BYTES])
            if event.size and not known:
                yield event
            if event.exit_code is not None:
                self._exit_code = event.exit_code

    def _pass_over(self, data: bytes) -> None:
        """The rest of a command that was under way is stored under the same rules as its start."""
        for step in self._shell.feed(data):
            if isinstance(step, Started | Ended):
                self._command = step.command if isinstance(step, Started) else ""
                self._lines.pass_over(self._policy.field(self._command, command=True))

    def _show(self, event: Shown) -> None:
        self._read += len(event.data)
        elapsed_ms = min(event.elapsed_ms, latest_sound_time() - self._session.started_at)
        self._runs.now = Moment(self._session.started_at + elapsed_ms, elapsed_ms)
        if event.size:
            self._shell.size = Resize(*event.size).size
            self._runs.resize(self._shell.size)
        for step in self._shell.feed(event.data):
            if isinstance(step, Started):
                self._start(Start(step.command, cwd=step.cwd or self._session.cwd, capture_kind="inferred"))
            elif isinstance(step, Ended):
                self._end(step.status)
            else:
                self._write(step)

    def _close(self) -> None:
        self._write(self._shell.flush())
        self._end(self._exit_code)
        if self._state.session_id:
            ended_at = max(self._session.ended_at or 0, self._runs.now.wall_ms)
            self._store.update("sessions", self._state.session_id, ended_at=ended_at)

    def _write(self, data: bytes) -> None:
        if not self._is_open and any(visible(line).strip() for line in data.split(b"\n")):
            self._start(Start(self._command, cwd=self._session.cwd, capture_kind="transcript"))
        self._runs.write(0, data)

    def _start(self, start: Start) -> None:
        self._end(None)
        self._is_open, self._hidden = True, HIDDEN if start.command.startswith(" ") else ""
        # Asking moves it on, which is the stack's to do.
        if start.command and copy(self._state.pasted_keys).include(start.command):
            self._hidden = IN_A_KEY
        command, now = self._policy.field(start.command, command=True), self._runs.now.wall_ms
        if now == self._session.started_at:
            self._twin_id, is_removed = self._lines.take(command)
        else:
            self._twin_id, is_removed = None, is_kept_out(self._job.store, command, now)
        if is_removed:
            self._hidden = self._hidden or REMOVED
        self._runs.start(start, hidden=bool(self._hidden))

    def _end(self, status: int | None) -> None:
        if self._is_open:
            # In a log without times, the clock never moves.
            self._runs.end(End(status, untimed=self._runs.now.wall_ms == self._session.started_at))
            if self._state.last_ended_id:
                twin_id = None if self._job.dry_run else self._twin_id
                absorb_bare_twin(self._store, self._state.last_ended_id, twin_id)
                count_added(self._job.report, self._store, self._state.last_ended_id)
            else:
                self._job.report.skipped[self._hidden or EXCLUDED] += 1
        self._is_open = False

    def _end_cut_runs(self) -> None:
        """Of this import or of an earlier one, when it was stopped."""
        store, sql = self._store, "SELECT id FROM runs WHERE session_id = ? AND status = 'running'"
        for (run_id,) in store.rows(sql, self._state.session_id):
            with store.writing():
                LiveRun(store, self._policy, run_id, self._state.size, {}).finish(status="interrupted")
