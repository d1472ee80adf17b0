"""How Claude Code words the end of a shell command, in its hooks and its transcripts alike."""

import re

from ..core.calls import AgentCall
from .outputs import without_end, without_middle

_EXIT = re.compile(
    r"(?i)(?:Error: )?(?:Command (?:failed with )?)?exit(?:ed with)?(?: non-zero status)?"
    r" code:? (\d{1,3})\b[:.]? ?\n?"
)
_STOPPED = re.compile(
    r"(?:Command timed out after [\w. ]{1,20}|\[Request interrupted by user[a-z ]*\])(?:\n|$)"
)
_REFUSED = re.compile(
    r"<tool_use_error>|Permission (?:to use|for this)|The user doesn't want|User rejected"
    r"|.{0,80}(?:requires? approval|was blocked|requested permissions)"
)
_DIRECTORY_RESET = "Shell cwd was reset to "
_MIDDLE_CUT = re.compile(r"\n\n\.\.\. \[(\d{1,9}) characters truncated\] \.\.\.\n\n")
# A failure's text is cut to this length first, and loses its middle second.
_LONGEST_ERROR = 30_000


def failure(call: AgentCall, error: str) -> AgentCall | None:
    """None if the command was refused, so that it never ran."""
    if stated := _EXIT.match(error):
        error = error[stated.end() :]
        call = call._replace(exit_code=int(stated[1])) if call.exit_code is None else call
    elif call.exit_code is None and _REFUSED.match(error):
        return None
    # Beside any code but a signal's, these words are the command's own.
    if (call.interrupted or call.exit_code in (None, 130, 137, 143)) and (stopped := _STOPPED.match(error)):
        call, error = call._replace(exit_code=None, interrupted=True), error[stopped.end() :]
    cut = _MIDDLE_CUT.search(error)
    has_lost_end = cut and len(error) + int(cut[1]) >= _LONGEST_ERROR
    error = without_middle(error, _MIDDLE_CUT)
    return call._replace(stdout=without_end(error) if has_lost_end else error, failed=True)


def without_reset_notice(stderr: str) -> str:
    earlier, _, last = stderr.rstrip("\n").rpartition("\n")
    return earlier if last.startswith(_DIRECTORY_RESET) else stderr
