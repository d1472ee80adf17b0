"""Storing a raw terminal log as a session, by the path that a live recording takes.

Where the log shows a shell's marks or prompts, each command is a run. What no command owns is one run more.
"""

import time
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from ...core.uids import uid_of
from ...ingest.events import End, Resize, Start
from ...ingest.farshell import Ended, FarShell, FarState, Started
from ...ingest.runstack import Moment, RunStack, StackState
from .job import EXCLUDED, Job
from .runs import ForeignSession, add_session, count_added

_TURN_SECONDS = 0.1
_PAUSE_SECONDS = 0.003
_PIECE_BYTES = 64 << 10


class Shown(NamedTuple):
    """Raw output, or a new size of the terminal, so long after the start."""

    elapsed_ms: int
    data: bytes = b""
    size: tuple[int, int] | None = None


def add_log(
    job: Job,
    session: ForeignSession,
    events: Iterable[Shown],
    *,
    size: tuple[int, int] = (80, 24),
    command: str = "",
    exit_code: int | None = None,
) -> None:
    """Call this outside a transaction. `command` and `exit_code` are the recorded program's."""
    with job.writing():
        session_id = add_session(job, session)
    if session_id is None or job.dry_run:
        return
    writer = _LogWriter(job, session, session_id, Resize(*size).size, command)
    waiting = _in_pieces(events)
    event = next(waiting, None)
    while True:
        with job.writing():
            deadline = time.monotonic() + _TURN_SECONDS
            while event and time.monotonic() < deadline:
                writer.show(event)
                event = next(waiting, None)
            if event is None:
                writer.close(exit_code)
                return
        time.sleep(_PAUSE_SECONDS)


def _in_pieces(events: Iterable[Shown]) -> Iterator[Shown]:
    for event in events:
        for start in range(0, len(event.data) or 1, _PIECE_BYTES):
            yield event._replace(data=event.data[start : start + _PIECE_BYTES])


class _LogWriter:
    def __init__(
        self, job: Job, session: ForeignSession, session_id: int, size: tuple[int, int], command: str
    ) -> None:
        self._job, self._session, self._command = job, session, command
        self._state, numbers = StackState(size=size, session_id=session_id), count()
        policy = job.policy_for(terminal=True)
        self._runs = RunStack(
            job.store, policy, self._state, {}, lambda _: uid_of(session.uid, str(next(numbers)))
        )
        self._shell, self._is_open = FarShell(FarState(), b"", size), False

    def show(self, event: Shown) -> None:
        self._runs.now = Moment(self._session.started_at + event.elapsed_ms, event.elapsed_ms)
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

    def close(self, exit_code: int | None) -> None:
        self._write(self._shell.flush())
        self._end(exit_code)

    def _write(self, data: bytes) -> None:
        if data.strip() and not self._is_open:
            self._start(Start(self._command, cwd=self._session.cwd, capture_kind="transcript"))
        self._runs.write(0, data)

    def _start(self, start: Start) -> None:
        self._end(None)
        self._runs.start(start, hidden=start.command.startswith(" "))
        self._is_open = True

    def _end(self, status: int | None) -> None:
        if self._is_open:
            self._runs.end(End(status))
            if self._state.last_ended_id:
                count_added(self._job, self._state.last_ended_id)
            else:
                self._job.report.skipped[EXCLUDED] += 1
        self._is_open = False
