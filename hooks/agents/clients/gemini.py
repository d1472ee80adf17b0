"""Gemini CLI. All that it says of a command's end is in the text meant for the model."""

import re

import msgspec

from ....core.calls import AgentCall
from .reading import ABSENT, NEVER_RAN, OTHER_EVENT, OTHER_TOOL, decoded, directory, is_string, require

_OPENING, _CLOSING = re.compile(r"<untrusted_context(?: [^>\n]*)?>\n"), "</untrusted_context>"
_BACKGROUND = re.compile(r"Command (?:moved to|is running in) background\D{1,8}(\d+)")
_CANCELLED = re.compile(r"Command was (?:automatically )?cancelled.*? before it was cancelled[.:]\n?")
_TRAILERS = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")
_VALUE = re.compile(r"-?\d{1,10}(?:, \d{1,10})*|SIG[A-Z\d]+")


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


class _Part(msgspec.Struct):
    text: str = ""


class _Error(msgspec.Struct):
    message: str = ""
    type: str = ""


class _Response(msgspec.Struct, rename="camel"):
    llm_content: str | list[str | _Part]
    return_display: msgspec.Raw = ABSENT
    error: _Error | None = None


def read(payload: bytes) -> AgentCall:
    event = decoded(payload, _Event)
    require(event.hook_event_name == "AfterTool", OTHER_EVENT)
    require(event.tool_name == "run_shell_command", OTHER_TOOL)
    given, response = decoded(event.tool_input, _Input), decoded(event.tool_response, _Response)
    session, text = event.session_id or "", _unwrapped(response.llm_content)
    call = AgentCall("gemini", given.command, directory(event.cwd, given.dir_path), session=session)
    process = None
    if text.startswith("Output: "):
        call, process = _ended(call, text.removeprefix("Output: "), response)
    elif cancelled := _CANCELLED.match(text):
        call = call._replace(stdout=text[cancelled.end() :], interrupted=True)
    elif moved := _BACKGROUND.match(text):
        process = moved[1]
    else:
        # With `summarizeToolOutput` the text is a model's, and only the display has the output.
        kind = response.error and response.error.type
        require(kind in (None, "shell_execute_error", "sandbox_expansion_required"), NEVER_RAN)
        require(not text.startswith(("Command was cancelled", "Command injection")), NEVER_RAN)
        call = call._replace(stdout=_shown(response.return_display) or text, failed=bool(response.error))
    # The transcript has the process's number too.
    mark = process or event.timestamp
    return call._replace(call_id=f"{session}:{mark}" if mark else "", event=event.hook_event_name)


def _unwrapped(content: str | list[str | _Part]) -> str:
    if not isinstance(content, str):
        content = "\n".join(part if isinstance(part, str) else part.text for part in content)
    if (opening := _OPENING.match(content)) and (end := content.rfind(f"\n{_CLOSING}")) > 0:
        # What follows the wrapper was added by other hooks.
        return content[opening.end() : end].replace("&lt;/untrusted_context&gt;", _CLOSING)
    return content


def _ended(call: AgentCall, text: str, response: _Response) -> tuple[AgentCall, str | None]:
    """With the number of its process."""
    stated, end = {}, len(text)
    for name in _TRAILERS:
        start = text.rfind("\n", 0, end)
        label, _, value = text[start + 1 : end].partition(": ")
        if start < 0 or label != name or not _VALUE.fullmatch(value):
            continue
        # Success has no line of its own, so a command's last line can look like a failure's.
        line, can_mislead = f"{label}: {value}", name in ("Signal", "Exit Code")
        if (
            can_mislead
            and not text.endswith(line, 0, start)
            and _shown(response.return_display).endswith(line)
        ):
            break
        stated[name], end = value, start
    output, problem = text[:end], response.error and response.error.message
    if problem and (start := output.rfind(f"\nError: {problem[:20]}")) >= 0:
        output = output[:start]
    was_killed, code = stated.get("Signal", "0") != "0", stated.get("Exit Code", "").partition(",")[0]
    exit_code = int(code) if code.lstrip("-").isdecimal() else None if was_killed or response.error else 0
    call = call._replace(
        stdout="" if output == "(empty)" else output,
        stderr=problem or "",
        exit_code=exit_code,
        failed=bool(response.error),
        interrupted=was_killed,
    )
    return call, stated.get("Process Group PGID")


def _shown(display: msgspec.Raw) -> str:
    """The output as the user saw it: a text or, from a terminal, lines of styled pieces."""
    if is_string(display):
        return decoded(display, str).rstrip()
    lines = decoded(display, list[list[_Part]]) if memoryview(display)[:2] == b"[[" else []
    return "\n".join("".join(part.text for part in line).rstrip() for line in lines).rstrip()
