"""A session or a command in parts of bounded size, with its colours and times."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from ...core.errors import UsageError
from ...core.ids import Ref
from ...core.records import Run
from ...store.database import LISTED, Store, listed
from ...store.deletion import RUN_MEMORY_ID
from .. import history
from ..replay import timed_lines
from .pieces import Piece, lost_before, pieces_of

_PART_WEIGHT = 128 << 10
# Colours fill a passage too, so one that follows another is taken to be full.
_LEAST_WEIGHT, _FULL_WEIGHT = 1300, 32 << 10
_RUNS_BESIDE = 50
_SPOT = re.compile(r"(?:c:)?([0-9]{1,9})(?:\.(e?)([0-9]{1,13}))?")


class Spot(NamedTuple):
    run_id: int
    stream: int = 0
    # From 1. The command itself is 0.
    line: int = 0

    @classmethod
    def parse(cls, text: str) -> "Spot":
        if not (found := _SPOT.fullmatch(text.strip().lower())):
            raise UsageError(f"{text[:40]!r} is not a position like 12, or 12.40 for a line of c:12")
        return cls(int(found[1]), int(bool(found[2])), int(found[3] or 0))

    def __str__(self) -> str:
        return f"{self.run_id}.{'e' * self.stream}{self.line}" if self.line else str(self.run_id)


class Burst(NamedTuple):
    """Lines that appeared together."""

    spot: Spot
    # Milliseconds since its command started.
    elapsed_ms: int
    text: bytes
    # How much output was not kept just before it.
    lost_bytes: int = 0


class Scene(msgspec.Struct):
    """As much of one command as a part has."""

    run: Run
    bursts: list[Burst]
    has_start: bool
    has_end: bool


class Reel:
    """Use it inside one read transaction. Only the passages that are asked for are unpacked."""

    def __init__(self, store: Store, ref: Ref) -> None:
        self.store = store
        column = "session_id" if ref.source == "session" else "id"
        runs = f"SELECT runs.id AS owner, {RUN_MEMORY_ID} AS memory FROM runs WHERE runs.{column} = ?"
        self.pieces = pieces_of(store, runs, ref.row)
        self._starts, room = [0], _PART_WEIGHT
        for index, piece in enumerate(self.pieces):
            if room <= 0:
                self._starts.append(index)
                room = _PART_WEIGHT
            room -= weight_of(piece)
        self.part_count = len(self._starts)

    def part(self, number: int) -> range:
        """Its pieces. Parts are numbered from 1."""
        return range(*[*self._starts, len(self.pieces)][number - 1 : number + 1])

    def part_holding(self, index: int) -> int:
        return bisect_left(self._starts, index + 1)

    def index_of(self, spot: Spot) -> int | None:
        """The piece in which a line starts. None if its command is not here."""
        wanted = spot._replace(line=max(spot.line, 1))
        index = bisect_left(self.pieces, wanted)
        if index < len(self.pieces) and self.pieces[index][:3] == wanted:
            return index
        near = (each for each in (index - 1, index) if 0 <= each < len(self.pieces))
        return next((each for each in near if self.pieces[each].owner == spot.run_id), None)

    def text(self, index: int) -> bytes:
        return self.pieces[index].text(self.store)

    def scenes(self, span: range, text: Callable[[int], bytes] | None = None) -> list[Scene]:
        """`text` may stand in for `Reel.text`, if it keeps the lines."""
        grouped = groupby(span, lambda index: self.pieces[index].owner)
        indexes = {run_id: list(group) for run_id, group in grouped}
        return [
            Scene(
                run,
                list(self._bursts(run, indexes[run.id], text or self.text)),
                has_start=self._run_at(indexes[run.id][0] - 1) != run.id,
                has_end=self._run_at(indexes[run.id][-1] + 1) != run.id,
            )
            for run in self._runs(indexes)
        ]

    def runs_near(self, span: range) -> list[Run]:
        """Those in it, and some on either side."""
        if not span:
            return []
        ids = list(dict.fromkeys(piece.owner for piece in self.pieces))
        first, last = (bisect_left(ids, self.pieces[index].owner) for index in (span[0], span[-1]))
        return self._runs(ids[max(first - _RUNS_BESIDE, 0) : last + 1 + _RUNS_BESIDE])

    def _runs(self, ids: Iterable[int]) -> list[Run]:
        return history.runs_where(self.store, f"WHERE runs.id {LISTED} ORDER BY runs.id", listed(ids))

    def _run_at(self, index: int) -> int | None:
        return self.pieces[index].owner if 0 <= index < len(self.pieces) else None

    def _bursts(self, run: Run, indexes: Sequence[int], text: Callable[[int], bytes]) -> Iterator[Burst]:
        elapsed_ms = 0
        for index in indexes:
            piece, lost = self.pieces[index], lost_before(self.pieces, index)
            times = self.store.value("SELECT times FROM passages WHERE id = ?", piece.passage_id)
            spot = Spot(*piece[:3])
            for at_ms, lines in list(timed_lines(text(index), piece.line - 1, times)) or [(0, b"")]:
                if at_ms is None and self._run_at(index + 1) != run.id:
                    at_ms = run.duration_ms
                elapsed_ms = max(elapsed_ms, at_ms or 0)
                if lines or lost:
                    yield Burst(spot, elapsed_ms, lines, lost)
                spot, lost = spot._replace(line=spot.line + lines.count(b"\n")), 0


def weight_of(piece: Piece) -> int:
    return _FULL_WEIGHT if piece.position and piece.size else max(piece.size, _LEAST_WEIGHT)


def single_out(scenes: list[Scene], spot: Spot) -> None:
    """Make one line a burst of its own, so that it can be pointed at."""
    for scene in scenes:
        for number, burst in enumerate(scene.bursts):
            if burst.spot[:2] != spot[:2] or (skip := spot.line - burst.spot.line) < 0:
                continue
            lines = burst.text.splitlines(keepends=True)
            if skip < len(lines):
                scene.bursts[number : number + 1] = [
                    Burst(
                        spot._replace(line=burst.spot.line + start),
                        burst.elapsed_ms,
                        b"".join(lines[start:end]),
                        0 if start else burst.lost_bytes,
                    )
                    for start, end in ((0, skip), (skip, skip + 1), (skip + 1, len(lines)))
                    if start < end
                ]
                return
