"""Reads the payload of a client's after-tool hook."""

import os

import msgspec

from ...core.calls import AgentCall, agent_named
from .clients import claude, codewhale, codex, copilot, cursor, gemini, opencode, pi, rho
from .clients.reading import ABSENT, SkippedError, decoded, is_string, require

__all__ = ["SkippedError", "read_call"]

# Twice the longest argument that Linux passes to a shell.
LONGEST_COMMAND = 256 << 10
_LONGEST_PATH, _LONGEST_SESSION, _LONGEST_DURATION_MS = 4096, 256, 366 * 86_400_000
_READERS = {
    "claude": claude.read,
    "codewhale": codewhale.read,
    "codex": codex.read,
    "copilot": copilot.read,
    "cursor": cursor.read,
    "gemini": gemini.read,
    "opencode": opencode.read,
    "pi": pi.read,
    "rho": rho.read,
}


class _Shape(msgspec.Struct):
    """The fields that give away a client which runs hooks from another's settings."""

    hook_event_name: str | None = None
    cursor_version: msgspec.Raw = ABSENT
    conversation_id: msgspec.Raw = ABSENT
    timestamp: msgspec.Raw = ABSENT
    tool_use_id: msgspec.Raw = ABSENT
    tool_response: msgspec.Raw = ABSENT
    turn_id: msgspec.Raw = ABSENT


def read_call(client: str, payload: bytes) -> AgentCall:
    """`client` is the name in the hook's command line. The call names the one that really sent it."""
    name = agent_named(client).lower()
    require(name in _READERS, f"the client is not one of {', '.join(_READERS)}")
    require(payload and not payload.isspace(), "the input is empty")
    if name in ("claude", "codex", "copilot", "cursor", "gemini"):
        name = _sender(decoded(payload, _Shape)) or name
    return _within_limits(_READERS[name](payload))


def _sender(shape: _Shape) -> str | None:
    if shape.cursor_version != ABSENT or shape.conversation_id != ABSENT:
        return "cursor"
    if shape.hook_event_name == "AfterTool":
        return "gemini"
    if shape.timestamp != ABSENT and shape.tool_use_id == shape.tool_response == ABSENT:
        return "copilot"
    return "codex" if shape.turn_id != ABSENT and is_string(shape.tool_response) else None


def _within_limits(call: AgentCall) -> AgentCall:
    require(call.command and not call.command.isspace(), "the command is empty")
    require(
        len(call.command) <= LONGEST_COMMAND, f"the command is longer than {LONGEST_COMMAND:,} characters"
    )
    is_path = call.cwd.startswith("/") and len(call.cwd) <= _LONGEST_PATH and "\0" not in call.cwd
    code, duration = call.exit_code, call.duration_ms
    return call._replace(
        command=call.command.replace("\0", "\ufffd"),
        cwd=os.path.normpath(call.cwd) if is_path else "",
        exit_code=code if code is not None and abs(code) < 1 << 63 else None,
        duration_ms=duration if duration is not None and 0 <= duration <= _LONGEST_DURATION_MS else None,
        session=call.session[:_LONGEST_SESSION].replace("\0", "\ufffd"),
    )
