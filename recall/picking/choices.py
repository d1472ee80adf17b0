"""The commands to offer for what has been typed."""

from datetime import datetime
from math import inf
from typing import Literal, NamedTuple

import msgspec

from ...core.errors import UsageError
from ...core.ids import Ref
from ...core.records import moment, now_ms
from ...ingest.repository import find_repository
from ...store.database import LISTED, Store, listed
from .. import history, search
from . import ranking, shelves
from .scanning import Scan, scattered, whole
from .shelves import PLACE, Place

Scope = Literal["machine", "directory", "repository", "session", "all", "agents"]

_LONGEST_QUERY = 512
_CANDIDATES_PER_CHOICE = 3
# What a quick look may spend: steps, shelves read from the runs, and shelves tried for extra rows.
_QUICK_STEPS, _QUICK_UNPACKED, _QUICK_SCATTERED = 8000, 2, 3
_SHORTEST_IN_OUTPUT, _MOST_FROM_OUTPUT = 3, 10


class Choice(msgspec.Struct):
    # Of the latest run.
    id: int
    command: str
    started_at: datetime | None
    status: str
    exit_code: int | None
    duration_ms: int | None
    # Where it ran, if not on this machine.
    host: str | None
    # The line of its output that matched, if the command itself did not.
    output: str | None


class Choices(NamedTuple):
    best_first: list[Choice]
    # Whether a look that is not quick could find more.
    is_partial: bool


class _Filter(NamedTuple):
    scope: Scope
    other_machines: frozenset[str]
    directory: str
    repository_ids: frozenset[int]

    def is_here(self, place: Place) -> bool:
        return not place.is_over_ssh and place.machine not in self.other_machines

    def __call__(self, place: Place) -> bool:
        if bool(place.is_agents) != (self.scope == "agents"):
            return False
        match self.scope:
            case "machine":
                return self.is_here(place)
            case "directory":
                return place.cwd == self.directory and self.is_here(place)
            case "repository":
                return place.repository_id in self.repository_ids
        return True


def choices(
    store: Store,
    query: str,
    *,
    scope: Scope = "machine",
    cwd: str = "",
    session: str | None = None,
    limit: int = 50,
    quick: bool = False,
) -> Choices:
    """Each command once, and none of a teammate's. With no query they are newest first."""
    if len(query) > _LONGEST_QUERY:
        raise UsageError(f"a query can have at most {_LONGEST_QUERY} characters")
    words = query.replace("\0", " ").split()
    with store.reading():
        admits, session_id = _filter(store, scope, cwd), None
        if scope == "session":
            session_id = history.session_id_of(store, session or "") or -1
            listing, is_whole = [shelves.of_session(store, session_id)], True
        else:
            listing, is_whole = shelves.listing(store, _QUICK_UNPACKED if quick else None)
        scan = Scan(listing, admits, _QUICK_STEPS if quick else inf)
        has_room = _gather(scan, words, limit, quick)
        wants_output = has_room and _could_be_in_output(words)
        lines = _in_output(store, words, admits, session_id) if wants_output and not quick else {}
        uses = {each.run_id: each.uses for each in scan.found.values()}
        ranked = _ranked(store, words, uses, lines, admits, session_id)
    return Choices(ranked[:limit], quick and (wants_output or scan.is_cut_short or not is_whole))


def _filter(store: Store, scope: Scope, cwd: str) -> _Filter:
    repository = find_repository(cwd) if scope == "repository" else None
    ids = store.rows("SELECT id FROM repositories WHERE identity = ?", repository and repository.id)
    return _Filter(
        scope,
        frozenset(history.other_machines(store)),
        cwd if scope == "directory" else (repository and repository.worktree_root) or "",
        frozenset(each for (each,) in ids),
    )


def _gather(scan: Scan, words: list[str], limit: int, quick: bool) -> bool:
    """Returns whether the commands that hold the words leave room for weaker matches."""
    longest_first = sorted(dict.fromkeys(words), key=len, reverse=True)
    if scan.gather([whole(word) for word in longest_first], limit * _CANDIDATES_PER_CHOICE):
        if words:
            # However old it is, and however many newer ones hold the same words.
            scan.gather([whole(f"\0{' '.join(words)}\0")], 1)
        return False
    if len(scan.found) >= limit:
        return False
    few = _QUICK_SCATTERED if quick else None
    # In the order typed is likelier, and takes one pass however common each word's letters are.
    if words and not scan.gather([scattered(*words)], limit * 2, few if scan.found else None) and words[1:]:
        scan.gather([scattered(word) for word in longest_first], limit, few)
    return True


def _could_be_in_output(words: list[str]) -> bool:
    """Punctuation is not in the index."""
    return any(sum(map(str.isalnum, word)) >= _SHORTEST_IN_OUTPUT for word in words)


def _in_output(store: Store, words: list[str], admits: _Filter, session_id: int | None) -> dict[int, str]:
    """Run ids, each with the line that matched."""
    scope = search.Scope(
        sources=("command",),
        agents=() if admits.scope == "agents" else ("terminal",),
        cwd=admits.directory or None,
        after=store.value("SELECT started_at FROM sessions WHERE id = ?", session_id),
    )
    try:
        hits = search.search(
            store, " ".join(words), limit=_MOST_FROM_OUTPUT, scope=scope, inline_filters=False
        )
    except UsageError:  # too many words
        return {}
    # Of search's loose matches, only the word that is still being typed is wanted.
    return {
        Ref.of(hit.id).row: hit.snippet
        for hit in hits
        if hit.snippet != hit.command
        and (not hit.loose or ranking.match(words, f"{hit.snippet} {hit.command}")[0] == ranking.WORDS)
    }


def _ranked(
    store: Store,
    words: list[str],
    uses: dict[int, int],
    lines: dict[int, str],
    admits: _Filter,
    session_id: int | None,
) -> list[Choice]:
    now, scored = now_ms(), []
    for run_id, command, started_at, status, exit_code, duration_ms, host, *where in store.rows(
        f"SELECT id, command, started_at, status, exit_code, duration_ms, host, {PLACE} FROM runs"
        f" WHERE id {LISTED} AND owner IS NULL AND (?2 IS NULL OR session_id = ?2)",
        *(listed({*uses, *lines}), session_id),
    ):
        if not admits(place := Place(*where)) or not (command := command.strip()):
            continue
        kind, points = ranking.match(words, command) if words and run_id in uses else (ranking.FAR_LETTERS, 0)
        line = lines.get(run_id) if kind == ranking.FAR_LETTERS else None
        if line is not None:
            kind, points = ranking.OUTPUT, 0
        if words:
            points += ranking.habit(now - started_at, uses.get(run_id, 1))
        started = moment(started_at) if started_at else None
        host = None if admits.is_here(place) else host or place.machine
        choice = Choice(run_id, command, started, status, exit_code, duration_ms, host, line)
        scored.append((kind, points, started_at, run_id, choice))
    distinct: dict[str, Choice] = {}
    for *_, choice in sorted(scored, reverse=True):
        distinct.setdefault(choice.command, choice)
    return list(distinct.values())
