"""Who and what facts are about. Two names are one entity only if a fact says so."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

import msgspec

from ...core.errors import MwError, UsageError
from ...recall.search.terms import phrase
from ...store.database import Store
from ...store.sources import NOTES
from ...store.visibility import VISIBLE_NOTE
from .. import inputs
from ..asking import Where, words_in
from .names import TYPES, folded, key_of, likeness

_LEAST_LIKENESS = 0.55
_MOST_CANDIDATES, _NOTES_PER_WORD, _MOST_ALIASES = 5, 100, 50
_ID = re.compile(r"e:([0-9a-f]{12})", re.I)
_STATED = f"alias_of IS NOT NULL AND EXISTS (SELECT 1 FROM notes WHERE id = note_id AND {VISIBLE_NOTE})"


class Entity(msgspec.Struct, kw_only=True):
    id: str
    name: str
    type: str
    aliases: list[str]
    # How often facts name it, whatever their state.
    mentions: int
    # Only for a candidate: how alike the names are.
    score: float | None = None


class Resolution(msgspec.Struct, kw_only=True):
    query: str
    # `new` is a name that would make an entity of its own.
    decision: Literal["resolved", "candidate", "new"]
    entity: Entity | None
    # They may be the same. Nothing merges them but a fact with an alias.
    candidates: list[Entity]


def split_type(text: str) -> tuple[str, int]:
    """`Mercury:project` is a name and a type."""
    name, colon, type_name = text.rpartition(":")
    if colon and type_name.strip().lower() in TYPES:
        return name.strip(), TYPES.index(type_name.strip().lower())
    return text.strip(), 0


def key_for(name: str) -> int:
    return int(found[1], 16) if (found := _ID.fullmatch(name)) else key_of(folded(name))


def types_of(store: Store, key: int) -> list[int]:
    sql = "SELECT 1 FROM mentions INDEXED BY typed_mentions WHERE key = ? AND type = ? AND type != 0 LIMIT 1"
    return [number for number in range(1, len(TYPES)) if store.row(sql, key, number)]


def canonical(store: Store, key: int) -> int:
    """The key that this one is an alias of. An alias of two entities belongs to neither."""
    seen = [key]
    while len(owners := _owners(store, seen[-1])) == 1 and owners[0] not in seen:
        seen.append(owners[0])
    return seen[-1]


def family(store: Store, key: int) -> list[int]:
    """An entity's own key, and then those of its aliases."""
    keys = [canonical(store, key)]
    for each in islice(keys, _MOST_ALIASES):
        sql = (
            f"SELECT DISTINCT key FROM mentions INDEXED BY aliases_by_entity WHERE alias_of = ? AND {_STATED}"
        )
        keys += [
            alias
            for (alias,) in store.rows(sql, each)
            if alias not in keys and len(_owners(store, alias)) == 1
        ]
    return keys


def mentions_of(store: Store, key: int, type_number: int) -> list[Where]:
    """A condition on `mentions` for each name. A mention with no type counts unless the name has several."""
    own, *aliases = family(store, key)
    typed = f" AND type = {type_number}" * (len(types_of(store, own)) > 1)
    return [Where(f"key = {own}{typed}"), *(Where(f"key = {alias}") for alias in aliases)]


def resolve(store: Store, query: str) -> Resolution:
    """It only reads: an entity comes with the first fact that names it, and goes with the last."""
    name, wanted = split_type(inputs.name(query, "the entity"))
    if not folded(name):
        raise UsageError("the entity needs a name with a letter or a digit")
    with store.reading():
        key = canonical(store, key_for(name))
        exact = [each for each in _entities(store, key) if _may_be(each, wanted)]
        owners = [each for owner in _owners(store, key) if owner != key for each in _entities(store, owner)]
        found = exact[0] if len(exact) == 1 and not owners else None
        similar = (each for each in _similar(store, name, key) if _may_be(each, wanted))
        candidates = [each for each in exact + owners if each is not found]
        candidates += (each for each in similar if all(each.id != other.id for other in candidates))
    decision = "resolved" if found else "candidate" if candidates else "new"
    return Resolution(query=query, decision=decision, entity=found, candidates=candidates)


