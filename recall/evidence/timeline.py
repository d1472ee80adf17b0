"""What happened, in order."""

import re
from collections.abc import Collection
from datetime import datetime

import msgspec

from ...core.errors import UsageError
from ...core.ids import Ref
from ...core.records import epoch_ms, moment
from ...store.database import Store
from ...store.visibility import VISIBLE_NOTE
from .failures import FOR_EVER, Scope

# Table, time, the columns from `detail` on, and which rows count. A session comes before its first command.
_KINDS = {
    "session": ("sessions", "started_at", "notes, cwd, project, status, NULL", "1"),
    "command": ("runs", "started_at", "command, cwd, project, status, exit_code", "NOT reads_memory"),
    "note": ("notes", "created_at", "text, cwd, project, status, NULL", VISIBLE_NOTE),
}


class Event(msgspec.Struct):
    id: int
    ref: str
    kind: str
    time: datetime
    # The command, the session's notes or the note's text.
    detail: str
    cwd: str | None
    project: str | None
    status: str
    exit_code: int | None
    machine: str
    from_elsewhere: bool


def timeline(
    store: Store,
    *,
    project: str | None = None,
    start_ms: int | None = None,
    end_ms: int | None = None,
    kinds: Collection[str] = tuple(_KINDS),
    limit: int = 100,
    latest: bool = False,
) -> tuple[list[Event], bool]:
    """The first events from the start until before the end, or the `latest`, and whether there are more."""
    events, order = [], "DESC" if latest else "ASC"
    span = (-FOR_EVER if start_ms is None else start_ms, FOR_EVER if end_ms is None else end_ms)
    with store.reading():
        for kind, (table, time, columns, counts) in _KINDS.items():
            in_project, values = Scope(project).sql(table)
            sql = f"SELECT id, {time}, {columns}, machine, machine IN other_machines FROM {table}"
            sql += f" WHERE {counts} AND {in_project}"
            sql += f" AND {time} >= ? AND {time} < ? ORDER BY {time} {order}, id {order} LIMIT ?"
            rows = store.rows(sql, *values, *span, limit + 1) if kind in kinds else []
            for row, at, *rest in sorted(rows):
                ref = Ref(kind, row)
                events.append(
                    Event(
                        ref.memory_id, str(ref), kind, moment(at), *rest[:-1], from_elsewhere=bool(rest[-1])
                    )
                )
    events.sort(key=lambda event: event.time)
    return events[-limit:] if latest else events[:limit], len(events) > limit


def going_back(
    store: Store, *, project: str | None = None, cursor: str = "", limit: int = 100
) -> tuple[list[Event], str | None]:
    """Newest first, and the cursor of the events before them.

    A cursor is a time to end before, and how many events of its last millisecond have been shown.
    """
    if not (given := re.fullmatch(r"(?:(-?\d{1,15})(?:\.(\d{1,6}))?)?", cursor)):
        raise UsageError(f"{cursor[:40]!r} is not a cursor from an earlier page")
    end_ms, shown = int(given[1]) if given[1] else None, int(given[2] or 0)
    events, has_more = timeline(store, project=project, end_ms=end_ms, limit=shown + limit, latest=True)
    earlier = None
    if has_more:
        oldest = events[0].time
        earlier = f"{epoch_ms(oldest) + 1}.{sum(each.time == oldest for each in events)}"
    return events[::-1][shown:], earlier
