"""Codewhale. Its event holds a receipt of what was really run."""

import os
from typing import Literal

import msgspec

from ....core.calls import AgentCall
from ....sources.outputs import without_end
from .reading import ABSENT, NEVER_RAN, NO_DIRECTORY, OTHER_EVENT, OTHER_TOOL, decoded, require

_OTHER_VERSION = "the input has a schema version other than 1"


class _Event(msgspec.Struct):
    schema_version: int = 0
    event: str = ""
    tool_name: str = ""
    session_id: str | None = None
    tool_call_id: str | None = None
    session_id_truncated: bool = False
    tool_call_id_truncated: bool = False
    tool_name_truncated: bool = False
    execution_receipt: msgspec.Raw = ABSENT


class _Heading(msgspec.Struct):
    schema_version: int
    execution: str


class _Receipt(msgspec.Struct):
    completion: Literal["completed", "failed", "killed", "timed_out"]
    command: str
    cwd: str
    command_truncated: bool
    cwd_truncated: bool
    stdout: str
    stderr: str
    stdout_truncated: bool
    stderr_truncated: bool
    exit_code: int | None = None


def read(payload: bytes) -> AgentCall:
    event = decoded(payload, _Event)
    require(event.event == "tool_call_after", OTHER_EVENT)
    require(event.schema_version == 1, _OTHER_VERSION)
    require(event.tool_name in ("exec_shell", "Bash", "bash") and not event.tool_name_truncated, OTHER_TOOL)
    require(
        event.execution_receipt != ABSENT, "there is no receipt; Codewhale sends them in Full Access mode"
    )
    heading = decoded(event.execution_receipt, _Heading)
    require(heading.schema_version == 1, _OTHER_VERSION)
    require(heading.execution == "started", NEVER_RAN)
    receipt = decoded(event.execution_receipt, _Receipt)
    require(not receipt.command_truncated, "the input lacks the whole command")
    require(os.path.isabs(receipt.cwd) and not receipt.cwd_truncated, NO_DIRECTORY)
    session, call_id = (event.session_id or "").strip(), (event.tool_call_id or "").strip()
    are_whole = not (event.session_id_truncated or event.tool_call_id_truncated)
    require(session and call_id and are_whole, "the input lacks the whole id of the session or the call")
    return AgentCall(
        "codewhale",
        receipt.command,
        receipt.cwd,
        without_end(receipt.stdout) if receipt.stdout_truncated else receipt.stdout,
        without_end(receipt.stderr) if receipt.stderr_truncated else receipt.stderr,
        exit_code=receipt.exit_code,
        failed=receipt.completion == "failed",
        interrupted=receipt.completion in ("killed", "timed_out"),
        call_id=f"{session}:{call_id}",
        session=session,
    )
