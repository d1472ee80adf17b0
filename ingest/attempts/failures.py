"""Records each run's errors, and ties each failure to the next attempt at the same thing.

What fixed an error is not stored. It is worked out from these ties when it is asked for, so it follows
from whatever runs the store holds then, in whichever order they came and whichever have been removed.
"""

import re
import time

from ...core import styled
from ...core.ids import Ref
from ...store import passages
from ...store.database import LISTED, Store, listed
from ...store.history_marks import HISTORY
from ..errors import MOST_ERRORS, FoundError, find_errors
from .attempt import Attempt, attempt, attempts_where
from .retries import Retry, retry_of

_LONGEST_WAIT_FOR_A_RETRY_MS = 14 * 86_400_000
_MOST_EARLIER_FAILURES, _MOST_LATER_RUNS = 64, 200
_MOST_ERRORS_WHILE_RUNNING = 64
# Files say little about a run that ended longer ago than this.
_LOOK_WITHIN_MS = 3_600_000
# Met in this order before the code runs. An error from an earlier stage hides another rather than follows it.
_EARLY_STAGES = (
    re.compile(r"cant open file|no makefile found"),
    re.compile(r"syntax|indentation|taberror|(?:^|: )expected |unexpected (?:token|end|eof)|unclosed"),
    re.compile(r"no module named|cannot find module"),
)
_LONGEST_SHORT_OUTPUT = 16 << 10
_CANNOT_START = (126, 127)
_WRAPPED = re.compile(r"(?:\S*/)?mw(?:-run|\s+replay)\s")


def examine(store: Store, run_id: int) -> None:
    """For a run that has ended, inside the transaction that saves it."""
    run = attempt(store, run_id)
    store.execute("DELETE FROM failures WHERE run_id = ?", run_id)
    if _WRAPPED.match(run.command):
        return  # they store the command themselves
    errors = run.errors_in(_text(store, run_id)) if run.can_have_errors else []
    _insert(store, run, errors, 0)
    is_retry = _settle_earlier(store, run)
    if errors:
        _find_retry(store, run)
    is_live = not run.host and time.time() * 1000 - run.ended_at < _LOOK_WITHIN_MS
    if (errors or is_retry) and is_live and run.capture_kind not in ("commands-only", "transcript"):
        named = [*(run.step.operands if run.step else ()), *(path for each in errors for path in each.files)]
        store.execute("INSERT OR REPLACE INTO awaited_looks VALUES (?, ?)", run_id, "\n".join(named[:100]))


def examine_past(store: Store, found: dict[int, list[FoundError] | None]) -> None:
    """For runs from a transcript, with their errors if those are known. The files have moved on since."""
    runs = attempts_where(store, f"WHERE runs.id {LISTED}", listed(found))
    runs = [run for run in runs if not _WRAPPED.match(run.command)]
    failed = set()
    # First, or a later failure would pass for a retry that went well.
    for run in runs:
        if (errors := found[run.id]) is None:
            store.execute("DELETE FROM failures WHERE run_id = ?", run.id)
            errors = run.errors_in(_text(store, run.id))
        _insert(store, run, errors, 0)
        failed.update([run.id] if errors else ())
    for run in sorted(runs, key=lambda run: run.started_at):
        _settle_earlier(store, run)
    for run in runs:
        if run.id in failed:
            _find_retry(store, run)


def examine_merged(
    store: Store, found: dict[int, list[FoundError] | None], pairs: set[tuple[int, int]]
) -> None:
    """For runs from another store, whose files are not here. `pairs` are failures and their retries there."""
    runs = attempts_where(store, f"WHERE runs.id {LISTED} ORDER BY started_at", listed(found))
    ties = store.rows(f"DELETE FROM failures WHERE run_id {LISTED} RETURNING run_id, retry_id", listed(found))
    runs, failed = [run for run in runs if not _WRAPPED.match(run.command)], {}
    for run in runs:
        if (errors := found[run.id]) is None:
            errors = run.errors_in(_text(store, run.id))
        _insert(store, run, errors, 0)
        failed |= {run.id: run} if errors else {}
    for failed_id, retry_id in sorted(pairs.union(tie for tie in ties if tie[1])):
        if failed_id in failed and (retry := attempt(store, retry_id)).task == failed[failed_id].task:
            _tie(store, failed[failed_id], retry)
    for run in runs:
        if run.status != "running":
            _settle_earlier(store, run)
    # An old copy of a failure may come after its retry, and not know of it.
    is_overtaken = (
        "SELECT 1 FROM (SELECT id, machine FROM runs WHERE started_at > ?2 ORDER BY started_at LIMIT ?4)"
        " WHERE id < ?1 AND machine = ?3"
        " AND NOT EXISTS (SELECT 1 FROM failures WHERE run_id = ?1 AND retry_id IS NOT NULL) LIMIT 1"
    )
    for run in failed.values():
        if store.row(is_overtaken, run.id, run.started_at, run.machine, _MOST_LATER_RUNS):
            _find_retry(store, run, is_here=False)


