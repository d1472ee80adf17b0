"""A bounded page of a command, a session or a note, or of everything that is running."""

from collections.abc import Iterable
from typing import Literal, get_args

import msgspec

from ...core.errors import NotFoundError, UsageError
from ...core.ids import Ref
from ...core.records import Run
from ...ingest.policy import configured
from ...store.database import Store
from ...store.visibility import VISIBLE_NOTE
from .. import history
from .cursors import Cursor, Place
from .lines import Line, Lines, clipped

StreamName = Literal["stdout", "stderr"]

# Some clients cut a tool's answer at 10,000 characters.
_PAGE_BYTES = 8000
_LONGEST_LINE, _LONGEST_COMMAND = 1000, 300
_BYTES_OF_A_NUMBER, _BYTES_OF_A_HEADING = 10, 200
_MOST_RUNNING, _MOST_ENDED, _GLIMPSE = 20, 3, 10


class Stretch(msgspec.Struct):
    stream: StreamName
    lines: list[Line]
    # The number of the stream's last line.
    last: int


class Part(msgspec.Struct):
    """Of one command."""

    run: Run
    # Both shortened.
    command: str
    cwd: str
    stretches: list[Stretch]
    cursor: Cursor
    has_more: bool


class Page(msgspec.Struct):
    # None for the overview.
    subject: Ref | None
    parts: list[Part]
    # None if nothing can follow.
    cursor: Cursor | None = None
    has_more: bool = False
    # Running commands that the overview had no room for.
    others: list[int] = []
    note: str | None = None


def read(
    store: Store,
    memory: str = "",
    *,
    cursor: str = "",
    from_line: int | None = None,
    lines: int = 100,
    stream: StreamName | None = None,
) -> Page:
    """From the cursor, from a line, or else the end. With no id and no cursor, the overview."""
    ref, reader = Ref.parse(memory[:60], "command") if memory else None, _Reader(store, lines)
    places = tuple(
        Place((from_line or 1) - 1) if stream in (None, each) else None for each in get_args(StreamName)
    )
    with store.reading():
        if cursor:
            if from_line or stream:
                raise UsageError("a cursor says where to go on, so it takes no from_line or stream")
            at = Cursor.parse(cursor)
            if ref and ref not in (Ref("command", at.run_id), Ref("session", at.session_id or 0)):
                raise UsageError(f"this cursor is not from {ref}")
            return reader.command(at) if at.session_id is None else reader.session(at)
        if ref is None:
            if from_line:
                raise UsageError("from_line needs an id, such as c:12")
            return reader.overview(places)
        if ref.source == "command":
            return reader.command(Cursor(None, ref.row, places), from_end=not from_line)
        if ref.source == "session":
            if from_line and from_line > 1:
                raise UsageError("lines are numbered within each command; give its id, or from_line 1")
            return reader.session(Cursor(ref.row, 0, places), from_end=not from_line)
        sql = f"SELECT text FROM notes WHERE id = ? AND {VISIBLE_NOTE}"
        if ref.source == "note" and (text := store.value(sql, ref.row)):
            return Page(ref, [], note=text)
        raise NotFoundError(f"there is no {ref.source} {ref} that can be read")


