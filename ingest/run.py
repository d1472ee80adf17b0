"""One run while it is being saved."""

from typing import Any

import msgspec

from ..core.ids import Ref
from ..store import passages
from ..store.database import Store
from .attempts import failures
from .attempts.roles import directory_of
from .calls import transcribed_run
from .output import Output, OutputState
from .policy import Policy, project_in, reads_memory
from .screen import Carry, Screen, ScreenState

# Output is timed this finely, for replay.
_TIME_STEP_MS = 100
# A pipe has no size. Wrapped rows are joined again, so this matters only to cursor movements.
_PIPE_SIZE = (200, 24)
_LONGEST_HALF_LINE = 4096
# Of each save. All that is stored is read for errors when the run ends.
_MOST_BYTES_EXAMINED_LIVE = 64 << 10


class _StreamState(msgspec.Struct):
    screen: ScreenState
    output: OutputState
    # After a gap, the rest of the line is left out too: it may be the second half of a secret.
    to_leave_out: int = 0
    after_flood: bool = False


class _Stream:
    def __init__(
        self, store: Store, policy: Policy, run_id: int, number: int, state: _StreamState, carry: Carry
    ) -> None:
        self.state = state
        self.screen = Screen(state.screen, carry, policy.redactor)
        self.output = Output(store, Ref("command", run_id).memory_id, number, state.output)
        self._waiting: list[bytes] = []
        self._waiting_since = 0
        # The end of what has settled in this turn.
        self.fresh = b""

    def write(self, data: bytes, elapsed_ms: int) -> None:
        if elapsed_ms - self._waiting_since >= _TIME_STEP_MS:
            self.flush()
        if not self._waiting:
            self._waiting_since = elapsed_ms
        state = self.state
        if state.to_leave_out:
            line_end = data.find(b"\n", 0, state.to_leave_out) + 1
            size = line_end or min(len(data), state.to_leave_out)
            data, state.to_leave_out = data[size:], 0 if line_end else state.to_leave_out - size
            if state.after_flood:
                self.output.skip(size)
        self._waiting.append(data)

    def gap(self, size: int | None, *, flood: bool = False) -> None:
        self.flush()
        text, half_word = self.screen.break_off()
        self.output.append(text)
        self.state.to_leave_out, self.state.after_flood = _LONGEST_HALF_LINE, flood
        if flood and size:
            self.output.skip(size + half_word)
        else:
            amount = b"%d bytes were" % size if size else b"some output was"
            self.output.append(b"%s[GAP: %s not recorded]\n" % (b"\n" * (text[-1:] not in b"\n"), amount))

    def flush(self, *, last: bool = False) -> None:
        if self._waiting or last:
            settled = self.screen.write(b"".join(self._waiting), last=last)
            self.output.append(settled)
            self.fresh = (self.fresh + settled)[-_MOST_BYTES_EXAMINED_LIVE:]
            self.output.note_time(self.screen.live_text, self._waiting_since)
            self._waiting = []


