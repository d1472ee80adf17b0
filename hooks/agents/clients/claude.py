"""Claude Code. Codex sends the same envelope."""

import os

import msgspec

from ....core.calls import AgentCall
from ....ingest.attempts.roles import Role, role_of
from ....ingest.attempts.steps import steps_of
from ....sources.claude_shell import failure, without_reset_notice
from ....sources.claude_tasks import files_named, relayed
from ....sources.outputs import saved_output, without_end
from .reading import (
    ABSENT,
    NEVER_RAN,
    OTHER_EVENT,
    OTHER_TOOL,
    SkippedError,
    decoded,
    is_string,
    milliseconds,
    require,
)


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
    agent_id: str | None = None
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
    call = call._replace(relays=_relays(call.command, event))
    if event.hook_event_name == "PostToolUseFailure":
        if not (failed := failure(call, event.error or "")):
            raise SkippedError(NEVER_RAN)
        return failed
    stderr = without_reset_notice(call.stderr)
    was_reset = stderr != call.stderr
    is_unknown = call.failed or call.interrupted or response.tolerated or response.background_task
    is_unknown = is_unknown or event.tool_response == ABSENT
    return call._replace(
        cwd=call.cwd if was_reset else _directory_before(call.command, call.cwd),
        stdout=_whole(call.stdout, response.saved_to, event.transcript_path),
        stderr=stderr,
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


def _relays(command: str, event: Event) -> tuple[AgentCall | None, ...]:
    if not (names := files_named(command)):
        return relayed(command, {})
    from ....sources.claude import makers_of

    path = event.transcript_path or ""
    # A sub-agent's hook names its parent's transcript.
    own = f"{path.removesuffix('.jsonl')}/subagents/agent-{event.agent_id}.jsonl" if event.agent_id else path
    return relayed(command, makers_of(names, own))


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
