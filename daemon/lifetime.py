"""Exactly one daemon per data directory: whoever holds the kernel lock."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..core.errors import MwError
from ..core.paths import DataDir, open_private
from ..ipc import client
from ..ipc.starter import start_daemon

# A daemon that holds the lock and stays silent this long is stopped or stuck.
_SILENCE = 3.0
LONGEST_START = 15.0
_LONGEST_STOP = 2.0


def lock_path(data: DataDir) -> str:
    return f"{data.run}/daemon.lock"


def claim(data: DataDir, *, take_over: bool = False) -> int | None:
    """Become the daemon, and return the lock. None if a healthy one is there and is to stay."""
    while True:
        lock = open_private(lock_path(data), os.O_RDWR)
        rival, since = None, time.monotonic()
        while not _try_lock(lock, fcntl.LOCK_EX):
            if take_over:
                _ask_to_stop(data)
            elif client.ping(data):
                os.close(lock)
                return None
            if (pid := _noted_pid(data)) != rival:
                rival, since = pid, time.monotonic()
            elif time.monotonic() - since > _SILENCE:
                if not _kill_holder(data):
                    raise MwError(f"{lock_path(data)} is held by a process that does not answer")
                since = time.monotonic()
            time.sleep(0.02)
        if holds(data, lock):
            os.ftruncate(lock, 0)
            os.write(lock, b"%d" % os.getpid())
            return lock
        os.close(lock)


def holds(data: DataDir, lock: int) -> bool:
    """False once the lock file has been deleted, since a rival can then lock a new one."""
    try:
        return os.path.samestat(os.fstat(lock), os.stat(lock_path(data)))
    except OSError:
        return False


def is_locked(data: DataDir) -> bool:
    try:
        with open(lock_path(data), "rb") as lock:
            return not _try_lock(lock.fileno(), fcntl.LOCK_SH)
    except (FileNotFoundError, NotADirectoryError):
        return False


def answering_pid(data: DataDir) -> int | None:
    answer = client.ping(data)
    return int(answer["pid"]) if answer else None


def start(data: DataDir) -> None:
    """Return once a daemon answers."""
    data.create()
    if client.ping(data):
        return
    if not start_daemon(data, at_once=True) or not within(LONGEST_START, lambda: client.ping(data)):
        raise MwError(f"the daemon did not start; {data.log} may say why")


def stop(data: DataDir) -> None:
    """Return once the daemon that runs now has gone."""
    if not is_locked(data):
        return
    pid = _noted_pid(data)

    def gone() -> bool:
        return not is_locked(data) or _noted_pid(data) != pid

    if not (within(_LONGEST_STOP, lambda: _ask_to_stop(data) or gone()) and within(_LONGEST_STOP, gone)):
        _kill_holder(data)
        if not within(_LONGEST_STOP, gone):
            raise MwError(f"{lock_path(data)} is held by a process that does not answer")


@contextmanager
def kept_away(data: DataDir) -> Iterator[None]:
    """Stop the daemon, and hold its lock: another that is still starting would take its place."""
    lock = open_private(lock_path(data), os.O_RDWR)
    try:
        while not _try_lock(lock, fcntl.LOCK_EX):
            stop(data)
        yield
    finally:
        os.close(lock)


def _ask_to_stop(data: DataDir) -> bool:
    try:
        return bool(client.request(data, b"stop", {}))
    except OSError:
        return False


def within(seconds: float, condition: Callable[[], object], *, every: float = 0.01) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(every)
    return True


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _noted_pid(data: DataDir) -> int | None:
    try:
        with open(lock_path(data), "rb") as lock:
            return int(lock.read(20))
    except (OSError, ValueError):
        return None


def _kill_holder(data: DataDir) -> bool:
    """The noted pid is only a hint. The process must really have our lock file open."""
    import psutil

    try:
        holder = psutil.Process(_noted_pid(data) or 0)
        lock = os.path.realpath(lock_path(data))
        if holder.pid == os.getpid() or all(file.path != lock for file in holder.open_files()):
            return False
        for process in (*holder.children(), holder):
            process.kill()
    except psutil.NoSuchProcess:
        return not is_locked(data)
    except psutil.Error:
        return False
    return True
