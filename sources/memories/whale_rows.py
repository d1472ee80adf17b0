"""The rows of a Rust MemoryWhale store, and their uids. Its row ids are reused, so none goes into a uid."""

import os
from contextlib import suppress

import msgspec

from ...core.uids import uid_of
from ..reader import epoch_ms

ENGINE = "memorywhale"
# The wrapper whose turns it stores.
TURN_ENGINE = "delphin"


def ms(stamp: str | None) -> int:
    """0 if it is not known."""
    return epoch_ms(stamp) or 0


def words_in(argv_json: str) -> list[str]:
    with suppress(ValueError):
        return msgspec.json.decode(argv_json, type=list[str])
    return []


def uid_of_log(name: str) -> str:
    return uid_of(ENGINE, "log", name)


class Run(msgspec.Struct, kw_only=True):
    id: int = 0
    command: str
    argv_json: str = ""
    cwd: str = ""
    created_at: str = ""
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    notes: str = ""
    capture_kind: str = "full"
    agent: str = ""
    repository_name: str | None = None

    @property
    def uid(self) -> str:
        # Without a fine time, only the outcome tells two runs of one command apart.
        outcome = () if "." in self.created_at else (str(self.exit_code), self.stdout, self.stderr)
        return uid_of(ENGINE, "run", self.created_at, self.command, self.argv_json, self.cwd, *outcome)


class Argument(msgspec.Struct):
    command_run_id: int
    position: int
    value: str


class SessionKey(msgspec.Struct, kw_only=True):
    transcript_path: str = ""
    started_at: str = ""
    cwd: str = ""

    @property
    def created_at(self) -> str:
        return self.started_at

    @property
    def log_name(self) -> str:
        return os.path.basename(self.transcript_path)

    @property
    def uid(self) -> str:
        # A log can be imported before it has a row.
        if self.log_name.startswith("session-") and self.log_name.endswith(".log"):
            return uid_of_log(self.log_name)
        return uid_of(ENGINE, "session", self.started_at, self.transcript_path, self.cwd)


class Session(SessionKey, kw_only=True):
    shell: str = ""
    transcript: str = ""
    notes: str = ""
    ended_at: str = ""
    status: str = "finished"
    project: str | None = None
    machine: str = ""
    repository_name: str | None = None


class Bookmark(msgspec.Struct, kw_only=True):
    label: str
    cwd: str = ""
    created_at: str = ""
    command_run_id: int | None = None
    session_id: int | None = None
    source_session_id: int | None = None
    author_kind: str = "human"
    author_name: str | None = None
    approved: int = 1
    status: str = "active"
    superseded_by_id: int | None = None
    expires_at: str = ""

    @property
    def uid(self) -> str:
        return uid_of(ENGINE, "note", self.created_at, self.label)


class Turn(msgspec.Struct, kw_only=True):
    session_id: str | int
    ts: str = ""
    direction: str
    text: str
    verdict: str | None = None
    cwd: str = ""
    turn_group_id: int | None = None

    @property
    def created_at(self) -> str:
        return self.ts

    @property
    def key(self) -> str:
        return uid_of(self.ts, self.direction, self.text)

    @property
    def uid(self) -> str:
        return uid_of(uid_of(TURN_ENGINE, str(self.session_id)), self.key)


class Document(msgspec.Struct, kw_only=True):
    title: str = ""
    content: str
    created_at: str = ""

    @property
    def key(self) -> str:
        return uid_of(self.created_at, self.title, self.content)

    @property
    def uid(self) -> str:
        return uid_of(ENGINE, "document", self.key)


class Link(msgspec.Struct, kw_only=True):
    from_id: int
    to_id: int
    relation: str = "related"
    created_at: str = ""


class Feedback(msgspec.Struct, kw_only=True):
    memory_id: int
    kind: str
    created_at: str = ""
    actor: str | None = None
    undone_at: str = ""


class Flag(msgspec.Struct, kw_only=True):
    left_memory_id: int
    right_memory_id: int
    score: float = 1.0
    status: str = "pending"
    created_at: str = ""
    reviewed_at: str = ""


class Case(msgspec.Struct, kw_only=True):
    id: int
    title: str
    observations: str = ""
    conclusion: str = ""
    unresolved_questions: str = ""
    status: str = "open"
    created_at: str = ""


class Recipe(msgspec.Struct, kw_only=True):
    id: int
    description: str
    cwd: str = ""
    args_json: str
    expected_criteria: str = ""
    created_at: str = ""


class Member(msgspec.Struct):
    command_run_id: int


class Knowledge(msgspec.Struct, kw_only=True):
    uid: str
    canonical_text: str
    kind: str
    project: str | None = None
    sensitivity: str = "sensitive"
    status: str = "proposed"
    created_at: str = ""
    valid_until: str = ""
