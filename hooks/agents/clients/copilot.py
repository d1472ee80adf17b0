"""Copilot CLI. The spelling of the event in its settings decides between two spellings of the payload."""

import re
from datetime import datetime

import msgspec

from ....core.calls import AgentCall
from ....sources.copilot_shell import whole, without_trailer
from .reading import ABSENT, NEVER_RAN, OTHER_EVENT, OTHER_TOOL, decoded, milliseconds, require, unquoted

_REFUSED = re.compile(r"(?i)denied|rejected")


class _Event(msgspec.Struct):
    cwd: str | None = None
    timestamp: float | str | None = None
    hook_event_name: str = "PostToolUse"
    session_id: str | None = None
    # In place of a result when the tool itself fails. A non-zero exit is not that.
    error: str | None = None
    tool_name: str = ""
    tool_input: msgspec.Raw = ABSENT
    tool_result: msgspec.Raw = ABSENT
    camel_session: str | None = msgspec.field(default=None, name="sessionId")
    camel_tool: str = msgspec.field(default="", name="toolName")
    camel_input: msgspec.Raw = msgspec.field(default=ABSENT, name="toolArgs")
    camel_result: msgspec.Raw = msgspec.field(default=ABSENT, name="toolResult")


class _Input(msgspec.Struct):
    command: str


class _Result(msgspec.Struct):
    result_type: str = ""
    text_result_for_llm: str = ""


class _CamelResult(msgspec.Struct, rename="camel"):
    result_type: str = ""
    text_result_for_llm: str = ""


def read(payload: bytes) -> AgentCall:
    event = decoded(payload, _Event)
    is_camel = bool(event.camel_tool)
    given, raw = (
        (event.camel_input, event.camel_result) if is_camel else (event.tool_input, event.tool_result)
    )
    require(
        event.hook_event_name.lower().startswith("posttooluse") and (raw != ABSENT or event.error),
        OTHER_EVENT,
    )
    require((event.camel_tool or event.tool_name).lower() == "bash", OTHER_TOOL)
    if raw == ABSENT:
        result = _Result("denied" if _REFUSED.search(event.error or "") else "failure", event.error or "")
    else:
        result = decoded(raw, _CamelResult) if is_camel else decoded(raw, _Result)
    require(result.result_type not in ("denied", "rejected"), NEVER_RAN)
    session, at = event.camel_session or event.session_id or "", _moment(event.timestamp)
    output, exit_code = without_trailer(result.text_result_for_llm)
    return AgentCall(
        "copilot",
        decoded(unquoted(given), _Input).command,
        event.cwd or "",
        whole(output, at),
        exit_code=exit_code,
        failed=result.result_type == "failure",
        interrupted=result.result_type == "timeout",
        # The transcript's `hook.start` record repeats the time.
        call_id=f"{session}:{at}" if at else "",
        session=session,
    )


def _moment(timestamp: float | str | None) -> int | None:
    if not isinstance(timestamp, str):
        return milliseconds(timestamp)
    try:
        return milliseconds(datetime.fromisoformat(timestamp).timestamp(), 1000)
    except ValueError:
        return None
