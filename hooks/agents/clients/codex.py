"""Codex CLI. Its payload has no exit code and no duration, but its transcript has."""

import re

from ....core.calls import AgentCall
from ....sources.codex_shell import latest_execution
from ....sources.outputs import without_middle
from .claude import Event, call_in
from .reading import NEVER_RAN, decoded, require

# The place of the cut has a mark of its own, which stays.
_CUT_NOTICE = re.compile(
    r"Warning: truncated output \(original token count: \d+\)\n"
    r"(?:Total output lines: \d+\n|\.\.\. \d+ bytes omitted \.\.\.\n)*\n?"
)
_CUT = re.compile(r"…\d+ (?:chars|tokens) truncated…")


def read(payload: bytes) -> AgentCall:
    event = decoded(payload, Event)
    call, _ = call_in("codex", event)
    if (notice := _CUT_NOTICE.match(call.stdout)) and _CUT.search(call.stdout):
        call = call._replace(stdout=without_middle(call.stdout[notice.end() :], _CUT))
    found = latest_execution(event.transcript_path or "", call.call_id, call.command)
    if found is None:
        return call
    require(not found.declined, NEVER_RAN)
    return call._replace(
        # Of a command that the model had to wait for, the hook gets only the part not yet seen.
        stdout=max(call.stdout, found.call.stdout, key=len),
        exit_code=found.call.exit_code,
        failed=found.call.failed,
        duration_ms=found.call.duration_ms,
    )
