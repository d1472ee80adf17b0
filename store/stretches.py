"""Stretches: what the two sides of a conversation said, a few thousand bytes at a time, indexed by stem.

The words of a question are seldom in one turn, and a whole conversation can be megabytes. A stretch is
between the two. Triggers erase it along with any of its turns, and `catch_up` makes it again from the rest.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import msgspec

from . import facets, texts, words
from .database import Store, listed
from .sources import TURNS

INDEX = "stretch_index"
TOKENIZER = ("porter", "unicode61", "remove_diacritics", "2")
# A turn is one line, which begins with its speaker's name and a colon if it has one.
_FULL_BYTES, _LONGEST_LINE = 6000, 16_000
_SAID = f"""
    SELECT turns.id, created_at, details ->> 'name', body, passages.facets
    FROM turns INDEXED BY turns_in_order
    CROSS JOIN passages ON memory_id = turns.id + {TURNS.first_id} AND passages.position = 0
    CROSS JOIN texts ON texts.id = text_id
    WHERE conversation_id = ? AND turns.id BETWEEN ? AND ? AND role IN ('user', 'assistant')
    AND indexing > 0 ORDER BY turns.id
"""


class Stretch(NamedTuple):
    id: int
    conversation_id: int
    lines: list[bytes]
    # The turn and the time of each line.
    turns: list[tuple[int, int]]


class _Line(NamedTuple):
    turn_id: int
    at: int
    text: bytes
    facets: bytes


def read(store: Store, ids: Iterable[int]) -> list[Stretch]:
    found = store.rows(
        "SELECT stretches.id, conversation_id, CAST(said AS BLOB), lines FROM json_each(?)"
        " CROSS JOIN stretches ON stretches.id = value"
        " CROSS JOIN stretch_index ON stretch_index.rowid = value",
        listed(ids),
    )
    return [Stretch(row[0], row[1], row[2].split(b"\n"), msgspec.msgpack.decode(row[3])) for row in found]


def cover(store: Store, memory_ids: Iterable[int]) -> None:
    """Bring these memories' stretches up to date, if they are turns."""
    if ids := [each - TURNS.first_id for each in memory_ids if TURNS.first_id <= each <= TURNS.last_id]:
        store.execute(
            "INSERT INTO stretches_due SELECT conversation_id, min(turns.id), max(turns.id) FROM json_each(?)"
            " CROSS JOIN turns ON turns.id = value WHERE role IN ('user', 'assistant')"
            " GROUP BY conversation_id",
            listed(ids),
        )
        catch_up(store)


def are_due(store: Store) -> bool:
    return bool(store.row("SELECT 1 FROM stretches_due LIMIT 1"))


def catch_up(store: Store) -> None:
    if not are_due(store):
        return
    due = (
        "SELECT conversation_id, min(first_turn), max(last_turn) FROM stretches_due GROUP BY conversation_id"
    )
    for conversation_id, first, last in store.rows(due):
        # The stretch before goes too while it has room. Deleting widens the range that is due.
        store.execute(
            "DELETE FROM stretches WHERE conversation_id = ?1 AND (last_turn >= ?2 AND first_turn <= ?3"
            f" OR size < {_FULL_BYTES} AND last_turn ="
            " (SELECT max(last_turn) FROM stretches WHERE conversation_id = ?1 AND last_turn < ?2))",
            *(conversation_id, first, last),
        )
    documents = [document for each in store.rows(due) for document in _make(store, *each)]
    store.execute("DELETE FROM stretches_due")
    store.execute_many("INSERT INTO stretch_index (rowid, said, facets) VALUES (?, ?, ?)", documents)


def _make(store: Store, conversation_id: int, first: int, last: int) -> Iterator[tuple[int, bytes, str]]:
    lines = [
        _Line(turn_id, at, _line(texts.unpack(body), speaker), its_facets or b"")
        for turn_id, at, speaker, body, its_facets in store.rows(_SAID, conversation_id, first, last)
    ]
    earlier = "SELECT 1 FROM stretches WHERE conversation_id = ? AND last_turn < ? LIMIT 1"
    is_opening = not store.row(earlier, conversation_id, first)
    title = is_opening and store.value("SELECT title FROM conversations WHERE id = ?", conversation_id)
    if title and lines:
        lines.insert(0, lines[0]._replace(text=_line(title.encode(), None)))
    for some in _gathered(lines):
        said, times = b"\n".join(line.text for line in some), [line.at for line in some]
        row = {
            "conversation_id": conversation_id,
            "first_turn": 0 if is_opening else some[0].turn_id,
            "last_turn": some[-1].turn_id,
            "started_at": min(times),
            "ended_at": max(times),
            "size": len(said),
            "lines": msgspec.msgpack.encode([line[:2] for line in some]),
        }
        its_facets = chain.from_iterable(facets.as_words(each).split() for each in {x.facets for x in some})
        yield store.insert("stretches", row), said, " ".join(sorted(set(its_facets)))
        is_opening = False


def _gathered(lines: list[_Line]) -> Iterator[list[_Line]]:
    start = size = 0
    for end, line in enumerate(lines, 1):
        size += len(line.text) + 1
        if size > _FULL_BYTES or end == len(lines):
            yield lines[start:end]
            start, size = end, 0


def _line(text: bytes, speaker: object) -> bytes:
    if len(text) > _LONGEST_LINE:
        text = text[:_LONGEST_LINE].decode(errors="ignore").encode()
    if speaker:
        text = f"{speaker}: ".encode() + text
    return words.indexed(text).replace(b"\n", b" ")
