"""The passages that are not in the index yet, which search reads directly."""

from collections.abc import Iterator
from typing import NamedTuple

from ...core import styled
from ...store import texts
from ...store.database import Store
from ...store.sources import Source
from ...store.words import indexed
from .terms import TOKEN, Term, Text, outline

# More than this waits only after an upgrade or an import, and is found as it gets indexed.
_MOST_PASSAGES = 2000
_MOST_BYTES_FOR_WORDS = 256 << 10
_NEWEST = (
    "SELECT id, memory_id, title, text_id FROM passages WHERE indexing > 1 ORDER BY indexing DESC, id DESC"
)


class _Passage(NamedTuple):
    id: int
    memory_id: int
    styled_text: bytes
    outline: bytes


def is_behind(store: Store) -> bool:
    """Whether so much waits to be indexed that a search may miss some of it."""
    return bool(store.row(f"SELECT 1 FROM passages WHERE indexing > 1 LIMIT 1 OFFSET {_MOST_PASSAGES}"))


class Unindexed:
    def __init__(self, store: Store, source: Source | None = None) -> None:
        only = f"WHERE memory_id BETWEEN {source.first_id} AND {source.last_id}" if source else ""
        rows = store.rows(f"SELECT * FROM ({_NEWEST} LIMIT {_MOST_PASSAGES}) {only}")
        self._passages = []
        for passage_id, memory_id, title, text_id in rows:
            text = b"%s\n%s" % (title.encode(), texts.text(store, text_id))
            self._passages.append(_Passage(passage_id, memory_id, text, outline(text)))

    def holding(self, terms: list[Term]) -> dict[int, dict[Term, int]]:
        """By memory, newest first, a passage for each term that it holds. With no terms, every memory."""
        found: dict[int, dict[Term, int]] = {} if terms else {each.memory_id: {} for each in self._passages}
        for passage in self._passages:
            known = found.get(passage.memory_id, {})
            # Much quicker than taking the colours out, and never wrong when it says no.
            likely = [
                t for t in terms if t not in known and (len(t.forms) > 1 or t.outline in passage.outline)
            ]
            if likely:
                text = Text(styled.plain(passage.styled_text).decode(errors="replace"))
                if held := {term: passage.id for term in likely if term.first_in(text)}:
                    found[passage.memory_id] = known | held
        return found

    def tokens(self) -> Iterator[tuple[int, str]]:
        """Each passage's memory, and its words as the index will have them, with a space on either side."""
        for passage in self._passages:
            text = indexed(styled.plain(passage.styled_text)).decode(errors="replace")
            yield passage.memory_id, f" {' '.join(TOKEN.findall(text.lower()))} "

    def words(self) -> set[str]:
        found, room = set(), _MOST_BYTES_FOR_WORDS
        for _, tokens in self.tokens():
            found.update(tokens.split())
            if (room := room - len(tokens)) <= 0:
                break
        return found
