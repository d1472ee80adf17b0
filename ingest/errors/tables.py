"""What the tables of this package share.

Each row starts with cues: lower-case words, separated by `|`, of which a text must hold one. A row's pattern
is compiled only once a cue has been seen, so a short-lived process pays for the few rows that it needs.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Generic, TypeVar

Row = TypeVar("Row", bound=tuple)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


class Table(Generic[Row]):
    def __init__(self, *rows: Row) -> None:
        self.cues: list[tuple[str, Row]] = [(cue, row) for row in rows for cue in row[0].split("|")]

    def rows_for(self, text: str) -> Iterator[Row]:
        lowered, last = text.lower(), None
        for row in [row for cue, row in self.cues if cue in lowered]:
            if row is not last:
                yield (last := row)

    def matches(self, text: str) -> Iterator[tuple[Row, re.Match[str]]]:
        for row in self.rows_for(text):
            if match := compiled(row[1]).search(text):
                yield row, match
