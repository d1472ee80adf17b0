"""All that is known of an error: how often it came, what fixed it, and the lessons about it."""

from collections.abc import Iterable
from typing import NamedTuple

from ...core.records import Advice, Fix, moment
from ...ingest.attempts.attempt import Attempt, attempt
from ...ingest.attempts.roles import Role, role_of
from ...ingest.attempts.steps import steps_of
from ...ingest.errors import FoundError
from ...store.database import Store, listed
from .credit import Credit, Episode
from .kin import kin_of
from .lessons import lessons_about
from .subjects import subjects_of

# Of the times that it went away here, and of those anywhere.
_MOST_EPISODES = 5
# Of its occurrences, to see whether a fix was tried in vain.
_MOST_RECENT = 20
_MOST_SIMILAR = 5
_MOST_FILES_NAMED = 3
# The id of a run that is not stored yet.
UNSAVED = 1 << 62
_EPISODES = "SELECT run_id, retry_id, line, outcome, place, started_at FROM failures WHERE fingerprint = ?"


# By the commands that name a fix, or else by the files edited, the times that it worked.
_Successes = dict[tuple[str, ...] | frozenset[str], list[tuple[Episode, Credit]]]


class Known(NamedTuple):
    """An error to look up."""

    fingerprint: int
    gist: str
    line: str
    specific: bool

    @classmethod
    def of(cls, error: FoundError) -> "Known":
        return cls(error.fingerprint, error.gist, error.line, error.specific)


def errors_of_run(store: Store, run_id: int) -> list[Known]:
    rows = store.rows(
        "SELECT fingerprint, gist, line, specific FROM failures WHERE run_id = ? ORDER BY rank", run_id
    )
    return list(map(Known._make, rows))


def advice_for_run(store: Store, run_id: int) -> Advice | None:
    """What is known of the run's errors, from every occurrence. None if it printed none."""
    with store.reading():
        errors = errors_of_run(store, run_id)
        if not errors:
            return None
        run = attempt(store, run_id)
        advice = best_advice(store, errors, run.place, besides=run_id)
        return advice and with_fixes_of_kin(store, advice, errors[0], run)


def with_fixes_of_kin(store: Store, advice: Advice, error: Known, run: Attempt) -> Advice:
    """If nothing is known of the run's main error itself, what fixed those that differ in circumstances."""
    if advice.fixes or advice.lessons or advice.flaky:
        return advice
    successes: _Successes = {}
    latest = {each.retry_id: each for each in reversed([*kin_of(store, error.gist, error.line, run)])}
    for kin in sorted(latest.values(), key=lambda kin: -kin.started_at)[:_MOST_EPISODES]:
        episode = kin.retry_id and Episode(store, kin.run_id, kin.retry_id, kin.line)
        if episode and (credit := episode.credit()) is not None:
            if credit == Credit():
                return advice  # such errors go away by themselves
            if kin.passes_on(credit, episode.retry.step.text if episode.retry.step else ""):
                successes.setdefault(_key(credit), []).append((episode, credit))
    advice.fixes = _ranked(store, error, successes, 0, run.place, run if run.id == UNSAVED else None)
    lines = {kin.run_id: kin.line for kin in latest.values()}
    for fix in advice.fixes:
        fix.similar_error, fix.is_guess = lines[fix.failed_run_id], True
        fix.standing = "possible" if fix.standing == "confirmed" else fix.standing
    return advice


def best_advice(
    store: Store, errors: Iterable[Known], place: int | None, *, besides: int = 0
) -> Advice | None:
    """For the first of the errors that has a fix or a lesson, or else for the first."""
    first = None
    for error in errors:
        advice = advice_on(store, error, place, besides=besides, is_lesser=first is not None)
        if offered_fix(advice) or advice.lessons:
            return advice
        first = first or advice
    return first


def offered_fix(advice: Advice) -> Fix | None:
    return next((fix for fix in advice.fixes if fix.standing != "historical"), None)


