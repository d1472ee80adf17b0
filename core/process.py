"""This process, as others see it."""

import _signal  # pyright: ignore[reportMissingImports]
import os
import sys


def rename(title: str) -> None:
    """Keep `python` out of our name and command line, so `pkill python` spares the user's terminals."""
    from setproctitle import setproctitle

    setproctitle(title)


def original_environment() -> dict[str, str]:
    """The environment as it was handed to us. Python adds LC_CTYPE to its own copy in the C locale."""
    if sys.platform != "linux":
        import psutil

        return psutil.Process().environ()
    with open("/proc/self/environ", "rb") as file:
        entries = (os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0"))
        return {name: value for name, equals, value in entries if name and equals}


def current_directory() -> str:
    """As the user's shell spells it, symbolic links kept. Empty if it has been removed."""
    try:
        logical = os.environ.get("PWD", "")
        if os.path.isabs(logical) and os.path.exists(logical) and os.path.samefile(logical, "."):
            return logical
        return os.getcwd()
    except OSError:
        return ""


def restore_default_signals() -> None:
    """Undo what Python ignores at start-up, which a child would inherit."""
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())


def signal_pipe(*numbers: int) -> int:
    """Turn signals into bytes, one each, on the returned descriptor. Ignored ones stay ignored (nohup)."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    _signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in numbers:
        if number == _signal.SIGCHLD or _signal.getsignal(number) != _signal.SIG_IGN:
            _signal.signal(number, lambda *_: None)
    return reader


def shell_status(wait_status: int) -> int:
    """The number a shell would put in `$?`."""
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code


def python_command(module: str, *arguments: str) -> list[str]:
    """Run one of our modules in this interpreter, whatever files are in the current directory."""
    return [sys.executable, "-P", "-m", f"memorywhale.{module}", *arguments]
