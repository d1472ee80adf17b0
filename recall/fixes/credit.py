"""Which of the things done between a failure and its retry gets the credit."""

import re
from itertools import takewhile
from typing import NamedTuple

from ...core.records import Edit
from ...ingest.attempts.attempt import attempt
from ...ingest.attempts.retries import Retry, retry_of
from ...ingest.attempts.roles import Role, role_of, subcommand
from ...ingest.attempts.steps import Step, steps_of
from .bystanders import did_nothing, was_prescribed
from .caution import is_reckless, reaches_out, swaps_the_code
from .interval import Action, Interval

# With more than this done, and none of it naming what the error is about, any guess may be wrong.
_MOST_UNRELATED_COMMANDS, _MOST_UNRELATED_FILES = 4, 6
_LONGEST_WRITING_COMMAND = 100
_MOST_EARLIER_TRIES = 8
_PROSE = re.compile(r"(?i)\.(?:md|rst|adoc)$|(?:^|/)(?:readme|todo|notes|changelog|licen[cs]e)(?:\.txt)?$")
_ASSERTS = re.compile(r"(?i)assert|\bexpect")
_PREPARES = re.compile(
    r"(?i)setup|install|init|gen|build|config|bootstrap|migrat|deps|prepare|provision|start|serve|fetch"
    r"|download|seed|fix|repair|reset|sync|update|compile|create|enable|login|auth"
)


class Credit(NamedTuple):
    """Empty when nothing was done."""

    # The commands that name the fix, and those together with the others that changed something.
    key: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    run_ids: tuple[int, ...] = ()
    edits: tuple[Edit, ...] = ()
    # Nothing in it names what the error is about.
    is_guess: bool = False
    # A test that fails now and then passes after any command, so once is no evidence.
    needs_repeating: bool = False


