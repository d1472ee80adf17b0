"""The daemon's side of the wire: requests checked and typed. docs/protocol.md defines them."""

from typing import Annotated

import msgspec

from ..core.uids import new_uid
from . import fields
from .client import PROTOCOL

LARGEST_FRAME = 4 << 20
_Uid = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{24}\Z")]


class Ping(msgspec.Struct):
    pass


class Stop(msgspec.Struct):
    pass


class Receipt(msgspec.Struct):
    recording: _Uid
    closed: bool = False
    wait: bool = False


class Caller(msgspec.Struct):
    """All that a command may know of whoever ran it. The daemon's own surroundings are no guide."""

    build: str = ""
    session: _Uid | None = None
    # Columns of the terminal; 0 when the output goes elsewhere.
    width: Annotated[int, msgspec.Meta(ge=0)] = 0
    colour: bool = False
    home: str = ""
    cwd: str = ""
    # The TZ variable, and its offset now in seconds, for spellings that name no zone.
    zone: str | None = None
    utc_offset: Annotated[int, msgspec.Meta(gt=-86400, lt=86400)] = 0
    # What a caller on another machine calls this one.
    remote: str = ""


class Query(msgspec.Struct):
    caller: Caller
    arguments: list[str]


class Failure(msgspec.Struct):
    """A recorder asks for the hint."""

    command: str
    cwd: str
    status: int
    stages: str = ""
    duration_ms: int = 0
    redact: bool = True
    # The fingerprints that this terminal has had a hint for.
    shown: Annotated[str, msgspec.Meta(pattern=r"\A(?:-?[0-9]{1,19}(?: |\Z))*+\Z")] = ""
    output: bytes = b""


class Hook(msgspec.Struct):
    """An agent's hook hands over its input."""

    client: str = ""
    # The same if the hook gives up on the daemon and stores the command itself.
    delivery: _Uid | None = None
    # The hook's own directory, for an input that names none.
    cwd: str = ""
    build: str = ""
    # The recorded terminal that the agent runs in, which may be paused.
    session: str = ""
    hints: bool = True
    # Every field that was sent, the capture's settings among them.
    settings: dict[str, str] = {}
    payload: bytes = b""
    # The journal that it is to be written to.
    recording: str = ""


Request = Ping | Stop | Receipt | Query | Failure | Hook
_TYPES = {
    b"ping": Ping,
    b"stop": Stop,
    b"receipt": Receipt,
    b"query": Caller,
    b"failure": Failure,
    b"hook": Hook,
}


def caller_of(values: dict[str, object]) -> Caller:
    """As the daemon would have read these fields."""
    return msgspec.convert(fields.unpack(fields.pack(values)), Caller, strict=False)


def decode(frames: list[bytes]) -> Request:
    """Raises ValueError, with a sentence for the sender."""
    if frames[:1] != [PROTOCOL]:
        raise ValueError(f"the first frame must be {PROTOCOL.decode()}, the protocol that this daemon speaks")
    if len(frames) < 3:
        raise ValueError("a request has three frames at least: protocol, verb and fields")
    if frames[1] not in _TYPES:
        raise ValueError(f"unknown verb {frames[1][:40].decode(errors='replace')!r}")
    try:
        request = msgspec.convert(fields.unpack(frames[2]), _TYPES[frames[1]], strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from error
    if isinstance(request, Caller):
        return Query(request, [argument.decode(errors="replace") for argument in frames[3:]])
    if isinstance(request, Failure):
        request.output = b"".join(frames[3:])
    if isinstance(request, Hook):
        request.settings, request.payload = fields.unpack(frames[2]), b"".join(frames[3:])
        request.recording = new_uid()
    return request
