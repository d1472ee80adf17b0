"""The four modes of recall, and timelines."""

import msgspec

from ...core.errors import UsageError
from ...core.records import now_ms
from ...store.database import Store
from .. import inputs
from ..asking import Where
from . import entities, grounding
from .entities import Entity
from .explaining import disputes, facts_of
from .finding import ANY_TIME, NOW, Finder, Scope, believed_at, true_at
from .records import LEAST_CONFIDENCE, Fact

MODES = ("strict", "historical", "associative", "world_grounded")
MOST_RESULTS = 1000
_OF_EVIDENCE, _OF_CONFIDENCE, _OUT_OF_DATE = 0.1, 0.1, 0.2
# What is only related to a match scores this share of it.
_SPREAD, _SPREAD_FROM = 0.4, 3
_EVERYTHING = Scope()


class Times(msgspec.Struct, frozen=True, kw_only=True):
    """Milliseconds since 1970."""

    valid: int | None = None
    recorded: int | None = None


_PRESENT = Times()


class Withheld(msgspec.Struct):
    fact: Fact
    reason: str


class Timeline(msgspec.Struct, kw_only=True):
    entity: Entity | None
    # Each list is in the order in which the facts became true.
    entries: list[Fact]
    # Ids from old to new, each superseded by the next.
    chains: list[list[int]]
    world_truth_at_time: list[Fact] | None
    agent_belief_at_time: list[Fact] | None
    current_truth: list[Fact]


class Recall(msgspec.Struct, kw_only=True):
    mode: str
    query: str
    items: list[Fact]
    # They match and hold, but are not safe to rely on.
    withheld: list[Withheld] = []
    timeline: Timeline | None = None


def recall(
    store: Store,
    query: str,
    mode: str = "strict",
    *,
    scope: Scope = _EVERYTHING,
    times: Times = _PRESENT,
    limit: int = 10,
) -> Recall:
    mode = inputs.choice(mode, "--mode", MODES)
    _check(limit)
    with store.reading():
        finder, pool = Finder(store, scope, query), _pool(times)
        if mode == "historical":
            history = _timeline(store, finder, times, limit)
            items = (
                history.entries
                if times == _PRESENT
                else _in_order(store, finder, _holding(times), limit, pool)
            )
            return Recall(mode=mode, query=query, items=items, timeline=history)
        at = times.recorded if times.recorded is not None else now_ms()
        if mode == "associative":
            scores = _associated(
                store, finder, ANY_TIME if times == _PRESENT else _holding(times), limit, pool
            )
            return Recall(mode=mode, query=query, items=_ranked(store, scores, at)[:limit])
        holding = _holding(times)
        if mode == "world_grounded":
            holding += f" AND NOT details ->> 'external' AND {grounding.is_grounded(at)}"
            pool = Where(grounding.LINKED_IDS)
        found = Recall(mode=mode, query=query, items=[])
        # More than asked for, since some may be withheld.
        for fact in _ranked(store, finder.find(holding, 2 * limit + 5, pool=pool), at):
            if len(found.items) == limit:
                break
            if reason := _doubt(store, fact, times):
                found.withheld.append(Withheld(fact, reason))
            else:
                found.items.append(fact)
        return found


def timeline(
    store: Store,
    entity: str | None = None,
    *,
    scope: Scope = _EVERYTHING,
    times: Times = _PRESENT,
    limit: int = 50,
) -> Timeline:
    """The latest facts about an entity, or about anything."""
    _check(limit)
    with store.reading():
        return _timeline(store, Finder(store, scope, entity=entity), times, limit)


def _check(limit: int) -> None:
    if not 1 <= limit <= MOST_RESULTS:
        raise UsageError(f"--limit is {limit}; use a number from 1 to {MOST_RESULTS}")


def _holding(times: Times) -> str:
    if times.recorded is not None:
        return true_at(times.recorded if times.valid is None else times.valid, times.recorded)
    return NOW if times.valid is None else true_at(times.valid)


