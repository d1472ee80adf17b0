"""What the index knows about words: how common each is, and which others are like it."""

import math
import re
from bisect import bisect_left
from collections.abc import Collection
from string import ascii_lowercase

from ...store import passages
from ...store.database import Store
from ...store.sources import SOURCES
from .terms import TOKEN, Form, Term

_INDEXES = sorted({source.text_index for source in SOURCES.values()})
# How common a word is, is judged from how far back this many of its documents reach.
_SAMPLE = 100
_FILLER_WEIGHT = 0.15
_INFLECTED, _BEGUN, _MISSPELT = 0.9, 0.8, 0.8
_SHORTEST_PREFIX, _MOST_COMPLETIONS = 3, 16
# Among so many words, one that is common as it stands was hardly cut short.
_SENTENCE_TERMS = 3
_SHORTEST_MISSPELT, _LONGEST_MISSPELT = 4, 32
# Looking for a word's misspellings takes about a hundred steps through the index.
_MOST_CORRECTED, _RARE = 3, 3
_ENDINGS = ("", "e", "s", "es", "ed", "ing", "er", "ion", "ation", "ure")
_ENDING = re.compile(f"(?<=...)(?:{'|'.join(filter(None, _ENDINGS))})$")
_SENTENCE_MARKS = "'\"`()[],.:;?!"
_COMMIT = re.compile("[0-9a-f]{7,}")


def weigh(store: Store, terms: list[Term]) -> None:
    """Rare words count for more, as in BM25."""
    imported = passages.history_count(store)
    total = imported + store.value(passages.LAST_ID)
    for term in terms:
        term.frequency = 0
        for index in _INDEXES if term.is_indexed else ():
            count, oldest = store.row(
                "SELECT count(*), min(id) FROM"
                f" (SELECT rowid AS id FROM {index}(?) ORDER BY rowid DESC LIMIT {_SAMPLE})",
                term.expression,
            )
            if count == _SAMPLE:
                older = oldest + imported if oldest > 0 else oldest - passages.HISTORY_BASE
                count *= total / (total - older + 1)
            term.frequency += count
        # Bounded, since among a million runs a rare word is not ten times as telling as a usual one.
        term.weight = 1 + min(math.log(1 + total / (term.frequency + 1)), 6)
    for term in terms:
        term.weight *= _FILLER_WEIGHT if term.is_filler else 1


class Vocabulary:
    def __init__(self, store: Store, unindexed_words: set[str], indexes: Collection[str] = _INDEXES) -> None:
        self._store, self._unindexed = store, sorted(unindexed_words)
        self._indexes, self._corrections_left = indexes, _MOST_CORRECTED
        # For each index, the last gap that was seen: it has no word from the first up to the second.
        self._gaps: dict[str, tuple[str, str | None]] = {}

    def loosen(self, terms: list[Term]) -> None:
        """Let words match others like them. `key-1` is never taken for `key-2`, nor for `key-12`."""
        for term in terms:
            if term.quoted or term.is_filler:
                continue
            if term.text != (bare := term.text.strip(_SENTENCE_MARKS)) and len(bare) >= _SHORTEST_PREFIX:
                self._add(term, [bare], _INFLECTED)
            if _COMMIT.fullmatch(term.text) and not term.text.isdigit():
                self._complete(term, "", term.text)
            if any(map(str.isdigit, term.text)):
                continue
            if term.text.isalpha():
                stem = _ENDING.sub("", term.text)
                inflected = {stem + ending for ending in _ENDINGS} if len(stem) >= _SHORTEST_PREFIX else set()
                self._add(term, self._known(inflected), _INFLECTED)
            is_whole = len(terms) >= _SENTENCE_TERMS and term.frequency >= _SAMPLE
            for word in TOKEN.finditer(term.text):
                before, after = term.text[: word.start()], term.text[word.end() :]
                if not (after or is_whole) and len(word[0]) >= _SHORTEST_PREFIX:
                    self._complete(term, before, word[0])
                has_no_kin = all(form.quality == 1 for form in term.forms)
                is_doubtful = not self._known({word[0]}) if before or after else has_no_kin
                if is_doubtful and term.frequency < _RARE:
                    self._add(term, [before + each + after for each in self._corrections(word[0])], _MISSPELT)

    def _complete(self, term: Term, before: str, prefix: str) -> None:
        if longer := [before + word for word in self._completions(prefix)]:
            term.forms.append(Form(term.text, _BEGUN, is_prefix=True))
            term.spellings += [each for each in longer if each not in term.spellings]

    def _corrections(self, word: str) -> list[str]:
        if not (self._corrections_left and _SHORTEST_MISSPELT <= len(word) <= _LONGEST_MISSPELT):
            return []
        self._corrections_left -= 1
        return self._known(_slips(word))

    def _add(self, term: Term, words: list[str], quality: float) -> None:
        words = [word for word in words if word not in term.spellings]
        term.forms += [Form(word, quality) for word in words]
        term.spellings += words

    def _completions(self, prefix: str) -> list[str]:
        """Numbered ones last, so that `test1` to `test99` leave room for `testing`."""
        found = []
        for after, end in ((f"{prefix}a", f"{prefix}\U0010ffff"), (f"{prefix}0", f"{prefix}a")):
            while len(found) < _MOST_COMPLETIONS and (word := self._next(after)) and word < end:
                found.append(word)
                after = f"{word}a" if word.isalpha() else f"{word}0"
        return found

    def _known(self, words: set[str]) -> list[str]:
        return [word for word in sorted(words) if self._next(word) == word]

    def _next(self, start: str) -> str | None:
        """The first word from `start` on. Asked in order, most answers follow from the one before."""
        at = bisect_left(self._unindexed, start)
        found = self._unindexed[at : at + 1]
        for index in self._indexes:
            asked, word = self._gaps.get(index, (None, None))
            if asked is None or start < asked or (word is not None and start > word):
                word = self._store.value(f"SELECT term FROM {index}_words WHERE term >= ? LIMIT 1", start)
                self._gaps[index] = (start, word)
            found += [word] if word else []
        return min(found, default=None)


def _slips(word: str) -> set[str]:
    """One slip away. The first letter is seldom wrong, and the last is often what tells two names apart."""
    slips = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    letters = set(ascii_lowercase + word)
    for at in range(1, len(word)):
        slips |= {word[:at] + letter + word[at:] for letter in letters}
        if len(word) > _SHORTEST_MISSPELT and (at < len(word) - 1 or word[-1] == word[-2]):
            slips |= {word[:at] + letter + word[at + 1 :] for letter in (*letters, "")}
    return slips
