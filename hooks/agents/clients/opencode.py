"""OpenCode. Our plugin sends the arguments of `tool.execute.after`, with the session's directory."""

import msgspec

from ....core.calls import AgentCall
from ....sources.opencode_shell import shell_output
from .reading import ABSENT, OTHER_EVENT, OTHER_TOOL, decoded, directory, require


class _Call(msgspec.Struct):
    tool: str = ""
    session: str | None = msgspec.field(default=None, name="sessionID")
    call_id: str | None = msgspec.field(default=None, name="callID")
    args: msgspec.Raw = ABSENT


class _Event(msgspec.Struct):
    directory: str | None = None
    input: _Call = msgspec.field(default_factory=_Call)
    output: msgspec.Raw = ABSENT


class _Arguments(msgspec.Struct):
    command: str
    workdir: str | None = None


class _Metadata(msgspec.Struct, rename="camel"):
    output: str = ""
    exit: int | None = None
    output_path: str | None = None


class _Result(msgspec.Struct):
    metadata: _Metadata


def read(payload: bytes) -> AgentCall:
    event = decoded(payload, _Event)
    # Before the call, the arguments are in `output`.
    require(event.input.args != ABSENT, OTHER_EVENT)
    require(event.input.tool == "bash", OTHER_TOOL)
    given, result = decoded(event.input.args, _Arguments), decoded(event.output, _Result).metadata
    return AgentCall(
        "opencode",
        given.command,
        directory(event.directory, given.workdir),
        shell_output(result.output, result.output_path or ""),
        exit_code=result.exit,
        # Only a timeout, an abort or a signal leaves it without a code.
        interrupted=result.exit is None,
        call_id=event.input.call_id or "",
        session=event.input.session or "",
    )
