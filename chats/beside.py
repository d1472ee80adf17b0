"""Running a generator on a second core."""

import multiprocessing
import queue
import signal
import threading
from collections.abc import Generator, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar

import msgspec

from ..core.errors import MwError

_T = TypeVar("_T")
_MOST_AHEAD = 48


def beside(items: Iterable[_T], kind: type[_T]) -> Generator[_T, None, None]:
    """`items` must not have been begun, and must not use the store."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_produce, args=(items, sender, receiver), daemon=True)
    process.start()
    sender.close()
    try:
        while packed := receiver.recv_bytes():
            yield msgspec.msgpack.decode(packed, type=kind)
    except EOFError:
        raise MwError("the process that reads the files has stopped; what it read is kept") from None
    finally:
        process.kill()
        process.join()
        receiver.close()


def _produce(items: Iterable[object], sender: Connection, unused: Connection) -> None:
    unused.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # A pipe holds too little for this side to go on while the other commits.
    ahead: queue.Queue[bytes] = queue.Queue(_MOST_AHEAD)

    def send() -> None:
        with suppress(OSError):
            for packed in iter(ahead.get, b""):
                sender.send_bytes(packed)
            sender.send_bytes(b"")

    (thread := threading.Thread(target=send, daemon=True)).start()
    for item in items:
        ahead.put(msgspec.msgpack.encode(item))
    ahead.put(b"")
    thread.join()
