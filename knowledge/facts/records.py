"""What a fact's note holds, and what is returned for one."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import msgspec

from ...core.errors import MwError
from ...store.database import LISTED, Store, listed
from .. import notes
from ..notes import Note
from .claims import Claim

ZONES = ("endocortex", "exocortex")
LEAST_CONFIDENCE = 0.5


class Mention(msgspec.Struct, kw_only=True):
    name: str
    key: int
    type: int = 0
    alias_of: int | None = None


class Details(msgspec.Struct, kw_only=True):
    """Our own words are numbers here, since `mw forget` masks any string."""

    world: str
    user: str | None
    external: bool
    source: str | None
    confidence: float
    entities: list[Mention]
    # The note's `created_at` may be backdated.
    saved_at: int
    # Whether it replaces what it conflicts with, or contradicts it. None does neither.
    replaces: bool | None
    topic: int | None = None
    claim: Claim | None = None


class Evidence(msgspec.Struct, kw_only=True):
    ref: str
    summary: str
    observed_at: datetime
    reliability: float
    # 1 when new, and 0.3 after 36 days. 0 for a fact that no longer holds.
    freshness: float


class Fact(msgspec.Struct, kw_only=True):
    id: int
    ref: str
    text: str
    # As it is now: a note's state, or `contradicted`.
    state: str
    world: str
    # What someone said or believes, or else evidence from outside.
    zone: Literal["endocortex", "exocortex"]
    user: str | None
    source: str | None
    confidence: float
    claim: Claim | None
    entities: list[str]
    valid_from: datetime | None
    valid_to: datetime | None
    recorded_at: datetime
    superseded_at: datetime | None
    superseded_by: int | None
    # The facts that contradict it and that still hold.
    contradicted_by: list[int] = []
    evidence: list[Evidence] = []
    # Only in a ranked answer.
    score: float | None = None


def details_of(note: Note) -> Details:
    return msgspec.convert(note.details, Details)


def fact_note(store: Store, note_id: int) -> Note:
    found = notes.notes_where(store, "WHERE id = ?", note_id)
    if not found or found[0].kind != "fact":
        what = f"n:{note_id} is a {found[0].kind}, not a fact" if found else f"there is no fact n:{note_id}"
        raise MwError(f"{what}; `mw fact timeline` lists facts")
    return found[0]


def notes_of(store: Store, note_ids: Iterable[int]) -> list[Note]:
    """In the order given."""
    order = list(note_ids)
    found = notes.notes_where(store, f"WHERE id {LISTED}", listed(order))
    by_id = {note.id: note for note in found}
    return [by_id[note_id] for note_id in order]


def bare_fact(note: Note) -> Fact:
    """Without what other rows say of it."""
    details = details_of(note)
    return Fact(
        id=note.id,
        ref=f"n:{note.id}",
        text=note.text,
        state=note.state,
        world=details.world,
        zone=ZONES[details.external],
        user=details.user,
        source=details.source,
        confidence=details.confidence,
        claim=details.claim,
        entities=[each.name for each in details.entities],
        valid_from=note.valid_from,
        valid_to=note.valid_to,
        recorded_at=note.created_at,
        superseded_at=note.superseded_at,
        superseded_by=note.superseded_by,
    )
