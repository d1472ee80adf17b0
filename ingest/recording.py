"""Applies a journal's frames to the store: frames in, sessions and runs out."""

from hashlib import sha256

import msgspec

from ..core.ids import Ref
from ..ipc import frames
from ..ipc.frames import Frame
from ..ipc.journal import Position
from ..store import passages
from ..store.database import Store
from .echo import is_repeat
from .events import Close, Damage, End, Gap, Open, Resize, Settings, Start, decode
from .policy import Policy, project_in
from .run import LiveRun, project_of
from .screen import Carry


class RecordingState(msgspec.Struct):
    """Committed together with the text, so that every frame is applied exactly once."""

    position: Position = (0, 0)
    settings: Settings = msgspec.field(default_factory=Settings)
    size: tuple[int, int] = (80, 24)
    session_id: int | None = None
    run_id: int | None = None
    run_clock_ms: int = 0
    last_wall_ms: int = 0
    after_damage: bool = False
    keep_output: bool = True
    # What the user should hear of, once this turn is over.
    warning: str = ""
    closed: bool = False


class Recording:
    def __init__(self, store: Store, uid: str, state: RecordingState, carries: dict[int, Carry]) -> None:
        self._store, self._uid, self.state = store, uid, state
        self._policy = Policy(store.data, state.settings)
        self._run: LiveRun | None = None
        # The user may have removed the run since the last save.
        if store.row("SELECT 1 FROM runs WHERE id = ?", state.run_id):
            self._run = LiveRun(store, self._policy, state.run_id or 0, state.size, carries)

    def apply(self, frame: Frame, position: Position) -> None:
        state = self.state
        state.position = position
        state.last_wall_ms = frame.wall_ms or state.last_wall_ms
        if frame.kind in (frames.OUTPUT, frames.ERROR_OUTPUT):
            self._output(frame)
        elif frame.kind != frames.SEAL:
            self._event(frame)

    def save(self) -> dict[int, Carry]:
        """Returns what has to wait in the journal."""
        self.state.run_id = self._run.id if self._run else None
        if self._run is None:
            return {}
        self._run.save()
        return {number: carry for number, carry in self._run.carries.items() if carry != Carry()}

    def abandon(self) -> None:
        """The recorder died without a last word."""
        self._close("interrupted")

    def _event(self, frame: Frame) -> None:
        state = self.state
        match event := decode(frame):
            case Open():
                state.settings, state.size = event.settings, event.size
                self._policy = Policy(self._store.data, state.settings)
                if state.settings.terminal:
                    self._open_session(frame, event)
            case Start():
                self._start(frame, event)
            case Close():
                if event.by_itself:
                    self._end(frame, event)
                self._close("finished" if event.by_itself else "interrupted")
            case End():
                self._end(frame, event)
            case Resize():
                state.size = event.size
                if self._run and state.settings.terminal:
                    self._run.resize(state.size)
            case Gap():
                if self._run:
                    self._run.gap()
            case Damage():
                state.after_damage = True
                state.warning = f"skipped a torn part of the journal {self._uid}; the rest was saved"

    def _open_session(self, frame: Frame, opening: Open) -> None:
        store, policy = self._store, self._policy
        # A recorder whose journal was deleted under it opens the same session again.
        if known := store.value("SELECT id FROM sessions WHERE uid = ?", self._uid):
            store.update("sessions", known, status="recording", ended_at=None)
            self.state.session_id = known
            return
        notes, cwd = (
            policy.field(opening.notes),
            "" if policy.judge(opening.cwd).mode == "off" else opening.cwd,
        )
        row = {"uid": self._uid, "machine": policy.machine, "change": store.next_change(), "notes": notes}
        row |= {"status": "recording", "started_at": frame.wall_ms, "project": project_of(cwd, notes, policy)}
        row |= {"shell": policy.field(opening.shell), "cwd": policy.field(cwd) or None}
        self.state.session_id = store.insert("sessions", row)
        if notes:
            passages.add(store, Ref("session", self.state.session_id).memory_id, b"", title=notes)

    def _start(self, frame: Frame, start: Start) -> None:
        store, state, policy = self._store, self.state, self._policy
        self._end(frame, End())
        uid = self._uid
        if state.settings.terminal:
            uid = sha256(f"{uid}{state.position}".encode()).hexdigest()[: len(uid)]
            if state.session_id is None:
                self._open_session(frame, Open(cwd=start.cwd))
        if is_known(store, uid) or self._is_hidden(start):
            return
        command, argv = (
            policy.argv(start.argv) if start.argv else (policy.field(start.command, command=True), None)
        )
        verdict = policy.judge(start.cwd, command)
        if verdict.broken:
            state.warning = f"{verdict.reason}; nothing is recorded there"
        if verdict.mode == "off":
            return
        state.run_clock_ms, state.keep_output = frame.clock_ms, verdict.mode == "full"
        self._run = LiveRun.start(
            store,
            policy,
            state.size,
            start.cwd,
            uid=uid,
            session_id=state.session_id,
            capture_kind=policy.field(start.capture_kind) if state.keep_output else verdict.mode,
            command=command,
            argv=_json(argv),
            notes=policy.field(start.notes),
            project=project_in(
                store.value("SELECT notes FROM sessions WHERE id = ?", state.session_id) or ""
            ),
            started_at=frame.wall_ms,
        )

    def _is_hidden(self, start: Start) -> bool:
        if start.typing is None:
            return False
        return not is_repeat(
            start.command, start.prompt.encode(), start.typing.encode(), start.nth, self.state.size
        )

    def _output(self, frame: Frame) -> None:
        state = self.state
        if self._run is None and state.after_damage:
            # The frame that named this command was damaged. Its output is still worth having.
            self._start(frame, Start("[unknown command]"))
        if self._run and state.keep_output:
            state.after_damage = False
            self._run.write(frame.kind, frame.payload, frame.printed, frame.clock_ms - state.run_clock_ms)

    def _end(self, frame: Frame, end: End) -> None:
        self._finish_run(
            status="finished",
            exit_code=end.status,
            stage_exit_codes=_json(end.stage_exit_codes),
            duration_ms=None if end.untimed else frame.clock_ms - self.state.run_clock_ms,
        )

    def _finish_run(self, **outcome: object) -> None:
        if self._run:
            if self.state.after_damage:
                self._run.gap()
            self._run.finish(**outcome)
        self._run, self.state.after_damage = None, False

    def _close(self, status: str) -> None:
        self._finish_run(status="interrupted")
        if self.state.session_id:
            self._store.update(
                "sessions", self.state.session_id, status=status, ended_at=self.state.last_wall_ms
            )
        self.state.closed = True


def is_known(store: Store, uid: str) -> bool:
    """Whether this run or session is stored, or was and has been removed."""
    tables = ("runs", "sessions", "tombstones")
    return any(store.row(f"SELECT 1 FROM {table} WHERE uid = ?", uid) for table in tables)


def _json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()
