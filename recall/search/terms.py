"""What a query means. Every term is literal text: nothing in it is an operator."""

import re
from collections.abc import Iterator

from ...core.errors import UsageError

_MOST_TERMS = 64
_LONGEST_QUERY = 4096
_LOWER_CASE = bytes(range(256)).lower()
_TOKEN = re.compile(r"[^\W_]+")
# Scripts written without spaces. The index sees a whole sentence of them as one word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f]")


class Term:
    """Matches in any letter case, and not in the middle of a word."""

    def __init__(self, text: str) -> None:
        self.text = text.lower()
        self.is_indexed = bool(_TOKEN.search(text)) and not _UNSPACED.search(text)
        self._starts_word = self.is_indexed and text[0].isalnum()
        self._ends_word = self.is_indexed and text[-1].isalnum()
        self.expression = phrase(text)
        self.outline = outline(text.encode()) if text.isascii() else b""

    def places(self, lowered: str) -> Iterator[int]:
        at = -1
        while (at := lowered.find(self.text, at + 1)) >= 0:
            end = at + len(self.text)
            if not (self._starts_word and lowered[at - 1 : at].isalnum()) and not (
                self._ends_word and lowered[end : end + 1].isalnum()
            ):
                yield at

    def is_in(self, lowered: str) -> bool:
        return next(self.places(lowered), None) is not None


def parse(query: str) -> list[Term]:
    words = list(dict.fromkeys(query.replace("\0", " ").lower().split()))
    if len(query) > _LONGEST_QUERY or len(words) > _MOST_TERMS:
        raise UsageError(f"a query can have at most {_MOST_TERMS} words and {_LONGEST_QUERY} characters")
    return [Term(word) for word in words]


def phrase(text: str) -> str:
    """The text as an FTS5 string, which matches its words in a row."""
    return '"{}"'.format(text.replace('"', '""'))


def outline(text: bytes) -> bytes:
    """Lower case, less every character that a colour sequence can have. Colours make no difference to it."""
    return text.translate(_LOWER_CASE, b"\x1b[0123456789:;mM")


def lowered(text: str) -> str:
    """Lower case of the same length, so that places found in it hold in `text`."""
    return text.replace("\u0130", "i").lower()
