"""Recording a shell that has only just started, on its own request.

The outer shell waits for our one-line reply, and gives itself up only if that is `exit STATUS`. On any
other reply, or none, it goes on as a plain shell.
"""

import fcntl
import os
import signal

from ..core.errors import MwError, describe
from ..core.paths import DataDir
from ..core.process import started_as
from .keeper import Launch, record

# With anything else, the shell may have been given work to do, or code that would run twice.
_HARMLESS_OPTIONS = {"-i", "-l", "-il", "-li", "--login", "--interactive", "--posix", "--noprofile"}


def wrap(data: DataDir, shell_pid: int) -> str:
    """Run a twin of the outer shell on a recorded terminal."""
    launch = _twin_of(shell_pid)
    if launch is None:
        return "declined"
    # The shell holds our stdout to read the reply, and has closed our stderr against tracebacks.
    terminal = 0 if _is_open_for_writing(0) else os.open("/dev/tty", os.O_RDWR)
    for descriptor in (1, 2):
        os.dup2(terminal, descriptor)
    outer_group = os.getpgid(shell_pid)
    # Terminals open a new tab in the directory of the foreground group's leader, which has to be us.
    os.setpgid(0, 0)
    _give_terminal_to(os.getpid())
    try:
        return f"exit {record(data, launch, hand_back=lambda: _give_terminal_to(outer_group))}"
    except (MwError, OSError) as error:
        return f"problem {describe(error)}; this shell is not recorded"
    finally:
        _give_terminal_to(outer_group)


def repair(shell_pid: int) -> None:
    """After `kill -9` of the recorder, hand the outer shell a terminal that it can use."""
    import subprocess

    _give_terminal_to(os.getpgid(shell_pid))
    subprocess.run(["stty", "sane"])


def _twin_of(pid: int) -> Launch | None:
    """The same program, arguments and environment, so that login status and injected integrations survive."""
    program, argv, environment = started_as(pid)
    options = argv[1:]
    # VS Code's start-up file does nothing before it reads the user's, so it can run twice.
    if options[:1] == ["--init-file"] and "shellIntegration" in "".join(options[1:2]):
        options = options[2:]
    return (
        Launch(program, argv, environment, hooks_itself=True) if set(options) <= _HARMLESS_OPTIONS else None
    )


def _is_open_for_writing(descriptor: int) -> bool:
    return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR


def _give_terminal_to(group: int) -> None:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
    try:
        os.tcsetpgrp(0, group)
    except OSError:
        pass  # the terminal is gone
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
