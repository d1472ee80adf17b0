"""Reads a query: its words, its phrases, and the filters among them."""

import re
from datetime import datetime, timedelta, tzinfo
from typing import cast, get_args

import msgspec
from msgspec.structs import replace

from ...core.errors import UsageError
from ...store.sources import SOURCES
from .records import Ranking, Scope
from .terms import Term

_MOST_TERMS = 64
_LONGEST_QUERY = 4096
_MOST_HITS = 1 << 31
_TOO_LONG = f"a query can have at most {_MOST_TERMS} words and {_LONGEST_QUERY} characters"
_PIECE = re.compile(r'(?<!\S)["“]([^"“”]*[^"“”\s][^"“”]*)["”](?!\S)|(\S+)')
_FILTER = re.compile(r"(?ai)(tag|source|agent|before|after|limit|ranking):([^:\s]\S*)")
_DAY = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})")
_DAYS_AGO = {"today": 0, "yesterday": 1}


class Query(msgspec.Struct):
    terms: list[Term]
    scope: Scope
    limit: int
    ranking: Ranking
    # Without the filters, and with the words that are repeated.
    text: str = ""


def is_filter(word: str) -> bool:
    return bool(_FILTER.fullmatch(word))


def check_length(text: str) -> None:
    if len(text) > _LONGEST_QUERY:
        raise UsageError(_TOO_LONG)


def parse(text: str, query: Query, zone: tzinfo | None, *, inline_filters: bool = True) -> Query:
    """Adds what the text says to `query`."""
    check_length(text)
    terms: dict[str, Term] = {}
    typed = []
    for phrase, word in _PIECE.findall(text.replace("\0", " ").replace("\ufeff", " ")):
        if inline_filters and (found := _FILTER.fullmatch(word)):
            query = _filtered(query, found[1].lower(), found[2], zone)
        else:
            term = Term(" ".join(phrase.split()) or word, quoted=bool(phrase))
            terms.setdefault(term.text, term)
            typed.append(phrase or word)
    if len(terms) > _MOST_TERMS:
        raise UsageError(_TOO_LONG)
    return replace(query, terms=list(terms.values()), text=" ".join(typed))


def _filtered(query: Query, name: str, value: str, zone: tzinfo | None) -> Query:
    scope, lowered = query.scope, value.lower()
    values = tuple(filter(None, re.split("[,|]", lowered)))
    match name:
        case "limit" if re.fullmatch("[0-9]{1,10}", value) and int(value):
            return replace(query, limit=min(int(value), _MOST_HITS))
        case "ranking" if lowered in get_args(Ranking):
            return replace(query, ranking=cast(Ranking, lowered))
        case "source" if values and all(each.removesuffix("s") in SOURCES for each in values):
            scope = replace(scope, sources=(*scope.sources, *(each.removesuffix("s") for each in values)))
        case "agent" if values:
            scope = replace(scope, agents=scope.agents + values)
        case "tag":
            scope = replace(scope, tags=(*scope.tags, lowered))
        case "after" if span := span_of(lowered, zone):
            scope = replace(scope, after=span[0] if scope.after is None else max(span[0], scope.after))
        case "before" if span := span_of(lowered, zone):
            scope = replace(scope, before=span[1] if scope.before is None else min(span[1], scope.before))
        case _:
            choices = {"limit": "a number from 1", "ranking": "default or bayesian", "agent": "a name"}
            wanted = (choices | {"source": ", ".join(SOURCES)}).get(name, "a date like 2026-01-31")
            raise UsageError(
                f"{name}: takes {wanted}, not {value[:30]!r}; in double quotes it is searched for as text"
            )
    return replace(query, scope=scope)


def span_of(value: str, zone: tzinfo | None) -> tuple[int, int] | None:
    """When a day starts and ends, or a moment twice."""
    try:
        if value in _DAYS_AGO:
            today = datetime.now(zone).replace(hour=0, minute=0, second=0, microsecond=0)
            start, days = today - timedelta(_DAYS_AGO[value]), 1
        elif day := _DAY.fullmatch(value):
            start, days = datetime(int(day[1]), int(day[2]), int(day[3])), 1
        else:
            start, days = datetime.fromisoformat(value.upper()), int("t" not in value)
        start = start.replace(tzinfo=start.tzinfo or zone)
        return int(start.timestamp() * 1000), int((start + timedelta(days)).timestamp() * 1000)
    except (ValueError, OverflowError):
        return None
