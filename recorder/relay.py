"""Moves bytes between the user's terminal and the shell's.

Each direction has its own bounded queue and is written only when it is ready, so neither can block
the other. Nothing that goes wrong on the recording side stops the flow.
"""

import os
import select
import termios
from collections.abc import Callable

from ..core.errors import describe
from .progress import Progress
from .tap import STARTING, Tap
from .terminal import own_nonblocking

_BATCH = 1 << 16
# A read this small means the shell has nothing more for now.
_SMALL_READ = 256
# After the shell has gone, a disowned job may go on printing for ever.
_MOST_LAST_BYTES = 1 << 18
_END_OF_INPUT_PAUSE = 0.25


class HangupError(Exception):
    """The user's terminal has gone."""


class Relay:
    def __init__(self, master: int, tap: Tap | None, progress: Progress) -> None:
        self.tap = tap
        self._master, self._progress = master, progress
        self._keyboard, self._screen = own_nonblocking(0, os.O_RDONLY), own_nonblocking(1, os.O_WRONLY)
        self._keyboard_is_terminal = os.isatty(0)
        self._to_shell = self._to_screen = b""
        self._shell_open = self._keyboard_open = True
        self.on_tap_failure: Callable[[], object] = lambda: None

    def run_until_readable(self, *watched: int) -> list[int]:
        master, keyboard, screen = self._master, self._keyboard, self._screen
        while True:
            readers, writers, patience = list(watched), [], None
            if self._to_screen:
                writers.append(screen)
            elif self._shell_open:
                readers.append(master)
                patience = self.tap.patience if self.tap else None
            if self._to_shell:
                writers.append(master)
            elif self._keyboard_open:
                readers.append(keyboard)
            elif patience is None:
                patience = _END_OF_INPUT_PAUSE
            readable, writable, _ = select.select(readers, writers, (), patience)
            if master in readable:
                self._read_shell()
            if keyboard in readable:
                self._read_keyboard()
            if writable:
                self._write_screen()
                self._write_shell()
            elif not readable:
                self._on_quiet()
            if ready := [descriptor for descriptor in watched if descriptor in readable]:
                return ready

    def drain(self, *watched: int) -> None:
        """Pass on the shell's last words, unless one of `watched` becomes readable first."""
        left = _MOST_LAST_BYTES
        while self._flush(watched) and self._shell_open and left > 0:
            if not select.select([self._master], (), (), 0.02)[0]:
                break
            left -= max(self._read_shell(), _SMALL_READ * 16)
        self._through_tap(lambda tap: tap.on_quiet(), b"")
        self._flush(watched)

    def show(self, data: bytes) -> None:
        self._to_screen += data
        self._write_screen()

    def _flush(self, watched: tuple[int, ...]) -> bool:
        while self._to_screen:
            if select.select(watched, [self._screen], ())[0]:
                return False
            self._write_screen()
        return True

    def _read_shell(self) -> int:
        chunks, size = [], 0
        self._progress.holds_bytes = True
        try:
            while size < _BATCH:
                chunk = os.read(self._master, _BATCH)
                chunks.append(chunk)
                size += len(chunk)
                if len(chunk) < _SMALL_READ:
                    self._shell_open = bool(chunk)
                    break
        except BlockingIOError:
            pass
        except OSError:
            self._shell_open = False  # Linux reports the end of a terminal as EIO
        data = b"".join(chunks)
        self._through_tap(lambda tap: tap.feed(data), data)
        return size

    def _through_tap(self, step: Callable[[Tap], bytes], untapped: bytes) -> None:
        shown = untapped
        if tap := self.tap:
            try:
                shown = step(tap)
            except Exception as error:
                self.tap = None
                self.on_tap_failure()
                shown += notice(f"recording stopped: {describe(error)}")
        self._progress.holds_bytes = False
        self.show(shown)

    def _read_keyboard(self) -> None:
        try:
            typed = os.read(self._keyboard, _BATCH)
        except BlockingIOError:
            return
        except OSError:
            typed = b""
        if not typed and self._keyboard_is_terminal:
            raise HangupError
        self._keyboard_open = bool(typed)
        self._to_shell += typed
        self._write_shell()
        if self.tap and self.tap.place == STARTING and (b"\r" in typed or b"\n" in typed):
            self.tap.enter_pressed()

    def _write_shell(self) -> None:
        try:
            if self._to_shell:
                self._to_shell = self._to_shell[os.write(self._master, self._to_shell) :]
        except BlockingIOError:
            pass
        except OSError:
            self._to_shell = b""

    def _write_screen(self) -> None:
        try:
            if self._to_screen:
                self._to_screen = self._to_screen[os.write(self._screen, self._to_screen) :]
        except BlockingIOError:
            pass
        except OSError as error:
            raise HangupError from error

    def _on_quiet(self) -> None:
        self._through_tap(lambda tap: tap.on_quiet(), b"")
        if not self._keyboard_open:
            # Piped input has ended. One Ctrl-D is lost if it arrives as the shell changes modes.
            self._to_shell = termios.tcgetattr(self._master)[6][termios.VEOF]


def notice(message: str) -> bytes:
    return f"mw: {message}\r\n".encode(errors="replace")
