"""This process, as others see it."""

import _signal  # pyright: ignore[reportMissingImports]
import os
import sys


def rename(title: str) -> None:
    """Keep `python` out of our name and command line, so `pkill python` spares the user's terminals."""
    if sys.platform != "linux":
        from setproctitle import setproctitle  # pyright: ignore[reportMissingImports]

        return setproctitle(title)
    # That library imports `logging`, which would add 8 ms and megabytes to every terminal.
    try:
        with open("/proc/self/comm", "wb") as name, open("/proc/self/stat", "rb") as stat:
            name.write(title.encode())
            start, end = map(int, stat.read().rpartition(b")")[2].split()[45:47])
        with open("/proc/self/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), title.encode().ljust(end - start, b"\0")[: end - start], start)
    except (OSError, ValueError):
        pass  # a sandbox may forbid it, and it is only a name
    return None


def original_environment() -> dict[str, str]:
    """The environment as it was handed to us. Python adds LC_CTYPE to its own copy in the C locale."""
    return started_as(os.getpid())[2]


def started_as(pid: int) -> tuple[str, list[str], dict[str, str]]:
    """The program, arguments and environment that a process was started with."""
    if sys.platform != "linux":
        import psutil

        process = psutil.Process(pid)
        return process.exe(), process.cmdline(), process.environ()

    def words(name: str) -> list[str]:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return os.fsdecode(file.read()).split("\0")[:-1]

    entries = (entry.partition("=") for entry in words("environ"))
    environment = {name: value for name, equals, value in entries if name and equals}
    return os.readlink(f"/proc/{pid}/exe"), words("cmdline"), environment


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
    """Undo what Python ignores, and a shell in `$(…)`, since a child would inherit it."""
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGTSTP, _signal.SIGTTIN, _signal.SIGTTOU):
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
