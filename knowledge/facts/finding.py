"""The facts that are about a question or an entity, among those that a time and a scope admit."""

from collections.abc import Iterator

import msgspec

from ...store.database import LISTED, Store, listed
from ...store.visibility import VISIBLE_NOTE
from .. import inputs
from ..asking import Question, Where, texts_of
from . import entities, worlds
from .names import folded, key_of

_LIKING = frozenset(
    """prefer prefers preferred preference preferences like likes liked love loves loved enjoy enjoys enjoyed
    dislike dislikes disliked hate hates hated favorite favourite""".split()  # noqa: SIM905
)
_LONGEST_NAME_IN_WORDS, _MOST_WORDS_FOR_NAMES, _MOST_ENTITIES, _PER_ENTITY = 4, 40, 4, 20
_OF_WORDS, _OF_ENTITIES = 0.7, 0.3
_MOST_COUNTED = 5000
_USER = "(details ->> 'user') COLLATE NOCASE"
# Each is a condition on a row of `notes`.
ANY_TIME = "notes.review = 'approved'"
NOW = VISIBLE_NOTE


class Scope(msgspec.Struct, frozen=True, kw_only=True):
    """A user sees their own facts and those of no user. A world includes those below it."""

    user: str | None = None
    world: str | None = None


def true_at(valid: int, known: int | None = None) -> str:
    """As we know now, or as we knew at the time `known`."""
    unended = f"coalesce(notes.valid_to > {valid}, 1)"
    if known is None:
        return f"{ANY_TIME} AND notes.valid_from <= {valid} AND {unended}"
    return (
        f"{ANY_TIME} AND notes.valid_from <= {valid} AND notes.created_at <= {known}"
        f" AND ({unended} OR notes.superseded_at > {known})"
    )


def believed_at(known: int) -> str:
    given_up = "coalesce(notes.superseded_at, iif(notes.status = 'stale', notes.valid_to, NULL))"
    return f"{ANY_TIME} AND notes.created_at <= {known} AND coalesce({given_up} > {known}, 1)"


class Finder:
    def __init__(self, store: Store, scope: Scope, query: str = "", entity: str | None = None) -> None:
        self._store, self._scope = store, scope
        self.question = Question(store, query, [_LIKING])
        self.entity = None if entity is None else entities.require(store, entity)
        if self.entity:
            name, type_number = entities.split_type(self.entity.id)
            self._named = [entities.mentions_of(store, entities.key_for(name), type_number)]
        else:
            self._named = [entities.mentions_of(store, key, 0) for key in self._keys_in(query)]

    def find(self, holding: str, limit: int, *, pool: Where | None = None) -> dict[int, float]:
        """The relevance of each by id, best and then latest first. With no question, all are as relevant.

        `pool` is a quick query for the ids of all that `holding` admits, if it leaves out many.
        """
        store, where = self._store, self.where(holding)
        pool = min(filter(None, (pool, *self._pools())), key=self._size, default=None)
        if not (self.question or self._named):
            return dict.fromkeys(self._latest(where, limit, pool), 0.0)
        about = [self.about(names, where, max(limit, _PER_ENTITY)) for names in self._named]
        texts = texts_of(store, (note_id for ids in about for note_id in ids), where)
        if self.question:
            everything = Where("SELECT id FROM notes INDEXED BY facts_by_start WHERE kind = 'fact'")
            texts |= self.question.candidates(where, pool or everything, limit, narrow=bool(pool))
        named = [self._among(names, list(texts)) for names in self._named]
        starts = dict(
            store.rows(
                "SELECT notes.id, valid_from FROM json_each(?) CROSS JOIN notes ON notes.id = value",
                listed(texts),
            )
        )
        scores = {
            note_id: _OF_WORDS * self.question.overlap(text)
            + _OF_ENTITIES * sum(note_id in ids for ids in named) / max(len(named), 1)
            for note_id, text in texts.items()
        }
        best = sorted(filter(scores.get, scores), key=lambda each: (scores[each], starts[each], each))
        return {note_id: scores[note_id] for note_id in best[::-1][:limit]}

    def where(self, holding: str) -> Where:
        parts = [Where(f"notes.kind = 'fact' AND {holding}")]
        if self._scope.user is not None:
            user = inputs.name(self._scope.user, "--user")
            parts.append(Where(f"coalesce({_USER} = ?, 1)", [user]))
        if self._scope.world is not None:
            parts.append(worlds.within(self._scope.world))
        return Where.of_all(parts)

    def about(self, names: list[Where], where: Where, limit: int) -> list[int]:
        """The latest facts under each of an entity's names."""
        sql = (
            "SELECT note_id FROM mentions CROSS JOIN notes ON notes.id = note_id"
            " WHERE {} AND {} ORDER BY mentions.valid_from DESC LIMIT ?"
        )
        found = (self._store.rows(sql.format(name.sql, where.sql), *where.values, limit) for name in names)
        return [note_id for rows in found for (note_id,) in rows]

    def _pools(self) -> Iterator[Where]:
        if self._scope.world is not None:
            yield worlds.ids_within(self._scope.world)
        if self._scope.user is not None:
            sql = "SELECT id FROM notes INDEXED BY facts_by_user WHERE kind = 'fact' AND " + _USER
            yield Where(f"{sql} = ? UNION ALL {sql} IS NULL", [inputs.name(self._scope.user, "--user")])

    def _size(self, pool: Where) -> int:
        return self._store.value(f"SELECT count(*) FROM ({pool.sql} LIMIT {_MOST_COUNTED})", *pool.values)

    def _among(self, names: list[Where], note_ids: list[int]) -> set[int]:
        found = self._store.rows(
            "SELECT note_id FROM mentions INDEXED BY mentions_by_note"
            f" WHERE note_id {LISTED} AND ({' OR '.join(n.sql for n in names)})",
            listed(note_ids),
        )
        return {note_id for (note_id,) in found}

    def _latest(self, where: Where, limit: int, pool: Where | None) -> list[int]:
        among = Where(f"AND +id IN ({pool.sql})", pool.values) if pool else Where("")
        found = self._store.rows(
            f"SELECT id FROM notes INDEXED BY facts_by_start WHERE kind = 'fact' {among.sql} AND {where.sql}"
            " ORDER BY valid_from DESC, created_at DESC, id DESC LIMIT ?",
            *(*among.values, *where.values, limit),
        )
        return [note_id for (note_id,) in found]

    def _keys_in(self, query: str) -> list[int]:
        """The known names in a question, in any letter case. The longest come first."""
        words = folded(query).split()[:_MOST_WORDS_FOR_NAMES]
        sizes = range(_LONGEST_NAME_IN_WORDS, 0, -1)
        names = (" ".join(words[at : at + size]) for size in sizes for at in range(len(words) - size + 1))
        known = self._store.rows(
            "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM mentions WHERE mentions.key = value)",
            listed(map(key_of, names)),
        )
        return list(dict.fromkeys(entities.canonical(self._store, key) for (key,) in known[:_MOST_ENTITIES]))
