"""How many runs a hit stands for."""

from typing import NamedTuple

from ...store.database import Store
from ...store.facets import facet
from ...store.sources import RUNS
from . import memories
from .findings import Group
from .scoping import any_of

# Where counting stops: when an index can count alone, and when each run has to be looked at.
_MOST_COUNTED, _MOST_LOOKED_AT = 5000, 100


class Count(NamedTuple):
    number: int
    is_partial: bool = False


def count(store: Store, group: Group) -> Count:
    part, match = group.part, group.best
    if part.source is not RUNS or part.as_sessions:
        return Count(1)
    if not match.errors:
        found = _documents(store, group, match.memory.likeness, "")
    elif match.is_by_gist and (part.has_every_failure or match.errors[0].rank):
        found = min(_failures(store, group, error.fingerprint) for error in match.errors)
    else:
        held = [term.expression_of(place.form) for term, place in match.places.items() if term.is_indexed]
        words = "" if match.is_by_gist else " AND ".join(held)
        found = _documents(store, group, facet("error", match.memory.row.main_error), words)
    return Count(max(found.number, group.seen), found.is_partial)


def _failures(store: Store, group: Group, fingerprint: int) -> Count:
    part = group.part
    if part.has_every_failure:
        sql = f"SELECT count(*) FROM (SELECT 1 FROM failures WHERE fingerprint = ? LIMIT {_MOST_COUNTED})"
        return Count(number := store.value(sql, fingerprint), number == _MOST_COUNTED)
    looked_at, number = store.row(
        f"SELECT count(*), total({part.condition}) FROM (SELECT run_id FROM failures WHERE fingerprint = ?"
        f" ORDER BY started_at DESC LIMIT {_MOST_LOOKED_AT}) CROSS JOIN runs ON runs.id = run_id",
        *part.values,
        fingerprint,
    )
    return Count(int(number), looked_at == _MOST_LOOKED_AT)


def _documents(store: Store, group: Group, repeat: bytes, words: str) -> Count:
    part = group.part
    if part.is_whole and not group.best.errors:
        sql, most = "SELECT 1 FROM passage_index(?)", _MOST_COUNTED
    else:
        most = _MOST_LOOKED_AT
        sql = (
            "SELECT DISTINCT memory_id FROM passage_index CROSS JOIN passages"
            f" ON passages.id = passage_index.rowid {memories.joined(part)} WHERE passage_index MATCH ?"
        )
    expression = " AND ".join(filter(None, (any_of([repeat]), words)))
    # The rows apply the scope too, and a few are read sooner than a range of days is opened.
    if part.facets and store.row(f"SELECT 1 FROM passage_index(?) LIMIT 1 OFFSET {most}", any_of([repeat])):
        expression = part.narrowed(expression)
    number = store.value(f"SELECT count(*) FROM ({sql} LIMIT {most})", *part.values, expression)
    return Count(number + group.unindexed, number == most)
