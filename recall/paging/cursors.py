"""Where a reader has got to.

The last lines of a running command are a screen, which it may redraw. So a cursor holds checksums of the
lines just before it, and the reader goes back over those that have changed.
"""

import re
from itertools import takewhile
from typing import NamedTuple
from zlib import crc32

from ...core.errors import UsageError
from .lines import Lines

# A progress bar, a status block, a screen.
_DEPTHS = (1, 8, 64)
_CHECKED_BYTES = 1000
_PLACE = r"(x|[0-9]{1,13}(?:-[0-9a-f]{12})?)"
_CURSOR = re.compile(rf"(?:s([0-9]{{1,9}})\.)?c([0-9]{{1,9}})\.{_PLACE}\.{_PLACE}")


class Place(NamedTuple):
    # The last line that has been read.
    line: int = 0
    checks: str = ""

    @classmethod
    def after(cls, lines: Lines, line: int, *, is_live: bool) -> "Place":
        may_change = is_live and line and line > lines.last - _DEPTHS[-1]
        return cls(line, "".join(_checks(lines, line)) if may_change else "")

    def unchanged(self, lines: Lines) -> int:
        """The last line up to which all is as it was read."""
        now = _checks(lines, self.line) if self.checks else []
        changed = [_DEPTHS[at] for at, check in enumerate(now) if check != self.checks[4 * at : 4 * at + 4]]
        return max(self.line - max(changed, default=0), 0)

    def __str__(self) -> str:
        return f"{self.line}-{self.checks}" if self.checks else str(self.line)


class Cursor(NamedTuple):
    # Set if a whole session is being read.
    session_id: int | None
    run_id: int
    # In stdout and in stderr. None for one that is not being read.
    places: tuple[Place | None, ...]

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        if not (found := _CURSOR.fullmatch(text.strip().strip("`\"'").lower())):
            raise UsageError(f"{text[:60]!r} is not a cursor; pass one from an earlier answer unchanged")
        parts = (each.partition("-") for each in found.groups()[2:])
        places = tuple(None if line == "x" else Place(int(line), checks) for line, _, checks in parts)
        return cls(int(found[1]) if found[1] else None, int(found[2]), places)

    def __str__(self) -> str:
        session = "" if self.session_id is None else f"s{self.session_id}."
        return f"{session}c{self.run_id}." + ".".join(
            "x" if each is None else str(each) for each in self.places
        )


def _checks(lines: Lines, last: int) -> list[str]:
    sums = [0] * len(_DEPTHS)
    for line in takewhile(
        lambda each: last - each.number < _DEPTHS[-1], lines.back_from(last, _CHECKED_BYTES)
    ):
        band = sum(last - line.number >= depth for depth in _DEPTHS)
        sums[band] = crc32(f"{line.text}\n".encode(), sums[band])
    return [f"{each & 0xFFFF:04x}" for each in sums]
