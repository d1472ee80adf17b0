"""A memory of any size as a row of small pieces, each of which can be read alone."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ...core.ids import Ref
from ...store import passages
from ...store.database import LISTED, Store, listed
from ...store.sources import RUNS, SESSIONS, TURNS, source_of
from ..search.terms import TOKEN, Term, all_of

# Before and after a member's streams, which are 0 and 1.
HEADING, ENDING = -1, 2
# Reading this many pieces is about as quick as asking the index.
_FEW_PIECES = 8
_MOST_WORDS, _MOST_CANDIDATES = 12, 200


class Spot(NamedTuple):
    """Spots sort in reading order, and stay good while the memory grows."""

    member: int = 0
    stream: int = HEADING
    position: int = 0


class Member(NamedTuple):
    """A session's run, a conversation's turn, or else the memory itself."""

    # Of the memory that holds the text. A shell turn's is its run's.
    memory_id: int
    speaker: str = ""


def members_of(store: Store, ref: Ref) -> tuple[list[Member], int]:
    """Also returns the place of `ref` among them."""
    if ref.source == SESSIONS.name:
        sql = f"SELECT id + {RUNS.first_id} FROM runs WHERE session_id = ? AND {RUNS.visible} ORDER BY id"
        return [Member(*row) for row in store.rows(sql, ref.row)], 0
    if ref.source != TURNS.name:
        return [Member(ref.memory_id)], 0
    rows = store.rows(
        f"SELECT id, coalesce(run_id + {RUNS.first_id}, id + {TURNS.first_id}), concat_ws(' ', role, tool)"
        " FROM turns WHERE conversation_id = (SELECT conversation_id FROM turns WHERE id = ?)"
        " ORDER BY position",
        ref.row,
    )
    own = next((place for place, row in enumerate(rows) if row[0] == ref.row), 0)
    return [Member(*row[1:]) for row in rows], own


class Pieces:
    """Use it inside one read transaction."""

    def __init__(self, store: Store, members: list[Member]) -> None:
        self._store, self._members = store, members
        self._known: dict[int, dict[Spot, tuple[int, ...]]] = {}

    def onward(self, start: Spot) -> Iterator[Spot]:
        """From the piece that holds `start`."""
        start = next(self.backward(start), start)
        for member in range(start.member, len(self._members)):
            yield from (spot for spot in self._of(member) if spot >= start)

    def backward(self, start: Spot) -> Iterator[Spot]:
        for member in reversed(range(min(start.member + 1, len(self._members)))):
            yield from (spot for spot in reversed(self._of(member)) if spot <= start)

    def text(self, spot: Spot) -> bytes:
        """Styled. Where output was cut or dropped, it says so."""
        text_id, *gap = self._of(spot.member)[spot]
        return (passages.gap_marker(gap[0], gap[1]) if gap else b"") + passages.text(self._store, text_id)

    def likely_to_hold(self, line: str, start: Spot) -> Iterator[Spot]:
        """The first pieces from `start` on, and then those that the index names."""
        yield from islice(self.onward(start), _FEW_PIECES)
        ids = {member.memory_id: place for place, member in enumerate(self._members)}
        for memory_id, stream, position in self._indexed(line, list(ids)) if ids else ():
            if memory_id in ids:
                yield Spot(ids[memory_id], stream, position)

    def _indexed(self, line: str, memory_ids: list[int]) -> Iterator[tuple[int, int, int]]:
        store, index = self._store, source_of(memory_ids[0]).text_index
        place = "passages.memory_id, passages.stream, passages.position"
        first, last = store.row(
            f"SELECT min(id), max(id) FROM passages WHERE memory_id {LISTED}", listed(memory_ids)
        )
        if words := all_of(map(Term, TOKEN.findall(line)[:_MOST_WORDS])):
            documents = store.rows(
                f"SELECT memory_id, id FROM {index} CROSS JOIN passages ON id = {index}.rowid"
                f" WHERE {index} MATCH ? AND {index}.rowid BETWEEN ? AND ? AND +memory_id {LISTED}"
                f" ORDER BY {index}.rowid LIMIT {_MOST_CANDIDATES}",
                *(words, first, last, listed(memory_ids)),
            )
            for document in documents:
                sql = f"SELECT {place} FROM passages WHERE memory_id = ? AND document_id = ?"
                yield from store.rows(sql, *document)
        yield from store.rows(
            f"SELECT {place} FROM passages INDEXED BY passages_to_scan WHERE indexing > 1"
            f" AND memory_id {LISTED} LIMIT {_MOST_CANDIDATES}",
            listed(memory_ids),
        )

    def _of(self, member: int) -> dict[Spot, tuple[int, ...]]:
        """Text ids. After a gap, also how much of the stream is stored and how much there was."""
        if member not in self._known:
            found: dict[Spot, tuple[int, ...]] = {Spot(member): ()}
            for number in (0, 1):
                stream, end = passages.of_stream(self._store, self._members[member].memory_id, number), 0
                for each in stream:
                    gap = (sum(x.size for x in stream), stream[-1].end) if each.position > end else ()
                    if each.size or gap:
                        found[Spot(member, number, each.position)] = (each.text_id, *gap)
                    end = each.end
            self._known[member] = found | {Spot(member, ENDING): ()}
        return self._known[member]
