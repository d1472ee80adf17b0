"""The runs that are open in one recording: the innermost gets the output, and those around it wait."""

import os
import re
from collections.abc import Callable
from typing import Any

import msgspec

from ..core.config import Mode
from ..store.database import Store
from .commandlines import destination
from .events import End, Enter, Start
from .farshell import Ended, FarShell, FarState, Started
from .policy import Policy, project_in, reads_memory
from .redaction.pasted import PastedKeys
from .run import LiveRun
from .screen import Carry

# Numbers 0 and 1 are the streams'.
_FAR_CARRY = 2
_LEAVES_THE_SHELL = re.compile(r"(?:exit|logout)\b")


class Level(msgspec.Struct):
    """One shell's place in the stack, and the command that it is running."""

    run_id: int | None = None
    clock_ms: int = 0
    # How much is kept of this command, and so at most of anything typed inside it.
    mode: Mode = "full"
    host: str | None = None
    # Inferred from a far shell's output, rather than reported by our hooks.
    inferred: bool = False


class StackState(msgspec.Struct):
    levels: list[Level] = msgspec.field(default_factory=lambda: [Level()])
    size: tuple[int, int] = (80, 24)
    session_id: int | None = None
    far: FarState | None = None
    last_ended_id: int | None = None
    pasted_keys: PastedKeys = msgspec.field(default_factory=PastedKeys)
    # What the user should hear of, once this turn is over.
    warning: str = ""


class Moment(msgspec.Struct):
    wall_ms: int
    clock_ms: int


