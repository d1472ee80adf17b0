"""Storing and indexing many new memories at once. Another process can make them `ready`."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from ..core import styled
from . import index, texts
from .database import Store
from .index import Indexing
from .passages import LAST_ID, PASSAGE_BYTES


class Ready(msgspec.Struct, array_like=True, gc=False):
    """A passage of plain text."""

    position: int
    size: int
    first_line: int
    title: str
    digest: bytes
    body: bytes
    # As the index is given it, if it is its memory's only passage.
    words: bytes = b""


class NewMemory(NamedTuple):
    id: int
    streams: Sequence[Sequence[Ready]]
    is_searchable: bool = True


def ready(streams: Sequence[bytes], title: str = "") -> list[list[Ready]]:
    """Redacted, plain texts as passages. The title goes onto the first."""
    found: list[list[Ready]] = []
    for text in streams:
        passages, position, line = [], 0, 0
        while position < len(text) or (title and not passages):
            piece = styled.cut(text[position : position + PASSAGE_BYTES + 4], PASSAGE_BYTES)[0]
            passages.append(
                Ready(position, len(piece), line, title, texts.digest_of(piece), texts.pack(piece))
            )
            position, line, title = position + len(piece), line + piece.count(b"\n"), ""
        found.append(passages)
    if sum(map(len, found)) == 1 and found[0]:
        found[0][0].words = index.words_of([found[0][0].title.encode(), streams[0]])
    return found


def add(store: Store, memories: list[NewMemory]) -> list[tuple[int, int, bytes]]:
    """Returns what `index.add_new` takes. Between the two, rows may change as if nothing were indexed yet."""
    every = [passage for memory in memories for stream in memory.streams for passage in stream]
    store.execute_many(
        "INSERT OR IGNORE INTO texts (digest, body) VALUES (?, ?)",
        [(each.digest, each.body) for each in every],
    )
    rows, added = [], []
    passage_id = store.value(LAST_ID)
    for memory in memories:
        indexing = int(Indexing.WAITING if memory.is_searchable else Indexing.NEVER)
        for number, stream in enumerate(memory.streams):
            for each in stream:
                passage_id += 1
                place = passage_id, memory.id, number, each.position, each.size, each.first_line
                rows.append((*place, each.title, each.digest, indexing))
                if memory.is_searchable:
                    added.append((passage_id, memory.id, each.words))
    store.execute_many(
        "INSERT INTO passages (id, memory_id, stream, position, size, first_line, title, text_id, times,"
        " indexing) VALUES (?, ?, ?, ?, ?, ?, ?, (SELECT id FROM texts WHERE digest = ?), x'', ?)",
        rows,
    )
    return added
