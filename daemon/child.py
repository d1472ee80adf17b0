"""How each of the daemon's other processes begins."""

import os
import signal

from ..core.paths import DataDir
from ..core.process import rename
from .log import open_log


def begin_as(title: str, niceness: int = 0) -> DataDir:
    """Returns the data directory that the daemon has named."""
    rename(title)
    # Ctrl-C in `mw daemon run` reaches us too. The daemon decides when we stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(niceness)
    data = DataDir.from_environment()
    open_log(data)
    return data