def _pool(times: Times) -> Where | None:
    bounds = {"valid_from": times.valid, "created_at": times.recorded}
    before = "".join(f" AND {column} <= {time}" for column, time in bounds.items() if time is not None)
    return (
        Where(f"SELECT id FROM notes INDEXED BY facts_by_start WHERE kind = 'fact'{before}")
        if before
        else None
    )


def _doubt(store: Store, fact: Fact, times: Times) -> str | None:
    if rivals := disputes(store, fact.id, _holding(times)):
        return "contradicted by " + ", ".join(f"n:{rival} (flag {flag})" for rival, flag in rivals.items())
    return f"its confidence is below {LEAST_CONFIDENCE}" if fact.confidence < LEAST_CONFIDENCE else None


def _ranked(store: Store, relevance: dict[int, float], at: int) -> list[Fact]:
    found = facts_of(store, relevance, at)
    for fact in found:
        support = max((each.reliability * each.freshness for each in fact.evidence), default=0)
        score = relevance[fact.id] + _OF_EVIDENCE * support + _OF_CONFIDENCE * fact.confidence
        score *= 1 - _OUT_OF_DATE * (fact.state != "active")
        fact.score = round(score / (1 + _OF_EVIDENCE + _OF_CONFIDENCE), 3)
    return sorted(found, key=lambda fact: -(fact.score or 0))


def _associated(
    store: Store, finder: Finder, holding: str, limit: int, pool: Where | None
) -> dict[int, float]:
    """The matches, and one step on from the best: their other versions, and what names the same entities."""
    scores, where = finder.find(holding, limit + 5, pool=pool), finder.where(holding)
    for note_id, score in list(scores.items())[:_SPREAD_FROM]:
        sql = (
            "SELECT id FROM notes"
            " WHERE (superseded_by = ? OR id = (SELECT superseded_by FROM notes WHERE id = ?))"
        )
        related = [
            row
            for (row,) in store.rows(f"{sql} AND {where.sql} LIMIT ?", note_id, note_id, *where.values, limit)
        ]
        for key, type_number in store.rows(
            "SELECT key, type FROM mentions WHERE note_id = ? LIMIT 4", note_id
        ):
            related += finder.about(entities.mentions_of(store, key, type_number), where, limit)
        for each in related:
            scores.setdefault(each, score * _SPREAD)
    return dict(sorted(scores.items(), key=lambda pair: -pair[1])[: limit + 5])


def _in_order(store: Store, finder: Finder, holding: str, limit: int, pool: Where | None) -> list[Fact]:
    found = facts_of(store, finder.find(holding, limit, pool=pool))
    return sorted(found, key=lambda fact: (fact.valid_from, fact.id))


def _timeline(store: Store, finder: Finder, times: Times, limit: int) -> Timeline:
    entries = _in_order(store, finder, ANY_TIME, limit, None)
    truth = belief = None
    if times.valid is not None:
        truth = _in_order(store, finder, true_at(times.valid), limit, _pool(Times(valid=times.valid)))
    if times.recorded is not None:
        belief = _in_order(
            store, finder, believed_at(times.recorded), limit, _pool(Times(recorded=times.recorded))
        )
    return Timeline(
        entity=finder.entity,
        entries=entries,
        chains=_chains(entries),
        world_truth_at_time=truth,
        agent_belief_at_time=belief,
        current_truth=_in_order(store, finder, NOW, limit, None),
    )


def _chains(entries: list[Fact]) -> list[list[int]]:
    following = {fact.id: fact.superseded_by for fact in entries if fact.superseded_by}
    successors = set(following.values())
    chains = [[first] for first in following if first not in successors]
    for chain in chains:
        while chain[-1] in following and following[chain[-1]] not in chain:
            chain.append(following[chain[-1]])
    return chains
