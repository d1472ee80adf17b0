"""Finding a visible lesson that says nearly the same."""

import math
import re

from ..store.database import Store
from ..store.visibility import VISIBLE_LESSON

# The words that two texts share, as a part of the words that either has.
_LEAST_OVERLAP = 0.7
# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
# SQLite limits the depth of an expression and the length of a pattern.
_MOST_PATTERNS, _LONGEST_WORD = 400, 40


def near_duplicate(store: Store, text: str) -> int | None:
    """The id of the closest one. SQLite rules out most notes, and the rest are compared."""
    words = words_of(text)
    if not words:
        return None
    longest_first = sorted(words, key=len, reverse=True)
    spare = len(words) - math.ceil(len(words) * _LEAST_OVERLAP - 1e-9)
    operators, patterns = zip(*map(_pattern, longest_first[:_MOST_PATTERNS]), strict=True)
    holds = [f"(text {operator} ?{number})" for number, operator in enumerate(operators, 2)]
    # It lacks `spare` of the words at most. Long ones are rare, so the first test is the quick one.
    holds_enough = f"({' OR '.join(holds[: spare + 1])}) AND {' + '.join(holds)} >= {len(holds) - spare}"
    candidates = store.stream(
        "SELECT id, text FROM notes WHERE octet_length(text) >= ?1"
        f" AND ({holds_enough} OR {spare >= len(holds)}) AND {VISIBLE_LESSON}",
        sum(map(len, longest_first[spare:])),
        *patterns,
    )
    overlaps = ((_overlap(words, words_of(other)), note_id) for note_id, other in candidates)
    overlap, note_id = max(overlaps, default=(0, None))
    return note_id if overlap >= _LEAST_OVERLAP else None


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _pattern(word: str) -> tuple[str, str]:
    """An operator and a pattern that find the word in any case. LIKE knows the case of ASCII letters only."""
    if all(letter.isascii() or letter == letter.upper() for letter in word):
        return "LIKE", f"%{word[:_LONGEST_WORD]}%"
    return "GLOB", "*" + "".join(f"[{letter}{letter.upper()}]" for letter in word[:_LONGEST_WORD]) + "*"


def _overlap(these: set[str], those: set[str]) -> float:
    return len(these & those) / len(these | those)
