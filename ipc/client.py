"""The thin client. docs/protocol.md defines the messages."""

import time

from ..core.paths import DataDir
from . import fields
from .address import request_socket
from .zmtp import Connection

PROTOCOL = b"mw1"
OK, ERROR, LOCAL = b"ok", b"error", b"local"

# A healthy daemon answers a ping in well under a millisecond.
_DEADLINE = 0.4
LONGEST_WAIT = 120


def request(
    data: DataDir,
    verb: bytes,
    values: dict[str, object],
    *body: bytes,
    patience: float = 0,
    unless_readable: int | None = None,
) -> list[bytes]:
    """Return the reply's frames, status first. Raises OSError if the daemon is absent or silent.

    A request may take up to `patience` seconds, for as long as the daemon answers pings.
    It is given up, with InterruptedError, when the descriptor `unless_readable` has input first.
    """
    connection = Connection(request_socket(data), b"DEALER", _DEADLINE)
    try:
        connection.send([b"", PROTOCOL, verb, fields.pack(values), *body])
        for left in reversed(range(max(1, int(patience / _DEADLINE)))):
            try:
                return connection.receive(unless_readable)[1:]
            except TimeoutError:
                if not left or not ping(data):
                    break
        raise TimeoutError("the daemon did not answer in time")
    finally:
        connection.close()


def ping(data: DataDir) -> dict[str, str] | None:
    """The daemon's pid and build, if it answers."""
    try:
        return fields.unpack(request(data, b"ping", {})[1])
    except OSError:
        return None


def ask_for_hint(data: DataDir, failure: dict[str, object], output: bytes, seconds: float) -> dict[str, str]:
    """Empty if there is none, or if the daemon has not said so within `seconds`."""
    deadline = time.monotonic() + seconds
    try:
        connection = Connection(request_socket(data), b"DEALER", seconds / 2)
    except OSError:
        return {}
    try:
        connection.wait_at_most(deadline - time.monotonic())
        connection.send([b"", PROTOCOL, b"failure", fields.pack(failure), output])
        connection.wait_at_most(deadline - time.monotonic())
        _, status, answer = connection.receive()
        return fields.unpack(answer) if status == OK else {}
    except OSError:
        return {}
    finally:
        connection.close()


def send_receipt(
    data: DataDir, recording: str, *, closed: bool = False, wait: bool = False, patience: float = LONGEST_WAIT
) -> str:
    """Say that a journal has grown. Returns what keeps the daemon from saving, if anything does."""
    values: dict[str, object] = {"recording": recording, "closed": int(closed), "wait": int(wait)}
    return fields.unpack(request(data, b"receipt", values, patience=patience * wait)[1]).get("problem", "")
