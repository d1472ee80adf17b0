"""Cursor."""

import os

import msgspec

from ....core.calls import AgentCall
from .reading import (
    ABSENT,
    NEVER_RAN,
    NO_DIRECTORY,
    OTHER_EVENT,
    OTHER_TOOL,
    SkippedError,
    decoded,
    directory,
    is_string,
    milliseconds,
    require,
    unquoted,
)


class _Event(msgspec.Struct):
    hook_event_name: str = ""
    tool_name: str = ""
    tool_input: msgspec.Raw = ABSENT
    tool_output: msgspec.Raw = ABSENT
    tool_use_id: str | None = None
    conversation_id: str | None = None
    cwd: str | None = None
    workspace_roots: list[str] | None = None
    duration: float | None = None
    error_message: str | None = None
    failure_type: str | None = None
    is_interrupt: bool | None = None


class _Input(msgspec.Struct):
    command: str
    working_directory: str | None = None
    cwd: str | None = None


class _Output(msgspec.Struct, rename="camel"):
    stdout: str | None = None
    output: str | None = None
    stderr: str | None = None
    exit_code: int | None = None


def read(payload: bytes) -> AgentCall:
    event = decoded(payload, _Event)
    # Claude's hooks have Claude's spellings.
    name = event.hook_event_name.lower()
    require(name in ("posttooluse", "posttoolusefailure"), OTHER_EVENT)
    require(event.tool_name in ("Shell", "Bash"), OTHER_TOOL)
    require(event.failure_type != "permission_denied", NEVER_RAN)
    given, roots = decoded(unquoted(event.tool_input), _Input), event.workspace_roots or []
    cwd = directory(event.cwd or (roots[0] if len(roots) == 1 else ""), given.working_directory or given.cwd)
    require(os.path.isabs(cwd), NO_DIRECTORY)
    failed = name == "posttoolusefailure"
    result = _Output(stderr=event.error_message) if failed else _output(event.tool_output)
    return AgentCall(
        "cursor",
        given.command,
        cwd,
        result.stdout or result.output or "",
        result.stderr or "",
        exit_code=result.exit_code,
        failed=failed,
        interrupted=bool(event.is_interrupt) or event.failure_type == "timeout",
        duration_ms=milliseconds(event.duration),
        call_id=event.tool_use_id or "",
        session=event.conversation_id or "",
    )


def _output(raw: msgspec.Raw) -> _Output:
    try:
        return decoded(unquoted(raw), _Output)
    except SkippedError:
        if not is_string(raw):
            raise
        return _Output(stdout=decoded(raw, str))
