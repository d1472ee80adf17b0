"""Just enough ZMTP 3.0 (rfc.zeromq.org/spec/23) to talk to the daemon without importing zmq.

Besides saving 40 ms, a plain socket tells at once when nobody is listening.
"""

import _socket
import os

_MORE, _LONG, _COMMAND = 1, 2, 4
_GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0")


class Connection:
    def __init__(self, path: str, socket_type: bytes, timeout: float) -> None:
        if os.stat(os.path.dirname(path)).st_uid != os.geteuid():
            raise PermissionError(f"{path} belongs to another account")
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        self._received = bytearray()
        try:
            self._socket.settimeout(timeout)
            self._socket.connect(path)
            ready = b"\x05READY\x0bSocket-Type" + len(socket_type).to_bytes(4) + socket_type
            self._socket.sendall(_GREETING + _frame(_COMMAND, ready))
            # libzmq drops a peer that sends a message before libzmq's own READY has left.
            while self._frames_from(len(_GREETING)) is None:
                self._read()
        except OSError:
            self.close()
            raise

    def send(self, frames: list[bytes]) -> None:
        self._socket.sendall(b"".join(_frame(_MORE, part) for part in frames[:-1]) + _frame(0, frames[-1]))

    def receive(self, unless_readable: int | None = None) -> list[bytes]:
        """The next message. After a TimeoutError it may be called again."""
        while (frames := self._frames_from(0)) is None:
            if unless_readable is not None:
                self._wait_beside(unless_readable)
            self._read()
        return frames

    def wait_at_most(self, seconds: float) -> None:
        self._socket.settimeout(max(seconds, 1e-4))

    def close(self) -> None:
        self._socket.close()

    def _wait_beside(self, other: int) -> None:
        from select import select

        ready = select([self._socket, other], (), (), self._socket.gettimeout())[0]
        if self._socket not in ready:
            raise InterruptedError if ready else TimeoutError

    def _read(self) -> None:
        data = self._socket.recv(1 << 17)
        if not data:
            raise ConnectionResetError("the daemon closed the connection")
        self._received += data

    def _frames_from(self, at: int) -> list[bytes] | None:
        """Take one message off the buffer, if all of it is there."""
        buffer, bounds, flags = self._received, [], _MORE
        while flags & _MORE:
            if at >= len(buffer):
                return None
            flags = buffer[at]
            start = at + (9 if flags & _LONG else 2)
            at = start + int.from_bytes(buffer[at + 1 : start])
            bounds.append((start, at))
        if at > len(buffer):
            return None
        frames = [bytes(buffer[start:end]) for start, end in bounds]
        del buffer[:at]
        return frames


def _frame(flags: int, body: bytes) -> bytes:
    if len(body) < 256:
        return bytes((flags, len(body))) + body
    return bytes((flags | _LONG,)) + len(body).to_bytes(8) + body
