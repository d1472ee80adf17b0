"""Skills: procedures that are found by their triggers. Each is an asset, and one note holds both."""

import getpass
from collections.abc import Sequence

import msgspec

from ..store.database import Store
from . import inputs
from .asking import Question, Where, forms_of, words_in
from .assets import access, catalogue, governing
from .assets.access import Actor
from .assets.records import Asset, Procedure
from .remembering import Origin

_TYPES = ("skill",)
_PER_TRIGGER = 2


class Match(msgspec.Struct, kw_only=True):
    score: float
    fired: list[str]
    skill: Asset


def create(
    store: Store,
    name: str,
    description: str,
    procedure: Procedure,
    origin: Origin,
    *,
    skill_id: str | None = None,
    agents: Sequence[str] | None = None,
    visibility: str | None = None,
    owner: str | None = None,
) -> Asset:
    """The same id again, or the same name in one project, is a new version. It keeps its bindings and ACL."""
    given = {
        "type": "skill",
        "name": name,
        "description": description,
        "skill": msgspec.to_builtins(procedure),
    }
    optional = {"asset_id": skill_id, "visibility": visibility, "owner_id": owner}
    given |= {field: value for field, value in optional.items() if value is not None}
    defaults = {"status": "approved", "visibility": "project", "owner_id": owner or getpass.getuser()}
    defaults |= {"source_type": "skill", "content_ref": "mw:skill", "confidence": 1.0}
    return governing.register(store, given, origin, defaults=defaults, agents=agents)


def bind(store: Store, name: str, agents: Sequence[str], origin: Origin) -> Asset:
    """Replaces the list of agents. With none, the skill is for all."""
    return governing.govern(store, name, {}, origin, agents=agents, types=_TYPES)


def archive(store: Store, name: str, origin: Origin) -> Asset:
    return governing.govern(store, name, {"status": "archived"}, origin, types=_TYPES)


def match(store: Store, query: str, actor: Actor, project: str | None, *, limit: int = 5) -> list[Match]:
    """Best first. A trigger fires if the query has all of its words."""
    usable = Where.of_all([Where("kind = 'skill' AND status = 'active'"), catalogue.in_project(project)])
    pool = Where(f"SELECT id FROM notes INDEXED BY usable_skills WHERE {usable.sql}", usable.values)
    where = usable
    if actor.agent is not None:
        own = "SELECT 1 FROM bindings INDEXED BY bindings_by_note WHERE note_id = notes.id"
        not_for_others = f"(NOT EXISTS ({own} AND target LIKE 'agent:%') OR EXISTS ({own} AND target = ?))"
        where = Where.of_all(
            [usable, Where(not_for_others, [f"agent:{inputs.name(actor.agent, '--agent')}"])]
        )
    with store.reading():
        question = Question(store, query)
        said = {form for word in set(words_in(query)) for form in forms_of(word)}
        texts = question.candidates(where, pool, limit)
        skills = catalogue.assets_of(
            store, (row for row, text in texts.items() if said & set(words_in(text)))
        )
    found = []
    for skill in (each for each in skills if not access.unusable(each, actor)):
        triggers = skill.skill.triggers if skill.skill else ()
        fired = [each for each in triggers if (words := words_in(each)) and said.issuperset(words)]
        if score := _PER_TRIGGER * len(fired) + question.overlap(f"{skill.name} {skill.description}"):
            found.append(Match(score=round(score, 3), fired=fired, skill=skill))
    return sorted(found, key=lambda each: -each.score)[:limit]
