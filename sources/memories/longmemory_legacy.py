"""The flat records of LongMemory's earlier releases, from SQLite, JSON or JSONL."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import Any

import apsw

from ...core.uids import uid_of
from ..reader import epoch_ms, from_json
from ..records import Tally
from . import records
from .longmemory import ENGINE, relation
from .records import Name, Record

Row = dict[str, Any]
RECORD_TABLES, RECORD_KEYS = ("memories", "memory", "records"), ("memories", "records", "data")
RELATION_KEYS = ("waypoints", "relations", "edges")
TEXTS = ("text", "segment", "content")
_IDS, _CREATED = ("id", "memory_id", "uuid"), ("created_at", "timestamp", "time")
_SECTORS = ("primary_sector", "sector")
FIELDS = (*TEXTS, *_IDS, *_CREATED, *_SECTORS, "user_id", "user", "meta", "metadata", "tags", "world")
FIELDS += ("project_id", "last_seen_at", "observed_at", "updated_at", "valid_from", "valid_to", "expired_at")
FIELDS += (
    "deleted_at",
    "current",
    "active",
    "status",
    "external",
    "source",
    "source_id",
    "source_reliability",
)
_FROM, _TO = ("src_id", "source_id", "from", "from_id"), ("dst_id", "target_id", "to", "to_id")
_TYPES = ("type", "relation", "kind")
RELATION_FIELDS = (*_FROM, *_TO, *_TYPES, "created_at", "updated_at")
_CLOSED = ("stale", "superseded", "archived", "deleted", "expired")


class _SkippedError(Exception):
    pass


def resembles(row: Row, *, is_listed: bool) -> bool:
    """`is_listed` under `memories`. Else a text needs a typical field, so that a chat is not taken."""
    is_typical = row.keys() & {*_SECTORS, "memory_id", "last_seen_at", "salience"}
    is_likely = row.keys() & {*_IDS, *_CREATED, "user_id"} and not row.keys() & {"role", "type"}
    return bool(_text(row) and (is_listed or is_typical or is_likely))


def records_in(
    rows: Iterable[Row], rows_again: Iterable[Row], relations: Iterable[Row], undated_at: int, skipped: Tally
) -> Iterator[Record]:
    """Of the records with one user and text, only the first that still holds is kept."""
    # On disk, for a large file. It holds hashes and numbers only.
    with closing(apsw.Connection("")) as scratch:
        scratch.execute(
            "CREATE TABLE ids (id PRIMARY KEY, uid) WITHOUT ROWID;"
            "CREATE TABLE best (uid PRIMARY KEY, is_closed, start, number) WITHOUT ROWID; BEGIN"
        )
        for number, row, note in _notes(rows, undated_at, Tally()):
            own_id = uid_of(_word(row, *_IDS) or f"record:{number}")
            scratch.execute("INSERT OR REPLACE INTO ids VALUES (?, ?)", (own_id, note.uid))
            scratch.execute(
                "INSERT INTO best VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE"
                " SET is_closed = ?2, start = ?3, number = ?4 WHERE (?2, ?3) < (is_closed, start)",
                (note.uid, note.valid_to is not None, note.valid_from, number),
            )
        for number, _, note in _notes(rows_again, undated_at, skipped):
            if scratch.execute("SELECT number FROM best WHERE uid = ?", (note.uid,)).get in (number, None):
                yield note
            else:
                skipped["repeating another record"] += 1
        for row in relations:
            sql = "SELECT uid FROM ids WHERE id = ?"
            start, end = (scratch.execute(sql, (uid_of(_word(row, *keys)),)).get for keys in (_FROM, _TO))
            at = undated_at
            with suppress(_SkippedError):
                at = _time(row, "updated_at", "created_at") or at
            kind = _word(row, *_TYPES).lower() or "refers_to"
            yield relation(start and Name("note", start), end and Name("note", end), kind, at)


def _notes(rows: Iterable[Row], undated_at: int, skipped: Tally) -> Iterator[tuple[int, Row, records.Note]]:
    for number, row in enumerate(rows, 1):
        try:
            yield number, row, _note(row, undated_at)
        except _SkippedError as error:
            skipped[str(error)] += 1


def _note(row: Row, undated_at: int) -> records.Note:
    if not re.search(r"[^\W_]", text := _text(row)):
        raise _SkippedError(records.NO_TEXT)
    meta = _unpacked(row.get("meta"), dict) | _unpacked(row.get("metadata"), dict)
    both = meta | {name: value for name, value in row.items() if value is not None}
    user, sector = _word(both, "user_id", "user"), _word(both, *_SECTORS).lower() or "episodic"
    observed = _time(row, "last_seen_at", "observed_at") or _time(row, *_CREATED) or undated_at
    updated, start = _time(row, "updated_at") or observed, _time(row, "valid_from") or observed
    end, status = _time(row, "valid_to", "expired_at", "deleted_at"), _word(both, "status").lower()
    if status == "deleted" or row.get("deleted_at"):
        raise _SkippedError("deleted in LongMemory")
    if end is None and (_word(both, "current", "active").lower() in ("false", "0") or status in _CLOSED):
        end = max(start + 1, updated)
    nested = _unpacked(both.get("source"), dict)
    source = _word(both, "source_id") or _word(nested, "id")
    is_external = bool(source) and (
        _word(both, "external").lower() in ("true", "1") or sector in ("external", "exocortex")
    )
    world = _word(row, "world", "project_id") or f"legacy:{'external' if is_external else sector}"
    fact = records.Fact(
        world=world, user=user or None, external=is_external, source=source if is_external else None
    )
    with suppress(ValueError):
        reliability = float(_word(both, "source_reliability") or _word(nested, "reliability"))
        fact.confidence = min(1.0, max(0.0, reliability)) if is_external else None
    return records.Note(
        uid=uid_of(ENGINE, "legacy", user, unicodedata.normalize("NFKC", " ".join(text.lower().split()))),
        text=text,
        tags=_tags(row.get("tags")) + _tags(meta.get("tags")),
        fact=fact,
        created_at=updated,
        valid_from=start,
        valid_to=end,
    )


def _text(row: Row) -> str:
    inner = content if isinstance(content := row.get("content"), dict) else {}
    places = row.get("text"), row.get("segment"), inner.get("raw"), inner.get("text"), content
    return next((each.strip() for each in places if isinstance(each, str) and each.strip()), "")


def _word(row: Row, *names: str) -> str:
    values = (str(value).strip() for value in map(row.get, names) if isinstance(value, str | int | float))
    return next(filter(None, values), "")


def _time(row: Row, *names: str) -> int | None:
    if (given := _word(row, *names)) in ("", "0"):
        return None
    if found := epoch_ms(float(given) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", given) else given.upper()):
        return found
    raise _SkippedError("with a time that is neither a number nor ISO 8601, like 2026-03-01T09:30:00Z")


def _tags(given: Any) -> list[str]:
    is_plain = isinstance(given, str) and not given.lstrip().startswith("[")
    return [tag for tag in (given.split(",") if is_plain else _unpacked(given, list)) if isinstance(tag, str)]


def _unpacked(value: Any, kind: type) -> Any:
    """A column holds an object or a list as JSON."""
    return found if isinstance(found := from_json(value), kind) else kind()
