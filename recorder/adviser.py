"""Asks the daemon for the hint after a failed command, and never waits long for it."""

import os
import time
from collections import deque
from collections.abc import Callable

from ..core.colour import wants_colour
from ..core.exits import STOPPED
from ..core.settings import daemon_allowed
from ..hooks.marks import Mark
from ..ipc import client, frames
from .sparing import has_error_sign
from .writer import JournalWriter

# The prompt may be held for 50 ms, and the shell in a tmux pane needs some of that.
_PATIENCE = 0.04
# Of the start of the output, and again of its end.
_KEPT_BYTES = 32 << 10
_LONGEST_COMMAND = 16 << 10
_MOST_REMEMBERED = 500
# For this many commands after a failure each is saved at once, since it may be the retry.
_WATCHED_COMMANDS = 20
_NO_FAULT = {b"", b"0", *(b"%d" % code for code in STOPPED)}


class Adviser:
    def __init__(self, writer: JournalWriter, hurry: Callable[[], None]) -> None:
        self._writer, self._hurry = writer, hurry
        self._start: Mark | None = None
        self._started = 0.0
        self._head = b""
        self._tail: deque[bytes] = deque()
        self._tail_size, self._has_gap = 0, False
        self._watched = 0
        self._shown: deque[str] = deque(maxlen=_MOST_REMEMBERED)
        self._is_dim = wants_colour(on_terminal=True)

    def begin(self, start: Mark | None) -> None:
        """None for a command that is not recorded."""
        self._start, self._started = start, time.monotonic()
        self._head, self._tail_size, self._has_gap = b"", 0, False
        self._tail.clear()

    def see(self, output: bytes) -> None:
        if (room := _KEPT_BYTES - len(self._head)) > 0:
            self._head, output = self._head + output[:room], output[room:]
        if output:
            self._tail.append(output)
        self._tail_size += len(output)
        while self._tail and self._tail_size - len(self._tail[0]) >= _KEPT_BYTES:
            self._tail_size -= len(self._tail.popleft())
            self._has_gap = True

    def end(self, done: Mark, *, at_line_start: bool) -> bytes:
        """Returns what the screen should get before the prompt."""
        line = self._line(done, at_line_start)
        return line and line + b"\r\n"

    def _line(self, done: Mark, at_line_start: bool) -> bytes:
        start, has_failed = self._start, not _NO_FAULT.issuperset([done.status, *done.stages.split()[:1]])
        if start is None:
            return b""
        # A program may log a traceback and still exit 0.
        has_failed |= done.status == b"0" and any(map(has_error_sign, (self._head, *self._tail)))
        hint = self._ask(start, done) if has_failed and self._head and daemon_allowed() else {}
        self.begin(None)
        if text := hint.pop("text", ""):
            self._shown.append(hint["fingerprint"])
            self._writer.event(frames.HINT, dict(hint))
        self._watched = _WATCHED_COMMANDS if has_failed else max(0, self._watched - 1)
        if self._watched:
            self._hurry()
        if not text:
            return b""
        line = f"\x1b[0;2mmw: {text}\x1b[0m" if self._is_dim else f"mw: {text}"
        # The next-line escape, since a pane's shell reads the hint as one line.
        return b"\x1bE" * (hint["mid_line"] == "1" and not at_line_start) + line.encode()

    def _ask(self, start: Mark, done: Mark) -> dict[str, str]:
        head, tail = self._head, b"".join(self._tail)
        if self._has_gap:
            head, tail = head[: head.rfind(b"\n") + 1], tail[tail.find(b"\n") + 1 :]
        failure: dict[str, object] = {
            "command": start.line[:_LONGEST_COMMAND],
            "cwd": start.cwd,
            "status": done.status,
            "stages": done.stages,
            "duration_ms": int((time.monotonic() - self._started) * 1000),
            "redact": int(os.environ.get("MEMORYWHALE_NO_REDACT") != "1"),
            "shown": " ".join(self._shown),
        }
        return client.ask_for_hint(self._writer.data, failure, head + tail, _PATIENCE)


class PaneAdviser(Adviser):
    """We cannot write into a pane's output, so its shell waits at a FIFO for a line, and prints it."""

    def __init__(self, writer: JournalWriter, hurry: Callable[[], None]) -> None:
        super().__init__(writer, hurry)
        self._fifo = writer.journal.hint_fifo
        self._waiting_shell: int | None = None
        try:
            os.mkfifo(self._fifo, 0o600)
        except OSError:
            pass  # a killed predecessor has made it, or the disk is full

    def end(self, done: Mark, *, at_line_start: bool) -> bytes:
        try:
            # This fails unless the shell has it open, so no line is left for a later prompt.
            self._waiting_shell = os.open(self._fifo, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            self._waiting_shell = None
        line = self._line(done, at_line_start)
        if self._waiting_shell is not None:
            try:
                os.write(self._waiting_shell, line + b"\n")
            except OSError:
                pass
            os.close(self._waiting_shell)
        return b""

    def _ask(self, start: Mark, done: Mark) -> dict[str, str]:
        return {} if self._waiting_shell is None else super()._ask(start, done)
