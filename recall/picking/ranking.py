"""How well a command matches what was typed, and where."""

import re
from functools import lru_cache
from itertools import pairwise
from math import log2

from .scanning import is_cased
from .shelves import SEARCHED_CHARACTERS

# Kinds of match. A better kind always comes first.
WORDS, CLOSE_LETTERS, OUTPUT, FAR_LETTERS = 3, 2, 1, 0
_MOST_STARTS_TRIED = 8
_HOUR_MS = 3_600_000


def marks(words: list[str], text: str) -> list[int]:
    """The positions of the characters that match."""
    return sorted({at for word in words for at in _positions(word, text)})


def match(words: list[str], command: str) -> tuple[int, float]:
    """The kind of match, and points within that kind. Every word must match."""
    kind, points = WORDS, 0.0
    for word in words:
        found = _positions(word, command) or [0, SEARCHED_CHARACTERS]
        at_starts = sum(not command[at - 1 : at].isalnum() for at in found)
        # Jumping to the start of a word, as in `gco` for `git checkout`, is no gap.
        gaps = sum(
            min(at - before - 1, 3) for before, at in pairwise(found) if command[at - 1 : at].isalnum()
        )
        if found[-1] - found[0] >= len(word):
            kind = min(kind, CLOSE_LETTERS if gaps <= len(word) else FAR_LETTERS)
            points += at_starts - gaps - (found[-1] - found[0]) / 10
        else:
            points += 3 * (not command[found[0] - 1 : found[0]].isalnum())
    points /= len(words)
    if phrase := _patterns(" ".join(words))[0].search(command, 0, SEARCHED_CHARACTERS):
        points += 2 + 2 * (phrase.start() == 0) + 12 * (len(phrase[0]) == len(command))
    return kind, points


def habit(age_ms: int, uses: int) -> float:
    """Half the age is worth a point, and so are twice the uses."""
    return log2(uses) - log2(1 + max(age_ms, 0) / _HOUR_MS) - min(max(age_ms, 0) / _HOUR_MS, 1)


def _positions(word: str, text: str) -> list[int]:
    inside, at_start, letters = _patterns(word)
    text = text[:SEARCHED_CHARACTERS]
    if found := at_start.search(text) or inside.search(text):
        return list(range(*found.span()))
    best, start = None, 0
    for _ in range(_MOST_STARTS_TRIED):
        if not (found := letters.match(text, start)):
            break
        if not best or found.end() - found.start(1) < best.end() - best.start(1):
            best = found
        start = found.start(1) + 1
    return [start for start, _ in best.regs[1:]] if best else []


@lru_cache(256)
def _patterns(word: str) -> tuple[re.Pattern[str], ...]:
    flags, literal = 0 if is_cased(word) else re.I, re.escape(word)
    letters = "".join(f"[^{letter}]*+({letter})" for letter in map(re.escape, word))
    return tuple(re.compile(each, flags) for each in (literal, rf"(?<![^\W_]){literal}", letters))
