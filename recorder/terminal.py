"""The user's own terminal: the one outside the recorded shell's."""

import fcntl
import os
import struct
import termios


class OuterTerminal:
    """Standard input and output, which need not be a terminal at all."""

    def __init__(self) -> None:
        self.name = os.ttyname(0) if os.isatty(0) else ""
        self.modes = termios.tcgetattr(0) if self.name else None

    def make_raw(self) -> None:
        """Without flushing, which would throw away what was typed ahead."""
        if self.modes is None:
            return
        iflag, oflag, cflag, lflag, ispeed, ospeed, characters = self.modes
        iflag &= ~(termios.IGNBRK | termios.BRKINT | termios.PARMRK | termios.ISTRIP | termios.IXON)
        iflag &= ~(termios.INLCR | termios.IGNCR | termios.ICRNL)
        lflag &= ~(termios.ECHO | termios.ECHONL | termios.ICANON | termios.ISIG | termios.IEXTEN)
        characters = list(characters)
        characters[termios.VMIN], characters[termios.VTIME] = 1, 0
        _set_modes([iflag, oflag & ~termios.OPOST, cflag, lflag, ispeed, ospeed, characters])

    def restore(self) -> None:
        if self.modes is not None:
            _set_modes(self.modes)

    def window(self) -> bytes:
        """The kernel's record of the size, pixels included."""
        for descriptor in (0, 1):
            try:
                return fcntl.ioctl(descriptor, termios.TIOCGWINSZ, bytes(8))
            except OSError:
                pass
        return struct.pack("HHHH", 24, 80, 0, 0)


def size_fields(window: bytes) -> dict[str, object]:
    rows, columns = struct.unpack_from("HH", window)
    return {"columns": columns, "rows": rows}


def own_nonblocking(descriptor: int, access: int) -> int:
    """The same terminal opened again, since a shared descriptor must never be made non-blocking."""
    if os.isatty(descriptor):
        try:
            is_controlling = os.tcgetpgrp(descriptor) > 0
        except OSError:
            is_controlling = False
        try:
            # After `su`, the device's own name is closed to us.
            path = "/dev/tty" if is_controlling else os.ttyname(descriptor)
            return os.open(path, access | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:
            pass
    return descriptor


def _set_modes(modes: list) -> None:
    try:
        termios.tcsetattr(0, termios.TCSANOW, modes)
    except termios.error:
        pass  # the terminal is gone
