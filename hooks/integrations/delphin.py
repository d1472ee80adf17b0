"""Delphin calls mw by itself, so there is only its version to check."""

import re
import subprocess

from ...core.errors import MwError

COMMAND = "delphin --memorywhale -- claude"
_OLDEST = (0, 4, 0)


def usable_version() -> str:
    try:
        done = subprocess.run(["delphin", "--version"], input=b"", capture_output=True, timeout=5)
    except FileNotFoundError as error:
        raise MwError("delphin is not on PATH") from error
    except subprocess.TimeoutExpired as error:
        raise MwError("`delphin --version` did not answer") from error
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", done.stdout.decode(errors="replace"))
    if done.returncode or not found:
        raise MwError("`delphin --version` did not tell its version")
    if tuple(map(int, found.groups())) < _OLDEST:
        raise MwError(f"Delphin {found[0]} is too old; mw needs {'.'.join(map(str, _OLDEST))} or later")
    return found[0]
