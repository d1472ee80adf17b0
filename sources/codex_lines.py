"""The lines of Codex's rollouts, and what can be told from one alone."""

import re
from typing import Any

import msgspec

from .codex_usage import TokenInfo
from .reader import arguments_text

_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md|<(?:environment_context|INSTRUCTIONS|user_instructions|skill|recommended_plugins"
    r"|system_instruction|user_shell_command|turn_aborted|subagent_notification|hook_prompt)\b)"
)


class Line(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    ordinal: int | None = None
    payload: msgspec.Raw = msgspec.Raw(b"{}")


class Tag(msgspec.Struct, gc=False):
    type: str = ""


class Context(msgspec.Struct):
    """A session's header, or a turn's."""

    id: str = ""
    cwd: str | None = None
    model: str | None = None
    model_provider: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    source: Any = None
    thread_source: Any = None
    history_mode: str | None = None
    subagent_history_start_ordinal: int | None = None


class _Text(msgspec.Struct, gc=False):
    text: str | None = None


class _Marks(msgspec.Struct):
    content_item_kinds: list[str] = []


class Response(msgspec.Struct):
    type: str
    role: str = ""
    content: list[_Text] | None = None
    summary: list[_Text] | None = None
    name: str = ""
    namespace: str | None = None
    call_id: str | None = None
    arguments: str = ""
    input: str = ""
    output: str | list[_Text] | dict[str, Any] | None = None
    action: Any = None
    marks: _Marks | None = msgspec.field(default=None, name="internal_chat_message_metadata_passthrough")


class Item(msgspec.Struct):
    type: str = ""
    id: str = ""
    status: Any = None
    changes: Any = None


class Settings(msgspec.Struct):
    service_tier: str | None = None


class Event(msgspec.Struct):
    thread_settings: Settings | None = None
    info: TokenInfo | None = None
    item: Item | None = None
    call_id: str = ""
    command: list[str] = []
    cwd: str = ""
    aggregated_output: str = ""
    exit_code: int | None = None
    status: str = ""
    success: bool = False
    changes: Any = None
    thread_name: str | None = None


def typed_text(message: Response) -> str:
    """Without what the client put into the user's mouth."""
    blocks, kinds = message.content or [], message.marks.content_item_kinds if message.marks else []
    if message.role == "user" and len(kinds) == len(blocks):
        blocks = [b for b, kind in zip(blocks, kinds, strict=True) if kind.startswith(("user.", "unknown"))]
    return joined([each for each in blocks if message.role != "user" or not _INJECTED.match(each.text or "")])


def joined(content: str | list[_Text] | dict[str, Any] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block.text for block in content if block.text)
    return arguments_text(content or "")


def arguments_of(call: Response) -> dict[str, Any]:
    try:
        given = call.action or msgspec.json.decode(call.arguments or "{}")
    except ValueError:
        return {"arguments": call.arguments}
    return given if isinstance(given, dict) else {}
