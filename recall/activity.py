"""How much was done on each day, and in which projects."""

from datetime import date, datetime, time, timedelta, tzinfo

import msgspec

from ..core.errors import NotFoundError
from ..core.records import Repository, Run, moment
from ..store.database import Store
from ..store.visibility import VISIBLE_NOTE
from . import history
from .evidence.failures import Scope

DAYS = 30
# Steps through the index from one name to the next, so the number of runs does not matter.
_PROJECTS = f"""
    WITH RECURSIVE names (name) AS (
        SELECT '' UNION ALL
        SELECT (SELECT project FROM runs WHERE project > name COLLATE NOCASE
                ORDER BY project COLLATE NOCASE LIMIT 1)
        FROM names WHERE name IS NOT NULL
    ), latest (name, at) AS (
        SELECT name, (SELECT max(started_at) FROM runs WHERE project = name COLLATE NOCASE) FROM names
        UNION ALL SELECT project, updated_at FROM conversations
        UNION ALL SELECT project, created_at FROM notes WHERE {VISIBLE_NOTE}
    )
    SELECT name, max(at) FROM latest WHERE name != '' GROUP BY name COLLATE NOCASE
    ORDER BY 2 DESC, 1 LIMIT ? OFFSET ?
"""


class Day(msgspec.Struct):
    day: date
    runs: int
    # Those that exited with a code other than 0.
    failed: int


class Project(msgspec.Struct):
    name: str
    last_active_at: datetime
    # In the last `DAYS` days.
    recent_runs: int


def daily_runs(store: Store, *, zone: tzinfo | None = None, project: str | None = None) -> list[Day]:
    """The last `DAYS` days or, if nothing ran then, those up to the latest run. Empty if none is timed."""
    in_project, values = Scope(project).sql("runs")
    count = f"SELECT count(*) FROM runs {{}} WHERE {in_project} AND started_at >= ? AND started_at < ?"
    failures = count.format("INDEXED BY failed_runs_by_start") + " AND exit_code != 0"
    with store.reading():
        latest = store.value(f"SELECT max(started_at) FROM runs WHERE {in_project}", *values)
        if not latest or moment(latest).year == 1970:
            return []
        today, last = datetime.now(zone).date(), moment(latest).astimezone(zone).date()
        found = []
        for day in days_until(today if (today - last).days < DAYS else last, DAYS):
            span = start_of(day, zone), start_of(day + timedelta(1), zone)
            runs = store.value(count.format(""), *values, *span)
            found.append(Day(day, runs, runs and store.value(failures, *values, *span)))
        return found


def days_until(last: date, count: int) -> list[date]:
    return [last - timedelta(back) for back in reversed(range(count))]


def start_of(day: date, zone: tzinfo | None) -> int:
    return int(datetime.combine(day, time(), zone).timestamp() * 1000)


def projects(store: Store, *, limit: int, skip: int = 0, zone: tzinfo | None = None) -> list[Project]:
    """Of commands, conversations and notes, the latest first. Names match in any letter case."""
    since = start_of(datetime.now(zone).date() - timedelta(DAYS - 1), zone)
    recent = "SELECT count(*) FROM runs WHERE project = ? COLLATE NOCASE AND started_at >= ?"
    with store.reading():
        return [
            Project(name, moment(at), store.value(recent, name, since))
            for name, at in store.rows(_PROJECTS, limit, skip)
        ]


def checkouts(store: Store, *, identity: str | None = None, name: str | None = None) -> list[Repository]:
    """One for each worktree of the repository with this id, or of those with this name."""
    rows = store.rows(
        "SELECT identity, name, worktree_root FROM repositories"
        " WHERE (identity = ? OR name = ? COLLATE NOCASE)"
        " AND EXISTS (SELECT 1 FROM runs WHERE repository_id = repositories.id) ORDER BY 1, 3",
        *(identity, name),
    )
    if identity is not None and not rows:
        raise NotFoundError(f"there is no repository {identity[:80]!r}")
    return [Repository(*row) for row in rows]


def runs_in_repository(store: Store, identity: str, *, limit: int, skip: int = 0) -> list[Run]:
    """In all its worktrees, the last saved first."""
    latest = (
        "SELECT each.id FROM repositories AS its CROSS JOIN runs AS each WHERE its.identity = ?1"
        " AND each.id IN (SELECT id FROM runs WHERE repository_id = its.id ORDER BY id DESC LIMIT ?2 + ?3)"
        " ORDER BY each.id DESC LIMIT ?2 OFFSET ?3"
    )
    return history.runs_where(
        store, f"WHERE runs.id IN ({latest}) ORDER BY runs.id DESC", identity, limit, skip
    )
