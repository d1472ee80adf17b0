"""Token counts in Cursor's `state.vscdb`. It also holds the login, so only chats' keys are ever selected."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .databases import FOREIGN, Database, Seen, bounded
from .reader import epoch_ms, text_named
from .records import Header, Record, Tally, Usage

_KEYS = {
    # `composerData:<chat>` and `bubbleId:<chat>:<bubble>`.
    "cursorDiskKV": "(key GLOB 'composerData:*' OR key GLOB 'bubbleId:*')",
    "ItemTable": "key IN ('aiService.generations', 'workbench.panel.aichat.view.aichat.chatdata')",
}
_AFTER_PREFIX = "substr(key, instr(key, ':') + 1)"
_CHAT = f"substr({_AFTER_PREFIX}, 1, instr({_AFTER_PREFIX} || ':', ':') - 1)"
_ROWS_AT_ONCE = 64


class _Context(NamedTuple):
    chat: str
    key: str = ""
    model: str = ""
    at: int | None = None


def read_usage(path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
    with Database(path, tally) as database:
        seen = Seen(database, cursor)
        tables = [table for table in _KEYS if {"key", "value"} <= database.columns(table)]
        if not tables:
            tally[FOREIGN] += 1
        for table in tables:
            groups = database.groups(table, _CHAT, "0", "value", f"{_KEYS[table]} AND value NOTNULL").values()
            for group in seen.changed((group.name, group.signature, group) for group in groups):
                # A chat's own row comes first, for its model and time.
                listed = database.picked(table, "rowid", group.rowids, "key GLOB 'bubbleId:*', rowid")
                yield from _chat(database, table, _Context(group.name), [rowid for (rowid,) in listed])
                if seen.is_due():
                    yield seen.checkpoint()
        yield seen.checkpoint()


def _chat(database: Database, table: str, context: _Context, rowids: list[int]) -> Iterator[Record]:
    columns, order, current = f"key, {bounded('value')}", "key GLOB 'bubbleId:*', rowid", ""
    for start in range(0, len(rowids), _ROWS_AT_ONCE):
        for key, raw in database.picked(table, columns, rowids[start : start + _ROWS_AT_ONCE], order):
            value = database.value(raw, Any)  # pyright: ignore[reportArgumentType]
            if key.startswith("composerData:") and isinstance(value, dict):
                context = _within(context, value)
            for chat, usage in _usages(value, context._replace(key=key.rpartition(":")[2])):
                if chat != current:
                    yield Header(current := chat)
                yield usage


def _usages(root: Any, outer: _Context) -> Iterator[tuple[str, Usage]]:
    """Where the counts lie varies by version. An object's id, model and time hold for all inside it."""
    waiting = [(root, outer)]
    while waiting:
        value, context = waiting.pop()
        if isinstance(value, list):
            waiting += ((item, context._replace(key=f"{context.key} {n}")) for n, item in enumerate(value))
        elif isinstance(value, dict):
            chat, key, model, at = context = _within(context, value)
            given, made = (_count(value, side) for side in ("input", "output"))
            if given or made:
                yield chat, Usage(key=key, at=at, model=model, input=given, output=made)
            waiting += ((inner, context) for inner in value.values() if isinstance(inner, dict | list))


def _within(outer: _Context, value: dict[str, Any]) -> _Context:
    time = value.get("createdAt") or value.get("timestamp") or value.get("unixMs")
    named = (text_named(value.get(part), "modelName") for part in ("modelInfo", "modelConfig"))
    return _Context(
        text_named(value, "composerId", "sessionId", "tabId") or outer.chat,
        text_named(value, "generationUUID", "generationId", "bubbleId", "id") or outer.key,
        text_named(value, "model", "modelName") or next(filter(None, named), outer.model),
        (epoch_ms(time) if isinstance(time, str | int | float) else None) or outer.at,
    )


def _count(value: dict[str, Any], side: str) -> int:
    count = value.get(f"{side}Tokens") or value.get(f"{side}_tokens")
    return count if isinstance(count, int) and count > 0 else 0
