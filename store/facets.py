"""Facets: extra words in an index document that say where, when and how its memory was made.

They let the index apply a filter to a common word. They are hashes, and may admit too much, so a row
always confirms them. Search relies on their spelling, so a change needs a migration.
"""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

_SIZE = 5
# A private-use character, which makes a word that sorts after all real ones.
_MARK = "\U0010fffd"
# Both are also on a run that was indexed while it ran. Triggers in the schema look for these bytes.
FAILED, HAS_ERROR = b"fails", b"error"
# The memory has other documents, or may get some.
SPLIT = b"split"
ANNOTATED = b"notes"

# No system call takes a longer one, and the work grows with the square of it.
_LONGEST_PATH = 4096
_DAY_MS = 86_400_000
# A time is in one period of each length, in days, so that any range is a few periods.
_PERIODS = (64, 8, 1)


@lru_cache(4096)
def facet(kind: str, value: object) -> bytes:
    return blake2b(f"{kind} {value}".lower().encode(errors="replace"), digest_size=_SIZE).digest()


def likeness(title: str, text_ids: Iterable[int], exit_code: int | None) -> bytes:
    """The same for runs with the same command, output and ending."""
    return blake2b(f"{list(text_ids)} {exit_code} {title}".encode(), digest_size=_SIZE).digest()


@lru_cache(1024)
def of_directory(cwd: str) -> bytes:
    """The directory, and each one above it."""
    parts = cwd[:_LONGEST_PATH].rstrip("/").split("/")
    return b"".join(facet("cwd", "/".join(parts[:depth])) for depth in range(2, len(parts) + 1))


def of_place(cwd: str, machine: str, agent: str, project: str | None) -> bytes:
    named = facet("machine", machine) + facet("agent", agent)
    return of_directory(cwd) + named + (facet("project", project) if project else b"")


def of_time(epoch_ms: int) -> bytes:
    return b"".join(facet(f"{days}d", epoch_ms // _DAY_MS // days) for days in _PERIODS)


def covering(first_ms: int, last_ms: int) -> list[bytes]:
    """Few facets, of which every time in the range has one."""
    day, end, found = first_ms // _DAY_MS, last_ms // _DAY_MS + 1, []
    while day < end:
        days = next(days for days in _PERIODS if day % days == 0 and day + days <= end)
        found.append(facet(f"{days}d", day // days))
        day += days
    return found


def as_words(facets: bytes) -> str:
    """One or more facets, as the index has them and as a query names them."""
    return _MARK + facets.hex(" ", _SIZE).replace(" ", f" {_MARK}") if facets else ""
