"""Finding the notes of one kind that share words with a question, through the index that search uses."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ..core.errors import UsageError
from ..recall.search.terms import FILLERS, TOKEN, phrase
from ..store import words as index_words
from ..store.database import Store, listed
from ..store.sources import NOTES

_LONGEST_QUESTION = 4096
# So few notes are all read, which is exact.
_FEW = 300
_MOST_WORDS_ASKED, _MOST_COUNTED, _LEAST_PER_LOOKUP = 8, 1000, 20
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$")
_FILLERS = FILLERS | {"am", "can", "s", "should", "who", "will"}


class Where(NamedTuple):
    """A condition on a row of `notes`."""

    sql: str
    values: Sequence[Any] = ()

    @staticmethod
    def of_all(parts: "Sequence[Where]") -> "Where":
        return Where(
            " AND ".join(part.sql for part in parts), [each for part in parts for each in part.values]
        )


def words_in(text: str) -> list[str]:
    """As the index has them."""
    return TOKEN.findall(index_words.indexed(text.encode(errors="replace")).decode().lower())


def content_words(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in words_in(text) if word not in _FILLERS))


def forms_of(word: str) -> frozenset[str]:
    """With and without the usual English endings. Most of them are no words, and match nothing."""
    if not (word.isascii() and word.isalpha()) or len(word) < 3:
        return frozenset([word])
    stem = _ENDING.sub("", word)
    stem = stem[:-1] if stem != word and len(stem) > 3 and stem[-1] == stem[-2] not in "lsf" else stem
    stems = [stem] * (len(stem) > 3 or not word.endswith(("e", "y")))
    endings = ("s", "es", "ed", "ing", f"{stem[-1]}ed", f"{stem[-1]}ing")
    endings += ("y", "ies", "ied") if word.endswith(("y", "ies", "ied")) else ("e",) * (stem != word)
    return frozenset([word, f"{word}s", *stems, *(stem + ending for ending in endings)])


class Question:
    def __init__(self, store: Store, text: str, alike: Iterable[frozenset[str]] = ()) -> None:
        """`alike` are sets of words that stand for each other."""
        if len(text) > _LONGEST_QUESTION:
            raise UsageError(f"the query is longer than the limit of {_LONGEST_QUESTION:,} characters")
        self._store, self.text = store, text
        groups = {word: group for group in alike for word in group}
        self._terms = list(dict.fromkeys(groups.get(word) or forms_of(word) for word in content_words(text)))
        counts = {term: self._count(term) for term in self._terms[: 8 * _MOST_WORDS_ASKED]}
        self._weights = {term: 1 / math.log(8 + counts.get(term, _MOST_COUNTED)) for term in self._terms}
        self._rarest_first = sorted(filter(counts.get, counts), key=counts.__getitem__)[:_MOST_WORDS_ASKED]

    def __bool__(self) -> bool:
        return bool(self._terms)

    def overlap(self, text: str) -> float:
        """The share of the question's words that the text has. Rare ones count for more."""
        held = set(words_in(text)) if self else set()
        found = sum(weight for term, weight in self._weights.items() if not held.isdisjoint(term))
        return found and found / sum(self._weights.values())

    def candidates(self, where: Where, pool: Where, wanted: int, *, narrow: bool = False) -> dict[int, str]:
        """The texts of notes that may match, by id. The work is bounded, so the newest are preferred.

        `pool` is a quick query for ids, among which are all that `where` admits. `narrow` says that it may
        leave out many notes, which makes it worth finding the stretch of the index that it lies in.
        """
        store = self._store
        few = [row for (row,) in store.rows(f"{pool.sql} LIMIT {_FEW + 1}", *pool.values)]
        if len(few) <= _FEW:
            return texts_of(store, few, where)
        first, last = 0, 1 << 62
        if narrow:
            ends = store.row(f"SELECT min(id), max(id) FROM ({pool.sql})", *pool.values)
            sql = "SELECT id FROM passages WHERE memory_id = ?"
            first, last = (store.value(sql, NOTES.first_id + each) for each in ends)
        unindexed = store.rows(
            f"SELECT memory_id - {NOTES.first_id} FROM passages INDEXED BY passages_to_scan"
            f" WHERE indexing > 1 AND memory_id BETWEEN {NOTES.first_id} AND {NOTES.last_id} LIMIT {_FEW}"
        )
        found = texts_of(store, [row for (row,) in unindexed], where)
        for expression in self._lookups():
            found.update(
                store.rows(
                    "SELECT notes.id, text FROM note_index"
                    " CROSS JOIN passages ON passages.id = note_index.rowid"
                    f" CROSS JOIN notes ON notes.id = memory_id - {NOTES.first_id}"
                    f" WHERE note_index MATCH ? AND note_index.rowid BETWEEN ? AND ? AND {where.sql}"
                    " ORDER BY note_index.rowid DESC LIMIT ?",
                    *(expression, first, last, *where.values, max(wanted, _LEAST_PER_LOOKUP)),
                )
            )
        return found

    def _lookups(self) -> list[str]:
        """All the words, then without the commonest and so on, then neighbours, then each alone."""
        each = list(map(_expression, self._rarest_first))
        together = [" AND ".join(each[:count]) for count in range(len(each), 1, -1)]
        in_order = [_expression(term) for term in self._terms if term in self._rarest_first]
        pairs = [" AND ".join(sorted(pair, key=each.index)) for pair in pairwise(in_order)]
        return list(dict.fromkeys(together + pairs + each))

    def _count(self, term: frozenset[str]) -> int:
        sql = (
            f"SELECT count(*) FROM (SELECT 1 FROM note_index WHERE note_index MATCH ? LIMIT {_MOST_COUNTED})"
        )
        return self._store.value(sql, _expression(term))


def texts_of(store: Store, note_ids: Iterable[int], where: Where) -> dict[int, str]:
    sql = "SELECT notes.id, text FROM json_each(?) CROSS JOIN notes ON notes.id = value"
    return dict(store.rows(f"{sql} WHERE {where.sql}", listed(note_ids), *where.values))


def _expression(term: frozenset[str]) -> str:
    return f"({' OR '.join(map(phrase, sorted(term)))})"
