"""Which timing file goes with which log of `script`. They are told by their sizes, since any name will do."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

from .recordings import SCRIPT_FOOTER, SCRIPT_HEADER, TIMING_LINE, first_line, script_body, timing_lines

_MOST_NEIGHBOURS = 40
_TIMING_START = re.compile(rb"H [\d.,]+ START_TIME |\d+[.,]\d{6} \d+\s")
# Enter as it is typed, after letters that were each echoed, or before the echo of a pasted line.
_KEYS_AND_ECHO = re.compile(rb"(?:([a-z])\1){2}\r\r\n|\b([a-z][ -~]{3,80})[\r\n]\2\r\n")


def timing_of(log: str) -> str | None:
    return next((path for path in _neighbours(log) if _go_together(log, path)), None)


def unfit_timing(log: str) -> str | None:
    """For a log that has none that fits: the nearest one that belongs to no other log either."""
    # Also one that was saved again as UTF-16.
    starts = ((path, _start_of(path).translate(None, b"\0\xfe\xff")) for path in _neighbours(log))
    timing = next((path for path, start in starts if _TIMING_START.match(start)), None)
    return timing if timing and not log_of(timing) else None


def log_of(timing: str) -> str | None:
    for path in _neighbours(timing):
        if SCRIPT_HEADER.match(_start_of(path)) and _go_together(path, timing):
            return path
    return None


def holds_keystrokes(head: bytes) -> bool:
    """Whether a log looks as `script --log-in` or `--log-io` writes it."""
    body = SCRIPT_FOOTER.split(head.lstrip().partition(b"\n")[2])[0]
    return (b"\r" in body and b"\n" not in body) or bool(_KEYS_AND_ECHO.search(body))


def _neighbours(path: str) -> Iterator[str]:
    """Those with the most alike names first, then those that were last written at about the same time."""
    directory, name = os.path.split(path)
    written, ranked = os.path.getmtime(path), []
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.name != name and entry.is_file():
                    shared = len(os.path.commonprefix([name, entry.name]))  # noqa: RUF071  by letters
                    ranked.append((-shared, abs(entry.stat().st_mtime - written), entry.path))
    nearest = sorted(ranked, key=lambda each: each[1])[:_MOST_NEIGHBOURS]
    return iter(dict.fromkeys(each[2] for each in sorted(ranked)[:_MOST_NEIGHBOURS] + nearest))


def _start_of(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return first_line(BytesIO(file.read(4096)), 4096)
    return b""


def _go_together(log: str, timing: str) -> bool:
    if not TIMING_LINE.fullmatch(_start_of(timing)):
        return False
    with open(log, "rb") as file, open(timing, "rb") as lines:
        _, start, end = script_body(file)
        sizes, facts = {b"I": 0, b"O": 0}, {}
        for line in filter(None, map(TIMING_LINE.fullmatch, timing_lines(lines))):
            if line[1] == b"H":
                facts[line[3]] = line[4]
            elif (kind := line[1] or b"O") in sizes and line[3].isdigit():
                sizes[kind] += int(line[3][:18])
    is_mixed = facts.get(b"INPUT_LOG") == facts.get(b"OUTPUT_LOG")
    if facts.get(b"START_TIME", b"") not in _start_of(log):
        return False
    name = os.path.basename(os.fsdecode(facts.get(b"OUTPUT_LOG", b"")))
    if os.path.isfile(named := os.path.join(os.path.dirname(log), name)):
        return named == log
    return sizes[b"O"] + sizes[b"I"] * is_mixed == end - start