def respell(store: Store, run_id: int) -> None:
    """After its text has been masked. A gist is a reworded part of that text, where masking finds nothing."""
    run = attempt(store, run_id)
    ties = store.rows("DELETE FROM failures WHERE run_id = ? RETURNING retry_id, outcome, rank", run_id)
    _insert(store, run, run.errors_in(_text(store, run_id)) if ties else [], 0)
    for tie in ties:
        store.execute(
            "UPDATE failures SET retry_id = ?, outcome = ? WHERE rank = ? AND run_id = ?", *tie, run_id
        )


def examine_running(store: Store, run_id: int, new_text: bytes) -> None:
    """A server's traceback counts at once."""
    run = attempt(store, run_id)
    if not _WRAPPED.match(run.command) and (errors := run.errors_in(styled.plain(new_text))):
        known = store.value("SELECT count(*) FROM failures WHERE run_id = ?", run_id)
        _insert(store, run, errors[: max(0, _MOST_ERRORS_WHILE_RUNNING - known)], known)


def examine_waiting(store: Store, seconds: float) -> bool:
    """Works on the runs that were stored under older rules. Returns whether any are left."""
    oldest, deadline = "SELECT min(run_id) FROM unexamined", time.monotonic() + seconds
    if not store.value(oldest):
        return False
    with store.writing():
        while (run_id := store.value(oldest)) and time.monotonic() < deadline:
            examine(store, run_id)
            store.execute("DELETE FROM unexamined WHERE run_id = ?", run_id)
    return bool(run_id)


def short_output(store: Store, run_id: int) -> str:
    """Empty if it is too long to read while a prompt waits."""
    size = sum(each.size for each in passages.of_memories(store, [Ref("command", run_id).memory_id]))
    return _text(store, run_id).decode(errors="replace") if size <= _LONGEST_SHORT_OUTPUT else ""


def _text(store: Store, run_id: int) -> bytes:
    memory_id = Ref("command", run_id).memory_id
    streams = (passages.plain_text(store, memory_id, number) for number in (0, 1))
    return b"\n".join(filter(None, streams))


def _insert(store: Store, run: Attempt, errors: list[FoundError], first_rank: int) -> None:
    for rank, error in enumerate(errors, first_rank):
        store.execute(
            "INSERT OR IGNORE INTO failures (run_id, rank, fingerprint, gist, line, specific, started_at,"
            " place, task) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(run.id, rank, error.fingerprint, error.gist, error.line, error.specific),
            *(run.started_at, run.place, run.task),
        )


def _settle_earlier(store: Store, run: Attempt) -> bool:
    """Make this run the retry of the failures before it that have no earlier one."""
    unsettled = store.rows(
        "SELECT DISTINCT run_id FROM (SELECT run_id, retry_id FROM failures WHERE task = ?1"
        " AND started_at BETWEEN ?2 - ?3 AND ?2 AND run_id != ?4 ORDER BY started_at DESC LIMIT ?5)"
        " WHERE retry_id IS NULL OR (SELECT started_at FROM runs WHERE id = retry_id) > ?2",
        *(run.task, run.started_at, _LONGEST_WAIT_FOR_A_RETRY_MS, run.id, _MOST_EARLIER_FAILURES),
    )
    return sum(_tie(store, attempt(store, failed_id), run) for (failed_id,) in unsettled) > 0


