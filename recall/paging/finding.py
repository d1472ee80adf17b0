"""The lines of one session or command that have all the words of a query."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from ...core import styled
from ...store.sources import RUNS
from ..search.query import Query, parse
from ..search.records import Scope
from ..search.terms import Term, Text
from .pieces import candidates
from .reel import Reel, Spot, weight_of

_MOST_MATCHES, _MOST_BYTES, _MOST_LINES_TRIED = 50, 4 << 20, 5000
_BEFORE, _LONGEST_EXCERPT = 40, 120


class Match(NamedTuple):
    spot: Spot
    part: int
    excerpt: str


class Found(NamedTuple):
    matches: list[Match]
    # Where to go on from, if the search stopped early: a piece, and a line.
    rest: tuple[int, int] | None
    # The one word that was looked for, if no line has them all.
    only: str = ""


def terms_of(query: str) -> list[Term]:
    """As `mw search` reads it. Its filters say nothing about a line."""
    return parse(query, Query([], Scope(), 1, "default"), None).terms


def find(reel: Reel, terms: list[Term], start: tuple[int, int] = (0, 0)) -> Found:
    """In order. If no line has all the words, as with many a hit of `mw search`, those with the longest."""
    found = _find(reel, terms, start)
    if found.matches or found.rest or len(terms) == 1 or start != (0, 0):
        return found
    longest = _longest(terms)
    return _find(reel, [longest], start)._replace(rest=None, only=longest.text)


def _longest(terms: list[Term]) -> Term:
    return max(terms, key=lambda term: len(term.text))


def _find(reel: Reel, terms: list[Term], start: tuple[int, int]) -> Found:
    """The work is bounded, whatever the size."""
    matches, bytes_left, tries_left = list[Match](), _MOST_BYTES, _MOST_LINES_TRIED
    longest = _longest(terms)
    named = candidates(reel.store, reel.pieces, terms, [RUNS.text_index])
    for index in named[bisect_left(named, start[0]) :]:
        if bytes_left <= 0:
            return Found(matches, (index, 0))
        bytes_left -= weight_of(reel.pieces[index]) * 2
        for spot, line in _lines_with(longest, reel, index):
            if (index, spot.line) < start:
                continue
            if len(matches) == _MOST_MATCHES or not (tries_left := tries_left - 1):
                return Found(matches, (index, spot.line))
            places = [place.start for term in terms if (place := term.first_in(line))]
            if len(places) == len(terms):
                matches.append(Match(spot, reel.part_holding(index), _excerpt(line.original, min(places))))
    return Found(matches, None)


def _lines_with(term: Term, reel: Reel, index: int) -> Iterator[tuple[Spot, Text]]:
    """Those that may have it."""
    piece, word = reel.pieces[index], term.text.split()[0]
    if not index or reel.pieces[index - 1].owner != piece.owner:
        command = reel.store.value("SELECT command FROM runs WHERE id = ?", piece.owner)
        yield Spot(piece.owner), Text(command)
    text = Text(styled.plain(reel.text(index)).decode(errors="replace"))
    number, end = piece.line, 0
    while (at := text.lowered.find(word, end)) >= 0:
        number += text.original.count("\n", end, at)
        end = after if (after := text.original.find("\n", at)) >= 0 else len(text.original)
        line = text.original[text.original.rfind("\n", 0, at) + 1 : end]
        yield Spot(piece.owner, piece.stream, number), Text(line)


def _excerpt(line: str, at: int) -> str:
    start = line.find(" ", at - _BEFORE, at) + 1 or at - _BEFORE if at > _BEFORE else 0
    shown = " ".join(line[start : start + _LONGEST_EXCERPT].split())
    return "…" * bool(line[:start].strip()) + shown + "…" * (len(line) > start + _LONGEST_EXCERPT)
