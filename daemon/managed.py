"""The daemon as a service, whichever manager runs it. Each data directory has its own service."""

import os
import re
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from xml.parsers.expat import ExpatError

from ..core.errors import MwError
from ..core.paths import DATA_DIR_VARIABLE, DataDir
from . import lifetime

_LONGEST_ANSWER = 20


def own_launcher() -> str:
    """The `mw` that is running. A link is kept as it is: installers repoint it when they upgrade."""
    return os.path.abspath(sys.argv[0])


class Service(ABC):
    manager: str
    definition: Path
    # The manager's program, and a question that it can answer only for a user whom it serves.
    _program: tuple[str, ...]
    _greeting: tuple[str, ...]

    def __init__(self, data: DataDir) -> None:
        self._data = data
        self.name = f"memorywhale-{sha256(os.fsencode(os.path.realpath(data.root))).hexdigest()[:8]}"

    def is_installed(self) -> bool:
        return os.path.exists(self.definition)

    def runs_this_mw(self) -> bool:
        """False when there is no definition, or it names another `mw` or one that has gone."""
        try:
            return os.path.samefile(self._launcher(), own_launcher())
        except (OSError, LookupError, ValueError, ExpatError):
            return False

    def obstacle(self) -> str:
        """Why the manager cannot be used. Empty if it can."""
        if not shutil.which(self._program[0]):
            return "there is no systemd or launchd here"
        try:
            self._ask(*self._greeting)
        except MwError:
            return f"{self.manager} runs no service manager for this user"
        return ""

    def install(self) -> None:
        """Return once the service's daemon answers. A first installation that fails leaves nothing."""
        if obstacle := self.obstacle():
            raise MwError(f"{obstacle}; no service is needed, since the daemon starts by itself")
        text, was_installed = self._text(), self.is_installed()
        self.definition.parent.mkdir(parents=True, exist_ok=True)
        self.definition.write_bytes(text)
        # launchd refuses a file that others can write to.
        self.definition.chmod(0o644)
        try:
            self._enable()
            self._await_daemon()
        except MwError:
            if not was_installed:
                self.uninstall()
            raise

    def uninstall(self) -> None:
        """Works without the manager too, as over an SSH login that has none."""
        if self.is_installed():
            with suppress(MwError):
                self._disable()
            self._remove_files()

    def start(self) -> None:
        self._start()
        self._await_daemon()

    def runs_the_daemon(self) -> bool:
        pid = lifetime.answering_pid(self._data)
        with suppress(MwError):
            return pid is not None and pid == self._pid()
        return False

    def _await_daemon(self) -> None:
        if not lifetime.within(lifetime.LONGEST_START, self.runs_the_daemon, every=0.1):
            raise MwError(f"the service {self.name} did not start; {self._data.log} may say why")

    def _environment(self) -> dict[str, str]:
        variables = {"MW_LAUNCHER": own_launcher(), DATA_DIR_VARIABLE: self._data.root}
        if user_base := os.environ.get("PYTHONUSERBASE"):
            variables["PYTHONUSERBASE"] = user_base
        for path in variables.values():
            if re.search("[\x00-\x1f\x7f\ud800-\udfff]", path):
                raise MwError(f"{self.manager} cannot be given the path {path!r}")
        return variables

    def _ask(self, *arguments: str) -> str:
        command = [*self._program, *arguments]
        try:
            done = subprocess.run(
                command, input="", capture_output=True, errors="replace", timeout=_LONGEST_ANSWER
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise MwError(f"{command[0]} did not answer") from error
        if done.returncode:
            cause = done.stderr.strip().partition("\n")[0] or f"exit {done.returncode}"
            raise MwError(f"`{' '.join(command)}` failed: {cause}")
        return done.stdout

    def _remove_files(self) -> None:
        self.definition.unlink(missing_ok=True)

    @abstractmethod
    def _text(self) -> bytes: ...

    @abstractmethod
    def _launcher(self) -> str:
        """The one that the installed definition names."""

    @abstractmethod
    def _enable(self) -> None:
        """Run the definition as it is now, at once and at every login."""

    @abstractmethod
    def _disable(self) -> None: ...

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _pid(self) -> int | None: ...
