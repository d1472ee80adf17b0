"""A fact with what replaced, contradicts or supports it."""

from collections.abc import Iterable

import msgspec

from ...core.ids import Ref
from ...core.records import now_ms
from ...store.database import Store
from ...store.sources import NOTES
from ...store.visibility import VISIBLE_NOTE
from .. import links
from . import grounding
from .records import Fact, bare_fact, fact_note, notes_of

_MOST_RELATED = 50


class Dispute(msgspec.Struct):
    # As `mw contradictions` numbers it.
    flag: int
    fact: Fact


class Explanation(msgspec.Struct, kw_only=True):
    fact: Fact
    supersedes: list[Fact]
    superseded_by: Fact | None
    contradictions: list[Dispute]
    links: list[links.Neighbour]


def facts_of(store: Store, note_ids: Iterable[int], at: int | None = None) -> list[Fact]:
    """In the order given. Freshness is reckoned for the time `at`."""
    found = list(map(bare_fact, notes_of(store, note_ids)))
    for fact in found:
        fact.evidence = grounding.evidence_for(store, fact.id, now_ms() if at is None else at)
        if fact.state == "active":
            fact.contradicted_by = list(disputes(store, fact.id, VISIBLE_NOTE))
            fact.state = "contradicted" if fact.contradicted_by else fact.state
    return found


def disputes(store: Store, note_id: int, holding: str) -> dict[int, int]:
    """The flag of each fact that contradicts this one and meets the condition `holding`."""
    return dict(
        store.rows(
            "SELECT notes.id, flags.id FROM contradictions AS flags"
            f" CROSS JOIN notes ON notes.id = iif(left_id = ?1, right_id, left_id) - {NOTES.first_id}"
            " WHERE (left_id = ?1 OR right_id = ?1) AND flags.status != 'rejected'"
            f" AND kind = 'fact' AND {holding} LIMIT {_MOST_RELATED}",
            NOTES.first_id + note_id,
        )
    )


def explain(store: Store, note_id: int) -> Explanation:
    def facts(where: str, value: int | None) -> list[Fact]:
        sql = f"SELECT id FROM notes WHERE {where} = ? AND +kind = 'fact' ORDER BY id DESC LIMIT ?"
        return facts_of(store, [each for (each,) in store.rows(sql, value, _MOST_RELATED)])

    with store.reading():
        (fact,) = facts_of(store, [fact_note(store, note_id).id])
        flags = disputes(store, note_id, VISIBLE_NOTE) if fact.contradicted_by else {}
        return Explanation(
            fact=fact,
            supersedes=facts("superseded_by", note_id),
            superseded_by=next(iter(facts("id", fact.superseded_by)), None),
            contradictions=[Dispute(flags[each.id], each) for each in facts_of(store, flags)],
            links=links.neighbours(store, Ref("note", note_id)),
        )