def advice_on(
    store: Store,
    error: Known,
    place: int | None,
    *,
    besides: int = 0,
    now: Attempt | None = None,
    is_lesser: bool = False,
) -> Advice:
    """`place` is where it has come up, if that is known. `now` is that run, if it is not stored yet.

    It `is_lesser` if it has come up beside a main error.
    """
    fixes, flaky = _fixes(store, error, place, now, is_lesser)
    similar = store.rows(
        "SELECT run_id FROM failures WHERE fingerprint = ? AND run_id != ? ORDER BY started_at DESC LIMIT ?",
        *(error.fingerprint, besides, _MOST_SIMILAR),
    )
    return Advice(
        error=error.line,
        fingerprint=f"{error.fingerprint % (1 << 64):016x}",
        seen=store.value("SELECT count(*) FROM failures WHERE fingerprint = ?", error.fingerprint),
        fixes=fixes,
        lessons=lessons_about(store, error.fingerprint, error.gist, error.line),
        similar_run_ids=[run_id for (run_id,) in similar],
        flaky=flaky,
        muted=bool(store.row("SELECT 1 FROM muted_errors WHERE fingerprint = ?", error.fingerprint)),
    )


def _fixes(
    store: Store, error: Known, place: int | None, now: Attempt | None, is_lesser: bool
) -> tuple[list[Fix], int]:
    """Best first, and how often the error went away with nothing done."""
    newest = f"ORDER BY started_at DESC LIMIT {_MOST_EPISODES}"
    rows = set(
        store.rows(f"{_EPISODES} AND outcome != 'same' AND place = ? {newest}", error.fingerprint, place)
    )
    # `AssertionError` in another project is another bug.
    if error.specific or place is None:
        rows.update(store.rows(f"{_EPISODES} AND outcome != 'same' {newest}", error.fingerprint))
    successes: _Successes = {}
    flaky = 0
    # One retry may settle several failures. The last of them had least done after it.
    latest = {row[1]: row for row in sorted(rows, key=lambda row: (row[5], row[0]))}
    for run_id, retry_id, line, outcome, *_ in sorted(latest.values(), key=lambda row: -row[5]):
        episode = retry_id and Episode(store, run_id, retry_id, line)
        if not episode or (credit := episode.credit()) is None:
            continue
        if credit == Credit():
            flaky += outcome == "passed"
        elif is_lesser and _was_for_another(store, error, episode, credit):
            continue
        elif outcome == "passed" or not (
            _broke_something(store, retry_id, credit) or _only_reworded(store, episode, credit)
        ):
            successes.setdefault(_key(credit), []).append((episode, credit))
    return _ranked(store, error, successes, flaky, place, now), flaky


def _key(credit: Credit) -> tuple[str, ...] | frozenset[str]:
    return credit.key or frozenset(edit.path for edit in credit.edits)


def _ranked(
    store: Store, error: Known, successes: _Successes, flaky: int, place: int | None, now: Attempt | None
) -> list[Fix]:
    if not successes:
        return []
    _narrow(successes)
    commands = [key[0] for key in successes if isinstance(key, tuple)]
    stayed = _times_it_stayed(store, error, now, commands) if commands else []
    ranked = [_fix(store, times, stayed, flaky, place) for times in successes.values()]
    return [fix for _, fix in sorted(ranked, key=lambda each: each[0], reverse=True)]


def _times_it_stayed(store: Store, error: Known, now: Attempt | None, commands: list[str]) -> list[Episode]:
    """Only those in which one of the commands may have been run, since most retries follow nothing."""
    rows = store.rows(
        "WITH recent AS (SELECT * FROM failures WHERE fingerprint = ?1 ORDER BY started_at DESC LIMIT ?2)"
        " SELECT run_id, retry_id, line FROM recent AS failed"
        " WHERE (outcome = 'same'"
        " OR (retry_id IS NULL AND id = (SELECT max(id) FROM recent WHERE task = ?3)))"
        " AND EXISTS (SELECT 1 FROM (SELECT command FROM runs WHERE started_at BETWEEN failed.started_at"
        " AND coalesce((SELECT started_at FROM runs WHERE id = failed.retry_id), ?4)"
        " ORDER BY started_at DESC LIMIT 200), json_each(?5) WHERE instr(command, value))",
        *(error.fingerprint, _MOST_RECENT, now and now.task, now and now.started_at),
        listed(each.rpartition(" && ")[2] for each in commands),
    )
    return [Episode(store, run_id, retry_id or now or 0, line) for run_id, retry_id, line in rows]


