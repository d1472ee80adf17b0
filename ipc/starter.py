"""Starting the daemon on first use."""

import os
import time

from ..core.errors import MwError
from ..core.paths import DATA_DIR_VARIABLE, DataDir, open_private
from ..core.process import python_command

# Twenty panes that open at once need only one attempt between them. A daemon that is up removes the stamp.
_PAUSE_BETWEEN_STARTS = 1.0
_INHERITED = ("HOME", "PATH", "PYTHONUSERBASE")


def start_daemon(data: DataDir, *, at_once: bool = False) -> bool:
    """Start one without waiting for it; it yields to a healthy rival. False if none can be started."""
    stamp = data.starting
    try:
        data.create()
        if not at_once and _is_fresh(stamp):
            return True
        os.close(open_private(stamp, os.O_WRONLY | os.O_TRUNC))
        _spawn_detached(data)
    except (OSError, MwError):
        return False
    return True


def _is_fresh(stamp: str) -> bool:
    try:
        return 0 <= time.time() - os.path.getmtime(stamp) < _PAUSE_BETWEEN_STARTS
    except FileNotFoundError:
        return False


def _spawn_detached(data: DataDir) -> None:
    import subprocess

    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment[DATA_DIR_VARIABLE] = data.root
    with open(data.log, "ab", opener=open_private) as log:
        # The shell exits at once, so the daemon is nobody's child and nobody has to reap it.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "mw-start", *python_command("cli.background")],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
