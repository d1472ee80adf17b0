"""Copilot CLI. The spelling of the event in its settings decides between two spellings of the payload."""

import re
from datetime import datetime

import msgspec

from ....core.calls import AgentCall
from .outputs import saved_output, without_end
from .reading import ABSENT, NEVER_RAN, OTHER_EVENT, OTHER_TOOL, decoded, milliseconds, require, unquoted

_ENDED = re.compile(r"<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,10})>")
_REFUSED = re.compile(r"(?i)denied|rejected")
_RUNNING = re.compile(r"<command (?:started in|with (?:shellId|id): \S+ is still running).*>")
_SAVED = re.compile(
    r"Output too large to read at once \([^)\n]*\)\. Saved to: (.*)\n"
    r".*\n\nPreview \(first (\d{1,6}) chars\):\n"
)
_SAVED_NAME = re.compile(r"/(?:[^/]+/)*\d{13}-copilot-tool-output-[\w-]+\.txt")
_SAVED_WITHIN_SECONDS = 10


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
    output, exit_code = _without_trailer(result.text_result_for_llm)
    return AgentCall(
        "copilot",
        decoded(unquoted(given), _Input).command,
        event.cwd or "",
        _whole(output, at),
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


def _without_trailer(text: str) -> tuple[str, int | None]:
    output, _, last = text.rpartition("\n")
    if ended := _ENDED.fullmatch(last):
        return output, int(ended[1])
    return output if _RUNNING.fullmatch(last) else text, None


def _whole(output: str, at: int | None) -> str:
    """The notice is only text, which a command could print. So the file has to bear it out."""
    notice = _SAVED.match(output)
    if not notice:
        return output
    path, preview = notice[1], output[notice.end() :]
    if at and _SAVED_NAME.fullmatch(path) and len(preview) >= 100:
        saved = saved_output(path, written_since=at / 1000 - _SAVED_WITHIN_SECONDS)
        # The preview may end in half a character.
        if saved and saved.startswith(preview[:-1]):
            return _without_trailer(saved)[0]
    return without_end(preview)
