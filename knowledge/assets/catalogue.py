"""Reading the current versions of assets and skills."""

from collections.abc import Iterable
from typing import Any

import msgspec

from ...core.errors import MwError, NotFoundError
from ...core.ids import Ref
from ...core.records import moment, now_ms
from ...store.database import LISTED, Store, listed
from .. import inputs
from ..asking import Where
from ..facts.names import key_of
from .records import MOVES, TYPES, Asset, Fields

CURRENT = "kind IN ('skill', 'asset') AND status != 'superseded'"
RETIRED = ("deprecated", "failed", "archived")
# `mw memory approve` and `mw memory stale` change the note, and the status follows.
_STATUS = f"""CASE
    WHEN status = 'stale' AND details ->> 'status' NOT IN {RETIRED} THEN 'deprecated'
    WHEN review = 'approved' AND details ->> 'status' = 'candidate' THEN 'approved'
    WHEN review = 'pending' AND details ->> 'status' = 'approved' THEN 'candidate'
    ELSE details ->> 'status' END"""


def default_id(project: str | None, asset_type: str, name: str) -> str:
    """A hash, so that it keeps no trace of a name that is forgotten later."""
    return f"{key_of(project or '', asset_type, ' '.join(name.casefold().split())):012x}"


def in_project(project: str | None) -> Where:
    """What was made outside any project holds in all of them."""
    return Where("(project IS NULL OR project = ?)", [project])


def with_id(store: Store, asset_id: str) -> Asset | None:
    clause = f"INDEXED BY asset_versions WHERE {CURRENT} AND details ->> 'asset_id' = ? COLLATE NOCASE"
    # A teammate's that waits for review may have the same id.
    return next(iter(_where(store, f"{clause} ORDER BY review = 'pending', id DESC LIMIT 1", asset_id)), None)


def find(store: Store, name: str, project: str | None, types: Iterable[str] = TYPES) -> Asset:
    """By its id, by `n:ID` of any version, or by its name."""
    name, types = name.strip(), tuple(types)
    if name.lower().startswith("n:"):
        sql = "SELECT details ->> 'asset_id' FROM notes WHERE id = ? AND kind IN ('skill', 'asset')"
        name = store.value(sql, Ref.parse(name, "note").row) or name
    by_name = ([default_id(scope, each, name) for each in types] for scope in (project, None))
    for asset_ids in ([name], *by_name):
        found = [each for asset_id in asset_ids if (each := with_id(store, asset_id)) and each.type in types]
        if len(found) > 1:
            raise MwError(f"{name!r} names several; use an id: {', '.join(each.asset_id for each in found)}")
        if found:
            return found[0]
    noun = "skill" if types == ("skill",) else "asset"
    raise NotFoundError(f"there is no {noun} {name[:40]!r}; `mw {noun} list --all` gives their ids")


def assets_of(store: Store, note_ids: Iterable[int]) -> list[Asset]:
    return _where(store, f"WHERE id {LISTED} ORDER BY id DESC", listed(note_ids))


def newest(
    store: Store,
    project: str | None,
    *,
    everything: bool = False,
    asset_type: str | None = None,
    status: str | None = None,
    limit: int = 50,
) -> list[Asset]:
    """`everything` adds the archived, and those of other projects."""
    parts = [Where(CURRENT)] + [in_project(project)] * (not everything)
    if asset_type is not None:
        parts.append(Where("details ->> 'type' = ?", [inputs.choice(asset_type, "--type", TYPES)]))
    if status is not None:
        parts.append(Where(f"{_STATUS} = ?", [inputs.choice(status, "--status", MOVES)]))
    elif not everything:
        parts.append(Where("details ->> 'status' != 'archived'"))
    where = Where.of_all(parts)
    sql = f"SELECT id FROM notes INDEXED BY current_assets WHERE {where.sql} ORDER BY created_at DESC LIMIT ?"
    with store.reading():
        return assets_of(store, [row for (row,) in store.rows(sql, *where.values, limit)])


def _where(store: Store, clause: str, *values: Any) -> list[Asset]:
    sql = f"SELECT id, project, created_at, expires_at, {_STATUS}, details FROM notes {clause}"
    return [
        Asset(
            **msgspec.structs.asdict(msgspec.json.decode(details, type=Fields)) | {"status": status},
            ref=f"n:{note_id}",
            project=project,
            created_at=moment(created_at),
            expires_at=None if expires_at is None else moment(expires_at),
            expired=expires_at is not None and expires_at <= now_ms(),
        )
        for note_id, project, created_at, expires_at, status, details in store.rows(sql, *values)
    ]
