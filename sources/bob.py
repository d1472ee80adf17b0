"""IBM Bob: `db/bob.db`. It deletes and reinserts a task's rows, so only ids and `_meta` can be relied on."""

import os
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from ..core.calls import AgentCall
from . import records
from .databases import FOREIGN, NO_SESSION, Database, Group, Seen, bounded
from .dialogue import NO_CALL, NO_RESULT
from .reader import DatabaseReader, epoch_ms, text_named
from .records import Header, Record, Shell, Tally, Turn, Usage
from .tool_arguments import outcome


class _Task(msgspec.Struct):
    id: str
    parent_id: str = ""
    project_id: str = ""
    title: str = ""
    updated_at: float | str | None = None


class _Spend(msgspec.Struct, rename="camel"):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning_tokens: int = 0


class _Meta(msgspec.Struct, rename="camel"):
    timestamp: float | str | None = None
    # What was typed, where the content is an expanded skill.
    mask: Any = None
    hide: bool | None = None
    compacted_at: Any = None
    subagent_id: str | None = None
    spend: _Spend | None = None


class _Call(msgspec.Struct, rename="camel"):
    id: str = ""
    name: str = ""
    arguments: Any = None
    is_error: bool | None = None


class _Answer(msgspec.Struct):
    signature: _Call


class _Message(msgspec.Struct, rename="camel"):
    id: str = ""
    role: str = ""
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None
    tool_usage: _Answer | None = None
    # A sub-agent's whole transcript.
    messages: "list[_Message] | None" = None
    meta: _Meta = msgspec.field(default_factory=_Meta, name="_meta")

    @property
    def at(self) -> int | None:
        return epoch_ms(self.meta.timestamp)

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(filter(None, (text_named(block, "text") for block in self.content)))
        return self.content or ""


class Bob(DatabaseReader):
    engine = "bob"
    patterns = ("bob.db",)

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        return [f"{home}/.bob/db"]

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        with Database(path, tally) as database:
            if not {"task_id", "role", "data"} <= database.columns("messages"):
                tally[FOREIGN] += 1
                return
            seen, groups = Seen(database, cursor), database.groups("messages", "task_id", "created_at")
            tasks = [task for task in database.structs("tasks", _Task) if task.id in groups]
            if orphans := len(groups) - len(tasks):
                tally[NO_SESSION] += orphans
            for task in seen.changed((task.id, (task, groups[task.id].signature), task) for task in tasks):
                cwd = unquote(urlsplit(task.project_id).path) if task.project_id.startswith("file:/") else ""
                header = Header(
                    task.id, cwd, task.title, "subagent" if task.parent_id else "main", task.parent_id
                )
                yield from _conversation(header, _messages(database, groups[task.id]), tally)
                if seen.is_due():
                    yield seen.checkpoint()
            yield seen.checkpoint()


def _messages(database: Database, group: Group) -> list[_Message]:
    found, at = [], 0
    for name, role, raw in database.picked("messages", f"id, role, {bounded('data')}", group.rowids):
        if message := database.value(raw, _Message):
            message.id, message.role, at = str(name), role, message.at or at
            found.append((at, message))
    return [message for _, message in sorted(found, key=lambda timed: timed[0])]


def _conversation(header: Header, messages: list[_Message], tally: Tally) -> Iterator[Record]:
    yield header
    calls = {call.id: (call, message.at) for message in messages for call in message.tool_calls or ()}
    answered = {message.tool_usage.signature.id for message in messages if message.tool_usage}
    if unanswered := calls.keys() - answered:
        tally[NO_RESULT] += len(unanswered)
    for number, message in enumerate(messages):
        key, meta = message.id or f"{header.id} {number}", message.meta
        if message.role == "tool":
            answer = message.tool_usage.signature if message.tool_usage else _Call()
            if answer.id in calls:
                yield from _answered(header, key, *calls[answer.id], message.text, bool(answer.is_error))
            else:
                tally[NO_CALL] += 1
        elif message.role not in ("user", "assistant", "system"):
            tally[records.UNKNOWN] += 1
        elif message.role == "system" or meta.hide:
            tally[records.BOOKKEEPING] += 1
        elif text := meta.mask if isinstance(meta.mask, str) and meta.mask else message.text:
            yield Turn(key, "system" if meta.compacted_at else message.role, text, message.at)
        if meta.spend and message.role == "assistant":
            yield _usage(key, message.at, meta.spend)
        if message.messages:
            child = Header(meta.subagent_id or key, header.cwd, kind="subagent", parent=header.id)
            yield from _conversation(child, message.messages, tally)
            yield header


def _answered(
    header: Header, key: str, call: _Call, at: int | None, output: str, failed: bool
) -> list[Record]:
    if call.name == "execute_command" and (command := text_named(call.arguments, "command")):
        cwd = text_named(call.arguments, "cwd")
        ran = AgentCall("bob", command, os.path.join(header.cwd, cwd) if cwd else header.cwd, output)
        return [Shell(key, ran._replace(failed=failed, call_id=call.id, session=header.id), at, call.name)]
    return outcome(key, call.name, call.arguments, at, output, succeeded=not failed)


def _usage(key: str, at: int | None, spend: _Spend) -> Usage:
    """Without `spend.cost`, whose unit is not known to be dollars."""
    return Usage(
        key=key,
        at=at,
        input=spend.input,
        output=spend.output,
        cache_read=spend.cache_read,
        cache_write_5m=spend.cache_write,
        reasoning=spend.reasoning_tokens,
    ).less_cache()
