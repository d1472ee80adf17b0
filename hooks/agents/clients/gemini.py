"""Gemini CLI. All that it says of a command's end is in the text meant for the model."""

import msgspec

from ....core.calls import AgentCall
from ....sources.gemini_shell import Part, as_asked, never_ran, shown, stated_end, unwrapped
from .reading import ABSENT, NEVER_RAN, OTHER_EVENT, OTHER_TOOL, decoded, directory, require


class _Event(msgspec.Struct):
    hook_event_name: str = "AfterTool"
    tool_name: str = ""
    tool_input: msgspec.Raw = ABSENT
    tool_response: msgspec.Raw = ABSENT
    session_id: str | None = None
    timestamp: str | None = None
    cwd: str | None = None


class _Input(msgspec.Struct):
    command: str
    dir_path: str | None = None


class _Error(msgspec.Struct):
    message: str = ""
    type: str = ""


class _Response(msgspec.Struct, rename="camel"):
    llm_content: str | list[str | Part]
    return_display: msgspec.Raw = ABSENT
    error: _Error | None = None


def read(payload: bytes) -> AgentCall:
    event = decoded(payload, _Event)
    require(event.hook_event_name == "AfterTool", OTHER_EVENT)
    require(event.tool_name == "run_shell_command", OTHER_TOOL)
    given, response = decoded(event.tool_input, _Input), decoded(event.tool_response, _Response)
    session, content, error = event.session_id or "", response.llm_content, response.error
    if not isinstance(content, str):
        content = "\n".join(part if isinstance(part, str) else part.text for part in content)
    text = unwrapped(content)
    call = AgentCall(
        "gemini",
        given.command,
        directory(event.cwd, given.dir_path),
        failed=bool(error),
        # Unless the text names the process, as the transcript then does too.
        call_id=f"{session}:{event.timestamp}" if event.timestamp else "",
        session=session,
        event=event.hook_event_name,
    )
    call = as_asked(call)
    if ended := stated_end(call, text, response.return_display, error.message if error else ""):
        return ended
    # With `summarizeToolOutput` the text is a model's, and only the display has the output.
    require(not error or error.type in ("shell_execute_error", "sandbox_expansion_required"), NEVER_RAN)
    require(not never_ran(text), NEVER_RAN)
    return call._replace(stdout=shown(response.return_display) or text)
