"""The assets that one agent is given for one query, within a budget of tokens."""

from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from ...core.errors import UsageError
from ...core.records import moment, now_ms
from ...recall.evidence.digest import NOTICE, Draft, visible
from ...recall.evidence.tokens import estimate
from ...store.database import Store
from ..asking import Question, Where
from . import access, catalogue
from .access import Actor
from .records import MODES, TYPES, Asset, Binding, text_of

BUDGET, _LEAST_BUDGET, _MOST_BUDGET = 2048, 64, 32_768
_UNBOUND_PRIORITY = _OF_CONFIDENCE = 0.25
# No asset is quoted in fewer tokens, so a budget says how many are worth weighing.
_LEAST_TOKENS, _LEAST_WEIGHED = 32, 50
_OPENING = f"{NOTICE}\n"


class Selected(msgspec.Struct, kw_only=True):
    asset_id: str
    ref: str
    version: int
    type: str
    name: str
    binding: Binding | None
    score: float
    estimated_tokens: int
    context: str


class Excluded(msgspec.Struct, kw_only=True):
    asset_id: str
    required: bool
    reason: str


class Loadout(msgspec.Struct, kw_only=True):
    project_id: str | None
    query: str
    # All that is selected, under a notice that it is data.
    text: str = ""
    selected: list[Selected] = []
    excluded: list[Excluded] = []
    # Whether more optional assets are bound than were weighed. They have a lower priority.
    more_bound: bool = False
    tokens_used: int = 0
    token_budget: int
    # False if a required asset did not fit.
    within_budget: bool = True
    # The required assets that are left out, for any reason.
    missing_required: list[str] = []


class Manifest(msgspec.Struct, kw_only=True):
    schema: str = "memorywhale.manifest/1"
    manifest_id: str
    version: str
    generated_at: datetime
    project_id: str | None
    agent: dict[str, str | None]
    capabilities: list[str]
    loadout: Loadout
    mcp: dict[str, str]


class _Offer(NamedTuple):
    required: bool
    score: float
    asset: Asset
    binding: Binding | None


