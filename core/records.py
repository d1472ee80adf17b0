"""What operations return. Field names are the JSON contract."""

import time
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec

_EPOCH, _MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)


def moment(epoch_ms: int) -> datetime:
    return _EPOCH + _MILLISECOND * epoch_ms


def epoch_ms(when: datetime) -> int:
    return (when - _EPOCH) // _MILLISECOND


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Repository(msgspec.Struct, frozen=True):
    id: str
    name: str
    worktree_root: str


class Run(msgspec.Struct, kw_only=True):
    id: int
    command: str
    argv: list[str] | None
    cwd: str | None
    exit_code: int | None
    stage_exit_codes: list[int] | None
    status: Literal["running", "finished", "interrupted"]
    started_at: datetime
    duration_ms: int | None
    agent: str
    session_id: int | None
    parent_id: int | None
    host: str | None
    capture_kind: str
    notes: str
    project: str | None
    repository: Repository | None
    machine: str
    # Whether that is another machine than the store's.
    from_elsewhere: bool = False
    full_screen: bool
    binary: bool
    stored_bytes: int
    original_bytes: int

    @property
    def far_place(self) -> str | None:
        """Where it ran, unless that was on this machine."""
        if not self.from_elsewhere:
            return self.host
        return f"{self.host} via {self.machine}" if self.host else self.machine


class Session(msgspec.Struct, kw_only=True):
    id: int
    status: Literal["recording", "finished", "interrupted"]
    started_at: datetime
    ended_at: datetime | None
    notes: str
    shell: str
    cwd: str | None
    project: str | None
    machine: str
    from_elsewhere: bool = False
    run_count: int


class Edit(msgspec.Struct, frozen=True):
    path: str
    # Unified. Empty if only the file's name is known.
    diff: str


class Fix(msgspec.Struct, kw_only=True):
    # One line: the commands, or the files edited.
    summary: str
    commands: list[str]
    edits: list[Edit]
    # How often the error went away after it, and how often it was tried.
    worked: int
    tried: int
    # `historical` is one that failed when it was last tried. It is not offered.
    standing: Literal["confirmed", "possible", "historical"]
    # The latest time that it worked: the failure, the commands and the retry.
    failed_run_id: int
    step_run_ids: list[int]
    retry_run_id: int
    last_worked_at: datetime
    agent: str
    cwd: str | None
    # Whether it is edits alone, and whether it has only ever worked in other projects.
    by_edits: bool
    elsewhere: bool
    # Nothing in it names what the error is about.
    is_guess: bool
    # Where it last worked, if that was not this machine.
    machine: str | None = None
    # The error that it was learned from, if that was only a similar one.
    similar_error: str | None = None


class Lesson(msgspec.Struct, frozen=True):
    id: int
    text: str


class Advice(msgspec.Struct, kw_only=True):
    error: str
    fingerprint: str
    # In how many runs.
    seen: int
    # Best first.
    fixes: list[Fix]
    lessons: list[Lesson]
    # The newest other runs with this error.
    similar_run_ids: list[int]
    # How often it went away with nothing changed.
    flaky: int = 0
    muted: bool = False
