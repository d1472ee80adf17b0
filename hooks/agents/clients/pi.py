"""Pi. Our extension sends the `tool_result` event, with the session's id and directory."""

import re

import msgspec

from ....core.calls import AgentCall
from ....sources.outputs import without_middle
from ....sources.pi_shell import from_text
from .reading import ABSENT, NEVER_RAN, OTHER_EVENT, OTHER_TOOL, SkippedError, decoded, milliseconds, require

_CUT = re.compile(r"\n\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n\n")


class _ToolEvent(msgspec.Struct, rename="camel"):
    type: str = ""
    tool_name: str = ""
    tool_call_id: str | None = None
    input: msgspec.Raw = ABSENT
    content: msgspec.Raw = ABSENT
    structured_content: msgspec.Raw = ABSENT
    is_error: bool | None = None


class _Event(msgspec.Struct):
    event: _ToolEvent = msgspec.field(default_factory=_ToolEvent)
    cwd: str | None = None
    session_id: str | None = None


class _Input(msgspec.Struct):
    command: str


class _Result(msgspec.Struct):
    # Up to 1 MiB, with a mark where the middle was cut.
    output: str
    truncated: bool = False
    exit_code: int | None = None
    wall_time_seconds: float | None = None


class _Part(msgspec.Struct):
    text: str = ""


def read(payload: bytes) -> AgentCall:
    outer = decoded(payload, _Event)
    event = outer.event
    require(event.type == "tool_result", OTHER_EVENT)
    require(event.tool_name == "bash", OTHER_TOOL)
    call = AgentCall(
        "pi",
        decoded(event.input, _Input).command,
        outer.cwd or "",
        failed=bool(event.is_error),
        call_id=event.tool_call_id or "",
        session=outer.session_id or "",
    )
    if event.structured_content == ABSENT:
        # The command was stopped, or its result rewritten. Later parts were added by extensions.
        parts = decoded(event.content, list[_Part])
        if ended := from_text(call, parts[0].text if parts else ""):
            return ended
        raise SkippedError(NEVER_RAN)
    result = decoded(event.structured_content, _Result)
    duration = milliseconds(result.wall_time_seconds, 1000)
    output = without_middle(result.output, _CUT) if result.truncated else result.output
    return call._replace(stdout=output, exit_code=result.exit_code, duration_ms=duration)
