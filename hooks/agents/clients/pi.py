"""Pi. Our extension sends the `tool_result` event, with the session's id and directory."""

import re

import msgspec

from ....core.calls import AgentCall
from .outputs import without_middle, without_start
from .reading import ABSENT, NEVER_RAN, OTHER_EVENT, OTHER_TOOL, decoded, milliseconds, require

_ENDING = re.compile(
    r"Command (?:exited with code (\d{1,10})|aborted|timed out after .*|terminated without .*)"
)
_CUT = re.compile(r"\n\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n\n")
_CUT_NOTICE = re.compile(r"\[Showing (?:lines|last) .{1,100}Full output: .*\]")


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
        # Later parts were added by extensions.
        parts = decoded(event.content, list[_Part])
        return _from_text(call, parts[0].text if parts else "")
    result = decoded(event.structured_content, _Result)
    duration = milliseconds(result.wall_time_seconds, 1000)
    output = without_middle(result.output, _CUT) if result.truncated else result.output
    return call._replace(stdout=output, exit_code=result.exit_code, duration_ms=duration)


def _from_text(call: AgentCall, text: str) -> AgentCall:
    """For a command that was stopped, or whose result another extension has rewritten."""
    if call.failed:
        text, _, last = text.rpartition("\n\n")
        ending = _ENDING.fullmatch(last)
        require(ending, NEVER_RAN)
        code = ending and ending[1]
        call = call._replace(exit_code=int(code)) if code else call._replace(interrupted=True)
    output, _, last = text.rpartition("\n\n")
    text = without_start(output) if _CUT_NOTICE.fullmatch(last) else text
    return call._replace(stdout="" if text == "(no output)" else text)
