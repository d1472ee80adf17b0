"""Spares the segments of a flood that seem to show an error, so that the daemon gets to judge them.

Only a segment that is about to be deleted is read, and only for a few fixed words.
"""

import os

_SIGNS = (
    b"Traceback (most",
    b"undefined reference",
    b"command not found",
    b"CMake Error",
    b"panicked at",
    b"panic: ",
    b"fatal: ",
    b"ERROR: ",
)
# What follows `error` or `Error` in a message, but not in a file's name or in `-Werror=`.
_AFTER_ERROR = (b": ", b"[E", b"\x1b[", b" TS")
_MOST_LOOKS = 256
_MOST_SPARED_BYTES = 16 << 20
# An error this close to a neighbouring segment has some of its lines there.
_EDGE_BYTES = 4096


class Sparing:
    def __init__(self) -> None:
        self._spared: dict[str, int] = {}
        self._previous_end = b""

    def spares(self, path: str, following: str | None) -> bool:
        """Ask about segments in their order."""
        if sum(self._spared.values()) >= _MOST_SPARED_BYTES:
            self._spared = {each: size for each, size in self._spared.items() if os.path.exists(each)}
            if sum(self._spared.values()) >= _MOST_SPARED_BYTES:
                return False
        segment = _read(path)
        edges = self._previous_end + (_read(following, _EDGE_BYTES) if following else b"")
        self._previous_end = segment[-_EDGE_BYTES:]
        if segment and (has_error_sign(segment) or has_error_sign(edges)):
            self._spared[path] = max(len(segment), _EDGE_BYTES)
        return path in self._spared


def has_error_sign(raw: bytes) -> bool:
    # A search for one byte is many times quicker, and rules out most words.
    return _has_error_label(raw) or any(sign[0] in raw and sign in raw for sign in _SIGNS)


def _has_error_label(raw: bytes) -> bool:
    at = 0 if b"r" in raw else len(raw)
    for _ in range(_MOST_LOOKS):
        if (at := raw.find(b"rror", at) + 4) < 4:
            return False
        if raw.startswith(_AFTER_ERROR, at):
            return True
    return any(b"rror" + after in raw for after in _AFTER_ERROR)


def _read(path: str, size: int = -1) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(size)
    except OSError:
        return b""  # saved and removed already
