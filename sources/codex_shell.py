"""Codex's record of a shell command, which its hook looks up and its history holds."""

import re
import shlex
from contextlib import suppress
from urllib.parse import unquote

import msgspec

from ..core.calls import AgentCall
from .files import lines_backwards, open_regular
from .outputs import without_middle

# A command's record holds up to 64 KiB of output, and those of parallel calls may follow it.
_SEARCHED_BYTES = 2 << 20
_COMMAND = "CommandExecution"
_CUT = re.compile(r"\n\.\.\. command output truncated for persistence \.\.\.\n")


class _Duration(msgspec.Struct):
    secs: int = 0
    nanos: int = 0


class _Item(msgspec.Struct):
    type: str
    id: str
    command: list[str]
    # A file URL.
    cwd: str = ""
    status: str = ""
    source: str = ""
    exit_code: int | None = None
    aggregated_output: str | None = None
    duration: _Duration | None = None


class _Event(msgspec.Struct):
    type: str
    item: _Item
    thread_id: str = ""
    started_at_ms: int | None = None
    completed_at_ms: int | None = None


class _Line(msgspec.Struct):
    payload: _Event


class Execution(msgspec.Struct):
    call: AgentCall
    # Milliseconds since 1970.
    started_at: int | None
    # It was not approved, so it never ran.
    declined: bool


def execution_in(line: bytes) -> Execution | None:
    """None unless the line is the whole record of a command that has ended."""
    if _COMMAND.encode() not in line:
        return None
    try:
        event = msgspec.json.decode(line, type=_Line).payload
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    item = event.item
    if (event.type, item.type) != ("item_completed", _COMMAND):
        return None
    call = AgentCall(
        "terminal" if item.source == "user_shell" else "codex",
        command_line(item.command),
        unquote(item.cwd.removeprefix("file://")) if item.cwd.startswith("file://") else item.cwd,
        without_middle(item.aggregated_output or "", _CUT),
        # -1 stands for a process that gave no code.
        exit_code=None if item.exit_code == -1 else item.exit_code,
        failed=item.status == "failed",
        duration_ms=_duration(event),
        call_id=item.id,
        session=event.thread_id,
    )
    return Execution(call, event.started_at_ms, item.status == "declined")


def command_line(argv: list[str]) -> str:
    return argv[2] if len(argv) == 3 and argv[1] in ("-c", "-lc") else shlex.join(argv)


def latest_execution(transcript: str, call_id: str, command: str) -> Execution | None:
    """From the transcript's end. Codex writes the record before it runs the hook, but does not promise to."""
    quoted_id = msgspec.json.encode(call_id)
    with suppress(OSError), open_regular(transcript) as file:
        for line in lines_backwards(file, _SEARCHED_BYTES):
            found = execution_in(line) if quoted_id in line else None
            if found and (found.call.call_id, found.call.command) == (call_id, command):
                return found
    return None


def _duration(event: _Event) -> int | None:
    """Either of its two measures can miss the start."""
    measures = []
    if duration := event.item.duration:
        measures.append(duration.secs * 1000 + duration.nanos // 1_000_000)
    if event.started_at_ms and event.completed_at_ms:
        measures.append(event.completed_at_ms - event.started_at_ms)
    return max(measures, default=None)
