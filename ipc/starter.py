"""Starting the daemon on first use."""

import os
import time

from ..core.errors import MwError
from ..core.paths import DATA_DIR_VARIABLE, DataDir, open_private
from ..core.process import python_command

# Twenty panes that open at once need only one attempt between them.
_PAUSE_BETWEEN_STARTS = 1.0
_INHERITED = ("HOME", "PATH", "PYTHONUSERBASE")


def start_daemon(data: DataDir, *, at_once: bool = False) -> bool:
    """Start one without waiting for it; it yields to a healthy rival. False if none can be started."""
    stamp = f"{data.run}/last-start"
    try:
        data.create()
        age = time.time() - os.path.getmtime(stamp) if os.path.exists(stamp) else -1
        if not at_once and 0 <= age < _PAUSE_BETWEEN_STARTS:
            return True
        os.close(open_private(stamp, os.O_WRONLY))
        os.utime(stamp)
        _spawn_detached(data)
    except (OSError, MwError):
        return False
    return True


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
