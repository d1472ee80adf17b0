"""How Gemini CLI words the end of a shell command, in its hooks and its transcripts alike."""

import re

import msgspec

from ..core.calls import AgentCall
from .damage import decoded
from .records import Tally

_OPENING, _CLOSING = re.compile(r"<untrusted_context(?: [^>\n]*)?>\n"), "</untrusted_context>"
_BACKGROUND = re.compile(r"Command (?:moved to|is running in) background\D{1,8}(\d+)")
_CANCELLED = re.compile(r"Command was (?:automatically )?cancelled.*? before it was cancelled[.:]\n?")
# Of the files that hold what commands in the background print.
LOGS_FOLDER = "/tmp/background-processes"
_TRAILERS = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")
_VALUE = re.compile(r"-?\d{1,10}(?:, \d{1,10})*|SIG[A-Z\d]+")


class Part(msgspec.Struct):
    text: str = ""


def unwrapped(content: str) -> str:
    if (opening := _OPENING.match(content)) and (end := content.rfind(f"\n{_CLOSING}")) > 0:
        # What follows the wrapper was added by hooks.
        return content[opening.end() : end].replace("&lt;/untrusted_context&gt;", _CLOSING)
    return content


def as_asked(call: AgentCall) -> AgentCall:
    """Unless its end names a process, a hook and a transcript have only the session in common."""
    return call._replace(common_id=call.session, relays=(None,) * (LOGS_FOLDER in call.command))


def background_process(text: str) -> str:
    return moved[1] if (moved := _BACKGROUND.match(text)) else ""


def stated_end(call: AgentCall, text: str, display: msgspec.Raw, problem: str = "") -> AgentCall | None:
    """None unless the text is in the client's own words. The call's id is the number of its process."""
    if text.startswith("Output: "):
        return _ended(call, text.removeprefix("Output: "), display, problem)
    if cancelled := _CANCELLED.match(text):
        return call._replace(stdout=text[cancelled.end() :], interrupted=True)
    if process := background_process(text):
        return _of_process(call, process)
    return None


def never_ran(text: str) -> bool:
    return text.startswith(("Command was cancelled", "Command injection"))


def shown(display: msgspec.Raw) -> str:
    """The output as the user saw it: a text or, from a terminal, lines of styled pieces."""
    try:
        found = decoded(bytes(display), str | list[list[Part]], Tally())  # pyright: ignore[reportArgumentType]
    except ValueError:
        return ""
    if isinstance(found, str):
        return found.rstrip()
    return "\n".join("".join(part.text for part in line).rstrip() for line in found).rstrip()


def _ended(call: AgentCall, text: str, display: msgspec.Raw, problem: str) -> AgentCall:
    stated, end = {}, len(text)
    for name in _TRAILERS:
        start = text.rfind("\n", 0, end)
        label, _, value = text[start + 1 : end].partition(": ")
        if start < 0 or label != name or not _VALUE.fullmatch(value):
            continue
        # Success has no line of its own, so a command's last line can look like a failure's.
        line, can_mislead = f"{label}: {value}", name in ("Signal", "Exit Code")
        if can_mislead and not text.endswith(line, 0, start) and shown(display).endswith(line):
            break
        stated[name], end = value, start
    output, process = text[:end], stated.get("Process Group PGID")
    if problem and (start := output.rfind(f"\nError: {problem[:20]}")) >= 0:
        output = output[:start]
    was_killed, code = stated.get("Signal", "0") != "0", stated.get("Exit Code", "").partition(",")[0]
    return (_of_process(call, process) if process else call)._replace(
        stdout="" if output == "(empty)" else output,
        stderr=problem,
        exit_code=int(code) if code.lstrip("-").isdecimal() else None if was_killed or call.failed else 0,
        interrupted=was_killed,
    )


def _of_process(call: AgentCall, process: str) -> AgentCall:
    return call._replace(call_id=f"{call.session}:{process}", common_id="")
