"""A memory's text, in passages, and the full-text index over them."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..core import styled
from ..core.filesystems import require_room
from . import index, stretches, texts
from .database import LISTED, Store, listed
from .index import Indexing as Indexing
from .sources import RUNS, TURNS, source_of
from .texts import text as text
from .texts import unpack as unpack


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


# Imported command history has the ids from here up to 0. Search takes the highest ids first, so a million
# bare commands cannot crowd out the runs that have output.
HISTORY_BASE = -1 << 31
LAST_ID = "SELECT max(coalesce(max(id), 0), 0) FROM passages"
PASSAGE_BYTES = 32 << 10
_COLUMNS = ", ".join(Passage._fields)
# With no text for the passages that end before the line ?3.
_STREAM = """
    SELECT position, size, first_line, iif(
        ?3 = 0 OR first_line >= (SELECT coalesce(max(first_line), 0) FROM passages
                                 WHERE memory_id = ?1 AND stream = ?2 AND first_line < ?3),
        (SELECT body FROM texts WHERE id = text_id), NULL)
    FROM passages WHERE memory_id = ?1 AND stream = ?2 ORDER BY position, id
"""
# The words of what is dropped from these stay until they are rewritten.
LARGE_INDEXES = (RUNS.text_index, TURNS.text_index, stretches.INDEX)
# As `runs.output_version`: the output was cut down here.
COMPACTED = -2
# Erasing tokens one by one is slow. Past this size, rewriting the index is usually quicker.
_MOST_BYTES_ERASED_IN_PLACE = 1 << 20
_BRIEF_SECONDS, _BRIEF_STEP_BYTES = 2.0, 1 << 20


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
    size = len(styled.plain(text))
    place = {"memory_id": memory_id, "stream": stream, "position": position, "first_line": first_line}
    content = {"size": size, "title": title, "text_id": texts.keep(store, text), "times": times}
    store.insert("passages", place | content | {"id": store.value(LAST_ID) + 1, "indexing": int(indexing)})
    return size


def history_count(store: Store) -> int:
    """How many ids imported command history has taken."""
    return store.value("SELECT id - ? FROM passages WHERE id < 0 ORDER BY id DESC LIMIT 1", HISTORY_BASE) or 0


def of_memories(store: Store, memory_ids: list[int]) -> list[Passage]:
    sql = f"SELECT {_COLUMNS} FROM passages WHERE memory_id = ?"
    return [Passage(*row) for memory_id in memory_ids for row in store.rows(sql, memory_id)]


def of_stream(store: Store, memory_id: int, stream: int, *, from_position: int = 0) -> list[Passage]:
    found = store.rows(
        f"SELECT {_COLUMNS} FROM passages WHERE memory_id = ? AND stream = ? AND position >= ?"
        " ORDER BY position, id",
        memory_id,
        stream,
        from_position,
    )
    return [Passage(*row) for row in found]


def read(store: Store, memory_id: int, stream: int, *, from_line: int = 0) -> Iterator[bytes]:
    """A stream's styled text in pieces, with a marker where it was cut."""
    # Fetched compressed and all at once, so that a reader in a pager holds no transaction open.
    rows = store.rows(_STREAM, memory_id, stream, from_line)
    first = max(0, sum(row[2] < from_line for row in rows) - 1) if from_line else 0
    expected, at_line_start = rows[first][0] if from_line and rows else 0, True
    for position, size, first_line, body in rows[first:]:
        if position > expected:
            stored, original = sum(row[1] for row in rows), max(row[0] + row[1] for row in rows)
            yield gap_marker(stored, original, at_line_start)
        piece = unpack(body)
        if (skip := from_line - first_line) > 0:
            piece = b"".join(piece.split(b"\n", skip)[skip:])
        expected, at_line_start = position + size, piece.endswith(b"\n") if piece else at_line_start
        yield piece


def plain_text(store: Store, memory_id: int, stream: int = 0) -> bytes:
    return b"".join(map(styled.plain, read(store, memory_id, stream)))


def gap_marker(stored: int, original: int, at_line_start: bool = True) -> bytes:
    if not stored:
        return b"[EXPIRED: %d bytes of output were dropped by the retention limit]\n" % original
    return styled.cut_marker(stored, original, at_line_start=at_line_start)


