"""Replacing a file so that no reader and no crash meets half of it."""

import os

from .paths import open_private, remove_if_present


def replace_file(path: str, content: bytes, mode: int = 0o600) -> None:
    """A symbolic link stays one: its target is what is replaced."""
    target = os.path.realpath(path)
    draft = f"{target}.{os.urandom(4).hex()}.new"
    try:
        with open(draft, "xb", opener=open_private) as file:
            file.write(content)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from error
    finally:
        remove_if_present(draft)
