"""Ranks conversations for a question, and gives the best turn of each."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ....store import stretches
from ....store.database import Store
from ....store.sources import TURNS
from .. import memories
from ..matching import Match
from ..scoping import Part
from ..terms import Term
from .candidates import candidates
from .scoring import Scored, Scorer
from .wording import Question, Word

# What a word is worth that is only in another stretch of the conversation.
_ELSEWHERE = 0.4
# For a conversation with none of the speakers that the question names.
_OTHER_SPEAKERS = 0.5
# For one that is far from the time that it names.
_OTHER_TIME = 0.7
# The similarity of the best answer, from one with next to none of the words to one with all.
_LEAST_BEST, _MOST_BEST = 0.35, 0.9


class _Answer(NamedTuple):
    score: float
    best: Scored
    spelled: dict[Word, set[bytes]]


def answers(store: Store, part: Part, question: Question, limit: int, *, needs_most: bool) -> list[Match]:
    """Best first. With `needs_most`, a conversation must hold more than half of the words themselves."""
    found = candidates(store, part, question, limit + limit // 4)
    scorer, by_conversation = Scorer(question, found.date_weight), {}
    for scored in map(scorer.score, stretches.read(store, found.ids)):
        by_conversation.setdefault(scored.conversation_id, []).append(scored)
    ranked = sorted(
        (_answer(question, scorer.speakers, each) for each in by_conversation.values()),
        key=lambda x: -x.score,
    )
    telling = [word for word in question.words if word.share == 1] or question.words

    def held(answer: _Answer) -> list[Word]:
        return [word for word in telling if any(map(scorer.is_itself, answer.spelled.get(word, ())))]

    ranked = [x for x in ranked if x.score and not (needs_most and 2 * len(held(x)) <= len(telling))]
    if not ranked:
        return []
    share = sum(word.weight for word in held(ranked[0])) / sum(w.weight for w in telling) if telling else 1
    scale = (_LEAST_BEST + (_MOST_BEST - _LEAST_BEST) * share) / ranked[0].score

    def matches() -> Iterator[Match]:
        for answer in ranked:
            rows = (memories.row_in(store, part, TURNS.first_id + turn) for _, turn in answer.best.turns)
            if row := next(filter(None, rows), None):
                yield _match(store, row, answer, answer.score * scale, telling, held(answer))

    return list(islice(matches(), limit))


def _answer(question: Question, speakers: set[Word], scored: list[Scored]) -> _Answer:
    best = max(scored, key=lambda each: sum(each.whole.values()) + each.turns[0][0])
    score, spelled = best.turns[0][0], {}
    for word in question.words:
        here = best.whole.get(word, 0)
        score += here + _ELSEWHERE * (max(each.whole.get(word, 0) for each in scored) - here)
        if tokens := set().union(*(each.spelled.get(word, ()) for each in scored)):
            spelled[word] = tokens
    score *= _OTHER_TIME + (1 - _OTHER_TIME) * best.fit
    if speakers and speakers.isdisjoint(spelled):
        score *= _OTHER_SPEAKERS
    return _Answer(score, best, spelled)


def _match(
    store: Store, row: memories.Row, answer: _Answer, similarity: float, telling: list[Word], held: list[Word]
) -> Match:
    memory = memories.read_opening(store, row)
    spelled = {
        word: sorted(each.decode(errors="replace") for each in tokens)
        for word, tokens in answer.spelled.items()
    }
    terms = [
        Term(each) for spellings in spelled.values() for each in spellings if each in memory.body.lowered
    ]
    ways = [f"{word.text} as {spelled[word][0]}" for word in telling if word in spelled and word not in held]
    if missing := [word.text for word in telling if word not in spelled]:
        ways.append(f"without {', '.join(missing)}")
    return Match(
        memory=memory,
        similarity=similarity,
        places={term: place for term in terms if (place := term.first_in(memory.body))},
        reason=f"{len(held)} of {len(telling)} telling words in the conversation, beside the best answer",
        shortfall="; ".join(ways),
    )
