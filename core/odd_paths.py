"""Paths that are not UTF-8. They reach us, and are stored, with U+FFFD for each stray byte."""

import os
from contextlib import suppress

from .errors import MwError

_STRAY = "\ufffd"


def on_disk(path: str) -> list[str]:
    """The paths that this one may stand for. Any other path stands for itself."""
    if _STRAY not in path or not os.path.isabs(path):
        return [path]
    found = ["/"]
    for name in path.split("/"):
        found = [os.path.join(parent, each) for parent in found for each in _spelt(parent, name)]
    return found


def require_utf8(path: str) -> str:
    """For work that has to open the directory by its stored name."""
    if _STRAY in path and not os.path.exists(path) and any(map(os.path.exists, on_disk(path))):
        raise MwError(f"a directory in {os.path.normpath(path)} has a name that is not UTF-8; rename it")
    return path


def _spelt(parent: str, name: str) -> list[str]:
    found = []
    with suppress(OSError, ValueError):
        names = os.listdir(parent) if _STRAY in name else []
        found = [each for each in names if os.fsencode(each).decode(errors="replace") == name]
    return found or [name]
