"""Typed links from one memory to another."""

import re
from datetime import datetime
from hashlib import sha256
from itertools import count
from typing import Literal

import msgspec

from ..core.errors import NotFoundError, UsageError
from ..core.ids import Ref
from ..core.records import moment
from ..store import deletion
from ..store.database import Store
from . import memories
from .writing import Writer, writing

RELATED, FIXED_BY, GROUNDS = "related", "fixed-by", "grounds"
_RELATION = re.compile(r"\w[\w.:/ -]{0,63}")


class Link(msgspec.Struct):
    from_id: int
    to_id: int
    relation: str


class Neighbour(msgspec.Struct, kw_only=True):
    id: int
    ref: str
    # `out` if the link points at this neighbour.
    direction: Literal["out", "in"]
    relation: str
    summary: str
    created_at: datetime


class DescribedLink(Link):
    from_summary: str
    to_summary: str


def link(store: Store, start: Ref, end: Ref, relation: str = RELATED) -> Link:
    """Making the same link again changes nothing."""
    with writing(store) as writer:
        return add_link(store, writer, start, end, relation)


def add_link(store: Store, writer: Writer, start: Ref, end: Ref, relation: str) -> Link:
    if start == end:
        raise UsageError(f"{start} cannot be linked to itself")
    name = checked_relation(writer, relation)
    uid, made = _uid(store, start, end, name), Link(start.memory_id, end.memory_id, name)
    sql = "SELECT 1 FROM links WHERE from_id = ? AND to_id = ? AND relation = ?"
    if not store.row(sql, *msgspec.structs.astuple(made)):
        writer.insert("links", uid=uid, **msgspec.structs.asdict(made))
    return made


def checked_relation(writer: Writer, relation: str) -> str:
    name = _spelling(relation)
    if not _RELATION.fullmatch(name):
        raise UsageError("a relation is a name of up to 64 characters, like fixed-by")
    if name not in (RELATED, FIXED_BY, GROUNDS) and writer.policy.field(relation) != relation:
        raise UsageError("that relation looks like a secret; choose another name")
    return name


def uid_for(start_uid: str, end_uid: str, relation: str, generation: int = 0) -> str:
    return sha256(f"{start_uid} {end_uid} {relation} {generation}".encode()).hexdigest()[:24]


def unlink(store: Store, start: Ref, end: Ref, relation: str | None = None) -> list[Link]:
    """In this direction only. With no relation, all of them."""
    with store.writing():
        removed = store.rows(
            "DELETE FROM links WHERE from_id = ?1 AND to_id = ?2 AND (?3 IS NULL OR relation = ?3)"
            " RETURNING uid, owner, relation",
            start.memory_id,
            end.memory_id,
            relation and _spelling(relation),
        )
        if not removed:
            raise NotFoundError(f"there is no such link from {start} to {end}; `mw links {start}` lists them")
        for uid, owner, _ in removed:
            deletion.bury(store, uid, owner)
    store.wipe_log()
    return [Link(start.memory_id, end.memory_id, name) for *_, name in removed]


def neighbours(store: Store, ref: Ref) -> list[Neighbour]:
    with store.reading():
        memories.uid_of(store, ref)
        found = store.rows(
            "SELECT iif(from_id = ?1, to_id, from_id), from_id = ?1, relation, created_at FROM links"
            " WHERE from_id = ?1 OR to_id = ?1 ORDER BY 2 DESC, created_at, id",
            ref.memory_id,
        )
        return [
            Neighbour(
                id=other,
                ref=str(Ref.of(other)),
                direction="out" if is_outward else "in",
                relation=relation,
                summary=memories.summary(store, Ref.of(other)),
                created_at=moment(created_at),
            )
            for other, is_outward, relation, created_at in found
        ]


def newest(store: Store, *, limit: int, skip: int = 0) -> list[DescribedLink]:
    with store.reading():
        sql = "SELECT from_id, to_id, relation FROM links ORDER BY id DESC LIMIT ? OFFSET ?"
        return [
            DescribedLink(*row, *(memories.summary(store, Ref.of(end)) for end in row[:2]))
            for row in store.rows(sql, limit, skip)
        ]


def _spelling(relation: str) -> str:
    name = relation.strip().lower()
    return FIXED_BY if re.fullmatch("fixed[ _]?by", name) else name


def _uid(store: Store, start: Ref, end: Ref, relation: str) -> str:
    """Two machines that make one link agree on its uid. Made again after removal, it gets the next one."""
    ends = memories.uid_of(store, start), memories.uid_of(store, end)
    uids = (uid_for(*ends, relation, generation) for generation in count())
    return next(uid for uid in uids if not store.row("SELECT 1 FROM tombstones WHERE uid = ?", uid))
