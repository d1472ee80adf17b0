"""The daemon's process. `ipc.starter` runs this module."""

import os
import sys

from ..core.errors import MwError, describe, warn
from ..core.paths import DataDir
from ..daemon.service import TAKE_OVER, serve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..daemon.server import Dispatcher


def run_daemon(data: DataDir, *, take_over: bool) -> bool:
    def make_dispatcher() -> "Dispatcher":
        from .app import Answerer

        return Answerer(data)

    return serve(data, make_dispatcher, take_over=take_over)


if __name__ == "__main__":
    try:
        run_daemon(DataDir.from_environment(), take_over=TAKE_OVER in sys.argv)
    except (MwError, OSError) as error:
        warn("mw-daemon", describe(error))
        os._exit(1)
    os._exit(0)
