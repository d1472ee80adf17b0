"""Hands long output to the user's pager. The launcher loads this, so short output must need no import."""

import os

from ..core.colour import can_redraw
from ..core.errors import warn
from ..core.queries import forwarded_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

# Beside the daemon's queries. Each prints its answer and ends: none asks, follows or shows progress.
_PAGED = ("audit", "config show", "github", "help", "profile diff", "profile show", "retention")
# Agents and build servers may give a command a terminal at which nobody sits.
_UNATTENDED = ("CI", "AI_AGENT", "CLAUDECODE", "CODEX_THREAD_ID", "CURSOR_AGENT", "GEMINI_CLI", "OPENCODE")


def pager_for(arguments: list[str]) -> "Pager | None":
    command = os.environ.get("MW_PAGER", os.environ.get("PAGER", "less")).strip()
    if command in ("", "cat") or not _is_for_reading(arguments) or not _is_attended():
        return None
    columns, rows = os.get_terminal_size(1)
    return Pager(command, columns, rows) if columns and rows else None


def _is_for_reading(arguments: list[str]) -> bool:
    if "--json" in arguments:
        return False
    if arguments[-1:] in (["--help"], ["-h"]):
        return True
    names = (" ".join(arguments[:2]), *arguments[:1])
    return bool(forwarded_name(arguments)) or any(name in _PAGED for name in names)


def _is_attended() -> bool:
    if not (can_redraw(1) and os.isatty(0) and os.environ.get("TERM")):
        return False
    try:
        # A command typed at a prompt leads the foreground job. One in a script or in the background does not.
        return os.tcgetpgrp(1) == os.getpid() and not any(map(os.environ.get, _UNATTENDED))
    except OSError:
        return False


def rows_of(text: bytes, columns: int) -> int:
    """How many rows of a terminal the text fills."""
    first, *coloured = text.decode(errors="replace").split("\x1b[")
    plain = first + "".join(piece.partition("m")[2] for piece in coloured)
    lines = plain.removesuffix("\n").expandtabs().split("\n")
    return sum(max(1, -(-_width(line, columns) // columns)) for line in lines)


def _width(line: str, columns: int) -> int:
    if len(line) <= columns // 2 or line.isascii() or max(line) < "\u2300":
        return len(line)
    from unicodedata import east_asian_width

    return len(line) + sum(east_asian_width(character) in "WF" for character in line)


class Pager:
    """Holds output back until it is known not to fit, then streams it."""

    def __init__(self, command: str, columns: int, rows: int) -> None:
        self._command, self._columns, self._rows = command, columns, rows
        self._held: bytes | None = b""
        self._process: Popen[bytes] | None = None
        self._warnings: list[str] = []

    def write(self, data: bytes) -> None:
        if self._held is not None:
            self._held = data = self._held + data
            # No screen holds more, even with a colour for each cell. The prompt needs a row too.
            if rows_of(data[: self._columns * self._rows * 64], self._columns) < self._rows:
                return
            self._held = None
            self._start()
        self._send(data)

    def warn(self, message: str) -> None:
        """The pager would draw over it."""
        if self._process:
            self._warnings.append(message)
        else:
            warn("mw", message)

    def close(self) -> None:
        if self._held:
            self._send(self._held)
        if self._process:
            import signal

            self._process.communicate()
            # A daemon that we start next would inherit it.
            signal.signal(signal.SIGINT, signal.default_int_handler)
        for message in self._warnings:
            warn("mw", message)

    def _send(self, data: bytes) -> None:
        """Raises BrokenPipeError once the user has quit the pager."""
        descriptor = self._process.stdin.fileno() if self._process and self._process.stdin else 1
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)

    def _start(self) -> None:
        import shutil
        import signal
        import subprocess

        program = self._command.split()[0]
        is_shell_code = any(character in program for character in "=$~'\"\\(")
        if not is_shell_code and not shutil.which(program):
            if self._command != "less":
                warn("mw", f"the pager {program!r} was not found; set MW_PAGER to another, or to cat")
            return
        # -R shows colours, and -X leaves the last page on the screen.
        environment = os.environ | {"LESS": f"-R {os.environ.get('LESS', '-FX')}"}
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", f"trap : INT\n{self._command}"], stdin=subprocess.PIPE, env=environment
        )
        # Ctrl-C is the pager's now. Were we to end first, it and the shell would share the keyboard.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
