"""OpenCode. Our plugin sends the arguments of `tool.execute.after`, with the session's directory."""

import re

import msgspec

from ....core.calls import AgentCall
from ....sources.outputs import saved_output, without_start
from .reading import ABSENT, OTHER_EVENT, OTHER_TOOL, decoded, directory, require

_SAVED_NAME = re.compile(r"/(?:[^/]+/)*tool-output/tool_\w+")
_PREVIEW_CUT, _PREVIEW_CHARACTERS = "...\n\n", 30_000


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
        _output(result),
        exit_code=result.exit,
        # Only a timeout, an abort or a signal leaves it without a code.
        interrupted=result.exit is None,
        call_id=event.input.call_id or "",
        session=event.input.session or "",
    )


def _output(result: _Metadata) -> str:
    path, text = result.output_path or "", result.output
    if _SAVED_NAME.fullmatch(path) and (saved := saved_output(path)):
        return saved
    if text.startswith(_PREVIEW_CUT) and (path or len(text) > _PREVIEW_CHARACTERS // 2):
        return without_start(text.removeprefix(_PREVIEW_CUT))
    return "" if text == "(no output)" else text
