"""Where the text of some memories lies, in pieces that can be read alone. Use one read transaction."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...store import passages
from ...store.database import LISTED, Store, listed
from ...store.index import Indexing
from ..search.terms import Term, all_of


class Piece(NamedTuple):
    """A passage, or zeros for a memory that has none."""

    # The number that the caller gave its memory.
    owner: int
    stream: int
    # From 1.
    line: int
    position: int
    size: int
    passage_id: int
    text_id: int
    indexing: int
    document_id: int | None

    @property
    def end(self) -> int:
        return self.position + self.size

    def text(self, store: Store) -> bytes:
        """Styled."""
        return passages.text(store, self.text_id) if self.size else b""


def pieces_of(store: Store, memories: str, *values: object) -> list[Piece]:
    """In reading order. `memories` is SQL that selects an `owner` and a `memory` id."""
    rows = store.rows(
        "SELECT owner, coalesce(stream, 0), coalesce(first_line, 0) + 1, coalesce(position, 0),"
        " coalesce(size, 0), coalesce(passages.id, 0), coalesce(text_id, 0), coalesce(indexing, 0),"
        f" document_id FROM ({memories}) LEFT JOIN passages ON memory_id = memory"
        " ORDER BY owner, stream, position, passages.id",
        *values,
    )
    return list(map(Piece._make, rows))


def lost_before(pieces: Sequence[Piece], index: int) -> int:
    """How many bytes of its stream were not kept just before a piece."""
    piece, before = pieces[index], pieces[index - 1]
    follows = index and before[:2] == piece[:2]
    return max(piece.position - (before.end if follows else 0), 0)


def candidates(
    store: Store, pieces: Sequence[Piece], terms: Iterable[Term], text_indexes: Iterable[str]
) -> list[int]:
    """The pieces that these indexes do not rule out. A command is indexed with its first passage."""
    documents = [piece.document_id for piece in pieces if piece.document_id is not None]
    if not (expression := all_of(terms)) or not documents:
        return [index for index, piece in enumerate(pieces) if piece.indexing != Indexing.NEVER]
    named = {
        document_id
        for name in text_indexes
        for (document_id,) in store.rows(
            f"SELECT rowid FROM {name} WHERE {name} MATCH ? AND rowid BETWEEN ? AND ? AND +rowid {LISTED}",
            *(expression, min(documents), max(documents), listed(documents)),
        )
    }
    return [
        index
        for index, piece in enumerate(pieces)
        if piece.document_id in named or piece.indexing > Indexing.DONE
    ]
