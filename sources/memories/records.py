"""What the memory tools' rows are translated into. Nothing here is redacted yet. Times are milliseconds."""

from typing import Any, NamedTuple

import msgspec

# Reasons to skip a record. Each follows a number.
DAMAGED = "damaged"
NOT_UTF8 = "not in UTF-8; save the file as UTF-8 and import it again"
NO_TEXT = "without any text"
LOOSE = "referring to a memory that is not here"


class Name(NamedTuple):
    """A memory, whether or not it has arrived."""

    source: str
    uid: str


class Fact(msgspec.Struct, kw_only=True):
    world: str
    user: str | None = None
    external: bool = False
    source: str | None = None
    confidence: float | None = None
    # `NAME:TYPE`, and `ALIAS=NAME`.
    entities: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()


class Note(msgspec.Struct, kw_only=True):
    """A lesson, unless it has a `fact` or an `asset`."""

    uid: str
    text: str = ""
    tags: list[str] = []
    fact: Fact | None = None
    # With the field names of `mw asset register`.
    asset: dict[str, Any] | None = None
    cwd: str = ""
    project: str | None = None
    run: Name | None = None
    session: Name | None = None
    author_kind: str = "human"
    author_name: str | None = None
    review: str = "approved"
    status: str = "active"
    # Hidden from agents where it came from. Only a pending note is that here.
    is_private: bool = False
    created_at: int
    superseded_at: int | None = None
    valid_from: int | None = None
    valid_to: int | None = None
    expires_at: int | None = None


class Succession(msgspec.Struct):
    old: Name | None
    new: Name | None


class Link(msgspec.Struct):
    start: Name | None
    end: Name | None
    relation: str
    created_at: int


class Flag(msgspec.Struct):
    start: Name | None
    end: Name | None
    created_at: int
    score: float = 1.0
    # Else the two give one thing different values.
    is_by_wording: bool = False
    status: str = "pending"
    reviewed_at: int | None = None


class Feedback(msgspec.Struct):
    memory: Name | None
    kind: str
    actor: str | None
    created_at: int
    undone_at: int | None


class Case(msgspec.Struct):
    uid: str
    title: str
    observations: str
    conclusion: str
    unresolved: str
    status: str
    created_at: int
    runs: list[Name]


class Recipe(msgspec.Struct):
    uid: str
    description: str
    criteria: str
    argv: list[str]
    cwd: str
    created_at: int
    runs: list[Name]


class Document(msgspec.Struct):
    key: str
    title: str
    text: str
    created_at: int
    cwd: str = ""


Record = Document | Note | Succession | Link | Flag | Feedback | Case | Recipe
