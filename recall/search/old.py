"""Finds the memories that hold every term of a query.

The index names candidates. The text itself then confirms each, scores it and gives the snippet, so the
answer is the same whether or not a passage has been indexed yet.
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ...core import styled
from ...core.ids import Ref
from ...core.records import moment
from ...store import passages
from ...store.database import Store
from ...store.passages import Indexing
from . import terms as query_terms
from .records import Hit
from .terms import Term

# Ranking every match of a common word takes seconds in a large store. This many of the newest are ranked.
_RANKED = 60
# How far down a term's matches the index is read in search of memories that spread the terms over passages.
_SPREAD_PASSAGES = 5000
_SNIPPET_LINES = 3
_SNIPPET_WIDTH = 200
_TYPICAL_BYTES = 2000


class _Candidate(NamedTuple):
    memory_id: int
    title: str
    text_id: int


class _Match(NamedTuple):
    score: float
    memory_id: int
    title: str
    body: str


def search(store: Store, query: str, *, limit: int) -> list[Hit]:
    terms = query_terms.parse(query)
    if not terms:
        return []
    searcher = _Searcher(store, terms, max(limit, _RANKED))
    with store.reading():
        best = sorted(searcher.matches(limit), reverse=True)[:limit]
        return [_hit(store, match, terms) for match in best]


class _Searcher:
    def __init__(self, store: Store, terms: list[Term], wanted: int) -> None:
        self._store, self._terms, self._wanted = store, terms, wanted
        self._indexed = [term for term in terms if term.is_indexed]
        self._phrase = Term(" ".join(term.text for term in terms))
        self._last_body = (0, "")
        self._found: dict[int, _Match] = {}
        # Of the passages outside the index, by memory, one that holds each term.
        self._unindexed: dict[int, dict[Term, _Candidate]] = {}

    def matches(self, limit: int) -> list[_Match]:
        if not self._indexed:
            self._collect_spread(self._scan(f"indexing != {Indexing.NEVER}"))
            return list(self._found.values())
        self._collect_spread(self._scan("indexing > 1"))
        if len(self._indexed) > 1:
            # The words in a row are looked for apart, so that an old exact match is not crowded out.
            self._collect(self._candidates(self._phrase.expression), self._wanted)
            if sum(match.score >= 0.5 for match in self._found.values()) >= limit:
                return list(self._found.values())  # words in a row outrank all others
        every_term = " ".join(term.expression for term in self._indexed)
        self._collect(self._candidates(every_term), max(limit, self._wanted - len(self._found)))
        if len(self._terms) > 1 and len(self._found) < self._wanted:
            self._collect_spread(self._spread_memories())
        return list(self._found.values())

    def _candidates(self, expression: str, clause: str = "", *values: int) -> Iterator[_Candidate]:
        rows = self._store.stream(
            "SELECT memory_id, passages.title, text_id FROM passage_index CROSS JOIN passages"
            f" ON passages.id = passage_index.rowid WHERE passage_index MATCH ? {clause}"
            " ORDER BY passage_index.rowid DESC",
            expression,
            *values,
        )
        return map(_Candidate._make, rows)

    def _collect(self, candidates: Iterator[_Candidate], room: int) -> None:
        """Take the newest memories that hold every term within one passage."""
        for candidate in candidates:
            if candidate.memory_id not in self._found and self._take([candidate]):
                room -= 1
                if not room:
                    break

    def _scan(self, condition: str) -> Iterator[int]:
        """Read passages directly, newest first, and yield a memory each time another term turns up in it."""
        order = "indexing DESC, id DESC" if self._indexed else "id DESC"
        sql = f"SELECT memory_id, title, text_id FROM passages WHERE {condition} ORDER BY {order}"
        for candidate in map(_Candidate._make, self._store.stream(sql)):
            if candidate.memory_id not in self._found and self._may_hold_a_term(candidate):
                text = query_terms.lowered(f"{candidate.title}\n{self._body(candidate)}")
                seen = self._unindexed.get(candidate.memory_id, {})
                present = {term: candidate for term in self._terms if term.is_in(text)}
                if present.keys() - seen.keys() or len(present) == len(self._terms):
                    self._unindexed[candidate.memory_id] = seen | present
                    yield candidate.memory_id

    def _spread_memories(self) -> Iterator[int]:
        """Memories of several passages that hold the rarest term somewhere."""
        count = f"SELECT count(*) FROM (SELECT 1 FROM passage_index(?) LIMIT {_SPREAD_PASSAGES})"
        rarest = min(self._indexed, key=lambda term: self._store.value(count, term.expression))
        recent = islice(self._candidates(rarest.expression), _SPREAD_PASSAGES)
        for memory_id in dict.fromkeys(candidate.memory_id for candidate in recent):
            if self._store.row("SELECT 1 FROM passages WHERE memory_id = ? LIMIT 1 OFFSET 1", memory_id):
                yield memory_id

    def _collect_spread(self, memory_ids: Iterator[int]) -> None:
        """Take the memories that hold every term, in whichever of their passages."""
        room = self._wanted
        for memory_id in memory_ids:
            places: list[_Candidate] = []
            for term in () if memory_id in self._found else self._terms:
                place = self._unindexed.get(memory_id, {}).get(term) or self._place_of(term, memory_id)
                if place is None:
                    break
                places.append(place)
            if len(places) == len(self._terms) and self._take(list(dict.fromkeys(places))):
                room -= 1
                if not room:
                    break

    def _place_of(self, term: Term, memory_id: int) -> _Candidate | None:
        indexed = f"FROM passages WHERE memory_id = ? AND indexing = {Indexing.DONE}"
        if term.is_indexed:
            first, last = self._store.row(f"SELECT min(id), max(id) {indexed}", memory_id)
            within = "AND passage_index.rowid BETWEEN ? AND ? AND memory_id = ?"
            candidates = self._candidates(term.expression, within, first, last, memory_id) if first else ()
        else:
            candidates = map(
                _Candidate._make, self._store.rows(f"SELECT memory_id, title, text_id {indexed}", memory_id)
            )
        for candidate in candidates:
            if term.is_in(query_terms.lowered(f"{candidate.title}\n{self._body(candidate)}")):
                return candidate
        return None

    def _take(self, candidates: list[_Candidate]) -> bool:
        """Score one memory by these passages, if they really hold every term."""
        title = max(candidate.title for candidate in candidates)
        body = "\n".join(map(self._body, candidates))
        low_title, low_body = query_terms.lowered(title), query_terms.lowered(body)
        # BM25's curve: repeats count for less and less, and for less in a long text.
        damping = 0.6 + 0.6 * math.sqrt(len(body) / _TYPICAL_BYTES)
        score = 0.0
        for term in self._terms:
            count = 2 * term.is_in(low_title) + sum(1 for _ in islice(term.places(low_body), 3))
            if not count:
                return False
            score += count / (count + damping) / len(self._terms)
        in_a_row = len(self._terms) == 1 or self._phrase.is_in(low_title) or self._phrase.is_in(low_body)
        memory_id = candidates[0].memory_id
        self._found[memory_id] = _Match(round((score + in_a_row) / 2, 2), memory_id, title, body)
        return True

    def _may_hold_a_term(self, candidate: _Candidate) -> bool:
        """Much quicker than taking the colours out, and never wrong when it says no."""
        text = query_terms.outline(candidate.title.encode() + passages.text(self._store, candidate.text_id))
        return any(term.outline in text for term in self._terms)

    def _body(self, candidate: _Candidate) -> str:
        if self._last_body[0] != candidate.text_id:
            text = styled.plain(passages.text(self._store, candidate.text_id))
            self._last_body = (candidate.text_id, text.decode(errors="replace"))
        return self._last_body[1]


def _hit(store: Store, match: _Match, terms: list[Term]) -> Hit:
    ref = Ref.of(match.memory_id)
    if ref.source == "command":
        columns = "started_at, status, cwd, command, exit_code, session_id FROM runs"
    else:
        columns = "started_at, status, cwd, NULL, NULL, id FROM sessions"
    started_at, status, cwd, command, exit_code, session_id = store.row(
        f"SELECT {columns} WHERE id = ?", ref.row
    )
    return Hit(
        id=match.memory_id,
        ref=str(ref),
        source=ref.source,
        score=match.score,
        snippet=_snippet(match.body, terms) or _snippet(match.title, terms),
        created_at=moment(started_at),
        command=command,
        cwd=cwd,
        exit_code=exit_code,
        status=status,
        session_id=session_id,
    )


def _snippet(text: str, terms: list[Term]) -> str:
    """The lines that hold the most terms, in their order. Long ones are cut around the match."""
    lowered = query_terms.lowered(text)
    # A line's start, and the places where terms were found in it.
    lines: dict[int, dict[Term, int]] = {}
    for term in terms:
        for place in islice(term.places(lowered), _SNIPPET_LINES if len(terms) == 1 else 200):
            lines.setdefault(lowered.rfind("\n", 0, place) + 1, {}).setdefault(term, place)
    most = max(map(len, lines.values()), default=0)
    ranked = sorted(lines, key=lambda start: (-len(lines[start]), start))
    if most == len(terms):
        ranked = [start for start in ranked if len(lines[start]) == most]
    else:
        # Each term's best line comes before any term's second.
        firsts = [
            next(start for start in ranked if term in lines[start]) for term in terms if term.is_in(lowered)
        ]
        ranked = list(dict.fromkeys(firsts + ranked))
    return "\n".join(
        _around(text, start, min(lines[start].values())) for start in sorted(ranked[:_SNIPPET_LINES])
    )


def _around(text: str, line_start: int, place: int) -> str:
    line_end = text.find("\n", place)
    line_end = len(text) if line_end < 0 else line_end
    start = max(line_start, min(place - _SNIPPET_WIDTH // 4, line_end - _SNIPPET_WIDTH))
    end = min(line_end, start + _SNIPPET_WIDTH)
    return ("…" if start > line_start else "") + text[start:end].strip() + ("…" if end < line_end else "")
