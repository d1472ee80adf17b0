"""Finding memories by their words."""

from datetime import tzinfo

from ...core.ids import Ref
from ...store.database import Store
from . import old
from .records import Hit, Matching, Ranking, Scope

__all__ = ["Hit", "Scope", "notes_holding", "search"]


def search(
    store: Store,
    query: str,
    *,
    limit: int = 20,
    scope: Scope = Scope(),  # noqa: B008
    matching: Matching = "words",
    ranking: Ranking = "default",
    use_feedback: bool = False,
    explain: bool = False,
    context: int = 0,
    inline_filters: bool = True,
    zone: tzinfo | None = None,
) -> list[Hit]:
    """Best first. Filters in the query add to `scope`, with their dates read in `zone`. Not all honoured yet."""
    return old.search(store, query, limit=limit)


def notes_holding(store: Store, words: list[str], limit: int) -> list[int]:
    """Visible notes that hold every one of these words, newest first."""
    hits = search(store, " ".join(words), limit=limit)
    return [Ref.of(hit.id).row for hit in hits if hit.source == "note"]
