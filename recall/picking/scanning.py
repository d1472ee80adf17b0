"""Walks the shelves for matching commands, newest first."""

import heapq
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import re2

from .shelves import SEARCHED_CHARACTERS, Listed, Place, Shelf

# From an offset in a shelf's text, one in the next command that matches, or -1.
Finder = Callable[[Shelf, int], int]
# Negated, for the heap: when and as which run a command was last used. Then its text, and how often.
_Match = tuple[int, int, bytes, int]


@dataclass
class Candidate:
    run_id: int
    uses: int


def is_cased(word: str) -> bool:
    return word != word.lower()


def whole(word: str) -> Finder:
    needle = word.encode()
    if is_cased(word):
        return lambda shelf, start: shelf.text.find(needle, start)
    if word.isascii():
        return lambda shelf, start: shelf.lowered.find(needle, start)
    return _by_pattern((word,), "")


def scattered(*words: str) -> Finder:
    """Their letters, in this order."""
    return _by_pattern(words, r"[^\x00]*?")


@lru_cache(32)
def _by_pattern(words: tuple[str, ...], gap: str) -> Finder:
    def letters(word: str) -> str:
        return (
            f"(?{'' if is_cased(word) else 'i'}:" + gap.join(f"\\x{{{ord(each):x}}}" for each in word) + ")"
        )

    search = re2.compile(gap.join(map(letters, words)).encode()).search
    return lambda shelf, start: found.start() if (found := search(shelf.text, start)) else -1


class Scan:
    """Passes over the same shelves. They share a number of steps, and what they have found."""

    def __init__(self, shelves: list[Listed], admits: Callable[[Place], bool], steps: float) -> None:
        self._shelves, self._admits, self._steps = sorted(shelves, reverse=True), admits, steps
        self.found: dict[object, Candidate] = {}
        self.is_cut_short = False

    def gather(self, finders: Sequence[Finder], wanted: int, most_shelves: int | None = None) -> bool:
        """Add so many new commands that every finder matches. False if there are fewer."""
        new: dict[object, Candidate] = {}
        for _, run_id, text, uses in self._newest_first(finders, self._shelves[:most_shelves]):
            # Long commands may differ in what the shelf leaves out.
            key = text if len(text) < SEARCHED_CHARACTERS else run_id
            if key not in self.found:
                new.setdefault(key, Candidate(-run_id, 0)).uses += uses
                if len(new) >= wanted:
                    break
        else:
            self.is_cut_short |= len(self._shelves[:most_shelves]) < len(self._shelves)
        self.found |= new
        return len(new) >= wanted

    def _newest_first(self, finders: Sequence[Finder], shelves: list[Listed]) -> Iterator[_Match]:
        """Imports and merges bring old runs with new ids, so shelves overlap in time."""
        heads: list[tuple[_Match, Iterator[_Match]]] = []

        def advance(matches: Iterator[_Match]) -> None:
            if match := next(matches, None):
                heapq.heappush(heads, (match, matches))

        for listed in (*shelves, None):
            while heads and (listed is None or -heads[0][0][0] >= listed.newest):
                match, matches = heapq.heappop(heads)
                yield match
                advance(matches)
            if listed and not self._is_spent():
                advance(self._matches(listed.load(), finders))

    def _matches(self, shelf: Shelf, finders: Sequence[Finder]) -> Iterator[_Match]:
        """Each finder in turn jumps to its next command, so the rarest sets the pace."""
        starts, firsts, at = shelf.starts, shelf.firsts, 0
        while at < len(starts) - 1 and not self._is_spent():
            begun_at = at
            for find in finders:
                self._steps -= 1
                if (offset := find(shelf, starts[at])) < 0:
                    return
                at = bisect_right(starts, offset) - 1
            mask = shelf.mask(self._admits)
            if (use := mask.find(1, firsts[at])) < 0:
                return
            at = bisect_right(firsts, use) - 1
            if at == begun_at:
                text, uses = shelf.text[starts[at] + 1 : starts[at + 1]], mask.count(1, use, firsts[at + 1])
                yield -shelf.seconds[use], -shelf.first_id - shelf.offsets[use], text, uses
                at += 1

    def _is_spent(self) -> bool:
        self.is_cut_short |= self._steps <= 0
        return self._steps <= 0