class Episode(Interval):
    """One failure, its retry, and all that was done in between."""

    def credit(self) -> Credit | None:
        """None when what was done does not tell."""
        amended, (edits, generators) = self._amendment(), self._edits()
        changes = self._having(Role.INSTALLS, Role.SETS, Role.CHANGES, Role.RECORDS)
        if related := [each for each in changes if self._is_related(each.step)] or generators:
            kinds = {_kind(each.step) for each in related}
            others = [each for each in changes if _kind(each.step) not in kinds]
            return self._credit(related[-2:], [*others, *amended])
        if amended and self._names_a_subject(self._changed_by(amended[0].step)):
            return self._credit(amended, changes)
        is_aimed = any(is_named or self._names_a_subject(edit.diff) for edit, is_named in edits.items())
        rivals = self._having(Role.INSTALLS, Role.SETS) if is_aimed else changes
        if len(edits) > _MOST_UNRELATED_FILES and not is_aimed:
            return None
        if edits and not rivals and not amended:
            return self._credit(self._writing_commands(edits), [], tuple(edits), is_guess=not is_aimed)
        # What was only removed has to be made again.
        scripts_at = min((each.run.started_at for each in self._having(Role.RUNS)), default=0)
        is_unfinished = all(
            each.step.program == "rm" and each.run.started_at <= scripts_at for each in changes
        )
        chosen = [*changes, *self._scripts(alone=is_unfinished and not amended), *amended]
        chosen += self._writing_commands(edits) if edits else self._having(Role.WRITES)
        if len({each.step.text for each in chosen}) > _MOST_UNRELATED_COMMANDS:
            return None
        if chosen:
            return self._credit(self._without_vain_tries(chosen), chosen, tuple(edits), is_guess=True)
        return Credit() if self._was_left_alone() else None

    def _credit(
        self, key: list[Action], others: list[Action], edits: tuple[Edit, ...] = (), *, is_guess: bool = False
    ) -> Credit | None:
        if not all(map(self._may_be_offered, key)):
            return None
        every = [*filter(self._may_be_offered, others), *key]
        run_ids = tuple(sorted({each.run.id for each in every}))
        is_test = (
            self.failed.step and role_of(self.failed.step) == Role.CHECKS and _ASSERTS.search(self._line)
        )
        is_aside = all(
            each.role not in (Role.SETS, Role.WRITES) and each.step != self.retry.step for each in key
        )
        is_weak = bool(is_guess and is_test and key and is_aside)
        return Credit(_texts(key), _texts(every), run_ids, edits, is_guess, is_weak)

    def _without_vain_tries(self, chosen: list[Action]) -> list[Action]:
        *earlier, last = sorted(chosen, key=lambda each: (each.run.started_at, each.run.id))
        if earlier and was_prescribed(self._store, self.failed.id, last.step):
            earlier = [each for each in earlier if each.step.program != last.step.program]
        alone = [each for each in earlier if len(steps_of(each.run.command)) == 1]
        idle = [each for each in alone if did_nothing(self._store, each.run.id)]
        return [*(each for each in earlier if each not in idle), last]

    def _may_be_offered(self, action: Action) -> bool:
        step, failing = action.step, self.failed.step
        if reaches_out(step) and not (
            self._is_related(step) or (failing and failing.program == step.program)
        ):
            return False
        return not is_reckless(step, self._line) and (self._is_about_git or not swaps_the_code(step))

    def _was_left_alone(self) -> bool:
        """An error is flaky only if an edit would have been seen. A look that cannot tell leaves a mark."""
        return (
            not self._having(Role.RUNS, Role.OPENS)
            and self.failed.directory == self.retry.directory
            and not self._store.row("SELECT 1 FROM edits WHERE run_id = ?1 AND retry_id = ?1", self.retry.id)
        )

    def _having(self, *roles: Role) -> list[Action]:
        return [each for each in self.actions if each.role in roles]

    def _scripts(self, *, alone: bool) -> list[Action]:
        """Of the programs whose effect is unknown, those that look like a remedy, or the only one."""
        scripts = self._having(Role.RUNS)
        said = set(re.findall(r"[\w.+-]*\w", self._line))
        # Many a message says what to run.
        likely = [
            each
            for each in scripts
            if each.step.program in said and not self._is_the_failing_program(each.step)
        ]
        likely = likely or [
            each for each in scripts if self._is_related(each.step) or _PREPARES.search(each.step.text)
        ]
        return likely or (scripts if alone and len(scripts) == 1 else [])

    def _is_the_failing_program(self, step: Step) -> bool:
        """A program signs its own messages."""
        return bool(self.failed.step) and self.failed.step.family == step.family

    def _amendment(self) -> list[Action]:
        before, after = self.failed.step, self.retry.step
        is_amended = before and after and retry_of(before, after, self._line) not in (None, Retry.REPEATED)
        if not (after and is_amended) or self._has_failed_as(after):
            return []
        return [Action(after, self.retry, Role.CHANGES)]

    def _has_failed_as(self, step: Step) -> bool:
        """Going back to a command that met this error too, after a variation did not help, mends nothing."""
        tries = self._store.rows(
            "SELECT run_id, outcome = 'same' OR retry_id = ?4 FROM failures"
            " WHERE task = ?1 AND started_at <= ?2 AND run_id != ?3"
            " AND fingerprint IN (SELECT fingerprint FROM failures WHERE run_id = ?3)"
            " ORDER BY started_at DESC LIMIT ?5",
            *(self.failed.task, self.failed.started_at, self.failed.id, self.retry.id, _MOST_EARLIER_TRIES),
        )
        steps = (attempt(self._store, run_id).step for run_id, _ in takewhile(lambda row: row[1], tries))
        return any(each and retry_of(each, step, self._line) == Retry.REPEATED for each in steps)

    def _changed_by(self, step: Step) -> str:
        """The words that it adds, and those that they replace."""
        before = self.failed.step or step
        old, new = {*before.launch, *before.arguments}, {*step.launch, *step.arguments}
        return " ".join(old ^ new) if new - old else ""

    def _edits(self) -> tuple[dict[Edit, bool], list[Action]]:
        """The edits, each with whether the failure named its file, and scripts that made a missing file."""
        rows = self._store.rows(
            "SELECT path, diff, is_named, changed_at FROM edits WHERE run_id = ? AND retry_id = ?",
            *(self.failed.id, self.retry.id),
        )
        edits, generators = {}, []
        for path, diff, is_named, changed_at in rows:
            if _PROSE.search(path) and not is_named and not self._names_a_subject(path):
                continue
            at_work = [
                each for each in self.actions if each.run.started_at <= changed_at <= each.run.ended_at
            ]
            roles = {each.role for each in at_work if each.run.id != self.retry.id}
            if roles == {Role.RUNS} and self._names_a_subject(path) and "@@ -0,0 " in diff:
                generators += at_work
            # What `npm install` or `git pull` wrote is theirs.
            elif not roles & {Role.INSTALLS, Role.CHANGES} or roles & {Role.OPENS, Role.WRITES}:
                edits[Edit(path, diff)] = bool(is_named)
        # On another host, an editor's arguments are all there is to go by.
        for each in self._having(Role.OPENS) if self.failed.host else ():
            edits |= {Edit(path, ""): False for path in each.step.operands if not path.startswith(("+", "."))}
        return edits, generators

    def _writing_commands(self, edits: dict[Edit, bool]) -> list[Action]:
        """A short `sed -i` that made all the edits says more than the files' names."""
        writes = self._having(Role.WRITES)
        text = " && ".join(each.step.text for each in writes)
        covers_all = all(edit.path.rpartition("/")[2] in text for edit in edits)
        return writes if covers_all and len(text) <= _LONGEST_WRITING_COMMAND and "\n" not in text else []


def _kind(step: Step) -> tuple[str, str]:
    return step.program, subcommand(step)


def _texts(actions: list[Action]) -> tuple[str, ...]:
    in_order = sorted(actions, key=lambda each: (each.run.started_at, each.run.id))
    return tuple(dict.fromkeys(each.step.text for each in in_order))
