"""Search for a list that follows someone's typing."""

from datetime import tzinfo

from ...store.database import Store
from .counting import count
from .findings import Group
from .hits import hit_of
from .query import Query, is_filter, parse
from .records import Hit, Scope
from .searching import search
from .ways import by_words

LIVE = ("running", "recording")
# Search takes nothing shorter for the start of a word.
_SHORTEST_PREFIX = 3


def browse(store: Store, text: str, scope: Scope, limit: int, zone: tzinfo | None = None) -> list[Hit]:
    """With no words, what is live and then the newest. A word that has only been begun finds no less."""
    asked = parse(text, Query([], scope, limit, "default"), zone)
    if not asked.terms:
        return _newest(store, asked, zone)
    hits = search(store, text, limit=limit, scope=scope, zone=zone)
    last = text.split()[-1]
    is_begun = len(last) < _SHORTEST_PREFIX or is_filter(f"{last}x")
    if not hits and is_begun and text.endswith(last):
        return browse(store, f"{text.removesuffix(last)} ", scope, limit, zone)
    return hits


def _newest(store: Store, asked: Query, zone: tzinfo | None) -> list[Hit]:
    def place(group: Group) -> tuple[bool, int, int]:
        row = group.best.memory.row
        return row.status in LIVE, row.created_at, row.memory_id

    with store.reading():
        groups = sorted(by_words(store, asked, zone, may_loosen=False), key=place, reverse=True)
        return [hit_of(store, group, [], count(store, group), 0, 0) for group in groups[: asked.limit]]
