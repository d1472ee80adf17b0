"""When all recording was paused. Agents went on writing then, and their files are read afterwards."""

import os
import time
from contextlib import suppress

from .paths import DataDir, open_private

_NEVER = 1 << 62


def pauses(data: DataDir) -> list[tuple[int, int]]:
    """The first and last millisecond of each. One may still last."""
    found = []
    with suppress(FileNotFoundError):
        found.append((os.stat(data.pause_flag).st_mtime_ns // 1_000_000, _NEVER))
    with suppress(FileNotFoundError), open(data.pauses, "rb") as log:
        spans = (line.split() for line in log)
        found += [
            (int(span[0]), int(span[1])) for span in spans if len(span) == 2 and b"".join(span).isdigit()
        ]
    return found


def note_end_of_pause(data: DataDir) -> None:
    """Before the flag is removed."""
    with suppress(FileNotFoundError):
        start = os.stat(data.pause_flag).st_mtime_ns // 1_000_000
        with open(open_private(data.pauses, os.O_WRONLY | os.O_APPEND), "wb") as log:
            log.write(b"%d %d\n" % (start, time.time_ns() // 1_000_000))
