"""Finding the error that someone means: by a line of it, or as the latest one."""

from ...core.errors import MwError
from ...core.records import Advice
from ...ingest.attempts.attempt import Attempt
from ...ingest.errors import SEPARATOR, find_errors, gist_of
from ...ingest.events import Settings
from ...ingest.policy import Policy
from ...ingest.repository import find_repository
from ...store.database import Store
from .. import history
from .advice import Known, best_advice, errors_of_run

_SHORTEST_LINE, _LONGEST_TEXT = 12, 64 << 10
_RECENT_FAILURES, _RECENT_ERRORS = 2000, 10_000
_KNOWN = "SELECT fingerprint, gist, line, specific FROM failures"


def located(run: Attempt, policy: Policy) -> Attempt:
    """A run that is not stored yet, with its place spelt as it will be."""
    repository = find_repository(run.directory)
    identity, root = (repository.id, repository.worktree_root) if repository else ("", "")
    return run._replace(
        cwd=policy.field(run.cwd), repository=policy.field(identity), worktree_root=policy.field(root)
    )


def advice_for_text(store: Store, text: str, cwd: str | None = None) -> Advice | None:
    """None if no such error has been seen, and no lesson is about it."""
    policy = Policy(store.data, Settings())
    text = policy.field(text[-_LONGEST_TEXT:])
    place = located(Attempt(cwd=cwd), policy).place if cwd else None
    with store.reading():
        found = [Known.of(error) for error in find_errors(text.encode(), failed=True)]
        seen = [
            each for each in found if store.row(f"{_KNOWN} WHERE fingerprint = ? LIMIT 1", each.fingerprint)
        ]
        if seen:
            return best_advice(store, seen, place)
        alike = _containing(store, found[0].gist if found else "", gist_of(text), place)
        advice = best_advice(store, alike[:1] or found, place)
    if advice and len(alike) > 1:
        advice.fixes, advice.lessons = [], []  # of several errors that it may be, one's fix is a guess
    return advice if advice and (advice.seen or advice.lessons) else None


def _containing(store: Store, gist: str, whole: str, place: int | None) -> list[Known]:
    """Errors that hold the line, or that it holds, as whole words. It may be cut, or have a prefix."""
    matches = []
    for spelling in {gist.partition(SEPARATOR)[0], whole}:
        rows = store.rows(
            "SELECT fingerprint FROM (SELECT fingerprint,"
            " ' ' || substr(gist, 1, instr(gist || ?1, ?1) - 1) || ' ' AS message"
            " FROM error_gists ORDER BY id DESC LIMIT ?2) WHERE length(message) >= ?3 + 2"
            " AND (instr(message, ?4) OR instr(?4, message)) LIMIT 20",
            *(SEPARATOR, _RECENT_ERRORS * (len(spelling) >= _SHORTEST_LINE), _SHORTEST_LINE, f" {spelling} "),
        )
        for (fingerprint,) in rows:
            *error, its_place = store.row(
                "SELECT fingerprint, gist, line, specific, place FROM failures WHERE fingerprint = ?"
                " ORDER BY started_at DESC LIMIT 1",
                fingerprint,
            )
            matches.append((Known(*error), its_place == place))
    matches = list(dict.fromkeys(matches))
    return [error for error, is_here in matches if is_here] or [error for error, _ in matches]


def latest_failure(store: Store, session_uid: str | None, cwd: str) -> int:
    """In the caller's terminal, or else in its directory, or else anywhere on this machine."""
    newest = (
        "SELECT run_id, session_id, cwd FROM failures CROSS JOIN runs ON runs.id = run_id WHERE rank = 0"
        f" AND machine NOT IN other_machines ORDER BY failures.id DESC LIMIT {_RECENT_FAILURES}"
    )
    rows = store.rows(newest)
    if not rows:
        raise MwError("no error has been recorded yet on this machine")
    session_id = history.session_id_of(store, session_uid or "") or -1
    # `mw-run` stores its command outside the terminal's session.
    in_terminal = (row for row in rows if row[1] == session_id or (row[1] is None and row[2] == cwd))
    return (next(in_terminal, None) or next((row for row in rows if row[2] == cwd), rows[0]))[0]


def set_muted(store: Store, run_id: int, *, muted: bool) -> list[str]:
    """For every error of the run. Returns their lines."""
    with store.writing():
        errors = errors_of_run(store, history.run(store, run_id).id)
        if not errors:
            raise MwError(f"no error was found in c:{run_id}")
        change = (
            "INSERT OR IGNORE INTO muted_errors VALUES (?)"
            if muted
            else "DELETE FROM muted_errors WHERE fingerprint = ?"
        )
        for error in errors:
            store.execute(change, error.fingerprint)
    return [error.line for error in errors]
