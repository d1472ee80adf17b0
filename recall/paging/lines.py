"""One stream's lines by number. Only the passages that hold the lines asked for are unpacked."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from ...core import styled
from ...store import passages
from ...store.database import Store
from ...store.passages import Passage


class Line(NamedTuple):
    # From 1.
    number: int
    text: str
    # How much output was not kept just before it.
    lost_bytes: int = 0


class _Block(NamedTuple):
    rows: dict[int, bytes]
    # For a line whose middle is missing: its start, and the size of all that comes before `rows` has it.
    starts: dict[int, tuple[bytes, int]]
    lost: dict[int, int]


class Lines:
    """Use it inside one read transaction. `redact` must keep the number of lines."""

    def __init__(self, store: Store, memory_id: int, stream: int, redact: Callable[[bytes], bytes]) -> None:
        self._store, self._redact = store, redact
        stored = [each for each in passages.of_stream(store, memory_id, stream) if each.size]
        # Only a line that is longer than a passage has several start in it.
        self._groups = [list(group) for _, group in groupby(stored, lambda each: each.first_line)]
        self._firsts = [group[0].first_line + 1 for group in self._groups]
        self._block = cache(self._read_block)

    @property
    def last(self) -> int:
        return max(self._block(len(self._groups) - 1).rows, default=0) if self._groups else 0

    def after(self, number: int, longest: int) -> Iterator[Line]:
        for index in range(max(bisect_right(self._firsts, number + 1) - 1, 0), len(self._groups)):
            block = self._block(index)
            yield from (_line(block, each, longest) for each in block.rows if each > number)

    def back_from(self, number: int, longest: int) -> Iterator[Line]:
        for index in reversed(range(bisect_right(self._firsts, number))):
            block = self._block(index)
            yield from (_line(block, each, longest) for each in reversed(block.rows) if each <= number)

    def _read_block(self, index: int) -> _Block:
        group, block = self._groups[index], _Block({}, {}, {})
        # The passage before may hold the start of the first line, or of a secret.
        before = self._groups[index - 1][-1:] if index else []
        end = None
        for run in _unbroken([*before, *group[:2], *group[2:][-2:]]):
            text = b"".join(styled.plain(passages.text(self._store, each.text_id)) for each in run)
            rows, first = self._redact(text).removesuffix(b"\n").split(b"\n"), run[0].first_line + 1
            missing = 0 if end is None else run[0].position - end
            if first in block.rows:
                start, size = block.starts.get(first, (block.rows[first], 0))
                block.starts[first] = start, size + len(block.rows[first]) + missing
            elif missing:
                block.lost[first] = missing
            block.rows.update(enumerate(rows, first))
            end = run[-1].end
        first, *following = self._firsts[index : index + 2]
        numbers = range(first, min([*following, max(block.rows) + 1]))
        return block._replace(rows={each: block.rows[each] for each in numbers if each in block.rows})


def clipped(text: bytes, longest: int, start: bytes = b"", before: int = 0) -> str:
    """The line, or its two ends. With `before`, that many bytes precede `text`, and begin with `start`."""
    if not before and len(text) <= longest:
        return text.decode(errors="replace")
    ends = (start if before else text)[: longest // 2], text[-(longest // 2) :]
    head, tail = (each.decode(errors="ignore") for each in ends)
    return f"{head} [{before + len(text) - len((head + tail).encode())} bytes left out] {tail}"


def _line(block: _Block, number: int, longest: int) -> Line:
    text = clipped(block.rows[number], longest, *block.starts.get(number, (b"", 0)))
    return Line(number, text, block.lost.get(number, 0))


def _unbroken(stored: list[Passage]) -> list[list[Passage]]:
    runs: list[list[Passage]] = []
    for each in stored:
        if not runs or runs[-1][-1].end < each.position:
            runs.append([])
        runs[-1].append(each)
    return runs
