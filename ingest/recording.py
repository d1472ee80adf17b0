"""Applies a journal's frames to the store: frames in, a session and its runs out."""

from hashlib import sha256

import msgspec

from ..core.ids import Ref
from ..ipc import frames
from ..ipc.frames import Frame
from ..ipc.journal import Position
from ..store import passages
from ..store.database import Store
from .calls import is_hook_kept_out
from .echo import is_repeat
from .events import Close, Damage, End, Enter, Gap, Hint, Leave, Open, Resize, Settings, Start, decode
from .policy import Policy
from .run import project_of
from .runstack import Moment, RunStack, StackState
from .screen import Carry


class RecordingState(StackState):
    """Committed together with the text, so that every frame is applied exactly once."""

    position: Position = (0, 0)
    settings: Settings = msgspec.field(default_factory=Settings)
    # Raw bytes seen on each stream since the last command started.
    printed: list[int] = msgspec.field(default_factory=lambda: [0, 0])
    last_wall_ms: int = 0
    after_damage: bool = False
    closed: bool = False


class Recording:
    def __init__(self, store: Store, uid: str, state: RecordingState, carries: dict[int, Carry]) -> None:
        self._store, self._uid, self.state = store, uid, state
        self._runs = RunStack(store, Policy(store.data, state.settings), state, carries, self._new_run_uid)
        self._runs_in_frame = 0

    def apply(self, frame: Frame, position: Position) -> None:
        state = self.state
        state.position, self._runs_in_frame = position, 0
        state.last_wall_ms = frame.wall_ms or state.last_wall_ms
        self._runs.now = Moment(state.last_wall_ms, frame.clock_ms)
        if frame.kind in (frames.OUTPUT, frames.ERROR_OUTPUT):
            self._output(frame)
        elif frame.kind != frames.SEAL:
            self._event(frame)

    def save(self) -> dict[int, Carry]:
        """Returns what has to wait in the journal."""
        return self._runs.save()

    def abandon(self) -> None:
        """The recorder died without a last word."""
        self._mark_damage()
        self._close("interrupted")

    def _event(self, frame: Frame) -> None:
        state, runs, event = self.state, self._runs, decode(frame)
        if isinstance(event, Start | End):
            self._mark_damage()
        match event:
            case Open():
                state.settings, state.size = event.settings, event.size
                runs.policy = Policy(self._store.data, state.settings)
                if state.settings.terminal:
                    self._open_session(event)
            case Start():
                self._start(event)
            case Close():
                by_itself = event.by_itself or (event.unseen and runs.has_left_by_itself)
                if by_itself:
                    runs.end(event)
                self._close("finished" if by_itself else "interrupted")
            case End():
                runs.end(event)
            case Enter():
                runs.enter(event)
            case Leave():
                runs.leave()
            case Resize():
                runs.resize(event.size)
            case Hint():
                self._note_hint(event)
            case Gap():
                runs.gap()
            case Damage():
                state.after_damage = True
                state.warning = f"skipped a torn part of the journal {self._uid}; the rest was saved"

    def _open_session(self, opening: Open) -> None:
        store, policy = self._store, self._runs.policy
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
        row |= {"status": "recording", "started_at": self.state.last_wall_ms}
        row |= {"shell": policy.field(opening.shell), "cwd": policy.field(cwd) or None}
        self.state.session_id = store.insert("sessions", row | {"project": project_of(cwd, notes, policy)})
        if notes:
            passages.add(store, Ref("session", self.state.session_id).memory_id, b"", title=notes)

    def _start(self, start: Start) -> None:
        state = self.state
        state.printed = [0, 0]
        if state.settings.terminal and state.session_id is None:
            self._open_session(Open(cwd=start.cwd))
        hidden = start.typing is not None and not is_repeat(
            start.command, start.prompt.encode(), start.typing.encode(), start.nth, state.size
        )
        self._runs.start(start, hidden=hidden)

    def _note_hint(self, hint: Hint) -> None:
        if self.state.last_ended_id:
            self._store.execute(
                "INSERT OR IGNORE INTO hints SELECT id, ?, (SELECT id FROM runs WHERE id = ?), ?"
                " FROM runs WHERE id = ?",
                *(hint.fingerprint, hint.evidence, hint.note, self.state.last_ended_id),
            )

    def _new_run_uid(self, start: Start) -> str | None:
        """It follows from the place in the journal, so a replay finds its runs known."""
        if start.call_key and is_hook_kept_out(self._store, start.call_key, self.state.last_wall_ms):
            return None
        uid = start.uid or self._uid
        if self.state.settings.terminal:
            self._runs_in_frame += 1
            uid = sha256(f"{uid}{self.state.position}{self._runs_in_frame}".encode()).hexdigest()[: len(uid)]
        return None if is_known(self._store, uid) else uid

    def _output(self, frame: Frame) -> None:
        state, stream = self.state, frame.kind
        if state.after_damage and self._runs.is_idle:
            # The frame that named this command was damaged. Its output is still worth having.
            self._start(Start("[unknown command]"))
        if (missing := frame.printed - state.printed[stream]) > 0:
            self._runs.gap(stream, missing, flood=frame.printed > state.settings.output_cap)
        state.printed[stream], state.after_damage = frame.printed + len(frame.payload), False
        self._runs.write(stream, frame.payload)

    def _mark_damage(self) -> None:
        """No later output will tell how much the damaged frame held."""
        if self.state.after_damage:
            self._runs.gap()
        self.state.after_damage = False

    def _close(self, status: str) -> None:
        self._runs.interrupt()
        if self.state.session_id:
            self._store.update(
                "sessions", self.state.session_id, status=status, ended_at=self.state.last_wall_ms
            )
        self.state.closed = True


def is_known(store: Store, uid: str) -> bool:
    """Whether this run or session is stored, or was and has been removed."""
    tables = ("runs", "sessions", "tombstones")
    return any(store.row(f"SELECT 1 FROM {table} WHERE uid = ?", uid) for table in tables)
