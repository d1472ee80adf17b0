"""Putting passages into the full-text index, and taking them out.

A small memory is one document, so that a word of its command and one of its stderr are found together.
Each passage of a larger one is a document of its own. A document's rowid is the id of its first passage.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any

from ..core import styled
from . import facets, stretches, texts, words
from .database import LISTED, Store, listed
from .facets import facet
from .sources import RUNS, Source, source_of

_LARGEST_JOINED = 48 << 10


class Indexing(IntEnum):
    """Search reads WAITING and LIVE passages directly, so text can be found as soon as it is stored."""

    NEVER = 0
    DONE = 1
    WAITING = 2
    # Replaced at every save, so not worth indexing.
    LIVE = 3


def add(store: Store, waiting: Iterable[tuple[int, int]]) -> None:
    """Index these passages, each given by its id and its memory's, or index them again."""
    by_memory: dict[int, list[int]] = {}
    for passage_id, memory_id in waiting:
        by_memory.setdefault(memory_id, []).append(passage_id)
    documents = [each for memory in by_memory.items() for each in _documents(store, *memory)]
    remove(store, [passage_id for ids, _, _ in documents for passage_id in ids])
    # In order, the index takes them as one change instead of one each.
    for ids, source, its_facets in sorted(documents):
        document = _document(store, ids, its_facets)
        store.execute(f"INSERT INTO {source.text_index} (rowid, words) VALUES (?, ?)", ids[0], document)
        for passage_id in ids:
            store.execute(
                f"UPDATE passages SET indexing = {Indexing.DONE}, document_id = ?, facets = ? WHERE id = ?",
                ids[0],
                its_facets if passage_id == ids[0] else None,
                passage_id,
            )
    stretches.cover(store, by_memory)


def add_new(store: Store, passages: list[tuple[int, int, bytes]]) -> None:
    """Index passages that were just stored. With each id and its memory's go its `words_of`, if known."""
    add(store, [(passage_id, memory_id) for passage_id, memory_id, known in passages if not known])
    documents: dict[Source, list[tuple[int, bytes]]] = {}
    done = []
    for passage_id, memory_id, known in passages:
        if known:
            ((_, source, its_facets),) = _documents(store, memory_id, [passage_id])
            documents.setdefault(source, []).append((passage_id, _with_facets(known, its_facets)))
            done.append((passage_id, its_facets))
    store.execute_many(
        f"UPDATE passages SET indexing = {Indexing.DONE}, document_id = ?1, facets = ?2 WHERE id = ?1", done
    )
    for source, rows in documents.items():
        store.execute_many(f"INSERT INTO {source.text_index} (rowid, words) VALUES (?, ?)", rows)
    stretches.cover(store, [memory_id for _, memory_id, known in passages if known])


def words_of(pieces: list[bytes]) -> bytes:
    """From each passage's title and plain text."""
    return words.indexed(b"\n".join(pieces))


def remove(store: Store, passage_ids: list[int]) -> None:
    """Take out the documents that hold these passages. All of their passages wait to be indexed again."""
    documents = store.rows(
        "SELECT id, memory_id, facets FROM passages WHERE id IN"
        f" (SELECT document_id FROM passages WHERE id {LISTED}) ORDER BY id",
        listed(passage_ids),
    )
    members = "WHERE memory_id = ? AND document_id = ?"
    for document_id, memory_id, its_facets in documents:
        ids = store.rows(f"SELECT id FROM passages {members} ORDER BY id", memory_id, document_id)
        index = source_of(memory_id).text_index
        document = _document(store, [row[0] for row in ids], its_facets)
        store.execute(
            f"INSERT INTO {index} ({index}, rowid, words) VALUES ('delete', ?, ?)", document_id, document
        )
    # Apart, since a statement that may be undone makes the index write out what it has gathered.
    for document_id, memory_id, _ in documents:
        unindexed = f"indexing = {Indexing.WAITING}, document_id = NULL, facets = NULL"
        store.execute(f"UPDATE passages SET {unindexed} {members}", memory_id, document_id)


def _documents(store: Store, memory_id: int, waiting: list[int]) -> list[tuple[list[int], Source, bytes]]:
    source = source_of(memory_id)
    row = store.row(
        f"SELECT status, {source.exit_code}, {source.failed}, {source.main_error}, {source.created_at},"
        f" cwd, project, machine, {source.agent}, {source.written} != '', {source.conversation_id}"
        f" FROM {source.table} WHERE id = ?",
        memory_id - source.first_id,
    )
    status, exit_code = row[:2] if row else (None, None)
    its_facets = _facets(source, *row) if row else b""
    passages = store.rows(
        f"SELECT id, size, title, text_id FROM passages WHERE memory_id = ? AND indexing != {Indexing.NEVER}"
        " ORDER BY stream, position",
        memory_id,
    )
    ids, sizes, titles, text_ids = zip(*passages, strict=True)
    if status == "running" or sum(sizes) > _LARGEST_JOINED:
        return [([passage_id], source, its_facets + facets.SPLIT) for passage_id in waiting]
    if source is RUNS:
        its_facets += facets.likeness(max(titles), text_ids, exit_code)
    return [(sorted(ids), source, its_facets)]


def _facets(source: Source, *row: Any) -> bytes:
    status, _, has_failed, main_error, created_at, cwd, project, machine, agent, is_annotated, chat_id = row
    found = [facets.of_time(created_at), facets.of_place(cwd or "", machine, agent, project)]
    if source is not RUNS:
        found.append(facet("source", source.name))
    if chat_id:
        found.append(facet("conversation", chat_id))
    if is_annotated:
        found.append(facets.ANNOTATED)
    if main_error is not None or status == "running":
        found += (facets.FAILED, facets.HAS_ERROR)
    elif has_failed:
        found.append(facets.FAILED)
    if main_error is not None and status != "running":
        found.append(facet("error", main_error))
    return b"".join(found)


def _document(store: Store, passage_ids: list[int], its_facets: bytes) -> bytes:
    """The index keeps no text, so deleting takes exactly what was inserted. A change needs a migration."""
    pieces = []
    for passage_id in passage_ids:
        title, body = store.row(
            "SELECT title, body FROM passages JOIN texts ON texts.id = text_id WHERE passages.id = ?",
            passage_id,
        )
        pieces += (title.encode(), styled.plain(texts.unpack(body)))
    return _with_facets(words_of(pieces), its_facets)


def _with_facets(its_words: bytes, its_facets: bytes) -> bytes:
    return b"%s\n%s" % (its_words, facets.as_words(its_facets).encode())
