"""Jcode: `sessions/session_*.json`, rewritten whole, and beside each a journal of its newest messages."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from zlib import crc32

import msgspec

from ..core.calls import AgentCall
from . import records
from .damage import survived
from .dialogue import NO_CALL, NO_TEXT
from .jsonl import Translator, read_lines
from .outputs import unreminded, without_end
from .reader import Reader, epoch_ms, homes, stamp, text_named, whole_file
from .records import Checkpoint, Header, Record, Shell, Tally, Turn, Usage
from .tool_arguments import outcome

_EXIT = re.compile(
    r"(?:\n\nExit code: (-?\d{1,3})|\n?--- Command finished with exit code: (\d{1,3}) ---)\s*\Z"
)
_LEFT_RUNNING = re.compile(r"Command [^\n]{0,160}background")
_CUT, _SILENT = "\n... (output truncated)", "Command completed successfully (no output)"
_REASONING = ("reasoning", "reasoning_trace", "anthropic_thinking")
_NO_TEXT = ("image", "open_a_i_reasoning", "open_a_i_compaction", "openai_reasoning", "openai_compaction")


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: str = ""
    is_error: bool | None = None


class _Counts(msgspec.Struct, gc=False):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Message(msgspec.Struct, gc=False):
    id: str = ""
    role: str = ""
    display_role: str | None = None
    timestamp: str | float | None = None
    content: list[_Block] = []
    tool_duration_ms: int | None = None
    token_usage: _Counts | None = None


class _Session(msgspec.Struct):
    id: str = ""
    parent_id: str | None = None
    title: str | None = None
    custom_title: str | None = None
    created_at: str | float | None = None
    working_dir: str | None = None
    provider_key: str | None = None
    model: str | None = None
    messages: list[msgspec.Raw] = []


class _Entry(msgspec.Struct):
    meta: _Session | None = None
    append_messages: list[msgspec.Raw] = []


class _Journal(Translator):
    def __init__(self, path: str, tally: Tally, session: _Session) -> None:
        super().__init__(path, tally)
        self._session = session

    def translate(self, line: bytes) -> Iterable[Record]:
        entry = msgspec.json.decode(line, type=_Entry)
        self._session.messages += entry.append_messages
        for name in ("title", "custom_title", "working_dir", "provider_key", "model"):
            if value := getattr(entry.meta, name, None):
                setattr(self._session, name, value)
        return ()


class Jcode(Reader):
    engine = "jcode"
    patterns = ("session_*.json",)

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        found = homes(environment, "JCODE_HOME", *homes(environment, "JCODE_DIR", f"{home}/.jcode"))
        return homes(environment, "JCODE_SESSIONS_DIR", *(f"{path}/sessions" for path in found))

    def version(self, path: str) -> str:
        return f"{stamp(path)} {stamp(_journal(path)) if os.path.exists(_journal(path)) else ''}"

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        if not (session := survived(whole_file(path, tally), _Session, tally)):
            return
        if os.path.exists(_journal(path)):
            list(read_lines(_Journal(_journal(path), tally, session), b""))
        session.id = session.id or os.path.basename(path).removesuffix(".json")
        parent, title = session.parent_id or "", session.title or ""
        # A session that was split off has a parent too.
        kind = "main" if not parent else "subagent" if "subagent" in title else "fork"
        yield Header(session.id, session.working_dir or "", session.custom_title or title, kind, parent)
        count, checksum = msgspec.msgpack.decode(cursor, type=tuple[int, int]) if cursor else (0, 0)
        known = count if _checksum(session.messages[:count]) == checksum else 0
        calls: dict[str, tuple[_Block, int | None]] = {}
        for number, raw in enumerate(session.messages):
            # Those that were read before still tell which calls are open.
            counted = tally if number >= known else Tally()
            if message := survived(bytes(raw), _Message, counted):
                found = list(_said(session, message, message.id or f"{session.id} {number}", calls, counted))
                yield from found if number >= known else ()
        if calls:
            tally[records.UNFINISHED] += len(calls)
        yield Checkpoint(msgspec.msgpack.encode((len(session.messages), _checksum(session.messages))))


def _said(
    session: _Session, message: _Message, name: str, calls: dict[str, tuple[_Block, int | None]], tally: Tally
) -> Iterator[Record]:
    at = epoch_ms(message.timestamp or session.created_at)
    for number, block in enumerate(message.content):
        key = f"{name} {number}"
        if block.type == "tool_use":
            calls[block.id] = block, at
        elif block.type == "tool_result" and block.tool_use_id in calls:
            yield from _answered(session, key, *calls.pop(block.tool_use_id), block, message.tool_duration_ms)
        elif block.type == "tool_result":
            tally[NO_CALL] += 1
        elif block.type in _REASONING:
            yield Turn(key, "reasoning", block.text or block.thinking, at)
        elif block.type != "text" or message.role not in ("user", "assistant"):
            tally[NO_TEXT if block.type in _NO_TEXT else records.UNKNOWN] += 1
        elif message.display_role not in ("system", "background_task") and (text := unreminded(block.text)):
            yield Turn(key, message.role, text, at)
        else:
            tally[records.BOOKKEEPING] += 1
    if message.token_usage:
        yield _usage(session, f"{name} {message.timestamp}", at, message.token_usage)


def _answered(
    session: _Session, key: str, use: _Block, at: int | None, result: _Block, duration: int | None
) -> list[Record]:
    output, command = result.content, text_named(use.input, "command")
    stated = _EXIT.search(output, max(0, len(output) - 200))
    # An error with no code is a refusal or a failure to start.
    if use.name != "bash" or not command or (result.is_error and not stated):
        return outcome(key, use.name, use.input, at, output, succeeded=not result.is_error)
    if stated:
        output, code = output[: stated.start()], int(stated[1] or stated[2])
    else:
        code = None if use.input.get("run_in_background") or _LEFT_RUNNING.match(output) else 0
    output = without_end(output.removesuffix(_CUT)) if output.endswith(_CUT) else output
    call = AgentCall("jcode", command, session.working_dir or "", "" if output == _SILENT else output)
    call = call._replace(exit_code=code, duration_ms=duration, call_id=use.id, session=session.id)
    return [Shell(key, call, at, use.name)]


def _usage(session: _Session, key: str, at: int | None, counts: _Counts) -> Usage:
    provider, given = (session.provider_key or "").lower(), counts.input_tokens
    read, written = counts.cache_read_input_tokens or 0, counts.cache_creation_input_tokens or 0
    # The counts are each provider's own. This is how Jcode tells whether the input includes the cache.
    is_apart = not re.search("openai|codex", provider) and (
        re.search("anthropic|claude", provider) or written or read > given
    )
    usage = Usage(
        key=key,
        at=at,
        model=session.model or "",
        provider=provider,
        input=given,
        output=counts.output_tokens,
        cache_read=read,
        cache_write_5m=written,
    )
    return usage if is_apart else usage.less_cache()


def _journal(path: str) -> str:
    return f"{path.removesuffix('.json')}.journal.jsonl"


def _checksum(messages: list[msgspec.Raw]) -> int:
    return crc32(b"".join(messages))
