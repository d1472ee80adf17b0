"""The asked machine's environment as its user has it. A command run by sshd gets far less."""

import os
import subprocess
import sys
from contextlib import suppress

import msgspec

from ...core.paths import DATA_DIR_VARIABLE, DataDir
from .scripts import MARK

_PRINT = f"import json, os; print('\\n{MARK}', json.dumps(dict(os.environ)))"


def login_environment(seconds: float) -> dict[str, str]:
    """Ours, if the shell will not tell in time."""
    given = {"MW_ASK_PYTHON": sys.executable, "MW_ASK_CODE": _PRINT}
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        told = subprocess.run(
            [os.environ.get("SHELL") or "sh", "-l", "-i", "-c", '"$MW_ASK_PYTHON" -I -S -c "$MW_ASK_CODE"'],
            env=os.environ | given,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            timeout=seconds,
        ).stdout
        line = told.partition(f"\n{MARK} ".encode())[2].partition(b"\n")[0]
        found = msgspec.json.decode(line, type=dict[str, str])
        return {name: value for name, value in found.items() if name not in given}
    return dict(os.environ)


def users_data() -> DataDir:
    """Where there is no store in the usual place, a start-up file may have moved it."""
    data = DataDir.from_environment()
    if DATA_DIR_VARIABLE in os.environ or os.path.exists(data.store):
        return data
    found = login_environment(3)
    os.environ.update({name: found[name] for name in (DATA_DIR_VARIABLE, "XDG_DATA_HOME") if name in found})
    return DataDir.from_environment()
