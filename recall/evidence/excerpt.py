"""The lines of a run's output that are worth a budget: those around its errors, then its end."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...core import styled
from ...store.database import Store
from .. import history
from .digest import Line

# What a line costs in rank for each step away from an error, the end or the start.
_STEP_FROM_ERROR, _STEP_FROM_END, _STEP_FROM_START = 0.5, 1.5, 6.0
_USUAL_LINE_BYTES = 100
_LONGEST_LINE = 1 << 20


class _Piece(NamedTuple):
    first_line: int
    text: bytes


def excerpt(
    store: Store, run_id: int, rank: float, reach: int, redacted: Callable[[str], str]
) -> tuple[list[Line], int]:
    """Ranked lines, up to `reach` from an error or an end of the output, and how many lines there are."""
    errors = store.rows("SELECT line FROM failures WHERE run_id = ? ORDER BY rank", run_id)
    needles = [line.strip().removesuffix("…").encode()[:120] for (line,) in errors]
    pieces, places, length = _scan(store, run_id, needles, reach)
    ranks: dict[int, float] = {}
    centres = [(at, rank + 2 * order, _STEP_FROM_ERROR) for order, at in places.items()]
    centres += [(length - 1, rank + 2, _STEP_FROM_END), (0, rank + 8, _STEP_FROM_START)]
    for centre, base, step in centres:
        span = int(reach * _STEP_FROM_ERROR / step) + 1 if reach < length else length
        for at in range(max(centre - span, 0), min(centre + span + 1, length)):
            offer = base + step * abs(at - centre)
            ranks[at] = min(ranks.get(at, offer), offer)
    lines = []
    for first_line, text in _joined(pieces):
        rows = redacted(text.decode(errors="replace")).split("\n")[:-1]
        lines += (Line(ranks[at], at, row) for at, row in enumerate(rows, first_line) if at in ranks)
    return lines, length


def _scan(
    store: Store, run_id: int, needles: list[bytes], reach: int
) -> tuple[list[_Piece], dict[int, int], int]:
    """One pass that holds on to little: the pieces near a centre, and each error's first line."""
    near = reach * _USUAL_LINE_BYTES
    kept: list[_Piece] = []
    behind: deque[_Piece] = deque()
    places: dict[int, int] = {}
    length, behind_bytes, still_to_keep = 0, 0, near
    for text in _whole_lines(store, run_id):
        found = {n: at for n, each in enumerate(needles) if n not in places and (at := text.find(each)) >= 0}
        places |= {order: length + text.count(b"\n", 0, at) for order, at in found.items()}
        behind.append(_Piece(length, text))
        behind_bytes += len(text)
        if found or still_to_keep > 0:
            kept += behind
            behind, behind_bytes = deque(), 0
        while len(behind) > 1 and behind_bytes - len(behind[0].text) - len(text) > near:
            behind_bytes -= len(behind.popleft().text)
        still_to_keep = near if found else still_to_keep - len(text)
        length += text.count(b"\n")
    return [*kept, *behind], places, length


def _whole_lines(store: Store, run_id: int) -> Iterator[bytes]:
    """Plain text in pieces that end with a line. An endless line is broken."""
    open_line = b""
    for piece in history.output(store, run_id, whole_lines=True):
        lines, newline, open_line = (open_line + styled.plain(piece)).rpartition(b"\n")
        if newline:
            yield lines + newline
        if len(open_line) > _LONGEST_LINE:
            start, open_line = styled.cut(open_line, _LONGEST_LINE)
            yield start + b"\n"


def _joined(pieces: list[_Piece]) -> Iterator[_Piece]:
    """Neighbours as one, since a secret may lie across them."""
    group: list[_Piece] = []
    for piece in pieces:
        if group and group[-1].first_line + group[-1].text.count(b"\n") != piece.first_line:
            yield _Piece(group[0].first_line, b"".join(each.text for each in group))
            group = []
        group.append(piece)
    if group:
        yield _Piece(group[0].first_line, b"".join(each.text for each in group))
