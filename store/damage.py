"""Setting a damaged database aside. It is never deleted: a tool may still get rows out of it."""

import os
import time

from ..core.errors import MwError
from ..core.locks import locked
from ..core.paths import DataDir

_PREFIX = "damaged-"
# More than this means a failing disk, and each new store would only be one more file.
_MOST_IN_AN_HOUR = 3


def set_aside_files(data: DataDir) -> list[str]:
    names = sorted(os.listdir(data.local))
    return [f"{data.local}/{name}" for name in names if name.startswith(_PREFIX) and name.endswith(".db")]


def is_same_file(path: str, opened: os.stat_result) -> bool:
    try:
        return os.path.samestat(opened, os.stat(path))
    except FileNotFoundError:
        return False


def set_aside(data: DataDir, opened: os.stat_result, cause: str) -> str:
    """Returns the line to tell the user, which is empty if another process was first.

    Connections are opened under the same lock, so none pairs the old file with the new log.
    """
    with locked(data.local):
        if not is_same_file(data.store, opened):
            return ""
        if (
            sum(time.time() - os.path.getctime(each) < 3600 for each in set_aside_files(data))
            >= _MOST_IN_AN_HOUR
        ):
            raise MwError(f"{data.store} is damaged again ({cause}); check the disk")
        aside = (
            f"{data.local}/{_PREFIX}{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(2).hex()}.db"
        )
        # The database goes last: a log left without it would be applied to the new one.
        for suffix in ("-wal", "-shm", ""):
            if os.path.exists(data.store + suffix):
                os.rename(data.store + suffix, aside + suffix)
    return f"the store was damaged ({cause}) and is kept as {aside}; recording goes on in a new one"
