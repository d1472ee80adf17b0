"""Finding a visible note that says nearly the same."""

import math
import re

from ..store.database import Store
from ..store.visibility import VISIBLE_NOTE

# The words that two texts share, as a part of the words that either has.
_LEAST_OVERLAP = 0.7
# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


def near_duplicate(store: Store, text: str) -> int | None:
    """The id of the closest one."""
    words = words_of(text)
    if not words:
        return None
    spare = len(words) - math.ceil(len(words) * _LEAST_OVERLAP - 1e-9)
    # A near-duplicate cannot lack all of these.
    telling = sorted(words, key=len, reverse=True)[: spare + 1]
    candidates = store.stream(
        f"SELECT id, text FROM notes WHERE {VISIBLE_NOTE} AND kind != 'mark'"
        " AND EXISTS (SELECT 1 FROM json_each(?) WHERE text LIKE value)",
        str(["%" + re.sub("[^a-z0-9]", "_", word) + "%" for word in telling]),
    )
    overlap, note_id = max(
        ((_overlap(words, words_of(other)), row) for row, other in candidates), default=(0, 0)
    )
    return note_id if overlap >= _LEAST_OVERLAP else None


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _overlap(these: set[str], those: set[str]) -> float:
    return len(these & those) / len(these | those)
