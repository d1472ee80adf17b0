"""Records a tmux pane from the copy of its output that `pipe-pane` sends to our standard input."""

import fcntl
import os
import select
import termios

from ..core.paths import DataDir
from ..core.process import rename
from ..core.settings import CaptureSettings
from ..ipc import frames
from .adviser import PaneAdviser
from .courier import Courier
from .progress import Progress
from .tap import Tap
from .terminal import size_fields
from .writer import JournalWriter

_MOST_READERS = 10


def record_pane(
    data: DataDir, uid: str, token: str, terminal: str, pane: str, shell: str, cwd: str = ""
) -> None:
    """This process only holds the pipe, so that a reader that is killed can be replaced."""
    rename("mw-pane")
    settings = CaptureSettings(terminal=True)
    opening = settings.fields() | _size(terminal) | {"shell": shell, "cwd": cwd}
    writer = JournalWriter(data, opening, settings.output_cap, uid)
    progress = Progress()
    for _ in range(_MOST_READERS):
        if (reader := os.fork()) == 0:
            try:
                _PaneReader(writer, token, terminal, pane, {"command": shell, "cwd": cwd}, progress).run()
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(reader, 0)[1] == 0:
            return
    writer.event(frames.GAP, {})


class _PaneReader:
    def __init__(
        self,
        writer: JournalWriter,
        token: str,
        terminal: str,
        pane: str,
        shell: dict[str, object],
        progress: Progress,
    ) -> None:
        self._writer, self._terminal, self._pane, self._progress = writer, terminal, pane, progress
        self._courier = Courier(writer)
        adviser = PaneAdviser(writer, self._courier.hurry)
        self._tap = Tap(writer, token, shell, adviser, self._on_prompt, progress)
        self._tap.resume()

    def run(self) -> None:
        self._courier.start()
        size, progress = None, self._progress
        while True:
            if not select.select([0], (), (), self._tap.patience)[0]:
                self._tap.on_quiet()
                continue
            progress.holds_bytes = True
            data = os.read(0, 1 << 16)
            if not data:
                break
            # No SIGWINCH reaches us, so the size is asked for each time.
            if (now := _size(self._terminal)) and now != size:
                self._writer.event(frames.RESIZE, size := now)
            self._tap.feed(data)
            progress.holds_bytes = False
        self._writer.event(frames.CLOSE, {"unseen": 1})
        self._courier.finish()

    def _on_prompt(self, _directory: bytes) -> bytes:
        for problem in self._courier.news():
            import subprocess

            subprocess.run(["tmux", "display-message", "-t", self._pane, f"mw: {problem.replace('#', '##')}"])
        return b""


def _size(terminal: str) -> dict[str, object]:
    """Empty once the pane has closed."""
    try:
        descriptor = os.open(terminal, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    except OSError:
        return {}
    try:
        return size_fields(fcntl.ioctl(descriptor, termios.TIOCGWINSZ, bytes(8)))
    except OSError:
        return {}
    finally:
        os.close(descriptor)