def index_waiting(store: Store, most_bytes: int) -> bool:
    """Index the oldest waiting passages in one transaction. Returns whether any are left."""
    waiting = (
        f"SELECT id, memory_id, size FROM passages WHERE indexing > 1 AND indexing = {Indexing.WAITING}"
        " ORDER BY id"
    )
    if not (store.row(f"{waiting} LIMIT 1") or stretches.are_due(store)):
        return False
    most_bytes = min(most_bytes, require_room(store.data.local, urgent=True) // 4)
    with store.writing():
        batch = []
        for passage_id, memory_id, size in store.rows(f"{waiting} LIMIT 2000"):
            batch.append((passage_id, memory_id))
            if (most_bytes := most_bytes - size) <= 0:
                break
        index.add(store, batch)
        stretches.catch_up(store)
        return bool(store.row(f"{waiting} LIMIT 1"))


def reindex_history(store: Store, most: int) -> bool:
    """Quickly, for imported runs whose facets changed. Old words stay until the index is rewritten."""
    sql = (
        f"SELECT id, memory_id FROM passages WHERE indexing > 1 AND indexing = {Indexing.WAITING} AND +id < 0"
    )
    with store.writing():
        waiting = store.rows(f"{sql} LIMIT ?", most)
        _erase_in_place(store, RUNS.text_index, False)
        index.add(store, waiting)
        _erase_in_place(store, RUNS.text_index, True)
    return len(waiting) == most


def index_briefly(store: Store) -> None:
    """For a command that someone waits for. All of a large store takes minutes, as after an upgrade."""
    deadline = time.monotonic() + _BRIEF_SECONDS
    while index_waiting(store, _BRIEF_STEP_BYTES) and time.monotonic() < deadline:
        pass


def drop(store: Store, passages: list[Passage]) -> None:
    """Delete quickly. The index may hold their words until it is next rewritten."""
    holding = _large_indexes_of(store, [each for each in passages if each.indexing == Indexing.DONE])
    for name in holding:
        _erase_in_place(store, name, False)
    _delete(store, passages)
    for name in holding:
        _erase_in_place(store, name, True)


def erase(store: Store, memory_ids: list[int]) -> None:
    """Delete these memories' text, leaving none of its words in the index."""
    streams = [of_stream(store, memory_id, stream) for memory_id in memory_ids for stream in (0, 1)]
    passages = [passage for stream in streams for passage in stream]
    was_cut = any(
        stream[-1].position > sum(each.size for each in stream[:-1]) for stream in streams if stream
    )
    erase_passages(store, passages, has_lost_some=was_cut)


def erase_passages(store: Store, passages: list[Passage], *, has_lost_some: bool = False) -> None:
    """`has_lost_some` if the index may have words of others that were dropped from their memories."""
    if has_lost_some or sum(passage.size for passage in passages) > _MOST_BYTES_ERASED_IN_PLACE:
        holding = _large_indexes_of(store, passages)
        drop(store, passages)
        rewrite_index(store, holding)
    else:
        _delete(store, passages)


def expire(store: Store, memory_ids: list[int]) -> None:
    """Drop these memories' text, and keep their titles and a note of how much there was."""
    streams = {(each, number): of_stream(store, each, number) for each in memory_ids for number in (0, 1)}
    streams = {place: stream for place, stream in streams.items() if any(each.size for each in stream)}
    drop(store, [passage for stream in streams.values() for passage in stream])
    for (memory_id, number), stream in streams.items():
        title = stream[0].title
        indexing = Indexing.WAITING if title and stream[0].indexing else Indexing.NEVER
        add(store, memory_id, b"", stream=number, position=stream[-1].end, title=title, indexing=indexing)
    # Now, so that the store's size is what it will stay.
    sql = f"SELECT id, memory_id FROM passages WHERE memory_id = ? AND indexing = {Indexing.WAITING}"
    index.add(store, [row for memory_id in memory_ids for row in store.rows(sql, memory_id)])


def rewrite(store: Store, changes: list[tuple[Passage, str, bytes]], *, erasing: bool = False) -> None:
    """Give each passage another title and text, in the same place.

    Unless `erasing`, old words stay until `rewrite_index`.
    """
    places = "memory_id, stream, position, size, first_line, times"
    kept = [store.row(f"SELECT id, {places} FROM passages WHERE id = ?", each.id) for each, _, _ in changes]
    (erase_passages if erasing else drop)(store, [passage for passage, _, _ in changes])
    for place, (passage, title, new_text) in zip(kept, changes, strict=True):
        indexing = int(Indexing.WAITING) if passage.indexing == Indexing.DONE else passage.indexing
        content = {"title": title, "text_id": texts.keep(store, new_text), "indexing": indexing}
        store.insert("passages", dict(zip(["id", *places.split(", ")], place, strict=True)) | content)


def rewrite_index(store: Store, names: Iterable[str] = LARGE_INDEXES) -> None:
    for name in names:
        store.execute(f"INSERT INTO {name} ({name}) VALUES ('optimize')")


def _large_indexes_of(store: Store, passages: list[Passage]) -> set[str]:
    sql = f"SELECT memory_id FROM passages WHERE id {LISTED}"
    owners = store.rows(sql, listed(each.id for each in passages)) if passages else []
    names = {source_of(memory_id).text_index for (memory_id,) in owners} & set(LARGE_INDEXES)
    return names | {stretches.INDEX} if TURNS.text_index in names else names


def _erase_in_place(store: Store, name: str, on: bool) -> None:
    store.execute(f"INSERT INTO {name} ({name}, rank) VALUES ('secure-delete', ?)", int(on))


def _delete(store: Store, passages: list[Passage]) -> None:
    index.remove(store, [each.id for each in passages if each.indexing in (Indexing.DONE, Indexing.WAITING)])
    for passage in passages:
        store.execute("DELETE FROM passages WHERE id = ?", passage.id)
        store.execute(
            "DELETE FROM texts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM passages WHERE text_id = ?1)",
            passage.text_id,
        )
    stretches.catch_up(store)
