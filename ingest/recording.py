"""Applies a journal's frames to the store: frames in, sessions and runs out."""

from hashlib import sha256

import msgspec

from ..core.ids import Ref
from ..ipc import fields, frames
from ..ipc.frames import Frame
from ..ipc.journal import Position
from ..store import passages
from ..store.database import Store
from .echo import is_repeat
from .policy import Policy, Settings, project_in
from .run import LiveRun, project_of
from .screen import Carry

_LARGEST_SIZE = (1000, 500)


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
    damaged: bool = False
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
        elif frame.kind == frames.DAMAGE:
            state.after_damage = state.damaged = True
        elif frame.kind != frames.SEAL:
            self._event(frame, fields.unpack(frame.payload))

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

    def _event(self, frame: Frame, values: dict[str, str]) -> None:
        if frame.kind == frames.OPEN:
            self._open(frame, values)
        elif frame.kind == frames.START:
            self._start(frame, values)
        elif frame.kind == frames.END:
            self._end(frame, values)
        elif frame.kind == frames.RESIZE:
            self.state.size = _size(values)
            if self._run:
                self._run.resize(self.state.size)
        elif frame.kind == frames.GAP and self._run:
            self._run.gap()
        elif frame.kind == frames.CLOSE:
            cut_short = "status" not in values
            if not cut_short:
                self._end(frame, values)
            self._close("interrupted" if self._run else "finished")

    def _open(self, frame: Frame, values: dict[str, str]) -> None:
        state = self.state
        state.settings = msgspec.convert(values, Settings, strict=False)
        state.size = _size(values)
        self._policy = Policy(self._store.data, state.settings)
        if state.settings.terminal:
            self._open_session(frame, values)

    def _open_session(self, frame: Frame, values: dict[str, str]) -> None:
        store, policy = self._store, self._policy
        # A recorder whose journal was deleted under it opens the same session again.
        if known := store.value("SELECT id FROM sessions WHERE uid = ?", self._uid):
            store.update("sessions", known, status="recording", ended_at=None)
            self.state.session_id = known
            return
        notes, cwd = policy.field(values.get("notes", "")), values.get("cwd", "")
        row = {"uid": self._uid, "machine": policy.machine, "change": store.next_change(), "notes": notes}
        row |= {"status": "recording", "started_at": frame.wall_ms, "project": project_of(cwd, notes, policy)}
        row |= {"shell": policy.field(values.get("shell", "")), "cwd": policy.field(cwd) or None}
        self.state.session_id = store.insert("sessions", row)
        if notes:
            passages.add(store, Ref("session", self.state.session_id).memory_id, b"", title=notes)

    def _start(self, frame: Frame, values: dict[str, str]) -> None:
        store, state, policy = self._store, self.state, self._policy
        self._end(frame, {})
        uid = self._uid
        if state.settings.terminal:
            uid = sha256(f"{uid}{state.position}".encode()).hexdigest()[: len(uid)]
            if state.session_id is None:
                self._open_session(frame, values)
        if is_known(store, uid) or self._is_hidden(values):
            return
        if "argc" in values:
            command, argv = policy.argv([values[f"arg{n}"] for n in range(int(values["argc"]))])
        else:
            command, argv = policy.field(values["command"], command=True), None
        session_notes = store.value("SELECT notes FROM sessions WHERE id = ?", state.session_id)
        state.run_clock_ms = frame.clock_ms
        self._run = LiveRun.start(
            store,
            policy,
            state.size,
            values.get("cwd", ""),
            uid=uid,
            session_id=state.session_id,
            capture_kind=policy.field(values.get("capture_kind", "full")),
            command=command,
            argv=_json(argv),
            notes=policy.field(values.get("notes", "")),
            project=project_in(session_notes or ""),
            started_at=frame.wall_ms,
        )

    def _is_hidden(self, values: dict[str, str]) -> bool:
        if "typing" not in values:
            return False
        prompt, typing = values["prompt"].encode(), values["typing"].encode()
        return not is_repeat(values["command"], prompt, typing, int(values["nth"]), self.state.size)

    def _output(self, frame: Frame) -> None:
        state = self.state
        if self._run is None and state.after_damage:
            # The frame that named this command was damaged. Its output is still worth having.
            self._start(frame, {"command": "[unknown command]"})
        if self._run:
            state.after_damage = False
            self._run.write(frame.kind, frame.payload, frame.printed, frame.clock_ms - state.run_clock_ms)

    def _end(self, frame: Frame, values: dict[str, str]) -> None:
        code = int(values["status"]) if values.get("status") else None
        stages = [int(stage) for stage in values.get("stages", "").split() if stage.isdecimal()]
        # Shells leave the stages of an earlier pipeline in place after a command that has none.
        is_pipeline = len(stages) > 1 and code in stages
        timed = "untimed" not in values
        self._finish_run(
            status="finished",
            exit_code=code,
            stage_exit_codes=_json(stages if is_pipeline else None),
            duration_ms=frame.clock_ms - self.state.run_clock_ms if timed else None,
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


def _size(values: dict[str, str]) -> tuple[int, int]:
    columns, rows = int(values.get("columns", 0)) or 80, int(values.get("rows", 0)) or 24
    return min(max(columns, 2), _LARGEST_SIZE[0]), min(rows, _LARGEST_SIZE[1])


def _json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()
