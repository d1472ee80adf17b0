"""The lines of Claude Code's transcripts, and what can be told from one alone."""

from typing import Any

import msgspec

from .outputs import unreminded
from .reader import arguments_text
from .records import Usage

_NOTHING = msgspec.Raw(b"null")


class Line(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    message: msgspec.Raw = _NOTHING
    tool_use_result: msgspec.Raw = _NOTHING
    attachment: msgspec.Raw = _NOTHING
    uuid: str | None = None
    session_id: str | None = None
    request_id: str | None = None
    # The client's own name for the request. Some model servers give none, and reuse message ids.
    request_ref: str | None = None
    cwd: str | None = None
    timestamp: str | float | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    cost: float | None = msgspec.field(default=None, name="costUSD")
    custom_title: str | None = None
    ai_title: str | None = None
    summary: Any = None


class Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: "str | list[Block] | dict[str, Any] | None" = None
    is_error: bool | None = None


class _Lifetimes(msgspec.Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None


class _Counts(msgspec.Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_creation: _Lifetimes | None = None
    output_tokens_details: dict[str, Any] | None = None
    speed: str | None = None
    iterations: "list[_Counts] | None" = None
    # Of an iteration.
    type: str | None = None
    model: str | None = None


class Message(msgspec.Struct, gc=False):
    content: str | list[Block] | None = None
    id: str | None = None
    model: str | None = None
    usage: _Counts | None = None


class Attachment(msgspec.Struct):
    type: str = ""
    prompt: str | list[Block] | None = None


class ShellResult(msgspec.Struct, rename="camel"):
    stdout: str | None = None
    stderr: str | None = None
    interrupted: bool | None = None
    # Present when a code other than 0 is taken for success, as grep's 1 is.
    return_code_interpretation: str | None = None
    background_task_id: str | None = None
    persisted_output_path: str | None = None


class _EditResult(msgspec.Struct, rename="camel"):
    original_file: str | None = None


def change_made(tool: str, given: dict[str, Any], record: Line) -> tuple[str, str] | None:
    if tool == "Write":
        replaced = object_in(record.tool_use_result, _EditResult)
        return (replaced and replaced.original_file) or "", str(given.get("content", ""))
    edits = given.get("edits") if tool == "MultiEdit" else [given] if tool == "Edit" else None
    if not isinstance(edits, list) or not all(isinstance(edit, dict) for edit in edits):
        return None
    before, after = (
        "\n".join(str(edit.get(side, "")) for edit in edits) for side in ("old_string", "new_string")
    )
    return before, after


def object_in(raw: msgspec.Raw, kind: type[Any]) -> Any:
    return msgspec.json.decode(raw, type=kind) if memoryview(raw)[:1] == b"{" else None


def text_of(result: Block) -> str:
    if isinstance(result.content, list):
        return unreminded("\n".join(block.text for block in result.content if block.text))
    return unreminded(arguments_text(result.content or ""))


def usage_of(key: str, at: int | None, model: str, counts: _Counts, cost: float | None) -> Usage:
    for_an_hour = (counts.cache_creation and counts.cache_creation.ephemeral_1h_input_tokens) or 0
    thinking = (counts.output_tokens_details or {}).get("thinking_tokens")
    return Usage(
        key=key,
        at=at,
        model=model,
        tier="fast" if counts.speed == "fast" else "",
        input=counts.input_tokens or 0,
        output=counts.output_tokens or 0,
        cache_read=counts.cache_read_input_tokens or 0,
        cache_write_5m=max(0, (counts.cache_creation_input_tokens or 0) - for_an_hour),
        cache_write_1h=for_an_hour,
        reasoning=thinking if isinstance(thinking, int) else 0,
        cost=cost,
    )
