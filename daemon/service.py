"""Being the daemon, from taking the lock to handing over."""

import gc
import os
import signal
import sys
import time

from ..core.errors import MwError, describe
from ..core.paths import DATA_DIR_VARIABLE, DataDir, remove_if_present
from ..core.process import python_command, rename
from ..core.version import installed_build

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .server import Dispatcher

# An installer needs a moment to put all the files in place.
_UPGRADE_PAUSE = 0.5
_LONGEST_UPGRADE = 20
TAKE_OVER = "--take-over"


def serve(data: DataDir, make_dispatcher: "Callable[[], Dispatcher]", *, take_over: bool = False) -> bool:
    """Run until told to stop. False at once if another daemon is there, unless we take over from it."""
    from . import lifetime

    build = installed_build()
    os.umask(0o077)
    lock = lifetime.claim(data, take_over=take_over)
    if lock is None:
        return False
    # What is loaded from here on stays for good, so the collector need never look through it.
    gc.disable()
    # Of many that start together, only the winner pays for these.
    import zmq

    from ..hooks import wiring
    from .log import log, open_log
    from .server import Server

    os.chdir("/")
    os.environ.pop("TZ", None)
    time.tzset()
    rename("mw-daemon")
    open_log(data)
    try:
        server = Server(data, lock, make_dispatcher(), build)
    except zmq.ZMQError as error:
        raise MwError(f"cannot listen in {data.run}: {error.strerror}") from error
    gc.freeze()
    gc.enable()
    remove_if_present(data.starting)
    log.info("started, build %s", build)
    try:
        wiring.refresh(data)
    except OSError as error:
        log.warning("the shells' scripts were not updated: %s", describe(error))
    server.run()
    os.close(lock)
    # Nobody reads the server's signals any more, and waiting for an installer must not hold up a logout.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if server.upgraded and _is_installed_again():
        # The pid stays the same, which a service manager needs.
        command = python_command("cli.background", *[TAKE_OVER] * take_over)
        os.execve(sys.executable, command, os.environ | {DATA_DIR_VARIABLE: data.root})
    return True


def _is_installed_again() -> bool:
    for _ in range(int(_LONGEST_UPGRADE / _UPGRADE_PAUSE)):
        is_there = installed_build()
        time.sleep(_UPGRADE_PAUSE)
        if is_there:
            return True
    return False