def _only_reworded(store: Store, episode: Episode, credit: Credit) -> bool:
    """After some command a lesser line has gone, while the main error stays."""
    main = "SELECT outcome FROM failures WHERE run_id = ? AND rank = 0"
    return credit.is_guess and not credit.edits and store.value(main, episode.failed.id) == "same"


def _was_for_another(store: Store, error: Known, episode: Episode, credit: Credit) -> bool:
    """It trailed a main error then too, and nothing done was about it. Many causes share one consequence."""
    main = "SELECT fingerprint FROM failures WHERE run_id = ? AND rank = 0"
    return credit.is_guess and store.value(main, episode.failed.id) != error.fingerprint


def _broke_something(store: Store, retry_id: int, credit: Credit) -> bool:
    """The error only gave way to one that the edit itself brought in."""
    added = [
        line
        for edit in credit.edits
        for line in edit.diff.splitlines()
        if line[:1] == "+" and line[:3] != "+++"
    ]
    removed = [line for edit in credit.edits for line in edit.diff.splitlines() if line[:1] in "- "]
    new, old = ("\n".join(lines).lower().replace("_", "-") for lines in (added, removed))
    subjects = {
        subject for error in errors_of_run(store, retry_id)[:1] for subject in subjects_of(error.line)
    }
    return any(subject in new and subject not in old for subject in subjects)


def _narrow(successes: _Successes) -> None:
    """If `a` worked by itself once, and `a` with `b` another time, then `a` worked twice."""
    for key, times in list(successes.items()):
        for other in successes if isinstance(key, tuple) else ():
            if isinstance(other, tuple) and set(other) < set(key):
                successes[other] += times
                del successes[key]
                break


def _fix(
    store: Store, times: list[tuple[Episode, Credit]], stayed: list[Episode], flaky: int, place: int | None
) -> tuple[tuple[object, ...], Fix]:
    """With what to rank it by."""
    episode, credit = times[0]
    last_worked = max(each.retry.started_at for each, _ in times)
    failed_at = [each.retry.started_at for each in stayed if each.has_tried(credit.key)]
    is_doubtful = max(failed_at, default=0) > last_worked or (credit.is_guess and flaky >= len(times))
    is_doubtful |= credit.needs_repeating and len(times) == 1
    fix = Fix(
        summary=summary_of(credit),
        commands=list(credit.commands),
        edits=list(credit.edits),
        worked=len(times),
        tried=len(times) + len(failed_at),
        standing="historical" if is_doubtful else "confirmed" if len(times) > 1 else "possible",
        failed_run_id=episode.failed.id,
        step_run_ids=list(credit.run_ids),
        retry_run_id=episode.retry.id,
        last_worked_at=moment(last_worked),
        agent=episode.retry.agent,
        cwd=episode.failed.root or None,
        is_guess=credit.is_guess,
        machine=store.value("SELECT name FROM other_machines WHERE name = ?", episode.failed.machine),
        by_edits=not credit.key,
        elsewhere=place is not None and all(each.failed.place != place for each, _ in times),
    )
    applies_here = not fix.elsewhere or not credit.edits
    return (
        not is_doubtful,
        applies_here,
        not credit.is_guess,
        not fix.elsewhere,
        fix.worked,
        last_worked,
    ), fix


def summary_of(credit: Credit) -> str:
    commands = " && ".join(credit.key)
    # `sed -i … a.c` tells of its edit. `gcc a.c` does not.
    writing = " ".join(
        each for each in credit.key if {Role.WRITES, Role.CHANGES} & {*map(role_of, steps_of(each))}
    )
    paths = [edit.path for edit in credit.edits if edit.path.rpartition("/")[2] not in writing]
    more = len(paths) - _MOST_FILES_NAMED
    files = ", ".join(paths[:_MOST_FILES_NAMED]) + (f" and {more} more" if more > 0 else "")
    if commands and files:
        return f"{commands}  # and edits to {files}"
    return commands or f"editing {files}"
