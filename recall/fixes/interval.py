"""What was done between a failure and its retry that could have mattered."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from ...ingest.attempts.attempt import Attempt, attempt, attempts_where
from ...ingest.attempts.retries import retry_of
from ...ingest.attempts.roles import Role, role_of, subcommand
from ...ingest.attempts.steps import Step, steps_of
from ...store.database import Store
from ...store.history_marks import HISTORY
from .subjects import names_a_subject

_MOST_RUNS_BETWEEN = 1000
_GIT_REMEDIES = ("add", "fetch", "init", "remote", "tag")
# Release tools and others complain of the repository's state in their own words.
_UNCLEAN = re.compile(
    r"(?i)\b(?:un(?:committed|staged)|not (?:yet )?committed|dirty (?:state|work|tree|repo)"
    r"|(?:tree|directory|repository) (?:is )?(?:not clean|dirty|unclean))"
)


class Action(NamedTuple):
    step: Step
    run: Attempt
    role: Role


class Interval:
    def __init__(self, store: Store, failed_id: int, retry: int | Attempt, error_line: str) -> None:
        """A retry that has just failed need not be stored yet."""
        self._store, self._line = store, error_line
        self.failed, self.retry = (
            attempt(store, failed_id),
            attempt(store, retry) if isinstance(retry, int) else retry,
        )
        self._failing, self._root = self.failed.step, self.failed.root
        self._is_about_git = bool(self._failing) and self._failing.program in ("gh", "git")
        self._is_about_git |= bool(_UNCLEAN.search(error_line))
        self.actions = _not_undone([*self._actions_between(), *self._actions_in_retry()])

    def has_tried(self, commands: tuple[str, ...]) -> bool:
        done = {each.step.text for each in self.actions} | {self.retry.step and self.retry.step.text}
        return bool(commands) and done.issuperset(commands)

    def _actions_between(self) -> Iterator[Action]:
        failed, retry = self.failed, self.retry
        between = attempts_where(
            self._store,
            "WHERE runs.id IN (SELECT id FROM runs WHERE started_at BETWEEN ?1 AND ?2"
            " ORDER BY started_at DESC LIMIT ?3) AND machine = ?4 AND coalesce(host, '') = ?5"
            " AND (worktree_root = ?6 OR instr(cwd || '/', ?6 || '/') = 1 OR session_id IN (?7, ?8)"
            " OR instr(command, 'install') OR instr(command, 'cd ')) AND NOT reads_memory AND runs.id != ?9"
            f" AND capture_kind != '{HISTORY}'"
            " AND NOT EXISTS (SELECT 1 FROM failures WHERE run_id = runs.id) ORDER BY started_at, runs.id",
            *(failed.started_at, retry.started_at, _MOST_RUNS_BETWEEN, failed.machine, failed.host),
            *(failed.root, failed.session_id, retry.session_id, retry.id),
        )
        first, last = (failed.started_at, failed.id), (retry.started_at, retry.id)
        for run in between:
            if not (first < (run.started_at, run.id) < last and (deeds := _deeds_of(run.command))):
                continue
            # A server that was started for the retry counts, however it ended later.
            is_serving = run.status == "running" or run.ended_at > retry.started_at
            if is_serving or not (run.has_failed or run.was_stopped):
                yield from filter(self._can_matter, (Action(step, run, role) for step, role in deeds))

    def _actions_in_retry(self) -> Iterator[Action]:
        """`pip install pyyaml && python app.py` is both."""
        steps, old = steps_of(self.retry.command), {step.text for step in steps_of(self.failed.command)}
        before = steps[: steps.index(self.retry.step)] if self.retry.step else ()
        deeds = _deeds_among(self.retry.command, [step for step in before if step.text not in old])
        return filter(self._can_matter, (Action(step, self.retry, role) for step, role in deeds))

    def _can_matter(self, action: Action) -> bool:
        run, role, failing = action.run, action.role, self._failing
        is_same_shell = run.session_id == self.retry.session_id
        if role == Role.SETS:
            return is_same_shell and (action.step.program != "alias" or self._is_related(action.step))
        if role == Role.RECORDS and not self._is_about_git:
            # A commit or a branch is named after the error without doing anything about it.
            verb = subcommand(action.step)
            return verb == "config" or (verb in _GIT_REMEDIES and self._is_related(action.step))
        may_be_a_retry = failing and role not in (Role.INSTALLS, Role.CHANGES)
        if may_be_a_retry and retry_of(failing, action.step, self._line):
            return False
        if run.root == self._root or f"{run.directory}/".startswith(f"{self._root}/"):
            return True
        was_typed_there = run.session_id and run.session_id in (self.failed.session_id, self.retry.session_id)
        if was_typed_there:
            return role == Role.INSTALLS or self._is_related(action.step)
        return role == Role.INSTALLS and self._is_related(action.step)

    def _is_related(self, step: Step) -> bool:
        return self._names_a_subject(" ".join(step.arguments) or step.text)

    def _names_a_subject(self, text: str) -> bool:
        return names_a_subject(text, self._line)


@lru_cache(2048)
def _deeds_of(line: str) -> tuple[tuple[Step, Role], ...]:
    return tuple(_deeds_among(line, steps_of(line)))


def _deeds_among(line: str, steps: Iterable[Step]) -> Iterator[tuple[Step, Role]]:
    """The steps that do more than look around."""
    move = ""
    for step in steps:
        if (role := role_of(step)) == Role.MOVES:
            # Without it `npm install` would read as if it ran at the top. An absolute one is only noise.
            is_needed = step.text != line and not "".join(step.operands).startswith(("/", "~"))
            move = f"{step.text} && " * is_needed
        elif role != Role.LOOKS:
            yield step._replace(text=move + step.text) if move else step, role


def _not_undone(actions: list[Action]) -> list[Action]:
    """A package that was installed and removed again changed nothing."""
    installed: dict[tuple[str, ...], int] = {}
    undone = set()
    for number, each in enumerate(actions):
        verb, package = subcommand(each.step), (each.step.program, *each.step.operands[1:])
        if verb in ("add", "i", "install"):
            installed[package] = number
        elif verb in ("remove", "uninstall") and package in installed:
            undone |= {installed.pop(package), number}
    return [each for number, each in enumerate(actions) if number not in undone]
