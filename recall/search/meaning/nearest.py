"""The memories whose vectors are nearest to a query's. Every vector is compared."""

from collections.abc import Iterator

import msgspec
import numpy

from ....store.database import Store
from ....store.sources import source_of
from .. import memories
from ..findings import Findings, Group
from ..matching import Match
from ..query import Query
from ..scoping import Part
from .model import load

# Unrelated texts stay below this.
_LEAST_COSINE = 0.2


def nearest(store: Store, parts: list[Part], asked: Query) -> list[Group]:
    """Best first, with one turn for each conversation."""
    findings, by_source = Findings(store), {part.source: part for part in parts}
    for cosine, memory_id in _ranked(store, asked.text):
        part = by_source.get(source_of(memory_id))
        if (
            part
            and (row := memories.row_in(store, part, memory_id))
            and not findings.has_conversation_of(row)
        ):
            memory, reason = memories.read_opening(store, row), f"a cosine of {cosine:.2f} with the query"
            places = {t: place for t in asked.terms if not t.is_filler and (place := t.first_in(memory.body))}
            match = Match(
                memory=memory, similarity=cosine, places=places, reason=reason, shortfall="by meaning"
            )
            findings.add(part, match)
            if len(findings.groups) >= asked.limit:
                break
    return list(findings.groups.values())


def _ranked(store: Store, query: str) -> Iterator[tuple[float, int]]:
    wanted, best = load(store).vector(query) / 254, {}
    for memory_ids, numbers in store.stream("SELECT memory_ids, numbers FROM vectors"):
        cosines = numpy.frombuffer(numbers, numpy.int8).reshape(-1, len(wanted)) @ wanted
        for memory_id, cosine in zip(msgspec.msgpack.decode(memory_ids), cosines.tolist(), strict=True):
            if cosine > best.get(memory_id, _LEAST_COSINE):
                best[memory_id] = min(cosine, 1)
    return iter(sorted(zip(best.values(), best, strict=True), reverse=True))
