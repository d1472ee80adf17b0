"""What passes from reading to writing: redacted, and ready to store."""

import msgspec

from ..core.uids import uid_of
from ..ingest.errors import FoundError
from ..sources.records import Usage
from ..store.bulk import Ready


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
    # What its copies in forks have in common.
    copy_uid: str = ""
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
    # Of the conversation that it is a sub-agent of.
    parent_uid: str = ""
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
