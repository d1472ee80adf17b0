"""Listing conversations, and reading one in pages."""

import re
from collections.abc import Callable
from datetime import datetime
from itertools import accumulate
from typing import Any

import msgspec

from ..core import styled
from ..core.errors import MwError, NotFoundError, UsageError
from ..core.ids import Ref
from ..core.records import moment
from ..store import passages
from ..store.database import Store
from ..store.sources import DOCUMENTS, RUNS, TURNS

PAGE_TURNS, PAGE_CHARACTERS = 50, 16_000
_TITLE_CHARACTERS = 120
# Shown before the turn that was asked for.
_TURNS_BEFORE = 2
_CURSOR = re.compile(r"(\d{1,12})(?:\.(\d{1,9}))?")
_CONVERSATION = """
    SELECT id, native_id, engine, kind, parent, title, cwd, project, machine, started_at, updated_at,
           (SELECT count(*) FROM turns WHERE conversation_id = conversations.id) FROM conversations
"""
_TURN = """
    SELECT turns.id, role, tool, created_at, run_id, exit_code, command, details, position
    FROM turns LEFT JOIN runs ON runs.id = run_id
"""


class Chat(msgspec.Struct):
    # In the tool that it came from.
    id: str
    source: str
    kind: str
    parent: str | None
    # The tool's, or else the start of the first prompt.
    title: str
    cwd: str | None
    project: str | None
    machine: str
    started_at: datetime
    updated_at: datetime
    turn_count: int


class Turn(msgspec.Struct):
    # Its memory id.
    id: int
    role: str
    tool: str | None
    created_at: datetime
    # For a shell call, the command and its output.
    text: str
    run: str | None
    exit_code: int | None
    details: dict[str, Any] | None
    # Where in the turn's text this piece starts, and whether the rest is on the next page.
    offset: int = 0
    continues: bool = False


class Page(msgspec.Struct):
    conversation: Chat
    turns: list[Turn]
    # The cursor of the next page.
    next: str | None


class Document(msgspec.Struct):
    id: int
    agent: str
    path: str
    cwd: str | None
    project: str | None
    created_at: datetime
    text: str


def chats(
    store: Store, *, cwd: str = "", source: str = "", limit: int = 20, skip: int = 0, everything: bool = False
) -> list[Chat]:
    """Latest first. Sub-agents' and automatic reviews are among them only with `everything`."""
    with store.reading():
        rows = store.rows(
            f"{_CONVERSATION} WHERE (?1 = '' OR instr(cwd || '/', rtrim(?1, '/') || '/') = 1)"
            " AND (?2 = '' OR engine = ?2 COLLATE NOCASE) AND (?3 OR kind IN ('main', 'fork'))"
            " AND EXISTS (SELECT 1 FROM turns WHERE conversation_id = conversations.id)"
            " ORDER BY updated_at DESC, id DESC LIMIT ?4 OFFSET ?5",
            *(cwd, source, everything, limit, skip),
        )
        return [_chat(store, row) for row in rows]


def find(store: Store, name: str, source: str = "") -> tuple[int, int | None]:
    """By the tool's id, the start of only one, or a turn's memory id. Returns its row, and that turn's."""
    name = name.strip()
    sql = "SELECT id, engine, native_id FROM conversations WHERE (?2 = '' OR engine = ?2 COLLATE NOCASE) AND"
    found = store.rows(f"{sql} native_id = ?1", name, source)
    if not found and re.fullmatch(r"2[0-9]{9}", name):
        turn_id = int(name) - TURNS.first_id
        if conversation_id := store.value("SELECT conversation_id FROM turns WHERE id = ?", turn_id):
            return conversation_id, turn_id
    if not found and name:
        found = store.rows(f"{sql} instr(lower(native_id), lower(?1)) = 1 LIMIT 4", name, source)
    if len(found) > 1:
        some = ", ".join(f"{native_id} ({engine})" for _, engine, native_id in found[:3])
        raise MwError(f"{name!r} fits {some}{' and more' * (len(found) > 3)}; give more of it, or its source")
    if not found:
        raise NotFoundError(f"there is no conversation {name[:80]!r}; `mw chats` lists them")
    return found[0][0], None


def chat(store: Store, conversation_id: int) -> Chat:
    return _chat(store, store.row(f"{_CONVERSATION} WHERE id = ?", conversation_id))


