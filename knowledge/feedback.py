"""What people and agents thought of a memory that they were shown."""

from datetime import datetime
from typing import Any

import msgspec

from ..core.errors import MwError, NotFoundError, UsageError, did_you_mean
from ..core.ids import Ref
from ..core.records import moment, now_ms
from ..store.database import Store
from . import memories
from .writing import writing

KINDS = ("helpful", "irrelevant", "outdated", "contradicted")


class Feedback(msgspec.Struct):
    id: int
    memory_id: int
    ref: str
    kind: str
    actor: str | None
    created_at: datetime
    undone_at: datetime | None


def add(store: Store, ref: Ref, kind: str, actor: str | None = None) -> Feedback:
    if (kind := kind.strip().lower()) not in KINDS:
        raise UsageError(
            f"{kind[:20]!r} is not {', '.join(KINDS[:-1])} or {KINDS[-1]}" + did_you_mean(kind, KINDS)
        )
    with writing(store) as writer:
        memories.uid_of(store, ref)
        actor = writer.text(actor or "", "the actor") or None
        return one(store, writer.insert("feedback", memory_id=ref.memory_id, kind=kind, actor=actor))


def undo(store: Store, feedback_id: int) -> Feedback:
    """The row stays, and no longer counts."""
    with store.writing():
        if one(store, feedback_id).undone_at:
            raise MwError(f"feedback {feedback_id} has been undone already")
        store.update("feedback", feedback_id, undone_at=now_ms())
        return one(store, feedback_id)


def one(store: Store, feedback_id: int) -> Feedback:
    for found in _where(store, "WHERE id = ?", feedback_id):
        return found
    raise NotFoundError(f"there is no feedback {feedback_id}; `mw feedback list` lists it")


def newest(store: Store, ref: Ref | None = None) -> list[Feedback]:
    if ref is None:
        return _where(store, "")
    memories.uid_of(store, ref)
    return _where(store, "WHERE memory_id = ?", ref.memory_id)


def _where(store: Store, clause: str, *values: Any) -> list[Feedback]:
    found = store.rows(
        f"SELECT id, memory_id, kind, actor, created_at, undone_at FROM feedback {clause}"
        " ORDER BY created_at DESC, id DESC",
        *values,
    )
    return [
        Feedback(row, memory_id, str(Ref.of(memory_id)), kind, actor, moment(made), undone and moment(undone))
        for row, memory_id, kind, actor, made, undone in found
    ]
