"""What a decision holds."""

from datetime import datetime
from typing import Annotated, Literal, get_args

import msgspec

from ...core.records import moment
from ..notes import Note

KIND = "decision"
Source = Literal["manual", "claude-code", "cli", "hook"]
SOURCES = get_args(Source)


class Reasoning(msgspec.Struct, kw_only=True):
    """What its author writes."""

    task: str = ""
    intent: str = "Unspecified intent"
    summary: str = ""
    decision: str = "Unspecified decision"
    why: str = "Unspecified rationale"
    alternatives_rejected: list[str] = []
    risks: list[str] = []
    follow_ups: list[str] = []
    tags: list[str] = []


class Marks(msgspec.Struct, frozen=True):
    """Hashes by which a commit is known again once it has been rewritten, and the original has gone."""

    authorship: str
    subject: str
    # Empty if the commit changes nothing.
    patch: str
    # A sample of the changed lines.
    lines: list[int]
    # In seconds.
    authored_at: int


class Details(Reasoning, kw_only=True):
    """The `details` of its note."""

    # Shared by all its versions, and the id in an export.
    key: str
    updated_at: Annotated[int, msgspec.Meta(ge=-(1 << 45), le=1 << 47)]
    source: str
    repo_id: str | None = None
    repo_path: str | None = None
    repo_name: str | None = None
    branch: str | None = None
    commit: str | None = None
    marks: Marks | None = None
    files: list[str] = []
    transcript_path: str | None = None


class Decision(Reasoning, kw_only=True):
    id: int
    ref: str
    key: str
    state: str
    superseded_by: int | None
    author_name: str | None
    created_at: datetime
    updated_at: datetime
    repo_name: str | None
    repo_path: str | None
    branch: str | None
    # As it was saved.
    commit: str | None
    files: list[str]
    # How it was found, where that is not plain.
    reason: str | None = None


def details_of(note: Note) -> Details:
    return msgspec.convert(note.details, Details)


def reasoning_of(record: msgspec.Struct) -> Reasoning:
    return msgspec.convert({name: getattr(record, name) for name in Reasoning.__struct_fields__}, Reasoning)


def decision_of(note: Note, reason: str | None = None) -> Decision:
    own = {
        name: getattr(note, name) for name in ("id", "state", "superseded_by", "author_name", "created_at")
    }
    own |= {"ref": f"n:{note.id}", "updated_at": moment(note.details["updated_at"]), "reason": reason}
    return msgspec.convert(note.details | own, Decision)
