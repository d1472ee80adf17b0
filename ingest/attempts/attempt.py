"""A run, as much of it as the learning of fixes needs."""

from typing import Any, NamedTuple

import msgspec

from ...core.exits import STOPPED
from ...core.uids import hash_of
from ...store.database import Store
from ..errors import FoundError, find_errors
from .roles import Role, directory_of, main_step, role_of
from .steps import Step, steps_of

_NO_FAULT = (0, *STOPPED)
_SELECT = """
    SELECT runs.id, command, coalesce(cwd, ''), exit_code, stage_exit_codes, status, started_at,
           coalesce(duration_ms, 0), session_id, agent, machine, coalesce(host, ''), capture_kind,
           coalesce(identity, ''), coalesce(worktree_root, ''), reported_failure
    FROM runs LEFT JOIN repositories ON repositories.id = repository_id
"""


class Attempt(NamedTuple):
    id: int = 0
    command: str = ""
    cwd: str = ""
    exit_code: int | None = None
    stage_exit_codes: str | None = None
    status: str = "finished"
    started_at: int = 0
    duration_ms: int = 0
    session_id: int | None = None
    agent: str = "terminal"
    machine: str = ""
    host: str = ""
    capture_kind: str = "full"
    repository: str = ""
    worktree_root: str = ""
    reported_failure: bool = False

    @property
    def ended_at(self) -> int:
        return self.started_at + self.duration_ms

    @property
    def root(self) -> str:
        return self.worktree_root or self.directory

    @property
    def place(self) -> int:
        """The same in every checkout of a repository."""
        return hash_of(self.repository or f"{self.host}:{self.directory}")

    @property
    def task(self) -> int:
        return hash_of(f"{self.machine}:{self.host}:{self.root}:{self.step and self.step.family}")

    @property
    def step(self) -> Step | None:
        return main_step(self.command)

    @property
    def directory(self) -> str:
        return directory_of(self.command, self.cwd)

    @property
    def has_failed(self) -> bool:
        """By its exit code, or by that of the first stage of a pipeline such as `make | tail`."""
        if self.exit_code is None:
            return bool(self.reported_failure) and not self.was_stopped
        if not self.stage_exit_codes:
            return self.exit_code not in _NO_FAULT
        stages = msgspec.json.decode(self.stage_exit_codes)
        if stages and self.step and self.step.program != "grep" and self.exit_code == 1 and not stages[0]:
            return "grep" not in self.command
        return any(code not in _NO_FAULT for code in (self.exit_code, *stages[:1]))

    @property
    def hides_its_status(self) -> bool:
        """Whether the line exits 0 even when its main step fails."""
        step = self.step
        return bool(step) and (not step.sets_status or (step.is_piped and not self.stage_exit_codes))

    @property
    def was_stopped(self) -> bool:
        return self.status == "interrupted" or (self.exit_code or 0) in STOPPED

    @property
    def can_have_errors(self) -> bool:
        """What `cat` or `git log` shows are other commands' errors."""
        shows = all(role_of(step) in (Role.LOOKS, Role.MOVES, Role.OPENS) for step in steps_of(self.command))
        compares = (
            bool(self.step) and self.exit_code == 1 and ("diff" in self.command or "cmp" in self.command)
        )
        return not shows or (self.has_failed and not compares)

    def errors_in(self, text: bytes) -> list[FoundError]:
        return find_errors(text, failed=self.has_failed) if text and self.can_have_errors else []


def attempts_where(store: Store, clause: str, *values: Any) -> list[Attempt]:
    return list(map(Attempt._make, store.rows(f"{_SELECT} {clause}", *values)))


def attempt(store: Store, run_id: int) -> Attempt:
    return attempts_where(store, "WHERE runs.id = ?", run_id)[0]
