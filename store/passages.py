"""A memory's text, in passages, and the full-text index over them."""

from collections.abc import Iterator
from enum import IntEnum
from hashlib import sha256
from typing import NamedTuple

import zstandard

from ..core import styled
from .database import Store


class Indexing(IntEnum):
    """Search reads WAITING and LIVE passages directly, so text can be found as soon as it is stored."""

    NEVER = 0
    DONE = 1
    WAITING = 2
    # Replaced at every save, so not worth indexing.
    LIVE = 3


class Passage(NamedTuple):
    id: int
    position: int
    size: int
    first_line: int
    title: str
    text_id: int
    times: bytes
    indexing: int

    @property
    def end(self) -> int:
        return self.position + self.size


_COLUMNS = ", ".join(Passage._fields)
# Erasing tokens one by one is slow. Past this size, rewriting the index is usually quicker.
_MOST_BYTES_ERASED_IN_PLACE = 1 << 20


def add(
    store: Store,
    memory_id: int,
    text: bytes,
    *,
    stream: int = 0,
    position: int = 0,
    first_line: int = 0,
    title: str = "",
    times: bytes = b"",
    indexing: Indexing = Indexing.WAITING,
) -> int:
    """Store redacted, styled text. Returns its size as plain text."""
    digest = sha256(text).digest()[:16]
    text_id = store.value("SELECT id FROM texts WHERE digest = ?", digest)
    if text_id is None:
        text_id = store.insert("texts", {"digest": digest, "body": zstandard.compress(text)})
    size = len(styled.plain(text))
    place = {"memory_id": memory_id, "stream": stream, "position": position, "first_line": first_line}
    content = {"size": size, "title": title, "text_id": text_id, "times": times, "indexing": int(indexing)}
    store.insert("passages", place | content)
    return size


def of_stream(store: Store, memory_id: int, stream: int, *, from_position: int = 0) -> list[Passage]:
    found = store.rows(
        f"SELECT {_COLUMNS} FROM passages WHERE memory_id = ? AND stream = ? AND position >= ?"
        " ORDER BY position, id",
        memory_id,
        stream,
        from_position,
    )
    return [Passage(*row) for row in found]


def text(store: Store, text_id: int) -> bytes:
    return zstandard.decompress(_body(store, text_id))


def read(store: Store, memory_id: int, stream: int, *, from_line: int = 0) -> Iterator[bytes]:
    """A stream's styled text in pieces, with a marker where it was cut."""
    # Fetched compressed and all at once, so that a reader in a pager holds no transaction open.
    with store.reading():
        passages = of_stream(store, memory_id, stream)
        first = max(0, sum(passage.first_line < from_line for passage in passages) - 1)
        bodies = [_body(store, passage.text_id) for passage in passages[first:]]
    stored, original = sum(each.size for each in passages), max((each.end for each in passages), default=0)
    expected, at_line_start = passages[first].position if from_line and passages else 0, True
    for passage, body in zip(passages[first:], bodies, strict=True):
        if passage.position > expected:
            yield styled.cut_marker(stored, original, at_line_start=at_line_start)
        piece = zstandard.decompress(body)
        if (skip := from_line - passage.first_line) > 0:
            piece = b"".join(piece.split(b"\n", skip)[skip:])
        expected, at_line_start = passage.end, piece.endswith(b"\n") if piece else at_line_start
        yield piece


def _body(store: Store, text_id: int) -> bytes:
    return store.value("SELECT body FROM texts WHERE id = ?", text_id)


def index_waiting(store: Store, most_bytes: int) -> bool:
    """Index the oldest waiting passages in one transaction. Returns whether any are left."""
    waiting = (
        f"SELECT {_COLUMNS} FROM passages WHERE indexing > 1 AND indexing = {Indexing.WAITING} ORDER BY id"
    )
    if not store.row(f"{waiting} LIMIT 1"):
        return False
    with store.writing():
        for row in store.rows(f"{waiting} LIMIT 2000"):
            passage = Passage(*row)
            store.execute(
                "INSERT INTO passage_index (rowid, title, body) VALUES (?, ?, ?)", *_document(store, passage)
            )
            store.execute(f"UPDATE passages SET indexing = {Indexing.DONE} WHERE id = ?", passage.id)
            if (most_bytes := most_bytes - passage.size) <= 0:
                break
        return bool(store.row(f"{waiting} LIMIT 1"))


def drop(store: Store, passages: list[Passage]) -> None:
    """Delete quickly. The index may hold their words until it is next rewritten."""
    indexed = any(passage.indexing == Indexing.DONE for passage in passages)
    if indexed:
        _erase_in_place(store, False)
    _delete(store, passages)
    if indexed:
        _erase_in_place(store, True)


def erase(store: Store, memory_ids: list[int]) -> None:
    """Delete these memories' text, leaving none of its words in the index."""
    streams = [of_stream(store, memory_id, stream) for memory_id in memory_ids for stream in (0, 1)]
    passages = [passage for stream in streams for passage in stream]
    was_cut = any(
        stream[-1].position > sum(each.size for each in stream[:-1]) for stream in streams if stream
    )
    if was_cut or sum(passage.size for passage in passages) > _MOST_BYTES_ERASED_IN_PLACE:
        drop(store, passages)
        store.execute("INSERT INTO passage_index (passage_index) VALUES ('optimize')")
    else:
        _delete(store, passages)


def _erase_in_place(store: Store, on: bool) -> None:
    store.execute("INSERT INTO passage_index (passage_index, rank) VALUES ('secure-delete', ?)", int(on))


def _delete(store: Store, passages: list[Passage]) -> None:
    for passage in passages:
        if passage.indexing == Indexing.DONE:
            store.execute(
                "INSERT INTO passage_index (passage_index, rowid, title, body) VALUES ('delete', ?, ?, ?)",
                *_document(store, passage),
            )
        store.execute("DELETE FROM passages WHERE id = ?", passage.id)
        store.execute(
            "DELETE FROM texts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM passages WHERE text_id = ?1)",
            passage.text_id,
        )


def _document(store: Store, passage: Passage) -> tuple[int, str, bytes]:
    """The index keeps no text, so deleting takes exactly what was inserted. A change needs a migration."""
    return passage.id, passage.title, styled.plain(text(store, passage.text_id))
