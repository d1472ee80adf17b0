"""Spares tests the two costs that are the same every time: loading our modules, and migrating a new store.

A command still gets a process of its own, with its own environment, directory and pipes, but that is forked
from one that has done the imports. Commands in terminals, `mw-run`, the daemon and tests that use the `cold`
fixture start from nothing.
"""

import contextlib
import functools
import gc
import importlib
import os
import pickle
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time

import apsw
from memorywhale.cli import launch
from memorywhale.core import process
from memorywhale.core.paths import DataDir
from memorywhale.store import database
from memorywhale.store.database import MIGRATIONS, Store

BIN = os.path.dirname(sys.executable)
LOCALE = "C.UTF-8"
PROGRAMS = {"mw": launch.mw, "mw-remember": launch.mw_remember, "mw-recover": launch.mw_recover}
# Besides the modules of the commands themselves.
PRELOADED = """
    chats.indexing cli.agent_hook cli.mistakes daemon.lifetime hooks.wiring ingest.emulator ingest.recording
    ingest.saving knowledge.notes recall.fixes.outcomes recall.history recall.search store.retention
"""

open_cold_store = Store.__init__


@functools.cache
def empty_store():
    with tempfile.TemporaryDirectory() as root:
        store = Store.__new__(Store)
        open_cold_store(store, DataDir(root))
        store.close()
        with open(store.data.store, "rb") as file:
            return file.read()


def open_warm_store(store, data):
    data.create()
    # Some tests bring migrations of their own.
    if database.MIGRATIONS == MIGRATIONS and not os.path.lexists(data.store):
        # If a rival is quicker or the directory is unfit, the product meets that by itself.
        with contextlib.suppress(OSError, apsw.Error), tempfile.NamedTemporaryFile(dir=data.local) as copy:
            copy.write(empty_store())
            copy.flush()
            with contextlib.closing(apsw.Connection(copy.name)) as connection:
                connection.execute(
                    "PRAGMA synchronous = OFF; UPDATE store_seed SET uid = lower(hex(randomblob(12)));"
                    "UPDATE profile_writer SET uid = lower(hex(randomblob(3)))"
                )
            os.link(copy.name, data.store)
    open_cold_store(store, data)


def can_run(argv, env):
    """Not if the environment would have a say in how Python starts, or in which `mw` it is."""
    return (
        argv[0] in PROGRAMS
        and shutil.which(argv[0], path=env.get("PATH", "")) == f"{BIN}/{argv[0]}"
        and env.get("LANG") == LOCALE
        and not any(name.startswith(("PYTHON", "LC_", "LD_")) for name in env)
    )


def run(argv, *, env, cwd, input, timeout):
    """As `subprocess.run` with `capture_output`."""
    argv, env = list(map(os.fsdecode, argv)), {name: os.fsdecode(value) for name, value in env.items()}
    (stdin, feed), (output, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
    ours, theirs = socket.socketpair()
    with _starting:
        socket.send_fds(_server(), [b"\0"], [stdin, stdout, stderr, theirs.fileno()])
    theirs.close()
    for descriptor in (stdin, stdout, stderr):
        os.close(descriptor)
    with ours, ours.makefile("rb") as replies:
        ours.sendall(pickle.dumps((argv, env, os.fspath(cwd))))
        pid = int(replies.readline())
        threading.Thread(target=_feed, args=(feed, input), daemon=True).start()
        try:
            ours.settimeout(timeout)
            printed = _read_to_end([output, errors], time.monotonic() + timeout)
            return subprocess.CompletedProcess(argv, int(replies.readline()), *printed)
        except TimeoutError:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            raise subprocess.TimeoutExpired(argv, timeout) from None
        finally:
            os.close(output)
            os.close(errors)


def _feed(descriptor, data):
    with contextlib.suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.write(data)


def _read_to_end(descriptors, deadline):
    read, poll = {descriptor: bytearray() for descriptor in descriptors}, select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    unfinished = len(descriptors)
    while unfinished:
        if not (ready := poll.poll(max(deadline - time.monotonic(), 0) * 1000)):
            raise TimeoutError
        for descriptor, _ in ready:
            read[descriptor] += (data := os.read(descriptor, 1 << 16))
            if not data:
                poll.unregister(descriptor)
                unfinished -= 1
    return list(map(bytes, read.values()))


_starting = threading.Lock()


@functools.cache
def _server():
    """It ends when this process does, which closes the socket."""
    ours, theirs = socket.socketpair()
    with theirs:
        command, env = [sys.executable, "-P", __file__], {"LANG": LOCALE, "HOME": os.devnull}
        _server.process = subprocess.Popen(command, stdin=theirs, stdout=subprocess.DEVNULL, env=env)
    return ours


def _serve():
    _load()
    requests, ended, channels = socket.socket(fileno=os.dup(0)), process.signal_pipe(signal.SIGCHLD), {}
    while True:
        if requests in select.select([requests, ended], [], [])[0]:
            if not (descriptors := socket.recv_fds(requests, 1, 4)[1]):
                return
            if not (pid := os.fork()):
                requests.detach()
                _become(*descriptors)
            *streams, channels[pid] = descriptors
            _tell(channels[pid], pid)
            for descriptor in streams:
                os.close(descriptor)
        else:
            os.read(ended, 4096)
        while channels and (ending := os.waitpid(-1, os.WNOHANG))[0]:
            channel = channels.pop(ending[0])
            _tell(channel, os.waitstatus_to_exitcode(ending[1]))
            os.close(channel)


def _tell(channel, number):
    with contextlib.suppress(OSError):
        os.write(channel, b"%d\n" % number)


def _load():
    from memorywhale.cli.app import PROGRAMS, mw
    from memorywhale.cli.registry import command_in
    from memorywhale.ingest.redaction import Redactor

    for name in mw.list_commands(None):
        mw.get_command(None, name)
    command_in(*PROGRAMS["mw-remember"])
    for name in PRELOADED.split():
        importlib.import_module(f"memorywhale.{name}")
    Redactor().field(b"compiles the patterns")
    empty_store()
    Store.__init__ = open_warm_store
    tempfile.tempdir = None
    gc.freeze()


def _become(stdin, stdout, stderr, channel):
    """Never returns: our launchers leave by `os._exit`, and anything they raise ends this script."""
    with open(channel, "rb") as request:
        argv, env, cwd = pickle.load(request)
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, descriptor in enumerate((stdin, stdout, stderr)):
        os.dup2(descriptor, number)
    os.closerange(3, 1024)
    sys.stdin = open(0, errors="surrogateescape", closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", errors="surrogateescape", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv = [f"{BIN}/{argv[0]}", *argv[1:]]
    # The kernel still reports what the server was started with.
    started_as, own = process.started_as, os.getpid()
    process.started_as = lambda pid: (sys.executable, sys.argv, dict(env)) if pid == own else started_as(pid)
    PROGRAMS[argv[0]]()


if __name__ == "__main__":
    _serve()
