"""Scores a stretch as a whole, as BM25 does, and each of its turns together with those around it."""

import math
import re
from itertools import compress, count, pairwise
from typing import NamedTuple

from ....store.stretches import Stretch
from .english import stem
from .wording import Question, Word

_SATURATION, _LENGTH_MATTERS, _USUAL_TOKENS, _USUAL_TURN_TOKENS = 1.2, 0.3, 600, 60
# What a word is worth to a turn from so many turns away: an answer seldom repeats its question.
_FROM_AFAR = {0: 1, -1: 0.65, 1: 0.55, -2: 0.35, 2: 0.3}
_CLOSE_TOKENS, _CLOSE = 4, 0.35
_SPOKEN_BY = 1.2
_DATE = 3.0
_THIRDS = (b"", b"e", b"i", b"s", b"y")
_LONGEST_HEAD = 64
_TOKENS = bytes(code if code > 127 or bytes([code]).isalnum() else 32 for code in range(256)).lower()
_OTHER_MARKS = re.compile(rb"\xe2[\x80-\xbf].|\xc2[\xa0-\xbf]|\xf0\x9f..")


class Scored(NamedTuple):
    conversation_id: int
    # What each word adds to the stretch as a whole, and the stretch's spelling of the words that it has.
    whole: dict[Word, float]
    spelled: dict[Word, set[bytes]]
    # The worth of each turn with its id, the best first.
    turns: list[tuple[float, int]]
    # From 0 to 1: how near its best turn is to the time that was asked about.
    fit: float


class Scorer:
    def __init__(self, question: Question, date_weight: float) -> None:
        self._question, self._date_weight = question, date_weight
        self._by_stem = {stem(kin.encode()): (word, False) for word in question.words for kin in word.kin}
        self._by_stem |= {each: (word, True) for word in question.words for each in word.stems}
        self._by_root = {word.root: word for word in question.words if word.root}
        self._roots = tuple(self._by_root)
        # Only tokens that begin so are stemmed. A short stem may have lost or changed its third letter.
        stems = [each.encode() for each in self._by_stem]
        self._starts = {each[:3] for each in stems}
        self._starts |= {each[:2] + third for each in stems if len(each) <= 3 for third in _THIRDS}
        # The question's names that have turned out to be speakers'.
        self.speakers: set[Word] = set()
        self._seen: set[bytes] = set()
        # For a token: the word that it stands for, and whether it is that word itself.
        self._meaning: dict[bytes, tuple[Word, bool]] = {}

    def is_itself(self, token: bytes) -> bool:
        return self._meaning[token][1]

    def score(self, stretch: Stretch) -> Scored:
        lines = list(map(_tokens, stretch.lines))
        self._learn(set().union(*lines))
        counts: dict[tuple[Word, bool], int] = {}
        spelled: dict[Word, set[bytes]] = {}
        held: dict[int, dict[Word, float]] = {}
        closeness: dict[int, float] = {}
        for number, tokens in enumerate(lines):
            if not (places := list(compress(count(), map(self._meaning.__contains__, tokens)))):
                continue
            worths = held[number] = {}
            # A long turn has many words by chance.
            focus = 1 / (1 + 0.15 * math.log(max(1, len(tokens) / _USUAL_TURN_TOKENS)))
            for place in places:
                word, is_itself = meaning = self._meaning[tokens[place]]
                counts[meaning] = counts.get(meaning, 0) + 1
                spelled.setdefault(word, set()).add(tokens[place])
                worths[word] = max(worths.get(word, 0), focus * _weight(word, is_itself))
            closeness[number] = self._closeness(tokens, places) if len(worths) > 1 else 0
        damping = _SATURATION * (1 - _LENGTH_MATTERS + _LENGTH_MATTERS * sum(map(len, lines)) / _USUAL_TOKENS)
        whole: dict[Word, float] = {}
        for (word, is_itself), times in counts.items():
            worth = _weight(word, is_itself) * times * (_SATURATION + 1) / (times + damping)
            whole[word] = max(worth, known := whole.get(word, 0)) + 0.3 * min(worth, known)
        turns = self._turns(stretch, held, closeness)
        fit = self._fit(dict(stretch.turns)[turns[0][1]])
        return Scored(stretch.conversation_id, whole, spelled, turns, fit)

    def _turns(
        self, stretch: Stretch, held: dict[int, dict[Word, float]], closeness: dict[int, float]
    ) -> list[tuple[float, int]]:
        turns = []
        for number in held or range(len(stretch.lines)):
            best: dict[Word, float] = {}
            for distance, share in _FROM_AFAR.items():
                for word, worth in held.get(number + distance, {}).items():
                    if worth * share > best.get(word, 0):
                        best[word] = worth * share
            worth = sum(best.values()) + closeness.get(number, 0)
            worth *= _SPOKEN_BY if self._is_by_one_named(stretch.lines[number]) else 1
            turn_id, at = stretch.turns[number]
            turns.append((worth + _DATE * self._date_weight * self._fit(at), turn_id))
        return sorted(turns, key=lambda turn: (-turn[0], turn[1]))

    def _fit(self, at: int) -> float:
        return max(span.fit(at) for span in self._question.spans) if self._date_weight else 1

    def _closeness(self, tokens: list[bytes], places: list[int]) -> float:
        pairs: dict[frozenset[Word], float] = {}
        for left, right in pairwise(places):
            first, second = self._meaning[tokens[left]], self._meaning[tokens[right]]
            if right - left <= _CLOSE_TOKENS and first[0] is not second[0] and (left or not first[0].is_name):
                pairs[frozenset((first[0], second[0]))] = min(_weight(*first), _weight(*second))
        return _CLOSE * sum(pairs.values())

    def _is_by_one_named(self, line: bytes) -> bool:
        end = line.find(b": ", 0, _LONGEST_HEAD)
        named = [
            self._meaning[each][0] for each in _tokens(line[: max(end, 0)])[-2:] if each in self._meaning
        ]
        self.speakers.update(word for word in named if word.is_name)
        return bool(named)

    def _learn(self, tokens: set[bytes]) -> None:
        new, starts = tokens - self._seen, self._starts
        self._seen |= new
        for token in [each for each in new if each[:3] in starts or not each.isascii()]:
            its_stem = stem(token)
            if meaning := self._by_stem.get(its_stem):
                self._meaning[token] = meaning
            elif its_stem.startswith(self._roots):
                self._meaning[token] = self._by_root[next(filter(its_stem.startswith, self._roots))], False


def _weight(word: Word, is_itself: bool) -> float:
    return word.weight if is_itself else word.kin_weight


def _tokens(line: bytes) -> list[bytes]:
    return (line if line.isascii() else _OTHER_MARKS.sub(b" ", line)).translate(_TOKENS).split()
