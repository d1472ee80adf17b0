"""`mw`: a recorded shell.

This process, the keeper, holds the shell's terminal open and otherwise sleeps. A forked relay does
the work. If the relay is killed the keeper forks another, and the shell never notices.
"""

import _socket
import gc
import os
import select
import signal
import time
from collections.abc import Callable

from ..core.errors import MwError, describe, warn
from ..core.paths import DATA_DIR_VARIABLE, DataDir
from ..core.process import (
    current_directory,
    original_environment,
    rename,
    restore_default_signals,
    shell_status,
    signal_pipe,
)
from ..core.settings import SESSION_VARIABLE, CaptureSettings
from ..core.uids import is_uid
from ..hooks.shells import hooked_command
from ..ipc.journal import Journal
from .progress import Progress
from .session import ENDING_SIGNALS, HANG_UP, RelayProcess, Session
from .shell import spawn, users_shell
from .terminal import OuterTerminal, size_fields
from .writer import JournalWriter

# Relays that may die within a minute before the next one only relays.
_MOST_FAILURES = 10
_LONGEST_GOODBYE = 1.0


class Launch:
    """How to start the shell. One that `hooks_itself` finds our marks through its start-up files."""

    def __init__(
        self, program: str, argv: list[str], environment: dict[str, str], *, hooks_itself: bool
    ) -> None:
        self.program, self.argv, self.environment = program, argv, environment
        self.hooks_itself = hooks_itself


def record_shell(notes: str = "") -> int:
    """Run the user's shell until it ends, and return its status."""
    shell, environment, data = users_shell(), original_environment(), DataDir.from_environment()
    if _is_recorded(data, environment):
        raise MwError("this terminal is being recorded already")
    try:
        return record(data, Launch(shell, [shell], environment, hooks_itself=False), notes)
    except (MwError, OSError) as error:
        warn("mw", f"{describe(error)}; this shell is not recorded")
        restore_default_signals()
        os.execve(shell, [shell], environment)


def record(
    data: DataDir, launch: Launch, notes: str = "", hand_back: Callable[[], None] | None = None
) -> int:
    """Raises only if the shell could not be started."""
    signals = signal_pipe(signal.SIGCHLD, *ENDING_SIGNALS)
    settings, terminal, cwd = CaptureSettings(terminal=True), OuterTerminal(), current_directory()
    if settings.problem:
        warn("mw", settings.problem)
    opening = settings.fields() | size_fields(terminal.window())
    opening |= {"shell": launch.program, "cwd": cwd, "notes": notes}
    # The pid lets a nested shell tell a live recorder from variables that have outlived theirs.
    token = f"{os.getpid()}x{os.urandom(8).hex()}"
    session = Session(terminal, JournalWriter(data, opening, settings.output_cap), token, hand_back)
    inside = launch.environment | {"MW_RECORDING": "1", "MW_TOKEN": token}
    inside[SESSION_VARIABLE] = session.writer.journal.uid
    if inside.get(DATA_DIR_VARIABLE) or data.root != DataDir.from_environment().root:
        inside[DATA_DIR_VARIABLE] = data.root  # a relative one would move with every `cd`
    hooked = launch.argv if launch.hooks_itself else hooked_command(launch.program, inside)
    try:
        child = spawn(launch.program, hooked or launch.argv, inside, terminal)
    except OSError:
        session.writer.journal.remove()
        raise
    # We reap the shell and close its terminal ourselves.
    child.terminated = child.closed = True
    session.master, session.shell_pid, session.hooked = child.fd, child.pid, hooked is not None
    session.shell_run = {"command": os.path.basename(launch.program), "cwd": cwd}
    os.set_blocking(child.fd, False)
    os.set_inheritable(child.fd, False)
    terminal.make_raw()
    rename("mw")
    # Otherwise the relay's garbage collector would copy the memory that it shares with us.
    gc.freeze()
    try:
        return _Keeper(session, signals).run()
    finally:
        terminal.restore()
        child.fileobj.close()


