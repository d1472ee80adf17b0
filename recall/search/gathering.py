"""Asks the indexes for candidates, in ways whose work does not grow with the store.

Ranking every match of a common word takes seconds. So each kind of good match is asked for apart, where
newer and weaker ones cannot crowd it out: errors, notes, failed runs, words in a row, and the newest of all.
"""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

from ...core import styled
from ...store import facets, texts
from ...store.database import LISTED, Store, listed
from ...store.sources import RUNS, source_of
from . import errors, memories
from .findings import Findings, Group
from .matching import Matcher
from .memories import Row
from .scoping import Part, any_of, every_document
from .terms import Term, all_of, phrase

# After so many documents in vain it pays to ask the index again, and have it leave out the repeats.
_MOST_WASTED, _COST_OF_A_MISS = 120, 8
_MOST_REPEATS = 200
# The index ignores punctuation, so some of its candidates do not match.
# So many are read in vain while nothing has been found, once something has, and once enough has.
_MOST_MISSES = (30_000, 3000, 300)
# For loose matching, which follows a search for the very words. Also for `timeout?`, whose mark is
# more likely the sentence's than the word's.
_FEW_MISSES = 100
_WEEK_MS = 7 * 86_400_000
_SPREAD_DOCUMENTS, _SPREAD_MEMORIES = 1000, 40
_MOST_SUBSETS, _SMALL_ROOM = 8, 8


