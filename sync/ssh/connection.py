"""One run of the user's `ssh`, and its failures as one line each."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ...core.errors import MwError
from ...core.process import original_environment
from ...core.version import VERSION
from .machines import Machine
from .scripts import MARK, SERVE
from .wire import PROTOCOL, CutError, GarbledError, RefusedError, SilenceError, Wire, tame

# What a host's entry does for a person's session would be in the way of ours.
OPTIONS = ("-x", "-oRemoteCommand=none", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no")
_KEEP_ALIVE = ("-oServerAliveInterval=15", "-oServerAliveCountMax=4")
_LONGEST_LINE = 4096
_MOST_BANNER = 1 << 20
_TIME_TO_TYPE = 120
# For a step of its work, such as counting or merging a batch.
_LONGEST_SILENCE = 600
_SSH_FAILED = 255
Warn = Callable[[str], object]


class NotInstalledError(MwError):
    # The Rust MemoryWhale's, if that machine has one.
    database = ""


class Connection:
    """With `may_ask`, ssh can ask on the terminal for a password or about a host key."""

    def __init__(self, machine: Machine, script: str, warn: Warn, *, may_ask: bool) -> None:
        self.machine, self._may_ask, self._version = machine, may_ask, VERSION
        environment = original_environment()
        arguments = ["ssh", "-T", *OPTIONS, *_KEEP_ALIVE, f"-oConnectTimeout={machine.timeout}"]
        if not may_ask:
            arguments.append("-oBatchMode=yes")
            # A jump host's ssh is not given that option. It gets no terminal and no window to ask in.
            environment["SSH_ASKPASS_REQUIRE"] = "never"
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._ssh = subprocess.Popen(
                [*arguments, "--", machine.destination, script],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._complaints,
                env=environment,
                start_new_session=not may_ask,
            )
        except OSError as error:
            self._complaints.close()
            raise MwError(f"{machine.name}: cannot run ssh: {error.strerror}") from error
        assert self._ssh.stdin and self._ssh.stdout
        self._pipes = self._ssh.stdin, self._ssh.stdout
        source, sink = self._ssh.stdout.fileno(), self._ssh.stdin.fileno()
        self.wire = Wire(source, sink, lambda message: warn(f"{machine.name}: {message}"))
        self._allowed = machine.timeout + _TIME_TO_TYPE * may_ask
        self.wire.deadline = time.monotonic() + self._allowed

    def start(self, path: str) -> Iterator[tuple[str, str]]:
        """Gives the script its path. Yields the script's own lines, as a word and the rest."""
        if "\n" in path or "\0" in path:
            raise RefusedError(f"the path {path[:80]!r} has a line break")
        self.wire.write(os.fsencode(path) + b"\n")
        seen = 0
        while seen < _MOST_BANNER:
            seen += len(line := self.wire.line(_LONGEST_LINE))
            if line.startswith(f"{MARK} ".encode()):
                word, _, rest = os.fsdecode(line[len(MARK) + 1 : -1]).partition(" ")
                yield word, rest
        raise GarbledError("its start-up files print without end")

    def greet(self) -> None:
        database = ""
        for word, rest in self.start(self.machine.program):
            if word == "database":
                database = rest
            elif word == "missing":
                error = NotInstalledError(f"{self.machine.name}: {self._absence(tame(rest) if rest else '')}")
                error.database = database
                raise error
            elif word == "ready":
                protocol, _, self._version = tame(rest).partition(" ")
                if protocol != str(PROTOCOL):
                    raise GarbledError("it speaks another protocol")
                return

    def lift_deadline(self) -> None:
        self.wire.deadline, self.wire.patience, self._allowed = None, _LONGEST_SILENCE, _LONGEST_SILENCE

    def status(self, seconds: float = 2) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._ssh.wait(seconds)

    def stop(self) -> None:
        """May be called from another thread."""
        if self._ssh.poll() is None:
            with suppress(ProcessLookupError, PermissionError):
                # One that is asking has the terminal's echo off, and turns it on again for this signal.
                self._ssh.terminate() if self._may_ask else os.killpg(self._ssh.pid, signal.SIGKILL)

    @contextmanager
    def in_use(self) -> Iterator[Wire]:
        """Every failure inside that is the other machine's names it."""
        name = self.machine.name
        try:
            yield self.wire
        except CutError as error:
            raise CutError(f"{name}: {self.last_words()}") from error
        except SilenceError as error:
            raise MwError(f"{name}: no answer within {self._allowed} s") from error
        except GarbledError as error:
            if self._version != VERSION:
                advice = "install the same version on both"
                raise MwError(f"{name} has mw {self._version} and this is {VERSION}; {advice}") from error
            raise MwError(f"{name}: its answer cannot be read: {error}") from error
        except RefusedError as error:
            error.args = (f"{name}: {error}",)
            raise
        finally:
            self.stop()
            for each in (*self._pipes, self._complaints):
                each.close()
            if self.status() is None:
                self._ssh.kill()
                self._ssh.wait()

    def last_words(self) -> str:
        status = self.status()
        self._complaints.seek(max(0, self._complaints.seek(0, os.SEEK_END) - _LONGEST_LINE))
        lines = [
            line for line in self._complaints.read().decode(errors="replace").splitlines() if line.strip()
        ]
        if not lines or status is None or status < 0:
            return "the connection was cut"
        said = tame(lines[-1]).removeprefix("ssh: ").rstrip(".")
        if (
            status == _SSH_FAILED
            and not self._may_ask
            and ("denied" in said or "verification failed" in said)
        ):
            said += f"; `ssh {self.machine.destination}` must work without a question"
        return said

    def _absence(self, other: str) -> str:
        if other:
            return f"{other} is an older mw or another program; install mw {VERSION} there"
        if self.machine.program:
            return f"there is no program at {tame(self.machine.program)}"
        return f"mw was not found; install it there, or `mw config set ssh.programs.{self.machine.name} PATH`"


@contextmanager
def connected(machine: Machine, warn: Warn, *, may_ask: bool) -> Iterator[Wire]:
    """To the mw of one machine, for work that may take long."""
    connection = Connection(machine, SERVE, warn, may_ask=may_ask)
    with connection.in_use() as wire:
        connection.greet()
        connection.lift_deadline()
        yield wire
