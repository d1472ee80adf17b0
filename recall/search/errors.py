"""Finds errors in the index that has each of them once, however often and long ago it happened."""

from collections import defaultdict
from collections.abc import Iterator

from ...store.database import Store
from ...store.sources import RUNS
from . import memories
from .matching import Matcher
from .memories import Row
from .scoping import Part
from .terms import Term

_TRIGRAM = 3
_ERRORS_OF_A_TERM, _MOST_PARTIAL = 200, 12
# The other index finds an error whose occurrence in the scope is further back.
_OCCURRENCES_TRIED = 30


def newest_runs(store: Store, part: Part, matcher: Matcher, room: int) -> Iterator[Row]:
    """The latest run of each error that holds all of the terms, then of those that hold the most."""
    terms = [term for term in matcher.terms if len(term.text) >= _TRIGRAM and not term.is_filler]
    ids = _holding(store, terms, room) if terms else []
    if len(terms) > 1 and not (ids and matcher.needs_all):
        weights: dict[int, float] = defaultdict(float)
        for term in terms:
            for error_id in _holding(store, [term], _ERRORS_OF_A_TERM):
                weights[error_id] += term.weight
        least = sum(term.weight for term in terms) / 4
        partial = sorted(
            ((weight, each) for each, weight in weights.items() if weight >= least), reverse=True
        )
        ids += [error_id for _, error_id in partial[:_MOST_PARTIAL]]
    for error_id in dict.fromkeys(ids):
        row = store.row(
            f"SELECT {memories.columns(RUNS)} FROM (SELECT run_id FROM failures WHERE fingerprint ="
            " (SELECT fingerprint FROM error_gists WHERE id = ?) ORDER BY started_at DESC"
            f" LIMIT {_OCCURRENCES_TRIED}) CROSS JOIN runs ON runs.id = run_id AND {part.condition} LIMIT 1",
            error_id,
            *part.values,
        )
        if row:
            yield Row(*row)


def _holding(store: Store, terms: list[Term], most: int) -> list[int]:
    quoted = (['"{}"'.format(form.text.replace('"', '""')) for form in term.forms] for term in terms)
    expression = " AND ".join(f"({' OR '.join(forms)})" for forms in quoted)
    found = store.rows("SELECT rowid FROM error_index(?) ORDER BY rowid DESC LIMIT ?", expression, most)
    return [error_id for (error_id,) in found]
