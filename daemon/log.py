"""The daemon's log. It names files and causes, never captured text."""

import logging
import os
import traceback
from logging.handlers import WatchedFileHandler

from ..core.errors import MwError, describe
from ..core.paths import DataDir

log = logging.getLogger("memorywhale")
_LARGEST_LOG = 1 << 20


def open_log(data: DataDir) -> None:
    handler = WatchedFileHandler(data.log, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(message)s"))
    logging.raiseExceptions = False
    log.addHandler(handler)
    log.setLevel(logging.INFO)


def rotate_log(data: DataDir) -> None:
    try:
        if os.path.getsize(data.log) > _LARGEST_LOG:
            os.replace(data.log, f"{data.log}.1")
    except OSError:
        pass


def safe_description(error: Exception) -> str:
    """An unexpected error's message may quote a capture, so only its type and place are given."""
    if isinstance(error, MwError | OSError):
        return describe(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"a bug in mw ({type(error).__name__} at {os.path.basename(place.filename)}:{place.lineno})"
