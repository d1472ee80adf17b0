"""Going through a memory of any size in either direction, reading only what is passed."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ...core.ids import Ref
from ...store import passages
from ...store.database import Store, listed
from ...store.sources import RUNS, SESSIONS, TURNS, source_of
from ..search.terms import TOKEN, Term
from .pieces import Piece, candidates, lost_before, pieces_of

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
        sql = f"SELECT id + {RUNS.first_id} FROM runs WHERE session_id = ? ORDER BY id"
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


class Walk:
    """Use it inside one read transaction."""

    def __init__(self, store: Store, members: list[Member]) -> None:
        self._store, self._members = store, members
        self._known: dict[int, dict[Spot, tuple[Piece | None, bytes]]] = {}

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
        piece, marker = self._of(spot.member)[spot]
        return marker + piece.text(self._store) if piece else b""

    def likely_to_hold(self, line: str, start: Spot) -> Iterator[Spot]:
        """The first pieces from `start` on, and then those that the index names."""
        yield from islice(self.onward(start), _FEW_PIECES)
        pieces = self._pieces(self._members)
        indexes = {source_of(member.memory_id).text_index for member in self._members}
        terms = map(Term, TOKEN.findall(line)[:_MOST_WORDS])
        named = (pieces[index] for index in candidates(self._store, pieces, terms, indexes))
        spots = (Spot(piece.owner, piece.stream, piece.position) for piece in named if piece.size)
        yield from islice(spots, _MOST_CANDIDATES)

    def _pieces(self, members: list[Member]) -> list[Piece]:
        ids = listed([member.memory_id for member in members])
        return pieces_of(self._store, "SELECT key AS owner, value AS memory FROM json_each(?)", ids)

    def _of(self, member: int) -> dict[Spot, tuple[Piece | None, bytes]]:
        """Each piece, with the marker of a gap before it."""
        if member not in self._known:
            found: dict[Spot, tuple[Piece | None, bytes]] = {Spot(member): (None, b"")}
            pieces = self._pieces([self._members[member]])
            for index, piece in enumerate(pieces):
                marker = b""
                if lost_before(pieces, index):
                    stream = [each for each in pieces if each.stream == piece.stream]
                    marker = passages.gap_marker(sum(each.size for each in stream), stream[-1].end)
                if piece.size or marker:
                    found[Spot(member, piece.stream, piece.position)] = piece, marker
            self._known[member] = found | {Spot(member, ENDING): (None, b"")}
        return self._known[member]