def page(
    store: Store,
    name: str,
    *,
    source: str = "",
    cursor: str = "",
    limit: int = PAGE_TURNS,
    characters: int = PAGE_CHARACTERS,
    redacted: Callable[[str], str] = str,
) -> Page:
    """From the start, from just before the turn that `name` names, or from a cursor.

    A turn is `redacted` before it is cut, since a secret may lie across two pages.
    """
    with store.reading():
        conversation_id, turn_id = find(store, name, source)
        start = _start(store, conversation_id, turn_id, min(_TURNS_BEFORE, limit - 1), characters // 4)
        position, offset = place_of(cursor) if cursor else (start, 0)
        following = f"{_TURN} WHERE conversation_id = ? AND position >= ? ORDER BY position LIMIT ?"
        turns, room, rest = [], characters, None
        for row in store.rows(following, conversation_id, position, limit + 1):
            if len(turns) == limit or room <= 0:
                rest = str(row[-1])
                break
            whole, offset = _turn(store, row), offset if row[-1] == position else 0
            text = redacted(whole.text)[offset:]
            if len(text) > room and turns and len(text) <= characters and row[0] != turn_id:
                rest = str(row[-1])
                break
            turns.append(
                msgspec.structs.replace(whole, text=text[:room], offset=offset, continues=len(text) > room)
            )
            if len(text) > room:
                rest = f"{row[-1]}.{offset + room}"
                break
            room -= len(text)
        return Page(chat(store, conversation_id), turns, rest)


def turn(store: Store, turn_id: int) -> tuple[Chat, Turn]:
    with store.reading():
        if not (row := store.row(f"{_TURN} WHERE turns.id = ?", turn_id)):
            raise NotFoundError(f"there is no turn {Ref(TURNS.name, turn_id)}")
        return chat(store, store.value("SELECT conversation_id FROM turns WHERE id = ?", turn_id)), _turn(
            store, row
        )


def document(store: Store, document_id: int) -> Document:
    memory_id = DOCUMENTS.first_id + document_id
    with store.reading():
        row = store.row(
            "SELECT engine, path, cwd, project, created_at FROM documents WHERE id = ?", document_id
        )
        if not row:
            raise NotFoundError(f"there is no document {memory_id}")
        engine, path, cwd, project, created_at = row
        return Document(memory_id, engine, path, cwd, project, moment(created_at), text_of(store, memory_id))


def place_of(cursor: str) -> tuple[int, int]:
    """A turn's position, and an offset in its text."""
    if not (given := _CURSOR.fullmatch(cursor.strip())):
        raise UsageError(f"{cursor[:40]!r} is not a cursor from an earlier page")
    return int(given[1]), int(given[2] or 0)


def text_of(store: Store, memory_id: int, stream: int = 0) -> str:
    return b"".join(map(styled.plain, passages.read(store, memory_id, stream))).decode(errors="replace")


def _start(store: Store, conversation_id: int, turn_id: int | None, before: int, room: int) -> int:
    """The position of the turn, or of a few before it if they are short."""
    near = store.rows(
        f"{_TURN} WHERE conversation_id = ? AND position <= (SELECT position FROM turns WHERE id = ?)"
        " ORDER BY position DESC LIMIT ?",
        *(conversation_id, turn_id, before + 1),
    )
    sizes = accumulate(len(_turn(store, row).text) for row in near[1:])
    return near[sum(size <= room for size in sizes)][-1] if near else 0


def _chat(store: Store, row: Any) -> Chat:
    row_id, native_id, engine, kind, parent, title, cwd, project, machine, started_at, updated_at, count = row
    if not title:
        first = "SELECT id FROM turns WHERE conversation_id = ? AND role = 'user' ORDER BY position LIMIT 1"
        turn_id = store.value(first, row_id)
        title = " ".join(text_of(store, TURNS.first_id + turn_id)[:1000].split()) if turn_id else ""
        title = title if len(title) <= _TITLE_CHARACTERS else f"{title[: _TITLE_CHARACTERS - 1]}…"
    times = moment(started_at), moment(updated_at)
    return Chat(native_id, engine, kind, parent, title, cwd, project, machine, *times, count)


def _turn(store: Store, row: Any) -> Turn:
    turn_id, role, tool, created_at, run_id, exit_code, command, details, _ = row
    if run_id:
        streams = (text_of(store, RUNS.first_id + run_id, stream).removesuffix("\n") for stream in (0, 1))
        text = "\n".join(filter(None, (f"$ {command}", *streams)))
    else:
        text = text_of(store, TURNS.first_id + turn_id)
    run = str(Ref(RUNS.name, run_id)) if run_id else None
    more = msgspec.json.decode(details) if details else None
    return Turn(TURNS.first_id + turn_id, role, tool, moment(created_at), text, run, exit_code, more)
