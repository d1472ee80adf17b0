"""How Pi words the end of a shell command, in its events and its transcripts alike."""

import re

from ..core.calls import AgentCall
from .outputs import without_start

_ENDING = re.compile(
    r"Command (?:exited with code (\d{1,10})|aborted|timed out after .*|terminated without .*)"
)
_CUT_NOTICE = re.compile(r"\[Showing (?:lines|last) .{1,100}Full output: .*\]")


def from_text(call: AgentCall, text: str) -> AgentCall | None:
    """None if the command was refused, so that it never ran."""
    if call.failed:
        text, _, last = text.rpartition("\n\n")
        if not (ending := _ENDING.fullmatch(last)):
            return None
        call = call._replace(exit_code=int(ending[1])) if ending[1] else call._replace(interrupted=True)
    output, _, last = text.rpartition("\n\n")
    text = without_start(output) if _CUT_NOTICE.fullmatch(last) else text
    return call._replace(stdout="" if text == "(no output)" else text)
