"""What a new fact does to those that are about the same thing."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from ...core.ids import Ref
from ...store.database import Store
from .. import contradictions, links, versions
from ..writing import Writer
from . import claims
from .names import key_of
from .records import LEAST_CONFIDENCE, Details

_MOST_FLAGS = 20
_NEVER = 1 << 62
_COLUMNS = f"id, status, valid_from, coalesce(valid_to, {_NEVER}), created_at, machine, details"


class _Row(NamedTuple):
    id: int
    status: str
    start: int
    end: int
    recorded_at: int
    machine: str
    details: Details


def topic_key(world: str, user: str | None, topic: str) -> int:
    return key_of(world.casefold(), (user or "").casefold(), topic)


def reconcile(store: Store, writer: Writer, note_id: int, *, is_merged: bool = False) -> None:
    """Call this when a fact is approved. Until then it displaces nothing, and nor does a doubtful one.

    One that `is_merged` need not be the latest news. It has met those of its own machine already, and all
    that came of that travels, except the flags.
    """
    (new,) = _rows(store, "WHERE id = ?", note_id)
    claim = new.details.claim
    if not claim or new.status != "active" or new.details.confidence < LEAST_CONFIDENCE:
        return
    rivals = []
    for other, its_claim in _neighbours(store, new, new.details.topic):
        if claims.conflict(claim, its_claim):
            rivals.append(other)
        elif is_merged and other.machine == new.machine:
            continue
        elif claims.agree(claim, its_claim) and new.details.external != other.details.external:
            evidence, belief = (new, other) if new.details.external else (other, new)
            links.add_link(store, writer, Ref("note", evidence.id), Ref("note", belief.id), links.GROUNDS)
    for name in claims.passed_over(claim):
        topic = topic_key(new.details.world, new.details.user, name)
        rivals += (other for other, its in _neighbours(store, new, topic) if claims.outranks(claim, its))
    if is_merged:
        _flag_again(store, writer.now, new, [each for each in rivals if each.machine == new.machine])
        rivals = [each for each in rivals if each.machine != new.machine]
        # As if they had been told in the order of their times, so that every store decides alike.
        for newer in (each for each in rivals if each.recorded_at > new.recorded_at):
            if newer.details.replaces is not None:
                _settle(store, writer.now, newer, [new])
        rivals = [each for each in rivals if each.recorded_at <= new.recorded_at]
    if new.details.replaces is not None:
        _settle(store, writer.now, new, rivals)


def _settle(store: Store, now: int, new: _Row, rivals: list[_Row]) -> None:
    later = [each for each in rivals if each.start > new.start]
    following = min(later, key=lambda each: each.start, default=None)
    if following:
        # Late news of the past ends where the next known value begins.
        versions.replace(store, new.id, following.id, learned_at=following.recorded_at)
    disputed = []
    for old in (each for each in rivals if each.start <= new.start):
        if new.end <= now < old.end:
            continue  # a period that is over says nothing of the present
        if new.details.replaces or old.end <= now:
            versions.replace(store, old.id, new.id, learned_at=new.recorded_at)
        else:
            disputed.append(old)
    for old in disputed[-_MOST_FLAGS:]:
        contradictions.flag_values(store, Ref("note", old.id), Ref("note", new.id))


def _flag_again(store: Store, now: int, new: _Row, rivals: list[_Row]) -> None:
    for other in [each for each in rivals if each.status == "active"][-_MOST_FLAGS:]:
        first, second = sorted((other, new), key=lambda each: (each.recorded_at, each.id))
        if second.details.replaces is False and first.start <= second.start and now < min(new.end, other.end):
            contradictions.flag_values(store, Ref("note", first.id), Ref("note", second.id))


def _neighbours(store: Store, new: _Row, topic: int | None) -> Iterator[tuple[_Row, claims.Claim]]:
    """The approved facts of a topic whose periods overlap that of the new one, oldest first."""
    for row in _rows(
        store,
        "INDEXED BY facts_by_topic WHERE kind = 'fact' AND details ->> 'topic' = ? AND id != ?"
        f" AND review = 'approved' AND max(valid_from, ?) < min(coalesce(valid_to, {_NEVER}), ?) ORDER BY id",
        *(topic, new.id, new.start, new.end),
    ):
        if row.details.claim and row.details.confidence >= LEAST_CONFIDENCE:
            yield row, row.details.claim


def _rows(store: Store, clause: str, *values: object) -> list[_Row]:
    found = store.rows(f"SELECT {_COLUMNS} FROM notes {clause}", *values)
    return [_Row._make((*row, msgspec.json.decode(details, type=Details))) for *row, details in found]
