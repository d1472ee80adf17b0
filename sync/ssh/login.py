"""The asked machine's environment as its user has it. A command run by sshd gets far less."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress

from ...core.errors import MwError
from ...core.paths import DATA_DIR_VARIABLE, DataDir
from .scripts import MARK
from .wire import Wire

_LARGEST_ENVIRONMENT = 16 << 20
_LONGEST_START = 30
_PRINT = f"import json, os; print('\\n{MARK}', json.dumps(dict(os.environ)))"


def login_environment() -> dict[str, str]:
    """Ours, if the shell will not tell in time."""
    given = {"MW_ASK_PYTHON": sys.executable, "MW_ASK_CODE": _PRINT}
    asking = [os.environ.get("SHELL") or "sh", "-l", "-i", "-c", '"$MW_ASK_PYTHON" -I -S -c "$MW_ASK_CODE"']
    with (
        suppress(OSError, ValueError, MwError),
        subprocess.Popen(
            asking,
            env=os.environ | given,
            stdout=subprocess.PIPE,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as shell,
    ):
        assert shell.stdout
        # Line by line, since a program that the start-up files leave running keeps the pipe open.
        told, line = Wire(shell.stdout.fileno(), shell.stdout.fileno()), b""
        told.deadline = time.monotonic() + _LONGEST_START
        try:
            while not line.startswith(MARK.encode()):
                line = told.line(_LARGEST_ENVIRONMENT)
        finally:
            shell.kill()
        found = json.loads(line[len(MARK) :])
        return {name: value for name, value in found.items() if name not in given}
    return dict(os.environ)


def users_data() -> DataDir:
    """Where there is no store in the usual place, a start-up file may have moved it."""
    data = DataDir.from_environment()
    if DATA_DIR_VARIABLE in os.environ or os.path.exists(data.store):
        return data
    found = login_environment()
    os.environ.update({name: found[name] for name in (DATA_DIR_VARIABLE, "XDG_DATA_HOME") if name in found})
    return DataDir.from_environment()
