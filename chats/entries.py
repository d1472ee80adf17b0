"""What passes from reading to writing: redacted, and ready to store."""

from hashlib import sha256

import msgspec

from ..ingest.errors import FoundError
from ..sources.records import Usage
from ..store.bulk import Ready


def uid_of(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]


def number_of(*parts: str) -> int:
    return int(uid_of(*parts)[:15], 16)


class RunEntry(msgspec.Struct, gc=False):
    uid: str
    call_key: bytes
    # Columns of `runs`.
    row: dict[str, str | int | None]
    # Its identity, name and root.
    repository: tuple[str, str, str] | None
    streams: list[list[Ready]]
    errors: list[FoundError]


class TurnEntry(msgspec.Struct, gc=False):
    uid: str
    role: str
    at: int
    cwd: str | None
    project: str | None
    tool: str | None = None
    edited: str | None = None
    details: str | None = None
    digest: int = 0
    passages: list[Ready] = []
    run: RunEntry | None = None


class DocumentEntry(msgspec.Struct):
    uid: str
    path: str
    at: int
    cwd: str | None
    project: str | None
    digest: int
    passages: list[Ready]


class Part(msgspec.Struct):
    """Some of one conversation."""

    uid: str
    # Columns of `conversations`.
    row: dict[str, str | int | None]
    # Each by its uid.
    turns: dict[str, TurnEntry] = {}
    usage: dict[str, Usage] = {}


class Batch(msgspec.Struct):
    """A stretch of one file."""

    engine: str
    file_key: int = 0
    parts: list[Part] = []
    documents: list[DocumentEntry] = []
    # Roughly how much work it is to store, in bytes of text.
    weight: int = 0
    # How far the file has been read, if that has changed.
    cursor: bytes | None = None
    # On a file's last batch.
    is_last: bool = False
    version: str = ""
    tally: dict[str, int] = {}
    problem: str = ""
