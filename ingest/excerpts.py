"""Chooses the lines around errors that stay when the middle of an output is dropped."""

import msgspec

from .errors import sure_errors

# Of the cap, and taken from the end's half.
_SHARE = 8
_MOST_BYTES = 256 << 10
_MARKER_BYTES = 64
# Lines above and below an error. A traceback comes before its exception, so more is kept above.
_WIDE, _NARROW = (30, 12), (3, 4)
_BYTES_PER_LINE = 120
# An error this far past the cut may still want lines from before it.
LOOK_AHEAD = _WIDE[0] * _BYTES_PER_LINE + 1024


class Excerpts(msgspec.Struct, omit_defaults=True):
    # What they take of the cap, with their markers.
    spent: int = 0
    # Each error is kept once.
    fingerprints: list[int] = []
    # Positions in the stream, in order, that are chosen and not yet cut out.
    wanted: list[tuple[int, int]] = []

    def room(self, cap: int) -> int:
        return min(cap // _SHARE, _MOST_BYTES) - self.spent

    def choose(self, text: bytes, position: int, cut: int, cap: int) -> list[tuple[int, int]]:
        """The parts to keep of `text[:cut]`, plain text that starts at `position` in its stream."""
        for sighting in sure_errors(text) if self.room(cap) > _MARKER_BYTES else ():
            if (fingerprint := sighting.error.fingerprint) in self.fingerprints:
                continue
            floor = max(self.wanted[-1][1] - position, 0) if self.wanted else 0
            # The first errors get the widest view, and leave room for later ones.
            for lines, part in ((_WIDE, 8), (_NARROW, 1), ((0, 0), 1)):
                start, end = _around(text, sighting.line.start, sighting.line.end, *lines)
                start = max(start, floor)
                cost = max(end - start, 0) + _MARKER_BYTES
                if start < cut and cost <= self.room(cap) // part:
                    self.spent += cost
                    self.fingerprints.append(fingerprint)
                    self._want(position + start, position + max(start, end))
                    break
        parts = [(max(start - position, 0), min(end - position, cut)) for start, end in self.wanted]
        self.wanted = [span for span in self.wanted if span[1] > position + cut]
        return [(start, end) for start, end in parts if start < end]

    def _want(self, start: int, end: int) -> None:
        if self.wanted and self.wanted[-1][1] == start:
            start = self.wanted.pop()[0]
        self.wanted.append((start, end))


def _around(text: bytes, start: int, end: int, above: int, below: int) -> tuple[int, int]:
    """Widens a line to its neighbours, by whole lines and whole characters."""
    while start < end and text[start] & 0xC0 == 0x80:
        start += 1
    while start < end < len(text) and text[end] & 0xC0 == 0x80:
        end -= 1
    end += text.startswith(b"\n", end)
    floor, ceiling = max(start - above * _BYTES_PER_LINE, 0), end + below * _BYTES_PER_LINE
    for _ in range(above):
        newline = text.rfind(b"\n", floor, max(start - 1, 0))
        start = newline + 1 if newline >= 0 or not floor else start
    for _ in range(below):
        end = text.find(b"\n", end, ceiling) + 1 or end
    return start, end