class RunStack:
    def __init__(
        self,
        store: Store,
        policy: Policy,
        state: StackState,
        carries: dict[int, Carry],
        new_uid: Callable[[Start], str | None],
    ) -> None:
        """`new_uid` names the next run, or returns None if that run has been stored before."""
        self._store, self.policy, self.state, self._new_uid = store, policy, state, new_uid
        self.now = Moment(0, 0)
        held = carries.pop(_FAR_CARRY, Carry()).unfinished
        self._far = state.far and FarShell(state.far, held, state.size)
        self._run = self._load(carries)

    @property
    def is_idle(self) -> bool:
        """Whether no command is open, stored or not."""
        return self.state.levels == [Level()]

    @property
    def has_left_by_itself(self) -> bool:
        return self.is_idle or (len(self.state.levels) == 1 and self._is_leaving())

    def start(self, start: Start, *, hidden: bool = False) -> None:
        self._go_to_depth(start.depth)
        self.end(End())
        leads_to = destination(start.command) if self.state.session_id and not hidden else None
        self._begin(start, leads_to.host if leads_to else None, hidden=hidden)
        if leads_to and leads_to.interactive and start.capture_kind != "transcript":
            self.state.levels[-1].host = leads_to.host
            self._far = FarShell(FarState(), b"", self.state.size)

    def end(self, end: End) -> None:
        self._stop_inferring()
        self._finish_with(end)

    def enter(self, enter: Enter) -> None:
        self._go_to_depth(enter.depth)
        level = self.state.levels[-1]
        if enter.hidden:
            level.mode = "off"
        elif enter.by_command and level == Level():
            self._distrust(level)
        self._push(Level())

    def leave(self) -> None:
        self._stop_inferring()
        if len(self.state.levels) > 1:
            self._abandon_level()

    def interrupt(self) -> None:
        self._stop_inferring()
        while len(self.state.levels) > 1:
            self._abandon_level()
        self._finish(status="interrupted")

    def write(self, stream: int, data: bytes) -> None:
        for step in self._far.feed(data) if self._far else [data]:
            if isinstance(step, Started):
                self._start_inferred(step)
            elif isinstance(step, Ended):
                if self.state.levels[-1].inferred:
                    self._finish_with(End(step.status))
                    self._pop()
            else:
                self._write(stream, step)

    def gap(self, stream: int = 0, size: int | None = None, *, flood: bool = False) -> None:
        if self._far:
            self._write(stream, self._far.flush())
        if self._run and self.state.levels[-1].mode == "full":
            self._run.gap(stream, size, flood=flood)

    def resize(self, size: tuple[int, int]) -> None:
        self.state.size = size
        if self._far:
            self._far.size = size
        if self._run and self.policy.settings.terminal:
            self._run.resize(size)

    def save(self) -> dict[int, Carry]:
        """Returns what has to wait in the journal."""
        self.state.far = self._far and self._far.state
        carries = {_FAR_CARRY: Carry(unfinished=self._far.held)} if self._far else {}
        if self._run:
            self._run.save()
            carries |= self._run.carries
        return {number: carry for number, carry in carries.items() if carry != Carry()}

    def _go_to_depth(self, depth: int | None) -> None:
        """The recorder's count of nested shells holds. Ours is lost with a damaged store or frame."""
        self._stop_inferring()
        levels = self.state.levels
        while depth is not None and len(levels) - 1 > depth:
            self._abandon_level()
        while depth is not None and len(levels) - 1 < depth:
            self._distrust(levels[-1])
            self._push(Level())

    def _distrust(self, level: Level) -> None:
        """The command that opened a shell is unknown, so a rule may exclude all that is typed there."""
        level.mode = "off"
        self.state.warning = "lost track of how a nested shell began; nothing is recorded in it until it ends"

    def _begin(self, start: Start, leads_to: str | None, *, hidden: bool, host: str | None = None) -> None:
        store, policy, (*outer, level) = self._store, self.policy, self.state.levels
        command, argv = (
            policy.argv(start.argv) if start.argv else (policy.field(start.command, command=True), None)
        )
        hidden |= bool(start.command) and self.state.pasted_keys.include(start.command)
        hosts = [name for name in (leads_to, host, *(each.host for each in outer)) if name]
        verdict = policy.judge(start.cwd, command, hosts, far=host is not None)
        if verdict.broken:
            self.state.warning = f"{policy.field(verdict.reason)}; nothing is recorded there"
        modes = {verdict.mode, *(each.mode for each in outer)}
        if reads_memory(command):
            # Its output is a copy of other runs, which would outlive their removal.
            modes.add("commands-only")
        level.mode = (
            "off" if hidden or "off" in modes else "commands-only" if "commands-only" in modes else "full"
        )
        level.clock_ms = self.now.clock_ms
        if level.mode == "off" or not (uid := self._new_uid(start)):
            level.mode = "off"
            return
        session_notes = store.value("SELECT notes FROM sessions WHERE id = ?", self.state.session_id)
        self._run = LiveRun.start(
            store,
            policy,
            self.state.size,
            start.cwd,
            uid=uid,
            session_id=self.state.session_id,
            parent_id=outer[-1].run_id if outer else None,
            host=host and policy.field(host),
            capture_kind=policy.field(start.capture_kind) if level.mode == "full" else level.mode,
            command=command,
            argv=argv and msgspec.json.encode(argv).decode(),
            notes=policy.field(start.notes),
            project=project_in(session_notes or ""),
            agent=policy.field(start.agent),
            agent_session=(agent_session := policy.field(start.agent_session) or None),
            call_key=start.call_key and bytes.fromhex(start.call_key),
            started_at=self._start_time(start, agent_session),
        )
        level.run_id = self._run.id

    def _start_time(self, start: Start, agent_session: str | None) -> int:
        """An agent's commands keep the order in which it learned of their results."""
        previous = (
            self._store.value("SELECT max(started_at) FROM runs WHERE agent_session = ?", agent_session)
            if agent_session
            else 0
        )
        return min(self.now.wall_ms, max(self.now.wall_ms - start.earlier_ms, (previous or 0) + 1))

    def _start_inferred(self, started: Started) -> None:
        outer = self.state.levels[-1]
        is_here = not outer.host and started.host in (None, os.uname().nodename.partition(".")[0])
        leads_to = destination(started.command)
        if self._far and leads_to and leads_to.interactive:
            self._far.state.marked = False  # the next shell may have no marks
        self._push(Level(inferred=True))
        self._begin(
            Start(started.command, cwd=started.cwd, capture_kind="inferred"),
            leads_to.host if leads_to else None,
            hidden=started.command.startswith(" "),
            host=None if is_here else started.host or outer.host,
        )

    def _stop_inferring(self) -> None:
        far, self._far = self._far, None
        if far:
            self._write(0, far.flush())
        if self.state.levels[-1].inferred:
            self._abandon_level()

    def _write(self, stream: int, data: bytes) -> None:
        level = self.state.levels[-1]
        if self._run and level.mode == "full":
            self._run.write(stream, data, self.now.clock_ms - level.clock_ms)

    def _abandon_level(self) -> None:
        """The shell has gone without reporting how its last command ended."""
        if self._is_leaving():
            self._finish_with(End())
        else:
            self._finish(status="interrupted")
        self._pop()

    def _is_leaving(self) -> bool:
        return bool(_LEAVES_THE_SHELL.match(self._command()))

    def _command(self) -> str:
        run_id = self.state.levels[-1].run_id
        return (self._store.value("SELECT command FROM runs WHERE id = ?", run_id) or "").strip()

    def _finish_with(self, end: End) -> None:
        if end.status and self.state.session_id and self._command() in ("exit", "logout"):
            # It only passes on the status of the command before.
            end = End(0, untimed=end.untimed)
        stages = end.stage_exit_codes
        self._finish(
            status="interrupted" if end.interrupted else "finished",
            reported_failure=end.failed,
            exit_code=end.status,
            stage_exit_codes=stages and msgspec.json.encode(stages).decode(),
            duration_ms=end.duration_ms
            if end.untimed
            else self.now.clock_ms - self.state.levels[-1].clock_ms,
        )

    def _finish(self, **outcome: Any) -> None:
        if self._run:
            self._run.finish(**outcome)
        self.state.last_ended_id = self._run and self._run.id
        self._run, self.state.levels[-1] = None, Level()

    def _push(self, level: Level) -> None:
        if self._run:
            self._run.suspend()
        self._run = None
        self.state.levels.append(level)

    def _pop(self) -> None:
        self.state.levels.pop()
        self._run = self._load({})

    def _load(self, carries: dict[int, Carry]) -> LiveRun | None:
        level = self.state.levels[-1]
        if level.run_id is None:
            return None
        # The user may have removed the run since the last save.
        if not self._store.row("SELECT 1 FROM runs WHERE id = ?", level.run_id):
            level.mode = "off"
            return None
        return LiveRun(self._store, self.policy, level.run_id, self.state.size, carries)