def _find_retry(store: Store, failed: Attempt, *, is_here: bool = True) -> None:
    """Another terminal's later run may have been saved first."""
    later = attempts_where(
        store,
        "WHERE runs.id IN (SELECT id FROM runs WHERE started_at > ? ORDER BY started_at LIMIT ?)"
        " AND (coalesce(worktree_root, cwd) = ? OR instr(command, 'cd ')) AND status != 'running'"
        " AND runs.id NOT IN (SELECT run_id FROM unexamined) ORDER BY started_at",
        *(failed.started_at, _MOST_LATER_RUNS, failed.root),
    )
    for run in later:
        if run.task == failed.task and not _WRAPPED.match(run.command) and _tie(store, failed, run):
            store.execute(
                "INSERT OR IGNORE INTO awaited_looks SELECT ?, '' WHERE ? AND ? < ?",
                *(run.id, is_here, time.time() * 1000 - run.ended_at, _LOOK_WITHIN_MS),
            )
            return


def _tie(store: Store, failed: Attempt, later: Attempt) -> bool:
    here, there = sorted((f"{failed.directory}/", f"{later.directory}/"), key=len)
    if not (failed.step and later.step and there.startswith(here)) or later.capture_kind == HISTORY:
        return False
    # A run that was under way already has not seen what was done about the failure.
    # Starts and durations are read from two clocks, which round to milliseconds apart.
    ended_at = max(failed.started_at, failed.ended_at - 1)
    known_at = ended_at if failed.agent == "terminal" else failed.started_at
    if failed.status == "running" or (later.started_at, later.id) < (known_at, failed.id):
        return False
    errors = "SELECT fingerprint, gist, line FROM failures WHERE run_id = ? ORDER BY rank"
    before, after = store.rows(errors, failed.id), store.rows(errors, later.id)
    retry = retry_of(failed.step, later.step, before[0][2])
    # Other arguments that fail too say nothing of the first command, which may still be tried again.
    if not retry or (after and retry == Retry.AMENDED):
        return False
    remaining = {fingerprint for fingerprint, _, _ in after}
    if not after:
        has_passed = _has_passed(failed, later) and not _may_hide(store, failed, later, before)
        others = "passed" if has_passed else None
    else:
        is_hidden = _stage_of(after[0][1]) < _stage_of(before[0][1])
        is_hidden = is_hidden or (later.exit_code in _CANNOT_START and failed.exit_code not in _CANNOT_START)
        others = None if is_hidden or len(after) >= MOST_ERRORS or later.was_stopped else "moved on"
    outcomes = {fingerprint: "same" if fingerprint in remaining else others for fingerprint, _, _ in before}
    for fingerprint, outcome in outcomes.items():
        store.execute(
            "UPDATE failures SET retry_id = ?1, outcome = ?2 WHERE run_id = ?3 AND fingerprint = ?4"
            " AND ?2 IS NOT NULL"
            " AND (retry_id IS NULL OR (SELECT started_at FROM runs WHERE id = retry_id) > ?5)",
            *(later.id, outcome, failed.id, fingerprint, later.started_at),
        )
    return any(outcomes.values())


def _stage_of(gist: str) -> int:
    return next(
        (number for number, sign in enumerate(_EARLY_STAGES) if sign.search(gist)), len(_EARLY_STAGES)
    )


def _may_hide(store: Store, failed: Attempt, later: Attempt, errors: list[tuple[int, str, str]]) -> bool:
    """After `| tail` or `|| true` only the output can tell that the errors have gone."""
    if not (later.hides_its_status and failed.step and later.step):
        return False
    if later.step.is_muffled and not (failed.step.is_muffled and failed.hides_its_status):
        return True
    printed = {error.fingerprint for error in find_errors(_text(store, later.id), failed=True)}
    return any(fingerprint in printed for fingerprint, _, _ in errors)


def _has_passed(failed: Attempt, later: Attempt) -> bool:
    if later.was_stopped:
        # A server that now stays up is ended with Ctrl-C. So is a build that had not got as far.
        return later.duration_ms > 2 * failed.duration_ms + 1000
    # With no exit code to go by, it takes output that has no error in it.
    is_known = later.exit_code is not None or later.capture_kind in ("full", "inferred")
    return is_known and not later.has_failed
