"""Reads a question: its telling words, the names among them, and its dates."""

import re
from datetime import datetime, tzinfo
from itertools import pairwise
from typing import NamedTuple

from ....store import words
from ..terms import TOKEN, Term, Text
from .dates import Span, dates_in
from .english import STOP_WORDS, forms_of, kin_of, stem

_ASKING = re.compile(r"(?:^| )(?:wh(?:at|en|ere|ich|om?|ose|y)|how)\b")
_YES_OR_NO = re.compile(
    r"(?:did|do|does|is|are|was|were|has|have|had|can|could|would|should|will|tell|remind) "
)
_MARKS = "'\"`()[],.:;?!\u201c\u201d\u2018\u2019"
# A key or an id, unlike `5k`, `18th` and `mother-in-law`.
_IDENTIFIER = re.compile(r"(?=.*[a-z])(?:.*_.*|[a-z]+-[0-9]+|(?=.*[0-9])[\w-]{7,}|\w+(?:-\w+){3,})")
_MEASURE = re.compile(r"[0-9]+(?:st|nd|rd|th)?(?:-[a-z]+)+|[0-9]{1,2}[a-z]{3,9}")
_MOST_WORDS, _MOST_KIN = 16, 32
# Stems that agree but for their last two letters are taken for one family, as `injur` and `injuri`.
_SHORTEST_ROOT = 5
_WEAK = 0.4
_VAGUE = frozenset(
    stem(word)
    for word in b"""take make go use happen place time way long often first last new recent currently
    specific share well like want need start""".split()
)


class Word:
    def __init__(self, text: str, *, share: float = 1, is_name: bool = False, is_date: bool = False) -> None:
        self.text, self.share, self.is_name, self.is_date = text, share, is_name, is_date
        self.forms = forms_of(text)
        self.stems = {stem(form.encode()) for form in self.forms}
        is_plain = share == 1 and text.isalpha()
        self.kin = [each for each in kin_of(text) if each not in self.forms][:_MOST_KIN] if is_plain else []
        own = stem(text.encode())
        self.root = (
            own[: max(_SHORTEST_ROOT, len(own) - 2)] if is_plain and len(own) >= _SHORTEST_ROOT else ""
        )
        # What it adds to a score when it is there itself, and when only its kin are.
        self.weight = self.kin_weight = 0.0


class Question(NamedTuple):
    words: list[Word]
    spans: list[Span]
    # If one of these is stored nowhere, there is no answer.
    identifiers: list[Term]
    # In lower case, and without its dates.
    undated: str


def is_question(terms: list[Term]) -> bool:
    """Neither `which python3 pip` nor `ls file?` is one."""
    text = " ".join(term.text for term in terms)
    opens = _ASKING.search(" ".join(text.split()[:2])) or _YES_OR_NO.match(text)
    has_grammar = any(term.text.strip(_MARKS) in STOP_WORDS for term in terms[1:])
    return len(terms) > 2 and bool(opens) + text.endswith(("?", "\uff1f")) + has_grammar > 1


def question_of(text: str, zone: tzinfo | None) -> Question:
    text = " ".join(text.split())
    spans, rest, dated = dates_in(Text(text).lowered, datetime.now(zone))
    names = {word.lower() for word in TOKEN.findall(text)[1:] if word[0].isupper() and not text.isupper()}
    found: dict[str, Word] = {}
    for word in [each for each in TOKEN.findall(words.spaced(rest)) if each not in STOP_WORDS][:_MOST_WORDS]:
        share = _WEAK if stem(word.encode()) in _VAGUE else 1
        found.setdefault(stem(word.encode()), Word(word, share=share, is_name=word in names))
    # `roll back` may be written `rollback`.
    for pair in pairwise(re.findall("[a-z]{2,}", rest)):
        for word in found.values():
            word.kin += ["".join(pair)] if word.text in pair else []
    # The text may name the date too, wherever the conversation lies in time.
    for word in dated:
        found.setdefault(stem(word.encode()), Word(word, share=_WEAK, is_date=True))
    bare = (word.strip(_MARKS).removesuffix("'s") for word in rest.split())
    keys = [Term(word) for word in bare if _IDENTIFIER.fullmatch(word) and not _MEASURE.fullmatch(word)]
    return Question([word for its_stem, word in found.items() if its_stem], spans, keys, rest)
