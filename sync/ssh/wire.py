"""Frames between two `mw` processes: a length, then a kind and a body in compressed MessagePack."""

import os
import select
import time
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import zstandard

from ...core.errors import MwError, describe

# Goes up when a request or an answer changes so that another release would misread it.
PROTOCOL = 1
_LARGEST_FRAME = 512 << 20
_LONGEST_MESSAGE = 500
_T = TypeVar("_T")


class CutError(MwError):
    """The other end has gone."""


class SilenceError(MwError):
    pass


class GarbledError(MwError):
    pass


class RefusedError(MwError):
    """The other end's own words."""


def tame(text: str) -> str:
    """Another machine's words as one short line with no controls."""
    return describe(Exception(text.strip()[:_LONGEST_MESSAGE]))


class Wire:
    def __init__(self, source: int, sink: int, warn: Callable[[str], object] = print) -> None:
        self._source, self._sink, self._warn = source, sink, warn
        self._arrived = bytearray()
        # By the monotonic clock; and how long one wait may take.
        self.deadline: float | None = None
        self.patience: float | None = None
        os.set_blocking(sink, False)

    def send(self, kind: str, body: object = None) -> None:
        frame = zstandard.compress(msgspec.msgpack.encode((kind, body)), 1)
        self.write(len(frame).to_bytes(4) + frame)

    def receive(self, kind: str, shape: type[_T] | Any) -> _T:
        found, body = self.receive_any()
        if found != kind:
            raise GarbledError(f"{tame(found)!r} came in place of {kind!r}")
        return decoded(body, shape)

    def receive_any(self) -> tuple[str, msgspec.Raw]:
        """Passes warnings on, and raises a refusal."""
        while True:
            kind, body = decoded(self._frame(), tuple[str, msgspec.Raw])
            if kind == "refusal":
                message, is_usage = decoded(body, tuple[str, bool])
                refusal = RefusedError(tame(message))
                refusal.exit_code += is_usage
                raise refusal
            if kind != "warning":
                return kind, body
            self._warn(tame(decoded(body, str)))

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            self._wait(self._sink, select.POLLOUT)
            try:
                rest = rest[os.write(self._sink, rest) :]
            except BlockingIOError:
                continue
            except ConnectionError:
                raise CutError("the connection was cut") from None

    def line(self, longest: int) -> bytes:
        """A longer one comes in pieces."""
        while (end := self._arrived.find(b"\n", 0, longest)) < 0 and len(self._arrived) < longest:
            self._fill()
        return self._take(longest if end < 0 else end + 1)

    def read(self, size: int) -> bytes:
        """Up to so many bytes, and none at the end."""
        try:
            if not self._arrived:
                self._fill()
        except CutError:
            return b""
        return self._take(min(size, len(self._arrived)))

    def _frame(self) -> bytes:
        size = int.from_bytes(self._take(4))
        try:
            if size <= _LARGEST_FRAME:
                frame = self._take(size)
                if 0 <= zstandard.frame_content_size(frame) <= _LARGEST_FRAME:
                    return zstandard.decompress(frame)
        except zstandard.ZstdError:
            pass
        raise GarbledError(f"it is no frame, or one over {_LARGEST_FRAME >> 20} MB")

    def _take(self, size: int) -> bytes:
        while len(self._arrived) < size:
            self._fill()
        taken = bytes(self._arrived[:size])
        del self._arrived[:size]
        return taken

    def _fill(self) -> None:
        self._wait(self._source, select.POLLIN)
        try:
            data = os.read(self._source, 1 << 20)
        except ConnectionError:
            data = b""
        if not data:
            raise CutError("the connection was cut")
        self._arrived += data

    def _wait(self, descriptor: int, event: int) -> None:
        seconds = self.patience if self.deadline is None else self.deadline - time.monotonic()
        waiting = select.poll()
        waiting.register(descriptor, event)
        if (seconds is not None and seconds <= 0) or not waiting.poll(seconds and seconds * 1000):
            raise SilenceError("no answer in time")


def decoded(body: bytes | msgspec.Raw, shape: type[_T] | Any) -> _T:
    try:
        return msgspec.msgpack.decode(body, type=shape)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise GarbledError(tame(str(error))) from error