def loadout(
    store: Store,
    query: str,
    actor: Actor,
    project: str | None,
    *,
    budget: int = BUDGET,
    include_unbound: bool = False,
) -> Loadout:
    """The required first, then by priority, overlap with the query and confidence. None is cut short."""
    if not _LEAST_BUDGET <= budget <= _MOST_BUDGET:
        raise UsageError(f"--budget is {budget}; use a number from {_LEAST_BUDGET} to {_MOST_BUDGET}")
    targets = [f"{kind}:{name}" for kind in ("agent", "task", "framework") for name in actor.names(kind)]
    if not (targets or include_unbound):
        raise UsageError("a loadout is for someone; give --agent, --task or --framework")
    result = Loadout(project_id=project, query=query, token_budget=budget)
    with store.reading():
        question, most = Question(store, query), max(budget // _LEAST_TOKENS, _LEAST_WEIGHED)
        note_ids, result.more_bound = _bound(store, targets, project, most)
        if result.more_bound or include_unbound:
            note_ids |= _matching(question, targets, project, include_unbound)
        offers = [_offer(each, actor, question) for each in catalogue.assets_of(store, note_ids)]
    _fill(
        result,
        Draft(store.data, _MOST_BUDGET),
        actor,
        sorted(offers, key=lambda each: each[:2], reverse=True),
    )
    return result


def manifest(chosen: Loadout, actor: Actor) -> Manifest:
    """Its id stays the same for a project, agent, framework and task. Its version follows the selection."""
    agent = {"id": actor.agent, "framework": actor.framework, "task_id": actor.task}
    return Manifest(
        manifest_id=_digest([chosen.project_id, [each and each.casefold() for each in agent.values()]]),
        version=_digest(sorted((each.asset_id, each.version, each.context) for each in chosen.selected)),
        generated_at=moment(now_ms()),
        project_id=chosen.project_id,
        agent=agent,
        capabilities=sorted({each.type for each in chosen.selected}),
        loadout=chosen,
        mcp={"transport": "stdio", "command": "mw-mcp"},
    )


def _bound(store: Store, targets: list[str], project: str | None, most: int) -> tuple[set[int], bool]:
    """Every required one, and the optional ones of the highest priority. Also whether there are more."""
    sql = (
        "SELECT priority, note_id FROM bindings WHERE target = ? AND project IS ? AND required = ?"
        " ORDER BY priority DESC, note_id DESC LIMIT ?"
    )
    places = [(target, scope) for target in targets for scope in {project, None}]
    required = [row for place in places for row in store.rows(sql, *place, True, -1)]
    optional = sorted(
        {row for place in places for row in store.rows(sql, *place, False, most + 1)}, reverse=True
    )
    return {note_id for _, note_id in required + optional[:most]}, len(optional) > most


def _matching(question: Question, targets: list[str], project: str | None, unbound: bool) -> set[int]:
    own = "SELECT 1 FROM bindings INDEXED BY bindings_by_note WHERE note_id = notes.id"
    admitted = f"(EXISTS ({own} AND target IN ({', '.join('?' * len(targets))})) OR ? AND NOT EXISTS ({own}))"
    active = Where("kind IN ('skill', 'asset') AND status = 'active'")
    where = Where.of_all([active, catalogue.in_project(project), Where(admitted, [*targets, unbound])])
    pool = Where(f"SELECT id FROM notes INDEXED BY current_assets WHERE {catalogue.CURRENT}")
    found = question.candidates(where, pool, 0) if question else {}
    return {note_id for note_id, text in found.items() if question.overlap(text)}


def _offer(asset: Asset, actor: Actor, question: Question) -> _Offer:
    binding = access.binding_for(asset, actor)
    score = question.overlap(text_of(asset)) + _OF_CONFIDENCE * asset.confidence
    score += binding.priority if binding else _UNBOUND_PRIORITY
    return _Offer(bool(binding and binding.required), round(score, 3), asset, binding)


def _fill(result: Loadout, draft: Draft, actor: Actor, offers: list[_Offer]) -> None:
    room = result.token_budget - estimate(_OPENING)
    for required, score, asset, binding in offers:
        reason = access.unusable(asset, actor)
        if not reason and room < _LEAST_TOKENS and not required:
            reason = "the budget is spent"
        if not reason:
            context = _quoted(draft, asset, binding.injection_mode if binding else "summary")
            if (tokens := estimate(context)) <= room:
                room -= tokens
                about = {
                    field: getattr(asset, field) for field in ("asset_id", "ref", "version", "type", "name")
                }
                result.selected.append(
                    Selected(**about, binding=binding, score=score, estimated_tokens=tokens, context=context)
                )
                continue
            reason = f"it takes {tokens} tokens, and the budget has {max(room, 0)} left"
            result.within_budget &= not required
        result.excluded.append(Excluded(asset_id=asset.asset_id, required=required, reason=reason))
    result.missing_required = [each.asset_id for each in result.excluded if each.required]
    result.text = "".join([_OPENING, *(each.context for each in result.selected)]) * bool(result.selected)
    result.tokens_used = estimate(result.text)


def _quoted(draft: Draft, asset: Asset, mode: str) -> str:
    """A whole section of a digest. Its heading has only our own words."""
    words = [each for each in (asset.type, mode) if each in TYPES + MODES]
    fetch = [f"read it with `mw show {asset.ref} --json`"] * (mode == "tool")
    section = draft.section(", ".join([asset.ref, *words, *fetch]))
    summary = f"{asset.name}: {asset.description}"
    draft.quote(section, "", {"direct": text_of(asset), "reference": asset.name}.get(mode, summary), 0)
    if mode == "direct" and asset.payload:
        draft.quote(section, "", asset.payload, 0)
    elif not (mode == "direct" and asset.skill):
        draft.quote(section, "at", asset.content_ref, 0)
    section.shown = {
        each.number: f"{each.label} | {visible(each.text)}".strip() + "\n" for each in section.lines
    }
    return section.text()


def _digest(value: Any) -> str:
    return sha256(msgspec.json.encode(value)).hexdigest()[:16]
