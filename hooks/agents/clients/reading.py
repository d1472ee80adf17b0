"""What the readers share: decoding, and the reasons for storing nothing."""

import os
from typing import TypeVar

import msgspec

from ....sources.damage import repaired

_T = TypeVar("_T")

OTHER_EVENT = "the event is not the end of a tool call"
OTHER_TOOL = "the tool is not the shell"
NEVER_RAN = "the command was refused, so it never ran"
NO_DIRECTORY = "the input names no absolute directory"
WRONG_TYPE = "a field is missing or has the wrong type"
# The default of a field whose type depends on the tool. It is decoded once the tool is known.
ABSENT = msgspec.Raw(b"null")


class SkippedError(Exception):
    """Why a payload is not stored. It never quotes the payload."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise SkippedError(otherwise)


def decoded(text: bytes | msgspec.Raw, kind: type[_T]) -> _T:
    try:
        try:
            return msgspec.json.decode(text, type=kind, strict=False)
        except msgspec.ValidationError:
            raise
        except ValueError:
            return msgspec.json.decode(repaired(bytes(text)), type=kind, strict=False)
    except msgspec.ValidationError:
        raise SkippedError(WRONG_TYPE) from None
    except ValueError:
        raise SkippedError("the input is not complete JSON") from None
    except RecursionError:
        raise SkippedError("the input is nested too deeply") from None


def unquoted(value: msgspec.Raw) -> bytes | msgspec.Raw:
    """Some clients send an object as a string of JSON."""
    return decoded(value, str).encode() if is_string(value) else value


def is_string(value: msgspec.Raw) -> bool:
    return memoryview(value)[:1] == b'"'


def directory(base: str | None, chosen: str | None) -> str:
    """A call may choose its own, relative to the session's."""
    return os.path.join(base or "", chosen) if chosen else base or ""


def milliseconds(amount: float | None, unit: int = 1) -> int | None:
    return round(amount * unit) if amount is not None and abs(amount) < 1e15 else None
