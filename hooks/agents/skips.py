"""The latest hook calls that stored nothing, and why. `mw doctor` shows them."""

import os
from contextlib import suppress
from typing import NamedTuple

from ...core.paths import DataDir, open_private
from ...core.records import now_ms

_LARGEST_LOG = 16 << 10


class Skip(NamedTuple):
    # Milliseconds since 1970.
    at: int
    client: str
    reason: str


def note_skip(data: DataDir, client: str, reason: str) -> None:
    path = log_path(data)
    with suppress(OSError):
        with open(path, "ab", opener=open_private) as log:
            log.write(f"{now_ms()}\t{ascii(client[:20])[1:-1]}\t{reason}\n".encode())
            is_full = log.tell() > _LARGEST_LOG
        if is_full:
            os.replace(path, f"{path}.1")


def recent_skips(data: DataDir) -> list[Skip]:
    """Newest first."""
    lines: list[str] = []
    for path in (f"{log_path(data)}.1", log_path(data)):
        with suppress(FileNotFoundError), open(path, encoding="utf-8", errors="replace") as log:
            lines += log.read().splitlines()
    rows = (line.split("\t") for line in reversed(lines))
    return [Skip(int(row[0]), *row[1:]) for row in rows if len(row) == 3 and row[0].isdecimal()]


def log_path(data: DataDir) -> str:
    return f"{data.local}/skipped-hooks.log"
