"""Reading decisions by id, repository, file, tag and date."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec

from ...core.errors import NotFoundError
from ...core.ids import Ref
from ...core.records import moment
from ...store.database import LISTED, Store, listed
from ...store.visibility import PENDING_NOTE, VISIBLE_NOTE
from .. import notes
from ..notes import Note
from .records import KIND

# Spelt so that the partial indexes apply.
_DECISION = f"notes.kind = '{KIND}'"
_AUTHORED_AT = "coalesce(details ->> '$.marks.authored_at', notes.created_at / 1000)"
_MOST_NAMED = 10


class Filter(msgspec.Struct, frozen=True, kw_only=True):
    """One of the repositories and one of the files must fit, and every tag."""

    repo_ids: list[str] = []
    # Each with the second after which that name was another file's, if it has been renamed.
    files: Mapping[str, int | None] = {}
    tags: list[str] = []
    # Milliseconds since 1970: from `since`, up to but not including `before`.
    since: int | None = None
    before: int | None = None

    @property
    def keys(self) -> list[tuple[str, list[str]]]:
        wanted = [
            ("files", list(self.files)),
            ("repo_id", self.repo_ids),
            *(("tags", [t]) for t in self.tags),
        ]
        return [(kind, values) for kind, values in wanted if values]


class Stats(msgspec.Struct):
    decisions: int
    pending: int
    repositories: int
    oldest: datetime | None
    newest: datetime | None
    # The most frequent, with their counts.
    files: dict[str, int]
    tags: dict[str, int]


def named(store: Store, name: str) -> Note:
    """By a note's id, or by its key, which gives the latest version."""
    for note in versions(store, name.strip())[-1:]:
        return note
    if name.strip().lower().startswith("mem_"):
        raise NotFoundError(f"there is no decision {name[:40]}; `mw why list` lists them")
    ref = Ref.parse(name, "note")
    for note in notes.notes_where(store, f"WHERE id = ? AND {_DECISION}", ref.row * (ref.source == "note")):
        return note
    raise NotFoundError(f"there is no decision {ref}; `mw why list` lists them")


def versions(store: Store, key: str) -> list[Note]:
    in_order = "ORDER BY details ->> 'updated_at', id"  # merged ones come in any order
    return notes.notes_where(store, f"WHERE {_DECISION} AND details ->> 'key' = ? {in_order}", key)


def having(
    store: Store,
    kind: str,
    values: list[str],
    *,
    besides: str = "",
    patch: str | None = None,
    limit: int = -1,
) -> list[Note]:
    """The active ones with one of these keys. `besides` is a commit."""
    return notes.notes_where(
        store,
        f"WHERE id IN (SELECT note_id FROM decision_keys CROSS JOIN notes ON id = note_id"
        f" WHERE decision_keys.kind = ? AND value {LISTED} AND details ->> 'commit' IS NOT ?"
        " AND coalesce(details ->> '$.marks.patch' = ?, 1) LIMIT ?) ORDER BY created_at DESC, id DESC",
        *(kind, listed(values), besides, patch, limit),
    )


def newest(store: Store, wanted: Filter, limit: int = -1) -> list[Note]:
    condition, values = _condition(wanted)
    if not wanted.keys:
        order = "ORDER BY created_at DESC, id DESC LIMIT ?"
        return notes.notes_where(store, f"WHERE {condition} {order}", *values, limit)
    kind, rarest = min(wanted.keys, key=lambda key: count_of(store, *key))
    found = set()
    for value in rarest:
        found.update(
            store.rows(
                "SELECT lead.created_at, id FROM decision_keys AS lead CROSS JOIN notes ON id = lead.note_id"
                " WHERE lead.kind = ? AND lead.value = ? AND lead.created_at BETWEEN ? AND ?"
                f" AND {condition} ORDER BY lead.created_at DESC, lead.note_id DESC LIMIT ?",
                *(kind, value, *_span(wanted), *values, limit),
            )
        )
    return among(
        store, [row[1] for row in sorted(found, reverse=True)[: None if limit < 0 else limit]], wanted
    )


def among(store: Store, note_ids: list[int], wanted: Filter) -> list[Note]:
    """Those that are active decisions and pass the filter, in the order given."""
    condition, values = _condition(wanted)
    clause = f"NOT INDEXED WHERE id {LISTED} AND {condition}"
    found = {note.id: note for note in notes.notes_where(store, clause, listed(note_ids), *values)}
    return [found[note_id] for note_id in note_ids if note_id in found]


def count_of(store: Store, kind: str, values: list[str]) -> int:
    sql = f"SELECT coalesce(sum(count), 0) FROM decision_counts WHERE kind = ? AND value {LISTED}"
    return store.value(sql, kind, listed(values))


def projects_of(store: Store, repo_ids: list[str]) -> list[str | None]:
    """The projects that these repositories' decisions are in, as search compares them."""
    sql = (
        "SELECT DISTINCT nullif(lower(substr(counts.value, length(repo.atom) + 2)), '')"
        " FROM json_each(?) AS repo"
        " CROSS JOIN decision_counts AS counts WHERE kind = 'project'"
        " AND counts.value BETWEEN repo.atom || ' ' AND repo.atom || '!'"
    )
    return [project for (project,) in store.rows(sql, listed(repo_ids))]


def count_pending(store: Store) -> int:
    return store.value(
        f"SELECT count(*) FROM notes INDEXED BY pending_notes WHERE {_DECISION} AND {PENDING_NOTE}"
    )


def stats(store: Store) -> Stats:
    def most_frequent(kind: str) -> dict[str, int]:
        sql = "SELECT value, count FROM decision_counts WHERE kind = ? ORDER BY count DESC, value LIMIT ?"
        return dict(store.rows(sql, kind, _MOST_NAMED))

    active = "FROM active_decision_notes"
    with store.reading():
        ends = [store.value(f"SELECT {end}(created_at) {active}") for end in ("min", "max")]
        oldest, latest = (None if end is None else moment(end) for end in ends)
        return Stats(
            decisions=store.value(f"SELECT count(*) {active}"),
            pending=count_pending(store),
            repositories=store.value("SELECT count(*) FROM decision_counts WHERE kind = 'repo_id'"),
            oldest=oldest,
            newest=latest,
            files=most_frequent("files"),
            tags=most_frequent("tags"),
        )


def _condition(wanted: Filter) -> tuple[str, list[Any]]:
    conditions = [_DECISION, VISIBLE_NOTE, "notes.created_at BETWEEN ? AND ?"]
    values: list[Any] = [*_span(wanted)]
    own_key = "EXISTS (SELECT 1 FROM decision_keys AS own WHERE own.note_id = notes.id AND own.kind = ?"
    for kind, its_values in wanted.keys:
        if kind == "files":
            conditions.append(
                f"{own_key} AND EXISTS (SELECT 1 FROM json_each(?) AS name WHERE name.key = own.value AND"
                f" coalesce(name.value >= {_AUTHORED_AT}, 1)))"
            )
            values += kind, msgspec.json.encode(wanted.files).decode()
        else:
            conditions.append(f"{own_key} AND +own.value {LISTED})")
            values += kind, listed(its_values)
    return " AND ".join(conditions), values


def _span(wanted: Filter) -> tuple[int, int]:
    return -(1 << 62) if wanted.since is None else wanted.since, (
        1 << 62 if wanted.before is None else wanted.before - 1
    )