def require(store: Store, query: str) -> Entity:
    found = resolve(store, query)
    if found.entity:
        return found.entity
    choices = ", ".join(f"{each.id} ({each.name}, {each.type})" for each in found.candidates)
    advice = f"it may be {choices}" if choices else "`mw fact entities` lists them"
    raise MwError(f"--entity {query[:40]!r} names no one entity; {advice}")


def newest(store: Store, limit: int) -> list[Entity]:
    """The most recently named first."""
    found: dict[int, list[Entity]] = {}
    with store.reading():
        for (key,) in store.stream(
            "SELECT DISTINCT key FROM mentions INDEXED BY mentions_by_note ORDER BY note_id DESC"
        ):
            if (key := canonical(store, key)) not in found:
                found[key] = _entities(store, key)
            if len(found) >= limit:
                break
    return [entity for entities in found.values() for entity in entities][:limit]


def _owners(store: Store, key: int) -> list[int]:
    sql = f"SELECT DISTINCT alias_of FROM mentions INDEXED BY aliases_by_name WHERE key = ? AND {_STATED}"
    return [owner for (owner,) in store.rows(sql, key)]


def _entities(store: Store, key: int) -> list[Entity]:
    """One, or one for each type if the name has several, or none."""
    if not (name := _name_of(store, key)):
        return []
    aliases, types = [_name_of(store, each) for each in family(store, key)[1:]], types_of(store, key)
    return [
        Entity(
            id=f"e:{key:012x}" + f":{TYPES[number]}" * (len(types) > 1),
            name=name,
            type=TYPES[number],
            aliases=aliases,
            mentions=sum(
                store.value(f"SELECT count(*) FROM mentions WHERE {each.sql}")
                for each in mentions_of(store, key, number)
            ),
        )
        for number in types or [0]
    ]


def _name_of(store: Store, key: int) -> str:
    return store.value(
        "SELECT value ->> 'name' FROM notes, json_each(details, '$.entities')"
        " WHERE notes.id = (SELECT note_id FROM mentions WHERE key = ?1 LIMIT 1) AND value ->> 'key' = ?1",
        key,
    )


def _may_be(entity: Entity, wanted: int) -> bool:
    return not wanted or entity.type in (TYPES[0], TYPES[wanted])


def _similar(store: Store, name: str, own_key: int) -> Iterator[Entity]:
    """From the facts that have one of the name's words, or the start of one."""
    names: dict[int, str] = {}
    words = [] if _ID.fullmatch(name) else words_in(name)[:3]
    for expression in {*map(phrase, words), *(f"{phrase(word[:4])}*" for word in words if len(word) > 3)}:
        names.update(
            store.rows(
                "SELECT value ->> 'key', value ->> 'name' FROM (SELECT rowid AS id FROM note_index"
                f" WHERE note_index MATCH ? ORDER BY rowid DESC LIMIT {_NOTES_PER_WORD}) AS found"
                f" CROSS JOIN passages USING (id) CROSS JOIN notes ON notes.id = memory_id - {NOTES.first_id}"
                " CROSS JOIN json_each(details, '$.entities') WHERE kind = 'fact' AND review = 'approved'",
                expression,
            )
        )
    seen = {own_key}
    for score, key in sorted(((likeness(name, each), key) for key, each in names.items()), reverse=True):
        if score < _LEAST_LIKENESS or len(seen) > _MOST_CANDIDATES:
            return
        if (key := canonical(store, key)) not in seen:
            seen.add(key)
            yield from (
                msgspec.structs.replace(each, score=round(score, 2)) for each in _entities(store, key)
            )
