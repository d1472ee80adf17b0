"""Sizes and ages as people write them."""

import re

_BYTES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_BYTES |= {"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40}
_DAY_MS = 86_400_000
_MILLISECONDS = {"m": 60_000, "h": 3_600_000, "d": _DAY_MS, "w": 7 * _DAY_MS, "y": 365 * _DAY_MS}
_NUMBER = r"([0-9]{1,15}(?:\.[0-9]{1,6})?) ?"
_LARGEST = 1 << 60


def parse_size(text: str) -> int:
    """Bytes. Raises ValueError, with a sentence for the user."""
    found = re.fullmatch(rf"{_NUMBER}((?:[kmgt]i?)?)b?", text.strip().lower())
    if not found:
        raise ValueError(f"{text[:20]!r} is not a size like 500MB or 2GB")
    return min(int(float(found[1]) * _BYTES[found[2]]), _LARGEST)


def parse_age(text: str) -> int:
    """Milliseconds. A capital M is refused: whoever means months would lose all but minutes."""
    found = re.fullmatch(rf"{_NUMBER}([mhdwyHDWY])", text.strip())
    if not found or not float(found[1]):
        raise ValueError(f"{text[:20]!r} is not an age like 90m, 12h, 30d, 8w or 1y")
    return min(int(float(found[1]) * _MILLISECONDS[found[2].lower()]), _LARGEST)


def size_in_words(size: int) -> str:
    for unit in "TGMk":
        if size >= (scale := _BYTES[unit.lower()]):
            return f"{size / scale:.1f} {unit}B"
    return f"{size} B"
