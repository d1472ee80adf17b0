"""The daemon's log. It names files and causes, never captured text."""

import logging
import os
from logging.handlers import WatchedFileHandler

from ..core.paths import DataDir

log = logging.getLogger("memorywhale")
_LARGEST_LOG = 1 << 20


def open_log(data: DataDir) -> None:
    # Here too, for a daemon that fails at every start and so never gets to it.
    rotate_log(data)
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
