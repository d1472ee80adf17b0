"""Asks the stem index how telling each word is, and which stretches are worth reading."""

import math
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import msgspec

from ....store.database import Store, listed
from ..scoping import Part
from .wording import Question, Word

# Only so many of the newest stretches with a word are listed, and fewer for its kin.
_MOST_LISTED, _MOST_LISTED_KIN = 20_000, 3000
# Words bring in stretches, the rarest first, until there are this many. The rest only add to those.
_POOL = 4000
_MOST_PAIRED, _MOST_LISTED_PAIRS, _NEAR_TOKENS, _TOGETHER = 3, 2000, 25, 0.3
_KIN = 0.6
_LEAST_WEIGHT = 0.15
_NAME = 2
_MOST_OF_ONE_CONVERSATION = 3
# Reading is most of a question's time. It goes past this only to find enough conversations.
_BYTES_READ, _OVERHEAD_BYTES = 170_000, 500
# So many of the best are ordered again by their length, as in BM25.
_MOST_MEASURED, _LENGTH_MATTERS, _USUAL_BYTES = 600, 0.2, 4000


class Candidates(NamedTuple):
    ids: list[int]
    # What it adds to a score to be from the time that was asked about.
    date_weight: float


def candidates(store: Store, part: Part, question: Question, room: int) -> Candidates:
    """Also sets the words' weights."""
    total = store.value("SELECT count(*) FROM stretches")

    def rarity(count: float) -> float:
        return _LEAST_WEIGHT + max(0, math.log((total + 1) / (count + 0.5)))

    inside, near = _dated(store, question)
    present: list[Word] = []
    # Each list of stretches with its worth. A word's second list has none that its first has.
    lists: list[tuple[float, set[int]]] = []
    for word in question.words if total else ():
        own = _listed(store, _any_of(word.forms), _MOST_LISTED)
        kin = _listed(store, _kin_of(word), _MOST_LISTED_KIN) - own
        word.is_name &= bool(own)
        present += [word] if own and not word.is_date else []
        # With nothing from that time, a date can only be found as text.
        share = 1 if word.is_date and not near else word.share
        word.weight = share * rarity(len(own))
        word.kin_weight = _KIN * word.share * rarity(len(own) + len(kin))
        lists += [(word.weight * (_NAME if word.is_name else 1), own), (word.kin_weight, kin)]
    # Among many stretches, plenty have the words by chance. Few have them close together.
    for pair in combinations(sorted(present, key=lambda word: -word.weight)[:_MOST_PAIRED], 2):
        close = _listed(store, f'NEAR("{pair[0].text}" "{pair[1].text}", {_NEAR_TOKENS})', _MOST_LISTED_PAIRS)
        lists.append((_TOGETHER * (pair[0].weight + pair[1].weight), close))
    date_weight = rarity((len(inside) + len(near)) / 2) if near else 0
    lists += [(1.5 * date_weight, inside), (date_weight, near - inside)]

    allowed = _listed(store, part.narrowed(), total) if part.facets else None
    scores: dict[int, float] = {}
    for worth, ids in sorted(lists, key=lambda each: -each[0]):
        ids = ids if allowed is None else ids & allowed
        if scores and len(scores) + len(ids) > _POOL:
            ids = scores.keys() & ids
        for each in ids:
            scores[each] = scores.get(each, 0) + worth
    return Candidates(_spread(store, scores, room), date_weight)


def _spread(store: Store, scores: dict[int, float], room: int) -> list[int]:
    """The best and newest, without letting one long conversation take every place."""
    best = sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)[:_MOST_MEASURED]
    rows = store.rows(
        "SELECT stretches.id, conversation_id, size FROM json_each(?)"
        " CROSS JOIN stretches ON stretches.id = value",
        listed(best),
    )
    rows.sort(key=lambda row: -scores[row[0]] / (1 + _LENGTH_MATTERS * row[2] / _USUAL_BYTES))
    chosen, taken, read = [], Counter[int](), 0
    for stretch_id, conversation_id, size in rows:
        taken[conversation_id] += 1
        if taken[conversation_id] <= _MOST_OF_ONE_CONVERSATION:
            chosen.append(stretch_id)
            read += size + _OVERHEAD_BYTES
        if read >= _BYTES_READ and len(taken) >= room:
            break
    return chosen


def _dated(store: Store, question: Question) -> tuple[set[int], set[int]]:
    def within(first: int, last: int) -> set[int]:
        sql = "SELECT json_group_array(id) FROM stretches WHERE ended_at >= ? AND started_at < ?"
        return set(msgspec.json.decode(store.value(sql, first, last))) if last > oldest else set()

    oldest = store.value("SELECT coalesce(min(created_at), 0) FROM turns")
    inside = set().union(*(within(*span) for span in question.spans))
    return inside, set().union(*(within(*span.reach) for span in question.spans))


def _listed(store: Store, expression: str, most: int) -> set[int]:
    sql = (
        "SELECT json_group_array(id) FROM (SELECT rowid AS id FROM stretch_index(?) ORDER BY 1 DESC LIMIT ?)"
    )
    return set(msgspec.json.decode(store.value(sql, expression, most))) if expression else set()


def _any_of(words: list[str]) -> str:
    return " OR ".join(f'"{word}"' for word in words)


def _kin_of(word: Word) -> str:
    return " OR ".join(filter(None, [_any_of(word.kin), word.root and f'"{word.root}"*']))
