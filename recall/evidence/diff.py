"""A unified diff in bounded time. difflib's own matching takes minutes on long, repetitive logs."""

import difflib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress, count
from operator import ne

# Past either, a stretch is shown as replaced whole. The diff is still right, only longer.
_MOST_STEPS = 1_500_000
_MOST_LINES_ANCHORED = 2_000_000

_Lines = list[bytes]


class LineDiff(difflib.SequenceMatcher):
    """Lines that occur once on each side anchor it, and Myers' algorithm matches what lies between."""

    def __init__(self, old: _Lines, new: _Lines) -> None:
        super().__init__()
        self._old, self._new, self._steps = old, new, _MOST_STEPS
        self._blocks: list[difflib.Match] = []
        self.is_coarse = False
        self._match(0, len(old), 0, len(new), anchored=False)

    def get_matching_blocks(self) -> list[difflib.Match]:
        return [*self._blocks, difflib.Match(len(self._old), len(self._new), 0)]

    def hunks(self) -> Iterator[bytes]:
        for group in self.get_grouped_opcodes():
            yield b"@@ -%s +%s @@" % (_range(group[0][1], group[-1][2]), _range(group[0][3], group[-1][4]))
            for tag, old_start, old_end, new_start, new_end in group:
                sign = b" " if tag == "equal" else b"-"
                yield from (sign + self._old[at] for at in range(old_start, old_end))
                if tag != "equal":
                    yield from (b"+" + self._new[at] for at in range(new_start, new_end))

    def changed_lines(self) -> tuple[int, int]:
        """How many were removed, and how many added."""
        same = sum(block.size for block in self._blocks)
        return len(self._old) - same, len(self._new) - same

    def _match(self, x: int, x_end: int, y: int, y_end: int, *, anchored: bool) -> None:
        old, new = self._old[x:x_end], self._new[y:y_end]
        head = _shared(old, new, min(len(old), len(new)))
        tail = _shared(reversed(old), reversed(new), min(len(old), len(new)) - head)
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        self._keep(x, y, head)
        x, y = x + head, y + head
        if old and new and not anchored and len(old) + len(new) <= _MOST_LINES_ANCHORED:
            at_x, at_y = x, y
            for old_at, new_at in [*_anchors(old, new), (len(old), len(new))]:
                if (at_x, at_y) != (x + old_at, y + new_at):
                    self._match(at_x, x + old_at, at_y, y + new_at, anchored=True)
                self._keep(x + old_at, y + new_at, int(old_at < len(old)))
                at_x, at_y = x + old_at + 1, y + new_at + 1
        elif old and new:
            for old_at, new_at, size in self._myers(old, new):
                self._keep(x + old_at, y + new_at, size)
        self._keep(x_end - tail, y_end - tail, tail)

    def _keep(self, x: int, y: int, size: int) -> None:
        last = self._blocks[-1] if self._blocks else None
        if last and (last.a + last.size, last.b + last.size) == (x, y):
            self._blocks[-1] = difflib.Match(last.a, last.b, last.size + size)
        elif size:
            self._blocks.append(difflib.Match(x, y, size))

    def _myers(self, old: _Lines, new: _Lines) -> list[tuple[int, int, int]]:
        """Matching stretches in order. Each diagonal keeps its furthest point and the way there."""
        if len(old) + len(new) <= _MOST_LINES_ANCHORED and set(old).isdisjoint(new):
            return []
        furthest: dict[int, tuple[int, tuple | None]] = {1: (0, None)}
        for edits in count():
            for k in range(-edits, edits + 1, 2):
                goes_down = k == -edits or (k != edits and furthest[k - 1][0] < furthest[k + 1][0])
                start, way = furthest[k + 1 if goes_down else k - 1]
                x = start = start + (not goes_down)
                end = min(len(old), len(new) + k, x + self._steps)
                while x < end and old[x] == new[x - k]:
                    x += 1
                way = ((start, start - k, x - start), way) if x > start else way
                furthest[k] = (x, way)
                if x >= len(old) and x - k >= len(new):
                    return _unwound(way)
                self._steps -= 3 + (x - start) // 2
                if self._steps <= 0:
                    self.is_coarse = True
                    return []
        raise AssertionError


def _unwound(way: tuple | None) -> list[tuple[int, int, int]]:
    stretches = []
    while way:
        stretch, way = way
        stretches.append(stretch)
    return stretches[::-1]


def _shared(old: Iterable[bytes], new: Iterable[bytes], most: int) -> int:
    return next(compress(range(most), map(ne, old, new)), most)


def _anchors(old: _Lines, new: _Lines) -> list[tuple[int, int]]:
    """The longest series of lines that occur once on each side and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_new[line] == 1 == in_old.get(line)}
    ends: list[int] = []
    ways: list[tuple] = []
    for old_at, line in enumerate(old):
        if (new_at := places.get(line)) is not None:
            length = bisect_left(ends, new_at)
            ends[length : length + 1] = [new_at]
            ways[length : length + 1] = [((old_at, new_at, 1), ways[length - 1] if length else None)]
    return [(old_at, new_at) for old_at, new_at, _ in _unwound(ways[-1] if ways else None)]


def _range(start: int, end: int) -> bytes:
    return b"%d" % end if end - start == 1 else b"%d,%d" % (start + (end > start), end - start)
