"""Runs put into a store through the journal, and commands called in this process."""

from typing import NamedTuple

from memorywhale.cli import app
from memorywhale.cli.call import ForwardedCall
from memorywhale.ingest import saving
from memorywhale.ipc import frames
from memorywhale.ipc.messages import Caller
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store.database import Store


def record(box, *runs, notes="", **settings):
    """One session of (command, exit code, output)."""
    opening = {"notes": notes, "cwd": box.home, "shell": "/bin/sh"}
    writer = JournalWriter(box.data, opening | settings, 1 << 30)
    for command, status, output in runs:
        writer.event(frames.START, {"command": command, "cwd": box.home})
        data = output.replace("\n", "\r\n").encode()
        for at in range(0, len(data), 1 << 16):
            writer.output(data[at : at + (1 << 16)])
        writer.event(frames.END, {"status": status})
    writer.event(frames.CLOSE, {"by_itself": 1})
    writer.release()
    store = Store(box.data)
    saving.save_all(store)
    return store


class Answer(NamedTuple):
    status: int
    output: str
    errors: str


def mw(box, *arguments, **caller):
    """As the daemon would answer, without the cost of a process."""
    call = ForwardedCall(box.data, Caller(**caller), "")
    store = Store(box.data)
    call.store = lambda: store
    status = app._run(call, list(map(str, arguments)))
    return Answer(status, call.output.decode(), call.errors.decode())
