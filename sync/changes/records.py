"""The records that travel. They name each other by uid, and most fields are the columns of their row."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ...core.uids import uid_of

Uid = Annotated[str, Meta(pattern=r"\A[0-9A-Za-z_-]{1,64}\Z")]
# In milliseconds, within the years that Python can print.
Time = Annotated[int, Meta(ge=-62_000_000_000_000, le=253_402_300_799_999)]
Count = Annotated[int, Meta(ge=0, le=1 << 47)]
Number = Annotated[int, Meta(ge=-(1 << 63), le=(1 << 63) - 1)]
Version = Annotated[int, Meta(ge=-1, le=1 << 62)]
# As `Run.output_version`: it has none, or only what compaction left.
NO_OUTPUT = -1


class Passage(msgspec.Struct, omit_defaults=True, gc=False):
    """A piece of styled text. See the `passages` table."""

    text: str = ""
    title: str = ""
    stream: Literal[0, 1] = 0
    position: Count = 0
    size: Count = 0
    first_line: Count = 0
    times: bytes = b""
    is_searchable: bool = True


class Edit(msgspec.Struct, omit_defaults=True, gc=False):
    """Made between the failed `run` and the retry that holds this record."""

    run: Uid
    path: str
    is_named: bool
    changed_at: Time
    diff: str
    turn: Uid | None = None


class Error(msgspec.Struct, omit_defaults=True, gc=False):
    gist: str
    line: str
    specific: bool
    # Where to look for the retry. The receiver decides whether it is one.
    retry: Uid | None = None


class _Record(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False, tag=str.lower):
    uid: Uid
    project: str | None = None
    # The teammate that it came from.
    owner: str | None = None


class Tombstone(_Record, kw_only=True):
    pass


class Row(_Record, kw_only=True):
    machine: str
    version: Version = 0


class Memory(Row, kw_only=True):
    cwd: str | None = None
    passages: list[Passage] = []


class Session(Memory, kw_only=True):
    status: Literal["recording", "finished", "interrupted"]
    shell: str
    notes: str = ""
    started_at: Time
    ended_at: Time | None = None


class Run(Memory, kw_only=True):
    command: str
    argv: list[str] | None = None
    notes: str = ""
    session: Uid | None = None
    parent: Uid | None = None
    host: str | None = None
    agent: str = "terminal"
    capture_kind: str = "full"
    # Its identity, name and worktree.
    repository: tuple[str, str, str] | None = None
    status: Literal["running", "finished", "interrupted"] = "finished"
    exit_code: Number | None = None
    stage_exit_codes: list[int] | None = None
    started_at: Time
    duration_ms: Annotated[int, Meta(ge=-(1 << 42), le=1 << 42)] | None = None
    full_screen: bool = False
    binary: bool = False
    reads_memory: bool = False
    reported_failure: bool = False
    agent_session: str | None = None
    call_key: bytes | None = None
    call_uid: Uid | None = None
    # None if the output is that of `version`.
    output_version: Version | None = None
    # What the sender has worked out, which spares the receiver most runs. None if it has not looked yet.
    errors: list[Error] | None = None
    is_retry: bool = False
    edits: list[Edit] = []


class Note(Memory, kw_only=True):
    kind: str
    text: str
    details: dict[str, Any] = {}
    repository: str | None = None
    run: Uid | None = None
    session: Uid | None = None
    author_kind: Literal["human", "agent"]
    author_name: str | None = None
    review: Literal["pending", "approved"]
    status: Literal["active", "stale", "superseded"]
    valid_from: Time | None = None
    valid_to: Time | None = None
    created_at: Time
    superseded_at: Time | None = None
    superseded_by: Uid | None = None
    expires_at: Time | None = None


class Link(Row, kw_only=True):
    start: Uid
    end: Uid
    relation: str
    created_at: Time


class Feedback(Row, kw_only=True):
    memory: Uid
    kind: Literal["helpful", "irrelevant", "outdated", "contradicted"]
    actor: str | None = None
    created_at: Time
    undone_at: Time | None = None


class Conversation(Row, kw_only=True):
    engine: str
    native_id: str
    kind: str
    parent: str | None = None
    title: str | None = None
    cwd: str | None = None
    path: str | None = None
    opening: Number | None = None
    started_at: Time
    updated_at: Time


class Turn(Memory, kw_only=True):
    conversation: Uid
    # With the engine, enough to stand in for the conversation until it arrives.
    native_id: str
    engine: str
    position: Number
    role: str
    tool: str | None = None
    run: Uid | None = None
    edited: str | None = None
    details: dict[str, Any] | None = None
    digest: Number
    created_at: Time


class Usage(Row, kw_only=True):
    conversation: Uid
    native_id: str
    engine: str
    created_at: Time
    model: str
    provider: str
    tier: str
    input: Number
    output: Number
    cache_read: Number
    cache_write_5m: Number
    cache_write_1h: Number
    reasoning: Number
    cost: float | None = None


class Document(Memory, kw_only=True):
    engine: str
    path: str
    digest: Number
    created_at: Time


Record = Session | Run | Note | Link | Feedback | Conversation | Turn | Usage | Document | Tombstone


def kind_of(record: Record) -> str:
    return type(record).__name__.lower()


class Selection(msgspec.Struct, frozen=True):
    # None for all, with what belongs to no project. Letter case does not count.
    projects: tuple[str, ...] | None = None
    # `knowledge` is the user's own approved notes and fixes, with the links and feedback on those notes.
    # `output` adds their sessions and runs, whole.
    share: Literal["everything", "output", "knowledge"] = "everything"

    @property
    def key(self) -> str:
        """A cursor holds for one selection only."""
        names = ["*"] if self.projects is None else ["=", *sorted(set(self.projects))]
        return uid_of(self.share, *names)


class Since(msgspec.Struct):
    """What the receiver has."""

    cursor: str = ""
    holds: list[str] = []


class Batch(msgspec.Struct):
    records: list[Record]
    # Where to go on once these are in, and the name under which the receiver keeps that.
    cursor: str = ""
    source: str = ""
    # Whoever holds this mark has these records.
    mark: str = ""
