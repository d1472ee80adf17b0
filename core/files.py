"""Replacing a file so that no reader and no crash meets half of it."""

import os
from collections.abc import Callable
from pathlib import Path

from .paths import open_private, remove_if_present


def replace_file(
    path: str, content: bytes, mode: int = 0o600, last_check: Callable[[], object] = bool
) -> None:
    """A symbolic link stays one: its target is what is replaced. `last_check` may raise to prevent that."""
    target = os.path.realpath(path)
    draft = f"{target}.{os.urandom(4).hex()}.new"
    try:
        with open(draft, "xb", opener=open_private) as file:
            file.write(content)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        last_check()
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from error
    finally:
        remove_if_present(draft)


def create_file(path: str, content: bytes) -> bool:
    """Only the owner may read it. False if anything is at the path, even a dangling link."""
    try:
        descriptor = open_private(path, os.O_WRONLY | os.O_EXCL)
    except FileExistsError:
        return False
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
    except OSError as error:
        remove_if_present(path)
        raise OSError(error.errno, error.strerror, path) from error
    return True


def is_writable(path: Path) -> bool:
    real = path.resolve()
    directory = next(parent for parent in real.parents if parent.exists())
    # The mode is asked as well, since root may write to a file that its owner made read-only.
    file_allows = not real.exists() or (os.access(real, os.W_OK) and bool(real.stat().st_mode & 0o200))
    return file_allows and os.access(directory, os.W_OK)