class _Reader:
    def __init__(self, store: Store, lines: int) -> None:
        self._store, self._lines, self._bytes = store, lines, _PAGE_BYTES
        self._longest = _PAGE_BYTES if lines == 1 else _LONGEST_LINE
        # A page is made to be sent on, so today's rules apply even to what was captured unredacted.
        self._redactor = configured(store.data)[1]

    def command(self, at: Cursor, *, from_end: bool = False) -> Page:
        part = self._part(history.run(self._store, at.run_id), at, from_end)
        goes_on = part.has_more or part.run.status == "running"
        return Page(Ref("command", at.run_id), [part], part.cursor if goes_on else None, part.has_more)

    def session(self, at: Cursor, *, from_end: bool = False) -> Page:
        session = history.session(self._store, at.session_id or 0)
        run_ids = self._store.rows(
            "SELECT id FROM runs WHERE session_id = ? AND id >= ? AND NOT reads_memory"
            f" ORDER BY id {'DESC' * from_end} LIMIT ?",
            *(session.id, at.run_id, _PAGE_BYTES // _BYTES_OF_A_HEADING + 2),
        )
        parts: list[Part] = []
        start = tuple(each and Place() for each in at.places)
        for (run_id,) in run_ids:
            if parts and (parts[-1].has_more or self._lines <= 0 or self._bytes <= 0):
                break
            place = at if run_id == at.run_id else Cursor(session.id, run_id, start)
            parts.append(self._part(history.run(self._store, run_id), place, from_end))
        has_more = not from_end and bool(parts) and (parts[-1].has_more or len(parts) < len(run_ids))
        parts.sort(key=lambda part: part.run.id)
        cursor = parts[-1].cursor if parts else at
        goes_on = has_more or session.status == "recording"
        return Page(Ref("session", session.id), parts, cursor if goes_on else None, has_more)

    def overview(self, places: tuple[Place | None, ...]) -> Page:
        newest_first = "AND NOT reads_memory ORDER BY started_at DESC, runs.id DESC"
        running = history.runs_where(
            self._store, f"WHERE runs.id IN (SELECT run_id FROM live_streams) {newest_first}"
        )
        ended = history.runs_where(
            self._store, f"WHERE status != 'running' {newest_first} LIMIT {_MOST_ENDED}"
        )
        runs, parts, lines = [*running[:_MOST_RUNNING], *ended], [], self._lines
        for run in runs:
            self._lines = min(lines, _GLIMPSE * (3 if run.status == "running" and len(running) < 4 else 1))
            self._bytes, self._longest = _PAGE_BYTES // len(runs), _LONGEST_COMMAND
            parts.append(self._part(run, Cursor(None, run.id, places), True))
        return Page(None, parts, others=[run.id for run in running[_MOST_RUNNING:]])

    def _part(self, run: Run, at: Cursor, from_end: bool) -> Part:
        command = clipped(self._redactor.field(run.command.encode(), command=True), _LONGEST_COMMAND)
        cwd = clipped(self._redactor.field((run.cwd or "").encode()), _LONGEST_COMMAND)
        self._bytes -= _BYTES_OF_A_HEADING + len(command) + len(cwd)
        memory_id, places, stretches, has_more = Ref("command", run.id).memory_id, list(at.places), [], False
        unread = []
        for number, place in enumerate(at.places):
            if place is not None:
                stream = Lines(self._store, memory_id, number, self._redactor.field)
                if (seen := place.unchanged(stream)) < stream.last:
                    unread.append((number, stream, seen))
        for order, (number, stream, seen) in enumerate(unread):
            offered = (
                stream.back_from(stream.last, self._longest)
                if from_end
                else stream.after(seen, self._longest)
            )
            # Both streams get their share, so that a busy one cannot hide the other.
            lines = sorted(self._take(offered, len(unread) - order))
            stretches.append(Stretch(get_args(StreamName)[number], lines, stream.last))
            places[number] = Place.after(stream, lines[-1].number, is_live=run.status == "running")
            has_more |= lines[-1].number < stream.last
        return Part(run, command, cwd, stretches, at._replace(places=tuple(places)), has_more)

    def _take(self, offered: Iterable[Line], shares: int) -> list[Line]:
        """At least one, so that reading on always gets further."""
        taken, lines, room = [], self._lines // shares, self._bytes // shares
        for line in offered:
            size = len(line.text.encode()) + _BYTES_OF_A_NUMBER
            if taken and (len(taken) >= lines or size > room):
                break
            taken.append(line)
            room, self._bytes, self._lines = room - size, self._bytes - size, self._lines - 1
        return taken