class Gatherer:
    def __init__(self, store: Store, findings: Findings, part: Part, matcher: Matcher, room: int) -> None:
        self._store, self._findings, self._part, self._matcher = store, findings, part, matcher
        self._room = room
        # Memories of many documents that were taken. Their other documents would crowd out older memories.
        self._long_ones: set[int] = set()
        self._indexed = [term for term in matcher.terms if term.is_indexed]
        self._punctuated = [term for term in self._indexed if term.has_punctuation and matcher.needs_all]

    def gather(self, unindexed: dict[int, dict[Term, int]]) -> None:
        """`unindexed` is what `Unindexed.holding` returns."""
        matcher, is_runs = self._matcher, self._part.source is RUNS
        self._take_spread(unindexed)
        if is_runs and self._indexed:
            for row in errors.newest_runs(self._store, self._part, matcher, self._room):
                self._take_spread({row.memory_id: {}}, row)
        if not matcher.needs_all:
            enough = len(self._findings.groups) + self._room
            for subset in islice(self._subsets(), _MOST_SUBSETS):
                self._take_newest(all_of(subset), _SMALL_ROOM)
                if len(self._findings.groups) >= enough:
                    break
            return
        if any(term.frequency == 0 for term in self._indexed):
            return
        in_a_row = matcher.in_a_row and len(self._indexed) > 1 and phrase(matcher.in_a_row.text)
        if in_a_row and not is_runs:
            # In prose, words that stand apart hardly outrank those in a row.
            if not self._take_newest(in_a_row):
                self._take_newest(all_of(self._indexed))
        elif self._take_newest(every_term := all_of(self._indexed)):
            if is_runs and every_term:
                self._take_newest(f"{every_term} AND {any_of([facets.HAS_ERROR])}", _SMALL_ROOM)
            if in_a_row:
                self._take_newest(in_a_row)
        elif is_runs and len(matcher.terms) > 1:
            self._take_spread(self._split_memories())

    def _subsets(self) -> Iterator[list[Term]]:
        """Sets of terms that are enough, the most telling first."""
        known = [term for term in self._indexed if term.frequency]
        fillers = [term for term in self._matcher.terms if term.is_filler or not term.is_indexed]
        rarest = sorted((term for term in known if not term.is_filler), key=lambda term: -term.weight)
        rarest, rest = rarest[:6], rarest[6:]
        subsets = [list(some) for size in range(len(rarest), 0, -1) for some in combinations(rarest, size)]
        subsets.sort(key=lambda some: -sum(term.weight for term in some))
        return (some for some in subsets if self._matcher.is_enough([*some, *rest, *fillers]))

    def _take_newest(self, expression: str, room: int = 0) -> bool:
        """Returns whether some were left unread."""
        expression = self._part.narrowed(expression) or every_document(self._store, self._part.source)
        oldest = self._take_documents(expression, room or self._room)
        if oldest is not None and not room:
            # Documents are in the order of their arrival, in which imported history comes after today's.
            source = self._part.source
            newest = self._store.value(f"SELECT max({source.created_at}) FROM {source.table}")
            if oldest < newest - 4 * _WEEK_MS:
                this_week = any_of(facets.covering(newest - _WEEK_MS, newest))
                self._take_documents(f"{expression} AND {this_week}", self._room)
        return oldest is not None

    def _take_documents(self, expression: str, room: int) -> int | None:
        """If some were left unread, returns the time of the oldest memory that was taken."""
        times: dict[Group, int] = {}
        left_out, below, repeats, misses = self._findings.left_out, 1 << 62, 0, 0
        while True:
            wanted = f"({expression}) NOT {any_of(left_out)}" if left_out else expression
            if misses and self._punctuated:
                below, skipped = self._skip_misses(wanted, below, self._patience() - misses)
                misses += skipped
            wasted = 0
            for below, its_facets, *columns in self._documents(wanted, below):  # noqa: B020
                row = Row(*columns)
                if row.memory_id in self._long_ones or any(map(its_facets.__contains__, left_out)):
                    wasted += 1
                elif group := self._findings.examine(self._part, self._matcher, row, [below]):
                    if facets.SPLIT in its_facets:
                        self._long_ones.add(row.memory_id)
                    repeats += group in times
                    times.setdefault(group, row.created_at)
                else:
                    misses, wasted = misses + 1, wasted + _COST_OF_A_MISS * bool(self._punctuated)
                if len(times) >= room or repeats >= _MOST_REPEATS + 4 * room or misses >= self._patience():
                    return min(times.values(), default=None)
                if wasted >= _MOST_WASTED:
                    break
            else:
                return None

    def _patience(self) -> int:
        found = len(self._findings.groups)
        if not self._matcher.needs_all or any(term.ends_a_clause for term in self._indexed):
            return _FEW_MISSES
        return _MOST_MISSES[(found > 0) + (found >= self._room)]

    def _skip_misses(self, expression: str, below: int, most: int) -> tuple[int, int]:
        """Passes quickly over documents that lack a term. Returns where to go on, and how many it passed."""
        index, skipped = self._part.source.text_index, 0
        documents = self._store.stream(
            f"SELECT own.id, title, body, NOT instr(facets, ?) AND EXISTS (SELECT 1 FROM passages"
            f" WHERE memory_id = own.memory_id AND id != own.id AND size) FROM {index}"
            f" CROSS JOIN passages AS own ON own.id = {index}.rowid CROSS JOIN texts ON texts.id = text_id"
            f" WHERE {index} MATCH ? AND {index}.rowid < ? ORDER BY {index}.rowid DESC LIMIT ?",
            *(facets.SPLIT, expression, below, most),
        )
        for document_id, title, body, has_more in documents:
            plain = b"%s\n%s" % (title.encode(), styled.plain(texts.unpack(body)))
            if has_more or all(term.may_be_in(plain) for term in self._punctuated):
                break
            below, skipped = document_id, skipped + 1
        return below, skipped

    def _documents(self, expression: str, below: int) -> Iterator[Any]:
        part, index = self._part, self._part.source.text_index
        return self._store.stream(
            f"SELECT passages.id, facets, {memories.columns(part.source)} FROM {index}"
            f" CROSS JOIN passages ON passages.id = {index}.rowid AND NOT memory_id {LISTED}"
            f" {memories.joined(part)}"
            f" WHERE {index} MATCH ? AND {index}.rowid < ? ORDER BY {index}.rowid DESC",
            *(listed(self._long_ones), *part.values, expression, below),
        )

    def _take_spread(self, held: dict[int, dict[Term, int]], row: Row | None = None) -> None:
        """Take memories in whichever of their passages the terms are."""
        found = set()
        for memory_id, places in held.items():
            if len(found) >= self._room:
                break
            if source_of(memory_id) is not self._part.source or memory_id in self._findings.group_of:
                continue
            if its_row := row or memories.row_in(self._store, self._part, memory_id):
                others = self._documents_holding([t for t in self._indexed if t not in places], memory_id)
                ids = [*places.values(), *others]
                found.add(self._findings.examine(self._part, self._matcher, its_row, ids))
                found.discard(None)

    def _documents_holding(self, terms: list[Term], memory_id: int) -> Iterator[int]:
        index = self._part.source.text_index
        first, last = self._store.row(
            "SELECT min(id), max(id) FROM passages WHERE memory_id = ? AND instr(facets, ?)",
            memory_id,
            facets.SPLIT,
        )
        for term in terms if first else ():
            yield self._store.value(
                f"SELECT id FROM {index} CROSS JOIN passages ON id = {index}.rowid"
                f" WHERE {index} MATCH ? AND {index}.rowid BETWEEN ? AND ? AND memory_id = ? LIMIT 1",
                *(term.expression, first, last, memory_id),
            )

    def _split_memories(self) -> dict[int, dict[Term, int]]:
        """Memories of several documents that may hold every term, with the documents known to hold some."""
        index, lists = self._part.source.text_index, {}
        for term in sorted(self._indexed, key=lambda term: term.frequency)[:2]:
            lists[term] = self._store.rows(
                f"SELECT memory_id, id FROM {index} CROSS JOIN passages ON id = {index}.rowid"
                f" WHERE {index} MATCH ? ORDER BY {index}.rowid DESC LIMIT {_SPREAD_DOCUMENTS}",
                self._part.narrowed(term.expression, any_of([facets.SPLIT])),
            )
            if not lists[term]:
                return {}
        held: dict[int, dict[Term, int]] = {}
        for term, documents in lists.items():
            for memory_id, document_id in documents:
                held.setdefault(memory_id, {}).setdefault(term, document_id)
        # Where a term's list was cut short, a memory that is missing from it may still hold it.
        certain = {term for term, documents in lists.items() if len(documents) < _SPREAD_DOCUMENTS}
        likely = sorted(
            (each for each in held.items() if certain <= each[1].keys()), key=lambda e: -len(e[1])
        )
        return dict(likely[: max(_SPREAD_MEMORIES, self._room)])
