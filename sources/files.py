"""Bounded reads of files that another program names. None of them waits."""

import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

_FIRST_BLOCK = 16 << 10


def open_regular(path: str) -> BinaryIO:
    """Raises OSError for a link, a pipe, a device, and another user's file."""
    # Looked at first as well, since merely opening a device can have effects.
    if os.path.isabs(path) and "\0" not in path and _is_ours(named := os.lstat(path)):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY)
        if os.path.samestat(named, os.fstat(descriptor)):
            return open(descriptor, "rb", buffering=0)
        os.close(descriptor)
    raise OSError(f"{path} is not a regular file of this user")


def lines_backwards(file: BinaryIO, most_bytes: int) -> Iterator[bytes]:
    """The lines that lie wholly in the last `most_bytes`, last first. The very last may be unfinished."""
    end = file.seek(0, os.SEEK_END)
    floor, size, partial = max(0, end - most_bytes), _FIRST_BLOCK, b""
    while end > floor:
        start = file.seek(max(floor, end - size))
        partial, *lines = (file.read(end - start) + partial).split(b"\n")
        yield from reversed(lines)
        end, size = start, 2 * size
    if floor == 0:
        yield partial


def _is_ours(found: os.stat_result) -> bool:
    return stat.S_ISREG(found.st_mode) and found.st_uid == os.geteuid()
