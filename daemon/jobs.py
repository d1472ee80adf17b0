"""The daemon's handles on its other processes, and what it and the worker say to each other."""

import os
import subprocess
import time
from contextlib import suppress

import msgspec

from ..core.config import Serve, parse_config, read_config
from ..core.errors import MwError
from ..core.paths import DATA_DIR_VARIABLE, DataDir
from ..core.process import python_command
from .log import log

EVERYTHING = "*"
# No turn of the worker takes a tenth of this.
_STUCK_AFTER = 20.0
_RESTART_PAUSE, _SWITCHED_RESTART_PAUSE = 1.0, 5.0


class Job(msgspec.Struct):
    recording: str
    # If not 0, it comes back in `Progress.done` once what the journal holds now has been saved.
    ticket: int = 0


class Progress(msgspec.Struct):
    done: list[int]
    saved: str
    # What keeps captures from being saved, for as long as it lasts, and what to mention once.
    problem: str
    warning: str


class WorkerHandle:
    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._problem = self._warning = ""
        self.open_tickets: set[int] = set()
        self._last_ticket = 0
        self._started = 0.0
        # Since when it has had work and not reported, or 0. And the start of a report that is not whole yet.
        self._owed_since, self._unread = 0.0, b""
        self._process: subprocess.Popen[bytes] | None = None
        self.keep_running()

    @property
    def reports(self) -> int | None:
        """The descriptor to poll."""
        return self._process.stdout.fileno() if self._process and self._process.stdout else None

    def submit(self, recording: str, *, tracked: bool = False) -> int:
        """Never blocks. A job that cannot be sent is made up for by the worker's own sweep."""
        ticket = self._last_ticket + 1 if tracked else 0
        try:
            if self._process and self._process.stdin:
                os.write(self._process.stdin.fileno(), msgspec.json.encode(Job(recording, ticket)) + b"\n")
                self._owed_since = self._owed_since or time.monotonic()
                if tracked:
                    self._last_ticket = ticket
                    self.open_tickets.add(ticket)
                    return ticket
        except OSError:
            pass
        return 0

    def read_reports(self) -> list[str]:
        """Returns the recordings that have had more saved."""
        data = os.read(self.reports or 0, 1 << 16)
        if not data:
            log.error("the worker ended unexpectedly")
            self.stop(0)
            self.keep_running()
            return []
        *lines, self._unread = (self._unread + data).split(b"\n")
        reports = [msgspec.json.decode(line, type=Progress) for line in lines]
        for report in reports:
            self.open_tickets.difference_update(report.done)
            self._problem, self._warning = report.problem, report.warning or self._warning
        self._owed_since = time.monotonic() if self.open_tickets else 0.0
        return [report.saved for report in reports if report.saved]

    def take_news(self) -> str:
        news, self._warning = self._problem or self._warning, ""
        return news

    def keep_running(self) -> None:
        if self._process and self._owed_since and time.monotonic() - self._owed_since > _STUCK_AFTER:
            log.error("the worker is stuck")
            self.stop(0)
        if self._process is None and time.monotonic() - self._started > _RESTART_PAUSE:
            self._started, self._owed_since, self._unread = time.monotonic(), 0.0, b""
            self._process = _start(self._data, "daemon.worker", subprocess.PIPE)
            assert self._process.stdin
            os.set_blocking(self._process.stdin.fileno(), False)
            self.submit(EVERYTHING, tracked=True)

    def finish(self, grace: float) -> None:
        """Have it save what it can in `grace` seconds, and end."""
        self.submit(EVERYTHING, tracked=True)
        self.stop(grace)

    def stop(self, grace: float) -> None:
        """Killing it loses nothing: what is not committed is still in the journal."""
        process, self._process = self._process, None
        self.open_tickets.clear()
        if process:
            try:
                process.communicate(timeout=grace)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


class SwitchedHandle:
    """A process that exists only while a file does: the indexer of agents' history, or the hub's syncer."""

    def __init__(self, data: DataDir, module: str, switch: str) -> None:
        self._data, self._module, self._switch = data, module, switch
        self._next_start = 0.0
        self._process: subprocess.Popen[bytes] | None = None

    def keep_running(self) -> None:
        if not self._is_on():
            self.stop()
            self._next_start = 0.0
        elif (
            self._process is None or self._process.poll() is not None
        ) and time.monotonic() >= self._next_start:
            self.stop()
            self._next_start = time.monotonic() + _SWITCHED_RESTART_PAUSE
            self._process = _start(self._data, self._module, subprocess.DEVNULL)

    def stop(self) -> None:
        """Killing it loses nothing: what is not committed is still where it came from."""
        process, self._process = self._process, None
        if process:
            process.kill()
            process.communicate()

    def _is_on(self) -> bool:
        return os.path.exists(self._switch)


class WebHandle(SwitchedHandle):
    """mw-serve, while config.toml asks for it. A change to its settings starts it again."""

    def __init__(self, data: DataDir) -> None:
        super().__init__(data, "serve.web.background", data.config)
        self._settings, self._text = Serve(), ""

    def _is_on(self) -> bool:
        # A broken config leaves it as it is.
        with suppress(MwError, ValueError):
            if (text := read_config(self._switch)) != self._text:
                self._text, settings = text, parse_config(text).serve
                if settings != self._settings:
                    self.stop()
                    self._settings, self._next_start = settings, 0.0
        return self._settings.enabled


def _start(data: DataDir, module: str, stdout: int) -> subprocess.Popen[bytes]:
    environment = os.environ | {DATA_DIR_VARIABLE: data.root}
    return subprocess.Popen(
        python_command(module), stdin=subprocess.PIPE, stdout=stdout, env=environment, cwd="/"
    )
