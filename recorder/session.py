"""The relay process of one recorded shell: wires relay, tap and journal together, and ends them."""

import fcntl
import os
import signal
import termios
from collections.abc import Callable

from ..core.errors import warn
from ..core.process import shell_status, signal_pipe
from ..hooks.pausing import is_paused
from ..ipc import frames
from .adviser import Adviser
from .courier import Courier
from .progress import Progress
from .relay import HangupError, Relay, notice
from .tap import STARTING, Tap
from .terminal import OuterTerminal, size_fields
from .writer import JournalWriter

ENDING_SIGNALS = (
    signal.SIGHUP,
    signal.SIGTERM,
    signal.SIGALRM,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
# From the keeper: the shell's wait status, or this.
HANG_UP = b"hang up"


class Session:
    """What the keeper sets up once, and every relay that it forks inherits."""

    def __init__(
        self, terminal: OuterTerminal, writer: JournalWriter, token: str, hand_back: Callable[[], None] | None
    ) -> None:
        self.terminal, self.writer, self.token, self.hand_back = terminal, writer, token, hand_back
        self.master = self.shell_pid = -1
        self.shell_run: dict[str, object] = {}
        self.hooked = False


class RelayProcess:
    def __init__(self, session: Session, keeper: int, progress: Progress, *, record: bool) -> None:
        self._session, self._keeper = session, keeper
        self._writer, self._keeper_pid = session.writer, os.getppid()
        self._signals = signal_pipe(signal.SIGWINCH, signal.SIGCONT, *ENDING_SIGNALS)
        self._courier = Courier(session.writer)
        self._directory = b""
        self._window = b""
        self._has_prompted = False
        self._adviser = Adviser(session.writer, self._courier.hurry)
        tap = (
            Tap(session.writer, session.token, session.shell_run, self._adviser, self._on_prompt, progress)
            if record
            else None
        )
        self._relay = Relay(session.master, tap, progress)
        self._relay.on_tap_failure = self._stop_recording

    def run(self) -> None:
        self._resume()
        self._courier.start(None if self._session.hooked else self._follow_unhooked_shell)
        self._resize()
        closing: dict[str, object] = {}
        try:
            closing = self._relay_until_the_end()
        except HangupError:
            pass
        tap = self._relay.tap
        if tap and tap.place == STARTING:
            tap.begin_transcript()
        self._session.terminal.restore()
        if self._session.hand_back and os.getppid() != self._keeper_pid:
            self._session.hand_back()
        self._writer.event(frames.CLOSE, closing)
        self._courier.finish()
        for problem in self._courier.news():
            warn("mw", problem)

    def _resume(self) -> None:
        """Take up where a killed relay left off. The first one finds nothing to take up."""
        if (tap := self._relay.tap) is None:
            self._stop_recording()
            self._relay.show(notice("recording stopped: the recorder keeps failing"))
        elif not tap.resume() and not self._session.hooked:
            tap.begin_transcript()

    def _relay_until_the_end(self) -> dict[str, object]:
        """Returns the shell's status, if it ended by itself."""
        while True:
            ready = self._relay.run_until_readable(self._signals, self._keeper)
            if self._signals in ready:
                self._on_signals()
            if self._keeper in ready:
                try:
                    message = os.read(self._keeper, 64)
                except ConnectionResetError:
                    message = b""
                if not message or HANG_UP in message:
                    raise HangupError
                self._relay.drain(self._keeper)
                return (
                    {"by_itself": 1, "status": shell_status(int(message))}
                    if os.WIFEXITED(int(message))
                    else {}
                )

    def _on_signals(self) -> None:
        numbers = set(os.read(self._signals, 256))
        if numbers.intersection(ENDING_SIGNALS):
            raise HangupError
        if signal.SIGCONT in numbers:
            self._session.terminal.make_raw()
        self._resize()

    def _resize(self) -> None:
        window = self._session.terminal.window()
        if window != self._window:
            self._window = window
            fcntl.ioctl(self._session.master, termios.TIOCSWINSZ, window)
            self._writer.event(frames.RESIZE, size_fields(window))

    def _on_prompt(self, directory: bytes) -> bytes:
        if directory != self._directory:
            self._directory = directory
            self._follow(directory)
        news = self._courier.news()
        if not self._has_prompted and is_paused(self._writer.data):
            news.append("recording is paused; `mw unpause --all` resumes it")
        self._has_prompted = True
        return b"".join(map(notice, news))

    def _follow_unhooked_shell(self) -> None:
        self._follow(b"/proc/%d/cwd" % self._session.shell_pid)

    def _follow(self, directory: bytes) -> None:
        """Terminals open a new tab in the directory of the process that they started, which is us."""
        try:
            os.chdir(directory)
            os.write(self._keeper, directory + b"\0")
        except OSError:
            pass

    def _stop_recording(self) -> None:
        self._writer.event(frames.GAP, {})
        self._writer.event(frames.END, {"untimed": 1})
