"""Flags on pairs of memories that seem to disagree. They are for review, and never change a ranking."""

import string
from datetime import datetime
from typing import Any, Literal

import msgspec

from ..core.errors import NotFoundError, UsageError
from ..core.ids import Ref
from ..core.records import moment, now_ms
from ..store.database import Store
from . import memories

_NEGATIONS = ("not", "never", "cannot", "avoid", "dont", "cant")
_OTHER_VALUE = "they cannot both be true"
_LEAST_SHARED = 2
_SHORTEST_WORD_BYTES = 4
_PUNCTUATION = string.punctuation + "\u2018\u201c\u201d\u2026"


class Flag(msgspec.Struct, kw_only=True):
    id: int
    left_id: int
    right_id: int
    left: str
    right: str
    score: float
    reason: str
    status: Literal["pending", "confirmed", "rejected"]
    created_at: datetime
    reviewed_at: datetime | None


def check(store: Store, one: Ref, other: Ref) -> Flag | None:
    """Flag the pair if they share words and only one is negated. A pair that has a flag keeps it."""
    if one == other:
        raise UsageError(f"{one} cannot contradict itself; name two memories")
    pair = sorted((one.memory_id, other.memory_id))
    with store.writing():
        for known in _where(store, "WHERE left_id = ? AND right_id = ?", *pair):
            return known
        these, those = (_words(memories.text_of(store, ref)) for ref in (one, other))
        shared = _shared(these, those)
        if shared < _LEAST_SHARED or _is_negated(these) == _is_negated(those):
            return None
        return _flag(store, _add(store, pair, shared, shared / max(len(these), len(those))))


def shared_words(store: Store, one: Ref, other: Ref) -> int:
    return _shared(*(_words(memories.text_of(store, ref)) for ref in (one, other)))


def flag_values(store: Store, one: Ref, other: Ref) -> None:
    """For two facts that cannot both be true. Call this inside a write transaction."""
    pair = sorted((one.memory_id, other.memory_id))
    if not store.row("SELECT 1 FROM contradictions WHERE left_id = ? AND right_id = ?", *pair):
        _add(store, pair, 0, 1.0)


def review(store: Store, flag_id: int, status: Literal["confirmed", "rejected"]) -> Flag:
    with store.writing():
        if _flag(store, flag_id).status != status:
            sql = "UPDATE contradictions SET status = ?, reviewed_at = ? WHERE id = ?"
            store.execute(sql, status, now_ms(), flag_id)
        return _flag(store, flag_id)


def flags(store: Store) -> list[Flag]:
    """Pending ones first, then the newest."""
    return _where(store, "ORDER BY status != 'pending', id DESC")


def _add(store: Store, pair: list[int], shared: int, score: float) -> int:
    row = {"left_id": pair[0], "right_id": pair[1], "status": "pending", "created_at": now_ms()}
    return store.insert("contradictions", row | {"shared_words": shared, "score": score})


def _words(text: str) -> list[str]:
    words = (word.strip(_PUNCTUATION) for word in text.lower().replace("\u2019", "'").split())
    return list(filter(None, words))


def _shared(these: list[str], those: list[str]) -> int:
    return sum(len(word.encode()) >= _SHORTEST_WORD_BYTES for word in set(these) & set(those))


def _is_negated(words: list[str]) -> bool:
    return any(word in _NEGATIONS or word.endswith("n't") for word in words)


def _flag(store: Store, flag_id: int) -> Flag:
    for found in _where(store, "WHERE id = ?", flag_id):
        return found
    raise NotFoundError(f"there is no flag {flag_id}; `mw contradictions list` lists them")


def _where(store: Store, clause: str, *values: Any) -> list[Flag]:
    columns = "id, left_id, right_id, score, shared_words, status, created_at, reviewed_at"
    with store.reading():
        return [
            Flag(
                id=row,
                left_id=left,
                right_id=right,
                left=memories.summary(store, Ref.of(left)),
                right=memories.summary(store, Ref.of(right)),
                score=round(score, 2),
                reason=f"they share {shared} words, and only one is negated" if shared else _OTHER_VALUE,
                status=status,
                created_at=moment(created_at),
                reviewed_at=reviewed_at and moment(reviewed_at),
            )
            for row, left, right, score, shared, status, created_at, reviewed_at in store.rows(
                f"SELECT {columns} FROM contradictions {clause}", *values
            )
        ]
