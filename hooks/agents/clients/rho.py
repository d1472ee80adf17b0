"""Rho. It lists the fields that it has shortened."""

import shlex

import msgspec

from ....core.calls import AgentCall
from ....sources.outputs import without_end, without_start
from .reading import ABSENT, NEVER_RAN, OTHER_EVENT, OTHER_TOOL, decoded, milliseconds, require

_UNKNOWN_COMMAND = "[rho:after_tool_use]"


class _Workspace(msgspec.Struct):
    root: str | None = None


class _Identity(msgspec.Struct):
    session_id: str | None = None


class _Bounds(msgspec.Struct):
    fields: list[str] = []


class _Envelope(msgspec.Struct):
    event: str = "after_tool_use"
    payload: msgspec.Raw = ABSENT
    workspace: _Workspace | None = None
    identity: _Identity | None = None
    bounds: _Bounds | None = None


class _Tool(msgspec.Struct):
    name: str = ""
    call_id: str | None = None


class _Capability(msgspec.Struct):
    shell_command: str | None = None
    executable: str | None = None
    arguments: list[str] | None = None
    working_directory: str | None = None


class _Process(msgspec.Struct):
    exit_code: int | None = None
    stdout: str | None = None
    stderr: str | None = None


class _Failure(msgspec.Struct):
    kind: str = ""
    message: str = ""


class _Use(msgspec.Struct):
    tool: _Tool = msgspec.field(default_factory=_Tool)
    capability: _Capability | None = None
    status: str | None = None
    process: _Process | None = None
    failure: _Failure | None = None
    duration_ms: float | None = None


def read(payload: bytes) -> AgentCall:
    envelope = decoded(payload, _Envelope)
    require(envelope.event == "after_tool_use", OTHER_EVENT)
    use = decoded(payload if envelope.payload == ABSENT else envelope.payload, _Use)
    require(use.tool.name in ("bash", "powershell"), OTHER_TOOL)
    require(not use.failure or use.failure.kind != "policy_denied", NEVER_RAN)
    paths = envelope.bounds.fields if envelope.bounds else []
    shortened = {name.partition("[")[0] for path in paths for name in path.split(".")[-2:]}
    capability, process = use.capability or _Capability(), use.process or _Process()
    command, failed = _command(capability, shortened), use.status not in (None, "", "succeeded")
    require(command or failed, "the input lacks the whole command")
    cwd = None if "working_directory" in shortened else capability.working_directory
    root = envelope.workspace.root if envelope.workspace and "root" not in shortened else None
    stdout, stderr = (
        without_start(text or "") if name in shortened else text or ""
        for name, text in (("stdout", process.stdout), ("stderr", process.stderr))
    )
    if use.failure and process.exit_code is None and not stderr:
        message = without_end("") if "failure" in shortened else use.failure.message
        stderr = ": ".join(filter(None, (use.failure.kind, message)))
    return AgentCall(
        "rho",
        command or _UNKNOWN_COMMAND,
        cwd or root or "",
        stdout,
        stderr,
        exit_code=process.exit_code,
        failed=failed,
        duration_ms=milliseconds(use.duration_ms),
        call_id=use.tool.call_id or "",
        session=(envelope.identity and envelope.identity.session_id) or "",
    )


def _command(capability: _Capability, shortened: set[str]) -> str | None:
    """Part of a command is another command, so it is not kept."""
    if capability.shell_command:
        return None if "shell_command" in shortened else capability.shell_command
    if capability.executable and not shortened & {"executable", "arguments"}:
        return shlex.join([capability.executable, *(capability.arguments or ())])
    return None
