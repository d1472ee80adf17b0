"""What systemd and launchd each need to be told."""

import os
import plistlib
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ..core.errors import MwError
from ..core.paths import DataDir
from . import lifetime
from .managed import Service

_PACKAGE = Path(__file__).parent.parent


def service_of(data: DataDir) -> Service:
    return LaunchdAgent(data) if shutil.which("launchctl") else SystemdUnit(data)


class SystemdUnit(Service):
    manager = "systemd"
    _program, _greeting = ("systemctl", "--user"), ("show-environment",)

    def __init__(self, data: DataDir) -> None:
        super().__init__(data)
        base = os.environ.get("XDG_CONFIG_HOME", "")
        self._unit = f"{self.name}.service"
        self.definition = Path(
            base if os.path.isabs(base) else Path.home() / ".config", "systemd/user", self._unit
        )

    def _text(self) -> bytes:
        # systemd.exec(5): in Environment=, % starts a specifier and $ means nothing.
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%"})
        lines = (
            f'Environment="{name}={value.translate(escapes)}"' for name, value in self._environment().items()
        )
        shipped = (_PACKAGE / "systemd/memorywhale.service").read_text("utf-8")
        unit = re.sub("(?m)^Environment=.*", lambda _: "\n".join(lines), shipped[shipped.index("[Unit]") :])
        return f"# Written by `mw daemon install`; `mw daemon uninstall` removes it.\n\n{unit}".encode()

    def _launcher(self) -> str:
        escaped = re.findall('(?m)^Environment="MW_LAUNCHER=(.*)"$', self.definition.read_text("utf-8"))[-1]
        return re.sub(r"[\\%](.)", r"\1", escaped)

    def _enable(self) -> None:
        # By path, since the manager's XDG_CONFIG_HOME need not be the shell's. This also reloads.
        self._ask("enable", str(self.definition))
        self._forget_failures()
        self._ask("restart", self._unit)

    def _disable(self) -> None:
        self._ask("disable", "--now", self._unit)
        self._forget_failures()

    def _remove_files(self) -> None:
        (self.definition.parent / "default.target.wants" / self._unit).unlink(missing_ok=True)
        super()._remove_files()
        with suppress(MwError):
            self._ask("daemon-reload")

    def _start(self) -> None:
        self._forget_failures()
        self._ask("start", self._unit)

    def _forget_failures(self) -> None:
        """A unit that has hit its start limit refuses to start. One that is not loaded refuses this."""
        with suppress(MwError):
            self._ask("reset-failed", self._unit)

    def _pid(self) -> int | None:
        found = re.search(r"MainPID=(\d+)", self._ask("show", "--property=MainPID", self._unit))
        return int(found[1]) if found else None


class LaunchdAgent(Service):
    manager = "launchd"
    _program = ("launchctl",)

    def __init__(self, data: DataDir) -> None:
        super().__init__(data)
        self._domain = f"gui/{os.getuid()}"
        self._target, self._greeting = f"{self._domain}/{self.name}", ("print", self._domain)
        self.definition = Path.home() / f"Library/LaunchAgents/{self.name}.plist"

    def _text(self) -> bytes:
        agent = plistlib.loads((_PACKAGE / "launchd/memorywhale.plist").read_bytes())
        return plistlib.dumps(agent | {"Label": self.name, "EnvironmentVariables": self._environment()})

    def _launcher(self) -> str:
        return plistlib.loads(self.definition.read_bytes())["EnvironmentVariables"]["MW_LAUNCHER"]

    def _enable(self) -> None:
        with suppress(MwError):
            self._disable()
        self._ask("enable", self._target)
        self._ask("bootstrap", self._domain, str(self.definition))

    def _disable(self) -> None:
        self._ask("bootout", self._target)
        # It returns early, and the same label cannot be loaded until the old job has gone.
        lifetime.within(lifetime.LONGEST_START, lambda: not self._is_loaded(), every=0.1)

    def _is_loaded(self) -> bool:
        try:
            self._ask("print", self._target)
        except MwError:
            return False
        return True

    def _start(self) -> None:
        if self._is_loaded():
            self._ask("kickstart", self._target)
        else:
            self._enable()

    def _pid(self) -> int | None:
        found = re.search(r"(?m)^\s*pid = (\d+)", self._ask("print", self._target))
        return int(found[1]) if found else None
