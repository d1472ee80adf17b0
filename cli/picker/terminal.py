"""Borrows a few rows of the terminal, and gives them back however the picker ends.

Between two drawings the cursor rests in the first of them, so one erase from there removes them all.
"""

import _signal as signal  # pyright: ignore[reportMissingImports]
import os
import termios

_FEWEST_ROWS, _MOST_ROWS = 7, 12
# Down a row in the same column, scrolling at the bottom.
_INDEX, _UP = "\x1bD", "\x1b[A"
_AT_ONCE = "\x1b[?2026h\x1b[?25l\x1b[?7l{}\x1b[?7h\x1b[?25h\x1b[?2026l"


class Terminal:
    def __init__(self, *, below: bool) -> None:
        """Starts `below` the cursor's row, or else in it."""
        self.descriptor, self._below = os.open("/dev/tty", os.O_RDWR), below
        self._modes = termios.tcgetattr(self.descriptor)
        self._alive, self._guard = self._start_guard()
        raw = [*self._modes[:6], list(self._modes[6])]
        raw[0] &= ~(termios.IXON | termios.ICRNL | termios.INLCR)
        raw[3] &= ~(termios.ICANON | termios.ECHO | termios.ISIG | termios.IEXTEN)
        raw[6][termios.VMIN], raw[6][termios.VTIME] = 1, 0
        termios.tcsetattr(self.descriptor, termios.TCSANOW, raw)
        self.columns = self.height = self._column = 0
        self._write(_INDEX * below)

    def measure(self) -> None:
        """Makes room for the rows, at first and after a resize."""
        size = os.get_terminal_size(self.descriptor)
        columns, spare = size.columns or 80, max((size.lines or 24) - 2, 2)
        # Half, so that they stay on screen, where they can be erased, when a narrower terminal wraps them.
        height = min(max(spare // 2, _FEWEST_ROWS), _MOST_ROWS, spare)
        if (columns, height) != (self.columns, self.height):
            # A narrower terminal has wrapped the query, and the cursor with it.
            erase = _UP * (self._column // columns) + "\r\x1b[J"
            self._write(erase + _INDEX * (height - 1) + _UP * (height - 1))
            self.columns, self.height, self._column = columns, height, 0

    def draw(self, lines: list[str], column: int) -> None:
        rows = "\x1b[B".join(f"\r\x1b[K{line}" for line in lines) + _UP * (len(lines) - 1)
        self._write(_AT_ONCE.format(f"{rows}\x1b[{column + 1}G"))
        self._column = column

    def close(self) -> None:
        os.close(self._alive)
        os.waitpid(self._guard, 0)

    def _start_guard(self) -> tuple[int, int]:
        """A second process tidies up when this one lets go, even by `kill -9`.

        It shares our output, which the shell reads to its end before it draws the prompt again.
        """
        ended, alive = os.pipe()
        if guard := os.fork():
            os.close(ended)
            return alive, guard
        try:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTTOU):
                signal.signal(number, signal.SIG_IGN)
            os.close(alive)
            os.read(ended, 1)
            self._write("\r\x1b[0m\x1b[J" + _UP * self._below)
            termios.tcsetattr(self.descriptor, termios.TCSANOW, self._modes)
        finally:
            os._exit(0)

    def _write(self, text: str) -> None:
        data = text.encode(errors="replace")
        while data:
            data = data[os.write(self.descriptor, data) :]
