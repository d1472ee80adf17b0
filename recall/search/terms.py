"""The terms of a query, and where a text holds them. Nothing in a term is an operator."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from string import punctuation
from typing import NamedTuple
from unicodedata import combining, normalize

from ...store import words

_LOWER_CASE = bytes(range(256)).lower()
TOKEN = re.compile(r"[^\W_]+")
_LETTER = re.compile(rf"[^\W_{words.UNSPACED}]")
# A part of an identifier counts for a little less than a word that stands alone.
_PART = 0.9
FILLERS = frozenset(
    """a about after again an and any are as at be because been but by did do does for from get got had has
    have how i in into is it its me my of on or our so some something that the then there thing this to was
    we were what when where which while why with you your""".split()  # noqa: SIM905
)


class Text:
    __slots__ = ("lowered", "original")

    def __init__(self, original: str) -> None:
        # Lower case of the same length, so that places found in one hold in the other.
        self.original, self.lowered = original, original.replace("\u0130", "i").lower()

    def divides(self, at: int) -> float:
        """1 where a word starts or ends, less between the parts of an identifier, and 0 within one."""
        text = self.original
        if not 0 < at < len(text):
            return 1
        before, after = text[at - 1], text[at]
        if not (before.isalnum() and after.isalnum()):
            return 1
        if not (before + after).isascii():
            return 0 if _LETTER.match(before) and _LETTER.match(after) else 1
        return _PART if after.isupper() and (not before.isupper() or text[at + 1 : at + 2].islower()) else 0


class Form(NamedTuple):
    """One spelling of a term."""

    text: str
    quality: float = 1.0
    is_prefix: bool = False


class Place(NamedTuple):
    quality: float
    start: int
    end: int
    form: Form


class Term:
    """Matches in any letter case, and not in the middle of a word."""

    def __init__(self, typed: str, *, quoted: bool = False) -> None:
        self.text, self.quoted = Text(typed).lowered, quoted
        # An accent may be a character of its own, as in the names of files from a Mac.
        joined = normalize("NFC", self.text)
        own = list(dict.fromkeys((self.text, joined, normalize("NFD", joined))))
        self.forms = list(map(Form, own))
        self.is_indexed = bool(TOKEN.search(typed))
        self.is_filler = self.text in FILLERS and not quoted
        # A key, an id or the like, and no word that might be misremembered.
        self.is_name = any(map(str.isdigit, typed)) or "_" in typed or typed.count("-") > 1
        self.ends_a_clause = not quoted and typed[-1] in "?!,." and typed[:-1].isalpha()
        # What the index is asked for. It has the parts of identifiers as words in a row.
        parted = words.parted(typed.encode()).decode() if typed.isalnum() and typed.isascii() else ""
        self.spellings = list(dict.fromkeys((*own, parted.lower() or self.text)))
        self.outline = outline(typed.split()[0].encode()) if typed.isascii() else b""
        # Its share of the query, and roughly how many documents hold it.
        self.weight, self.frequency = 1.0, 0.0
        self._firsts, first = [each.split()[0] for each in own], joined.split()[0]
        self._is_phrase, self.has_punctuation = first != joined, not first.isalnum()
        # Its longest stretch that `bytes.lower` leaves the same in every spelling.
        fixed = "".join(each if each.isascii() or _has_one_spelling(each) else " " for each in first)
        self._needle = max(fixed.split(" "), key=len).encode(errors="ignore")

    @property
    def expression(self) -> str:
        return f"({' OR '.join(dict.fromkeys(map(phrase, self.spellings)))})"

    def expression_of(self, form: Form) -> str:
        """For that form alone, as each further spelling costs a walk through the index."""
        return self.expression if form.is_prefix or len(self.forms) == 1 else Term(form.text).expression

    def places(self, text: Text) -> Iterator[Place]:
        """Those of the best form first."""
        find = text.lowered.find
        for form in self.forms:
            (needle, later_words), start = _parted(form.text) if self._is_phrase else (form.text, None), -1
            while (start := find(needle, start + 1)) >= 0:
                end = start + len(needle)
                if later_words:
                    if not (rest := later_words.match(text.lowered, end)):
                        continue
                    end = rest.end()
                if (fit := text.divides(start)) and (fit := fit * (form.is_prefix or text.divides(end))):
                    yield Place(form.quality * fit, start, end, form)

    def may_be_in(self, plain: bytes) -> bool:
        """Never wrong when it says no."""
        return self._needle in (plain.lower() if self._needle.islower() else plain)

    def may_be_in_any(self, pieces: list[bytes]) -> bool:
        return self.may_be_in(b"\n".join(pieces))

    def may_be_among(self, texts: Iterable[Text]) -> bool:
        return any(first in text.lowered for text in texts for first in self._firsts)

    def first_in(self, text: Text) -> Place | None:
        return next(self.places(text), None)


def _has_one_spelling(character: str) -> bool:
    return character.upper() == character == normalize("NFD", character) and not combining(character)


@lru_cache(64)
def _parted(text: str) -> tuple[str, re.Pattern[str] | None]:
    """The first word, and a pattern for the others."""
    first, *rest = text.split()
    return first, re.compile("".join(rf"\s+{re.escape(word)}" for word in rest)) if rest else None


@lru_cache(1024)
def phrase(text: str) -> str:
    """The text as an FTS5 string, which matches its words in a row."""
    return '"{}"'.format(words.spaced(text.strip(punctuation)).replace('"', '""'))


def all_of(terms: Iterable[Term]) -> str:
    return " AND ".join(term.expression for term in terms if term.is_indexed)


def outline(text: bytes) -> bytes:
    """Lower case, less every character that a colour sequence can have. Colours make no difference to it."""
    return text.translate(_LOWER_CASE, b"\x1b[0123456789:;mM")
