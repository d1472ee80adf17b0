"""Finding failed runs, with what is known of their errors."""

import heapq
import re
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import msgspec

from ...core.exits import STOPPED
from ...core.projects import project_name
from ...core.records import Advice, Fix, Run
from ...ingest.commandlines import simple_commands
from ...ingest.errors import find_errors, gist_of
from ...store.database import Store
from .. import history
from ..fixes import advice_for_run

# How far back a look for different errors goes, so that a failing loop cannot make it slow.
MOST_FAILURES_READ = 5000
# Their exit code 1 only means "no".
_QUESTIONS = re.compile(
    r"(?:[efz]?grep|rg|ag|ack|pgrep|pkill|pidof|diff|cmp|test|\[\[?|which|type"
    r"|git (?:diff|grep|config))(?: |$)"
)
_SHORTEST_FRAGMENT = 4
FOR_EVER = 1 << 62


class Scope(NamedTuple):
    """None stands for any. Names match in any letter case."""

    project: str | None = None
    machine: str | None = None
    agent: str | None = None
    session_id: int | None = None
    this_machine: bool = False

    def sql(self, table: str) -> tuple[str, list[object]]:
        """A condition on the table's rows, and its values."""
        named = self._replace(project=self.project and project_name(self.project))._asdict()
        given = {name: value for name, value in named.items() if value is not None}
        only_here = [f"{table}.machine NOT IN other_machines"] * given.pop("this_machine")
        tests = [f"{table}.{name} = ?{' COLLATE NOCASE' * (name != 'session_id')}" for name in given]
        return " AND ".join(tests + only_here) or "1", list(given.values())


EVERYWHERE = Scope()


class Failure(msgspec.Struct):
    run: Run
    # None if it printed no error.
    advice: Advice | None


class Candidate(NamedTuple):
    started_at: int
    run_id: int
    # Of its main error.
    fingerprint: int | None
    command: str
    exit_code: int | None

    @property
    def has_failed(self) -> bool:
        """An error that nobody recognises, or whose output was not kept, is a failure too."""
        if self.fingerprint is not None:
            return True
        if self.exit_code == 1:
            return not any(
                _QUESTIONS.match(" ".join(last)) for last in deque(simple_commands(self.command), 1)
            )
        return self.exit_code not in STOPPED


def offered_fixes(advice: Advice | None) -> list[Fix]:
    return [fix for fix in advice.fixes if fix.standing != "historical"] if advice else []


def failure_of(store: Store, run_id: int) -> Failure:
    return Failure(history.run(store, run_id), advice_for_run(store, run_id))


def recent_errors(store: Store, scope: Scope = EVERYWHERE, *, limit: int = 8) -> list[Failure]:
    """The newest run of each different error, newest first."""
    newest: dict[object, int] = {}
    with store.reading():
        with closing(candidates(store, scope)) as found:
            for each in islice(found, MOST_FAILURES_READ):
                if each.has_failed:
                    newest.setdefault(each.fingerprint or (each.command, each.exit_code), each.run_id)
                if len(newest) == limit:
                    break
        return [failure_of(store, run_id) for run_id in newest.values()]


def last_failure(store: Store, scope: Scope = EVERYWHERE, *, terminal: str | None = None) -> Failure | None:
    """The newest in the terminal with this session uid, or if that has none, this machine's newest."""
    for each in nearest_first(store, scope, terminal):
        for failure in recent_errors(store, each, limit=1):
            return failure
    return None


def nearest_first(store: Store, scope: Scope, terminal: str | None) -> list[Scope]:
    session_id = history.session_id_of(store, terminal) if terminal else None
    scope = scope._replace(this_machine=scope.machine is None)
    return [scope._replace(session_id=session_id), scope] if session_id else [scope]


def similar_failures(
    store: Store, error_text: str, *, command: str | None = None, limit: int = 5
) -> list[Failure]:
    """The newest run of each error that is in this text, or that this fragment of a line is part of.

    Among the runs of one error, a run of `command` is preferred.
    """
    errors = find_errors(error_text.encode(errors="replace"), failed=True)
    with store.reading():
        found = _runs_of(store, (error.fingerprint for error in errors), command)
        fragment = gist_of(error_text[:1000]).strip()
        if not found and len(fragment) >= _SHORTEST_FRAGMENT:
            rows = store.rows(
                "SELECT DISTINCT fingerprint FROM"
                " (SELECT fingerprint, gist FROM failures ORDER BY id DESC LIMIT ?)"
                " WHERE instr(gist, ?) LIMIT ?",
                *(10 * MOST_FAILURES_READ, fragment, limit),
            )
            found = _runs_of(store, (fingerprint for (fingerprint,) in rows), command)
        return [failure_of(store, run_id) for run_id in found[:limit]]


def candidates(
    store: Store, scope: Scope, *, mentioning: str = "", until_ms: int = FOR_EVER
) -> Generator[Candidate, None, None]:
    """Runs that printed an error or exited with a code other than 0, newest first. Close it after use."""
    where, values = scope.sql("runs")
    where += " AND NOT reads_memory AND instr(command, ?)"
    join = "failures.run_id = runs.id AND rank = 0"
    columns = "SELECT runs.started_at, runs.id, fingerprint, command, exit_code"
    from_runs = f"{columns} FROM runs LEFT JOIN failures ON {join} WHERE {where}"
    newest_first = "AND runs.started_at <= ? ORDER BY runs.started_at DESC, runs.id DESC"
    if scope.project is not None or scope.session_id is not None:
        queries = [f"{from_runs} AND (exit_code != 0 OR fingerprint IS NOT NULL) {newest_first}"]
    else:
        # Each walks an index that holds failures only.
        queries = [
            f"{from_runs} AND exit_code != 0 {newest_first}",
            f"{columns} FROM failures CROSS JOIN runs ON {join} WHERE {where}"
            " AND failures.started_at <= ? ORDER BY failures.started_at DESC, failures.id DESC",
        ]
    rows = heapq.merge(
        *(store.stream(sql, *values, mentioning, until_ms) for sql in queries),
        key=lambda row: row[:2],
        reverse=True,
    )
    seen: set[int] = set()
    for each in map(Candidate._make, rows):
        if each.run_id not in seen:
            seen.add(each.run_id)
            yield each


def _runs_of(store: Store, fingerprints: Iterable[int], command: str | None) -> list[int]:
    sql = (
        "SELECT runs.id FROM (SELECT run_id, started_at AS at FROM failures WHERE fingerprint = ?"
        " ORDER BY started_at DESC LIMIT 200) JOIN runs ON runs.id = run_id"
        " ORDER BY command IS ? DESC, at DESC, runs.id DESC LIMIT 1"
    )
    return list(dict.fromkeys(filter(None, (store.value(sql, each, command) for each in fingerprints))))
