"""Kernel locks on directories, which need no free space and leave no file behind."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def locked(directory: str, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Yields whether the lock was got."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        try:
            fcntl.flock(
                descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
            )
            got = True
        except BlockingIOError:
            got = False
        yield got
    finally:
        os.close(descriptor)
