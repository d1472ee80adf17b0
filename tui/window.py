"""The rows of a document that fit on the screen. Nothing is read but those, and what is scrolled past."""

import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from ..core import styled
from ..recall.paging.walking import Spot
from .text import wrapped

if TYPE_CHECKING:
    from .documents import Document


class Place(NamedTuple):
    spot: Spot = Spot()
    line: int = 0
    # Of a line that is wrapped.
    row: int = 0


START, END = Place(), Place(Spot(sys.maxsize), sys.maxsize)


class View(NamedTuple):
    top: Place
    rows: list[Text]
    has_more_above: bool
    has_more_below: bool


class Window:
    def __init__(self, document: "Document", width: int, height: int, words: re.Pattern[str] | None) -> None:
        self._document, self._width, self._height, self._words = document, width, height, words

    def at(self, top: Place, down: int = 0) -> View:
        """So many rows below `top`, or above it. It never scrolls past the end."""
        if down < 0:
            top = self._above(top, -down)
        rows = list(islice(self._onward(top), max(down, 0), max(down, 0) + self._height + 1))
        if len(rows) < self._height:
            rows = list(islice(self._backward(END), self._height))[::-1]
        top = rows[0][0] if rows else START
        shown = [text for _, text in rows[: self._height]]
        return View(top, shown, any(self._backward(top)), len(rows) > self._height)

    def around(self, place: Place) -> View:
        """From the start if that shows the place well, or else with it a third of the way down."""
        is_early = len(list(islice(self._backward(place), self._height))) < self._height * 3 // 4
        return self.at(START) if is_early else self.at(place, -(self._height // 3))

    def find(self, line: str) -> Place | None:
        """Where this text is, asking the index if the document is large."""
        for spot in self._document.likely_to_hold(line):
            for place in self._places(spot, re.compile(re.escape(line))):
                return place
        return None

    def match_after(self, start: Place, *, backward: bool) -> Place | None:
        if self._words:
            for spot in (self._document.backward if backward else self._document.onward)(start.spot):
                places = list(self._places(spot, self._words))
                for place in reversed(places) if backward else places:
                    if place < start if backward else place > start:
                        return place
        return None

    def _places(self, spot: Spot, pattern: re.Pattern[str]) -> Iterator[Place]:
        text = styled.plain("\n".join(self._document.lines(spot)).encode()).decode()
        for number, line in enumerate(text.split("\n") if pattern.search(text) else ()):
            if found := pattern.search(line):
                # In a line longer than the screen, the words may be far from where the text starts.
                word = self._words and self._words.search(line, found.start())
                yield Place(spot, number, (word or found).start() // self._width)

    def _above(self, place: Place, count: int) -> Place:
        for above, _ in islice(self._backward(place), count):
            place = above
        return place

    def _onward(self, start: Place) -> Iterator[tuple[Place, Text]]:
        for spot in self._document.onward(start.spot):
            lines = self._document.lines(spot)
            for number in range(start.line if spot <= start.spot else 0, len(lines)):
                rows = self._rows(spot, number, lines[number])
                yield from (each for each in rows if each[0][1:] >= start[1:] or spot > start.spot)

    def _backward(self, start: Place) -> Iterator[tuple[Place, Text]]:
        """What comes before `start`, nearest first."""
        for spot in self._document.backward(start.spot):
            lines = self._document.lines(spot)
            for number in reversed(range(len(lines))[: start.line + 1 if spot == start.spot else None]):
                rows = reversed(self._rows(spot, number, lines[number]))
                yield from (each for each in rows if each[0] < start)

    def _rows(self, spot: Spot, number: int, line: str) -> list[tuple[Place, Text]]:
        rows = wrapped(line, self._width, self._words, self._document.is_prose(spot))
        return [(Place(spot, number, row), text) for row, text in enumerate(rows)]
