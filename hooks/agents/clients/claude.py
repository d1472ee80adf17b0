"""Claude Code. Codex sends the same envelope."""

import os
import re

import msgspec

from ....core.calls import AgentCall
from ....ingest.attempts.roles import Role, role_of
from ....ingest.attempts.steps import steps_of
from ....sources.outputs import saved_output, without_end, without_middle
from .reading import ABSENT, NEVER_RAN, OTHER_EVENT, OTHER_TOOL, decoded, is_string, milliseconds, require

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


class _Coded(msgspec.Struct):
    """Claude Code states no code in a field. Programs that copy its format do."""

    exit_code: int | None = None
    exit_code_camel: int | None = msgspec.field(default=None, name="exitCode")
    return_code: int | None = None
    return_code_camel: int | None = msgspec.field(default=None, name="returnCode")

    @property
    def codes(self) -> list[int]:
        stated = self.exit_code, self.exit_code_camel, self.return_code, self.return_code_camel
        return [code for code in stated if code is not None]


class Event(_Coded):
    hook_event_name: str = "PostToolUse"
    tool_name: str = ""
    tool_input: msgspec.Raw = ABSENT
    tool_response: msgspec.Raw = ABSENT
    tool_use_id: str | None = None
    session_id: str | None = None
    transcript_path: str | None = None
    cwd: str | None = None
    duration_ms: float | None = None
    error: str | None = None
    is_interrupt: bool | None = None


class _Input(msgspec.Struct):
    command: str
    cwd: str | None = None


class Response(_Coded):
    stdout: str | None = None
    output: str | None = None
    stderr: str | None = None
    interrupted: bool | None = None
    is_error: bool | None = None
    is_error_camel: bool | None = msgspec.field(default=None, name="isError")
    # Present when a code other than 0 is taken for success, as grep's 1 is.
    tolerated: str | None = msgspec.field(default=None, name="returnCodeInterpretation")
    background_task: str | None = msgspec.field(default=None, name="backgroundTaskId")
    timed_out_after: float | None = msgspec.field(default=None, name="timedOutAfterMs")
    saved_to: str | None = msgspec.field(default=None, name="persistedOutputPath")


def read(payload: bytes) -> AgentCall:
    event = decoded(payload, Event)
    call, response = call_in("claude", event)
    if event.hook_event_name == "PostToolUseFailure":
        return _failure(call, event.error or "")
    earlier, _, last = call.stderr.rstrip("\n").rpartition("\n")
    was_reset = last.startswith(_DIRECTORY_RESET)
    is_unknown = call.failed or call.interrupted or response.tolerated or response.background_task
    is_unknown = is_unknown or event.tool_response == ABSENT
    return call._replace(
        cwd=call.cwd if was_reset else _directory_before(call.command, call.cwd),
        stdout=_whole(call.stdout, response.saved_to, event.transcript_path),
        stderr=earlier if was_reset else call.stderr,
        exit_code=0 if call.exit_code is None and not is_unknown else call.exit_code,
    )


def call_in(agent: str, event: Event) -> tuple[AgentCall, Response]:
    """As far as the fields state it outright."""
    require(event.hook_event_name in ("PostToolUse", "PostToolUseFailure"), OTHER_EVENT)
    require(event.tool_name == "Bash", OTHER_TOOL)
    given, raw = decoded(event.tool_input, _Input), event.tool_response
    if is_string(raw):
        response = Response(stdout=decoded(raw, str))
    else:
        response = Response() if raw == ABSENT else decoded(raw, Response)
    call = AgentCall(
        agent,
        given.command,
        event.cwd or given.cwd or "",
        response.stdout or response.output or "",
        response.stderr or "",
        exit_code=next(iter(event.codes + response.codes), None),
        failed=bool(response.is_error or response.is_error_camel),
        interrupted=bool(event.is_interrupt or response.interrupted or response.timed_out_after),
        duration_ms=milliseconds(event.duration_ms),
        call_id=event.tool_use_id or "",
        session=event.session_id or "",
        event=event.hook_event_name,
    )
    return call, response


def _failure(call: AgentCall, error: str) -> AgentCall:
    if stated := _EXIT.match(error):
        error = error[stated.end() :]
        call = call._replace(exit_code=int(stated[1])) if call.exit_code is None else call
    elif call.exit_code is None:
        require(not _REFUSED.match(error), NEVER_RAN)
    # Beside any code but a signal's, these words are the command's own.
    if (call.interrupted or call.exit_code in (None, 130, 137, 143)) and (stopped := _STOPPED.match(error)):
        call, error = call._replace(exit_code=None, interrupted=True), error[stopped.end() :]
    cut = _MIDDLE_CUT.search(error)
    has_lost_end = cut and len(error) + int(cut[1]) >= _LONGEST_ERROR
    error = without_middle(error, _MIDDLE_CUT)
    return call._replace(stdout=without_end(error) if has_lost_end else error, failed=True)


def _whole(start: str, saved_to: str | None, transcript: str | None) -> str:
    if not saved_to:
        return start
    folder = os.path.dirname(os.path.normpath(saved_to))
    is_expected = transcript and folder == f"{transcript.removesuffix('.jsonl')}/tool-results"
    return (is_expected and saved_output(saved_to)) or without_end(start)


def _directory_before(command: str, after: str) -> str:
    """A command that succeeds is reported where it ended, but `cd src && make` was run one level up."""
    if "cd " not in command or "(cd " in command:
        return after
    moves = (step.operands for step in steps_of(command) if role_of(step) == Role.MOVES)
    way = os.path.normpath(os.path.join("", *(each[0] if each else "~" for each in moves)))
    return after.removesuffix(f"/{way}") or after[:1]