class LiveRun:
    def __init__(
        self, store: Store, policy: Policy, run_id: int, size: tuple[int, int], carries: dict[int, Carry]
    ) -> None:
        self.id, self.carries = run_id, carries
        self._store, self._policy, self._size = store, policy, size
        self._streams: dict[int, _Stream] = {}
        for number, state in store.rows("SELECT stream, state FROM live_streams WHERE run_id = ?", run_id):
            self._open(number, msgspec.msgpack.decode(state, type=_StreamState))

    @classmethod
    def start(cls, store: Store, policy: Policy, size: tuple[int, int], cwd: str, **row: Any) -> "LiveRun":
        """`row` holds columns of `runs`, redacted already."""
        directory = "" if row["host"] else directory_of(row["command"], cwd)
        repository = policy.repository(directory)
        repository_id = repository and repository_row(store, *repository)
        row["project"] = row.get("project") or project_in(row["notes"]) or (repository and repository[1])
        row |= {"cwd": policy.field(cwd) or None, "repository_id": repository_id, "status": "running"}
        row |= {"machine": policy.machine, "change": store.next_change()}
        row["reads_memory"] = reads_memory(row["command"])
        if run_id := transcribed_run(store, row.get("call_key"), row.get("agent_session"), row["started_at"]):
            # The hook's account takes the place of the transcript's, as if it had come first.
            passages.erase(store, [Ref("command", run_id).memory_id])
            store.update("runs", run_id, **row)
        # A machine may take over the name of one whose backup it imported.
        store.execute("DELETE FROM other_machines WHERE name = ?", policy.machine)
        run = cls(store, policy, run_id or store.insert("runs", row), size, {})
        title = f"{row['command']}\n{row['notes']}".rstrip()
        run._open_new(0, OutputState(policy.settings.output_cap, not row["reads_memory"], title))
        return run

    def write(self, number: int, data: bytes, elapsed_ms: int) -> None:
        self._stream(number).write(data, elapsed_ms)

    def gap(self, number: int = 0, size: int | None = None, *, flood: bool = False) -> None:
        """Output is missing here: `size` bytes, if that is known."""
        self._stream(number).gap(size, flood=flood)

    def resize(self, size: tuple[int, int]) -> None:
        stream = self._streams[0]
        stream.flush()
        stream.output.append(stream.screen.resize(*size))

    def suspend(self) -> None:
        """Save it for a time in which another run gets the output, leaving nothing to wait in the journal."""
        for stream in self._streams.values():
            stream.flush(last=True)
        self.save()

    def save(self) -> None:
        for number, stream in self._streams.items():
            stream.flush()
            stream.output.save(live_text := stream.screen.live_text)
            if whole_lines := stream.fresh + live_text[: live_text.rfind(b"\n") + 1]:
                failures.examine_running(self._store, self.id, whole_lines)
            state = msgspec.msgpack.encode(stream.state)
            self._store.execute(
                "INSERT OR REPLACE INTO live_streams VALUES (?, ?, ?)", self.id, number, state
            )
        self._update()

    def finish(self, **outcome: Any) -> None:
        """`outcome` holds columns of `runs`."""
        for stream in self._streams.values():
            if outcome.get("status") == "interrupted":
                stream.flush()
                stream.screen.cut_short()
            stream.flush(last=True)
            stream.output.finish()
        self._store.execute("DELETE FROM live_streams WHERE run_id = ?", self.id)
        # What a hook does not know, a transcript may have told already.
        self._update(**{name: value for name, value in outcome.items() if value is not None})
        failures.examine(self._store, self.id)

    def _update(self, **columns: Any) -> None:
        screens = [stream.state.screen for stream in self._streams.values()]
        columns["full_screen"] = any(screen.full_screen for screen in screens)
        self._store.update("runs", self.id, binary=any(screen.binary for screen in screens), **columns)

    def _stream(self, number: int) -> _Stream:
        if number not in self._streams:
            first = self._streams[0].state.output
            self._open_new(number, OutputState(first.cap, first.searchable))
        return self._streams[number]

    def _open_new(self, number: int, output: OutputState) -> None:
        piped = not self._policy.settings.terminal
        self._open(number, _StreamState(ScreenState(*(_PIPE_SIZE if piped else self._size), piped), output))

    def _open(self, number: int, state: _StreamState) -> None:
        carry = self.carries.setdefault(number, Carry())
        self._streams[number] = _Stream(self._store, self._policy, self.id, number, state, carry)


def project_of(cwd: str, notes: str, policy: Policy) -> str | None:
    repository = policy.repository(cwd)
    return project_in(notes) or (repository and repository[1])


def repository_row(store: Store, identity: str, name: str, root: str) -> int:
    known = store.value(
        "SELECT id FROM repositories WHERE identity = ? AND worktree_root = ?", identity, root
    )
    return known or store.insert("repositories", {"identity": identity, "name": name, "worktree_root": root})
