"""The tables of sessions, messages and parts that OpenCode and ZCode keep. No other table is looked at."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from .databases import FOREIGN, NO_SESSION, Database, Group, Seen, bounded
from .opencode_messages import Message, Part, Session
from .records import Header, Record

# A change to one row has this many messages read again. The cursor has a hash for each such stretch.
_STRETCH = 16
_UNTITLED = ("New session - ", "Child session - ")
_SWITCHES = "type NOT IN ('agent-switched', 'model-switched', 'location-switched')"


class _SessionRow(msgspec.Struct):
    id: str
    directory: str = ""
    title: str = ""
    parent_id: str = ""


def header(name: str, directory: str, title: str, parent: str) -> Header:
    title = "" if title.startswith(_UNTITLED) else title
    return Header(name, directory, title, "subagent" if parent else "main", parent)


def session_headers(database: Database) -> dict[str, Header]:
    rows = (row for table in ("session", "session_v2") for row in database.structs(table, _SessionRow))
    return {row.id: header(row.id, row.directory, row.title, row.parent_id) for row in rows}


def changed_sessions(engine: str, database: Database, seen: Seen) -> Iterator[Record]:
    def groups(table: str, where: str = "1") -> dict[str, Group]:
        columns = database.columns(table)
        time = "time_updated" if "time_updated" in columns else "time_created"
        return database.groups(table, "session_id", time, where=where) if "session_id" in columns else {}

    if not any({"session_id", "data"} <= database.columns(table) for table in ("part", "session_message")):
        database.tally[FOREIGN] += 1
        return
    messages, parts, newest = groups("message"), groups("part"), groups("session_message", _SWITCHES)
    headers = session_headers(database)
    if orphans := (messages | newest).keys() - headers.keys():
        database.tally[NO_SESSION] += len(orphans)
    states = (
        (name, (known, [table.get(name, Group()).signature for table in (messages, parts, newest)]), known)
        for name, known in headers.items()
    )
    for known in seen.changed(states):
        yield known
        session, name = Session(engine, known, database.tally), known.id
        # Older rows of a session that has moved on may since have been reverted.
        if name in newest:
            yield from _newest_generation(session, database, seen, newest[name])
        elif name in messages:
            yield from _with_parts(session, database, seen, messages[name], parts.get(name, Group()))


def _with_parts(
    session: Session, database: Database, seen: Seen, messages: Group, parts: Group
) -> Iterator[Record]:
    order = "sequence, " if "sequence" in database.columns("message") else ""
    part_order = "sequence, id" if "sequence" in database.columns("part") else "id"
    state, parts_of = "rowid, time_updated, octet_length(data)", defaultdict(list)
    for name, *facts in database.picked("part", f"message_id, {state}", parts.rowids):
        parts_of[name].append(facts)
    listed = database.picked("message", f"{state}, id", messages.rowids, f"{order}time_created, id")
    for stretch in _changed_stretches(session, seen, [(*row, parts_of[row[-1]]) for row in listed]):
        found, rowids = defaultdict(list), [part[0] for row in stretch for part in row[-1]]
        for name, raw in database.picked("part", f"message_id, {bounded('data')}", rowids, part_order):
            if part := database.value(raw, Part):
                found[name].append(part)
        rowids = [row[0] for row in stretch]
        for name, raw in database.picked(
            "message", f"id, {bounded('data')}", rowids, f"{order}time_created, id"
        ):
            if message := database.value(raw, Message):
                yield from session.said(str(name), message, found[name])
        if seen.is_due():
            yield from (seen.checkpoint(), session.header)


def _newest_generation(session: Session, database: Database, seen: Seen, rows: Group) -> Iterator[Record]:
    table = "session_message"
    time = "time_updated" if "time_updated" in database.columns(table) else "time_created"
    listed = database.picked(table, f"rowid, {time}, octet_length(data), id", rows.rowids, "seq")
    for stretch in _changed_stretches(session, seen, listed):
        rowids = [row[0] for row in stretch]
        for name, kind, raw in database.picked(table, f"id, type, {bounded('data')}", rowids, "seq"):
            if message := database.value(raw, Message):
                message.role = kind
                yield from session.said(str(name), message, ())
        if seen.is_due():
            yield from (seen.checkpoint(), session.header)


def _changed_stretches(session: Session, seen: Seen, rows: list[Any]) -> Iterator[list[Any]]:
    stretches = (rows[start : start + _STRETCH] for start in range(0, len(rows), _STRETCH))
    return seen.changed(((session.header.id, n), stretch, stretch) for n, stretch in enumerate(stretches))