def _is_recorded(data: DataDir, environment: dict[str, str]) -> bool:
    uid = environment.get(SESSION_VARIABLE, "")
    is_our_terminal = os.isatty(0) and environment.get("MW_TTY") == os.ttyname(0)
    return is_our_terminal and "MW_TOKEN" in environment and is_uid(uid) and Journal(data, uid).is_alive()


class _Keeper:
    def __init__(self, session: Session, signals: int) -> None:
        self._session, self._signals = session, signals
        self._progress = Progress()
        self._failures: list[float] = []
        self._shell_status: int | None = None
        self._ending_signal = 0
        self._hang_up_by: float | None = None

    def run(self) -> int:
        while not self._watch(*self._fork_relay()):
            now = time.monotonic()
            self._failures = [failure for failure in self._failures if now - failure < 60] + [now]
            if len(self._failures) > 2 * _MOST_FAILURES:
                break
        if self._shell_status is not None:
            return shell_status(self._shell_status)
        # The kernel sends the shell its hangup when the terminal closes.
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, self._session.master)
        deadline = time.monotonic() + _LONGEST_GOODBYE
        while self._shell_status is None and time.monotonic() < deadline:
            time.sleep(0.005)
            self._check_shell()
        return 128 + (self._ending_signal or signal.SIGHUP)

    def _fork_relay(self) -> tuple[int, _socket.socket]:
        ours, theirs = _socket.socketpair()
        # Blocked until the relay has its own handlers; ours would report to the keeper.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGWINCH, *ENDING_SIGNALS))
        pid = os.fork()
        if pid == 0:
            status = 1
            try:
                ours.close()
                theirs.setblocking(False)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                record = len(self._failures) < _MOST_FAILURES
                relay = RelayProcess(self._session, theirs.fileno(), self._progress, record=record)
                signal.pthread_sigmask(signal.SIG_SETMASK, before)
                rename("mw-relay")
                relay.run()
                status = 0
            finally:
                os._exit(status)
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        theirs.close()
        return pid, ours

    def _watch(self, relay: int, link: _socket.socket) -> bool:
        """Sleep until this relay has ended. Returns whether it finished its work."""
        told = b""
        while True:
            self._check_shell()
            news = HANG_UP if self._ending_signal else b""
            news = news or (b"" if self._shell_status is None else b"%d" % self._shell_status)
            try:
                if news != told:
                    link.send(told := news)
                timeout = self._hang_up_by and max(0.0, self._hang_up_by - time.monotonic())
                readable = select.select([self._signals, link], (), (), timeout)[0]
                if not readable:
                    os.kill(relay, signal.SIGKILL)  # stuck, and we were told to go
                    break
                if self._signals in readable:
                    self._on_signals(relay)
                if link in readable and not self._follow(link.recv(1 << 16)):
                    break
            except ConnectionError:
                break
        link.close()
        return os.waitpid(relay, 0)[1] == 0 or bool(self._ending_signal)

    def _on_signals(self, relay: int) -> None:
        for number in os.read(self._signals, 256):
            if number != signal.SIGCHLD and not self._ending_signal:
                self._ending_signal, self._hang_up_by = number, time.monotonic() + 5 * _LONGEST_GOODBYE
                os.kill(relay, signal.SIGCONT)

    def _check_shell(self) -> None:
        if self._shell_status is None:
            pid, status = os.waitpid(self._session.shell_pid, os.WNOHANG | os.WUNTRACED)
            if pid and os.WIFSTOPPED(status):
                os.kill(pid, signal.SIGCONT)  # after `suspend`, nobody else could wake it
            elif pid:
                self._shell_status = status

    @staticmethod
    def _follow(directories: bytes) -> bool:
        """Go where the shell went. False once the relay has gone."""
        try:
            os.chdir(directories.removesuffix(b"\0").rpartition(b"\0")[2])
        except OSError:
            pass
        return bool(directories)
