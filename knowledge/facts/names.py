"""The names in a text, and how alike two of them are."""

import re
import unicodedata
from hashlib import blake2b
from itertools import dropwhile, pairwise

from ...recall.search.terms import FILLERS

# Stored by their place, so a new one goes at the end.
TYPES = ("unknown", "person", "place", "organization", "project", "concept", "thing")
MOST_NAMES = 32
_LONGEST_NAME = 200
_WORD = re.compile(r"\[REDACTED\]|[^\W_]+(?:[-.&'\u2019][^\W_]+)*[+#]{0,2}|[^ ]|  ")
_POSSESSIVE = re.compile(r"['\u2019](?:s|m|ve|d|ll|re)$")
# What often starts a sentence, and is no name.
_COMMON = FILLERS | frozenset(
    """all also always avoid before both don't each every he her here his if last never next no not now only
    please she since their these they those today tomorrow until use who yes yesterday""".split()  # noqa: SIM905
)


def folded(text: str) -> str:
    """Without letter case or punctuation. C, C++ and C# stay apart."""
    return " ".join(re.findall(r"[^\W_]+[+#]*", unicodedata.normalize("NFKC", text).casefold()))


def key_of(*parts: str) -> int:
    """48 bits, which JSON readers keep whole."""
    return int.from_bytes(blake2b("\n".join(parts).encode(), digest_size=6).digest())


def names_in(text: str) -> list[str]:
    """Runs of capitalised words, spelled as the text has them."""
    runs: list[list[str]] = [[]]
    for word in _WORD.findall(text):
        if word[0].isupper():
            runs[-1].append(_POSSESSIVE.sub("", word))
        if runs[-1] and runs[-1][-1] != word:
            runs.append([])
    found = (" ".join(dropwhile(lambda word: word.lower() in _COMMON, run)) for run in runs)
    return list(dict.fromkeys(name for name in found if 1 < len(name) <= _LONGEST_NAME))[:MOST_NAMES]


def likeness(one: str, other: str) -> float:
    """The mean of the shares of letter pairs and of words in common, or the first alone if it is higher."""
    one, other = folded(one), folded(other)
    these, those = set(pairwise(f" {one} ")), set(pairwise(f" {other} "))
    letters = 2 * len(these & those) / (len(these) + len(those))
    these, those = set(one.split()), set(other.split())
    return max(letters, (letters + len(these & those) / len(these | those)) / 2)
