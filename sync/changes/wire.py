"""Records, batches and cursors as bytes: a format number, then compressed MessagePack."""

from typing import Any

import msgspec
import zstandard

from ...core.errors import MwError
from ...store import texts
from .records import Batch

# Errors travel as they were read, so a change to the rules of their gists needs a new format.
FORMAT = 1
# Packed or unpacked. A batch is a few megabytes, unless one run is larger.
LARGEST_MESSAGE = 256 << 20
_MAGIC = b"MWc"


def encode(value: object) -> bytes:
    return b"%s%c%s" % (_MAGIC, FORMAT, texts.pack(msgspec.msgpack.encode(value)))


def decode(message: bytes, shape: Any = Batch) -> Any:
    """`shape` is the type that was encoded: `Batch`, `Record`, `Since` or any other that msgspec takes."""
    if len(message) <= len(_MAGIC) or not message.startswith(_MAGIC):
        raise MwError("the data is not a MemoryWhale message")
    refuse_newer(message[len(_MAGIC)])
    packed = memoryview(message)[len(_MAGIC) + 1 :]
    try:
        # The library unpacks no more than a frame declares.
        if not 0 <= zstandard.frame_content_size(packed) <= LARGEST_MESSAGE:
            raise MwError(f"the message is larger than the limit of {LARGEST_MESSAGE >> 20} MiB")
        return msgspec.msgpack.decode(zstandard.decompress(packed), type=shape)
    except (zstandard.ZstdError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MwError(f"the message is damaged: {error}") from error


def is_newer(message: bytes) -> bool:
    return message.startswith(_MAGIC) and message[len(_MAGIC) : len(_MAGIC) + 1] > bytes([FORMAT])


def refuse_newer(number: int) -> None:
    if number > FORMAT:
        raise MwError(f"the records have format {number}, but this mw reads up to {FORMAT}; upgrade it")
