"""`mw-run` and `mw-remember`: one command as a recording of its own."""

import os
import select
import signal
import subprocess

from ..core.errors import MwError, describe, warn
from ..core.paths import DataDir
from ..core.process import current_directory, original_environment, rename, signal_pipe
from ..core.settings import CaptureSettings
from ..hooks.pausing import is_paused
from ..ipc import frames
from .courier import Courier
from .writer import JournalWriter

_READ_BYTES = 1 << 16
# No pipe holds more, so anything beyond this comes from a job that the command left behind.
_MOST_LAST_BYTES = 1 << 20
# Saving more than this takes longer than a script should wait.
_MOST_BYTES_AWAITED = 256 << 10
_FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)
_FROM_THE_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)


def run_command(argv: list[str], *, cwd: str | None = None, notes: str = "") -> int:
    """Run a command with its output passed through and recorded. Returns its status."""
    if cwd is not None and not os.path.isdir(cwd):
        raise MwError(f"--cwd {cwd} is not a directory")
    signals = signal_pipe(signal.SIGCHLD, *_FORWARDED, *_FROM_THE_KEYBOARD)
    try:
        writer = (
            None if is_paused(DataDir.from_environment()) else _begin("mw-run", argv, cwd, {"notes": notes})
        )
    except (MwError, OSError) as error:
        warn("mw-run", f"{describe(error)}; this command is not recorded")
        writer = None
    courier = writer and Courier(writer)
    code = _run(argv, cwd, signals, writer, courier)
    status = code if code >= 0 else 128 - code
    if writer and courier:
        writer.event(frames.CLOSE, {"by_itself": 1, "status": status})
        courier.finish(linger=writer.printed < _MOST_BYTES_AWAITED)
        for problem in courier.news():
            warn("mw-run", problem)
    if code == -signal.SIGINT:
        # A shell stops its loop only for a child that died of Ctrl-C, not for one that exits 130.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    return status


def remember_command(
    argv: list[str], streams: tuple[bytes, bytes], *, cwd: str | None, exit_code: int | None, **details: str
) -> tuple[str, list[str]]:
    """Record a command that ran elsewhere. Returns its uid, and whatever keeps it from being stored."""
    if is_paused(DataDir.from_environment()):
        raise MwError("not remembered, since recording is paused; `mw unpause --all` resumes it")
    writer = _begin("mw-remember", argv, cwd, dict(details))
    for stream, text in enumerate(streams):
        for at in range(0, len(text), _READ_BYTES):
            writer.output(text[at : at + _READ_BYTES], stream)
    writer.event(frames.CLOSE, {"by_itself": 1, "status": exit_code, "untimed": 1})
    if writer.problem:
        writer.journal.remove()
        raise MwError(writer.problem.partition(": ")[2])
    courier = Courier(writer)
    courier.finish(wait=True)
    return writer.journal.uid, courier.news()


def _begin(program: str, argv: list[str], cwd: str | None, details: dict[str, object]) -> JournalWriter:
    settings = CaptureSettings(terminal=False)
    if settings.problem:
        warn(program, settings.problem)
    writer = JournalWriter(DataDir.from_environment(), settings.fields(), settings.output_cap)
    directory = os.path.normpath(os.path.join(current_directory(), cwd)) if cwd else current_directory()
    arguments = {f"argv.{number}": argument for number, argument in enumerate(argv)}
    writer.event(frames.START, details | arguments | {"cwd": directory})
    return writer


def _run(
    argv: list[str], cwd: str | None, signals: int, writer: JournalWriter | None, courier: Courier | None
) -> int:
    """Returns the exit code, or a signal's number negated."""
    environment = original_environment()
    if cwd:
        environment["PWD"] = os.path.abspath(cwd)
    try:
        # Descriptors stay open for the command: make's job server and `<(…)` rely on them.
        child = subprocess.Popen(
            argv, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, close_fds=False
        )
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        line = f"mw-run: {argv[0]}: {'command not found' if missing else error.strerror}\n"
        _pass_on(os.fsencode(line), frames.ERROR_OUTPUT, writer)
        return 127 if missing else 126
    if courier:
        courier.start()
    rename("mw-run")
    assert child.stdout and child.stderr
    pipes = {child.stdout: frames.OUTPUT, child.stderr: frames.ERROR_OUTPUT}
    left = _MOST_LAST_BYTES
    while left > 0:
        ended = child.poll() is not None
        readable = select.select([signals, *pipes], (), (), 0 if ended else None)[0]
        if not readable and ended:
            break
        for source in readable:
            if isinstance(source, int):
                _forward(os.read(signals, 256), child)
            else:
                data = os.read(source.fileno(), _READ_BYTES)
                left -= len(data) if ended else 0
                # When our reader has gone, closing the pipe lets the command find out the usual way.
                if not data or not _pass_on(data, pipes[source], writer):
                    del pipes[source]
                    source.close()
    for pipe, stream in pipes.items():
        # A background job still holds it, and would die of SIGPIPE once we are gone.
        subprocess.Popen(["/bin/cat"], stdin=pipe, stdout=stream + 1, stderr=subprocess.DEVNULL)
    return child.wait()


def _forward(numbers: bytes, child: "subprocess.Popen[bytes]") -> None:
    for number in numbers:
        if number in _FORWARDED or (number in _FROM_THE_KEYBOARD and not _is_in_foreground()):
            child.send_signal(number)


def _is_in_foreground() -> bool:
    """If so, the terminal has sent Ctrl-C to the command as well."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _pass_on(data: bytes, stream: int, writer: JournalWriter | None) -> bool:
    if writer:
        writer.output(data, stream)
    while data:
        try:
            data = data[os.write(stream + 1, data) :]
        except BlockingIOError:
            select.select((), [stream + 1], ())
        except OSError:
            return False
    return True
