"""A search from its query to its hits."""

from datetime import tzinfo

from msgspec.structs import replace

from ...core.errors import NotFoundError, UsageError
from ...core.ids import Ref
from ...store.database import Store
from ...store.sources import SOURCES
from . import meaning, memories, questions, vocabulary
from . import ranking as rankings
from .counting import Count, count
from .findings import Findings, Group
from .hits import hit_of
from .matching import Match, Matcher
from .query import Query, check_length, parse
from .records import Hit, Matching, Method, Ranking, Scope
from .scanning import Pattern, scan
from .scoping import part_of, parts_of
from .unindexed import Unindexed
from .ways import by_meaning, by_words

_EVERYTHING = Scope()
_MOST_CONTEXT = 200
# Repeats are counted for this many more than are returned, since the count can change the order.
_RUNNERS_UP = 3
_ANSWERS_EXPLAINED = 20


def search(
    store: Store,
    query: str,
    *,
    limit: int = 20,
    scope: Scope = _EVERYTHING,
    matching: Matching = "words",
    method: Method = "keyword",
    ranking: Ranking = "default",
    use_feedback: bool = False,
    explain: bool = False,
    context: int = 0,
    inline_filters: bool = True,
    zone: tzinfo | None = None,
) -> list[Hit]:
    """Best first. Filters in the query add to `scope`, with their dates read in `zone`."""
    asked = Query([], scope, limit, ranking)
    if method != "keyword":
        if matching != "words":
            raise UsageError(f"a {method} search cannot be {matching} too")
        meaning.require_extra()
    if matching in ("exact", "regex"):
        check_length(query)
        asked.terms = [Pattern(query, is_regex=matching == "regex")] if query else []
    else:
        asked = parse(query, asked, zone, inline_filters=inline_filters)
    if not asked.terms and asked.scope == _EVERYTHING and not query.strip():
        return []
    with store.reading():
        if asked.terms and not any(term.is_indexed for term in asked.terms):
            counted = _scanned(store, asked)
        elif asked.terms and method != "keyword":
            counted = _counted(store, asked, by_meaning(store, asked, zone, is_hybrid=method == "hybrid"))
        else:
            counted = _counted(store, asked, by_words(store, asked, zone, may_loosen=matching == "words"))
        hits = _ranked(store, asked, counted, min(context, _MOST_CONTEXT))
        for hit in () if explain else hits:
            hit.explanation = None
        return rankings.by_feedback(store, hits) if use_feedback else hits


def explain(
    store: Store,
    ref: Ref,
    query: str = "",
    *,
    scope: Scope = _EVERYTHING,
    ranking: Ranking = "default",
    zone: tzinfo | None = None,
) -> Hit:
    """How one memory scores for a query, even if it does not match or search would not show it."""
    asked = parse(query, Query([], scope, 1, ranking), zone)
    with store.reading():
        source = SOURCES.get(ref.source)
        anywhere = source and part_of(store, source._replace(visible="1"), _EVERYTHING)
        row = anywhere and memories.row_in(store, anywhere, ref.memory_id)
        if not (source and anywhere and row):
            raise NotFoundError(f"there is no {ref.source} {ref.row}")
        memory = (memories.read_whole if asked.terms else memories.read_opening)(store, row)
        if row.conversation_id and questions.is_question(asked.terms):
            # An answer's similarity is measured beside the others'.
            for group in by_words(store, replace(asked, limit=_ANSWERS_EXPLAINED), zone, may_loosen=True):
                if group.best.memory.row == row:
                    return _ranked(store, asked, {group: Count(1)}, 0)[0]
            asked = parse(query, replace(asked, scope=scope), zone)
        vocabulary.weigh(store, asked.terms)
        match = Matcher(asked.terms, needs_all=True).match(memory)
        if not match:
            vocabulary.Vocabulary(store, Unindexed(store).words()).loosen(asked.terms)
            match = Matcher(asked.terms, needs_all=False).match(memory)
        if not (match and asked.terms):
            reason = "too few of the words" if asked.terms else "no words were given"
            match = match or Match(memory=memory, similarity=0, places={}, reason="")
            match = replace(match, similarity=0, reason=reason)
        group = Findings(store).add(part_of(store, source, asked.scope), match)
        return _ranked(store, asked, {group: count(store, group)}, 0)[0]


def _scanned(store: Store, asked: Query) -> dict[Group, Count]:
    findings, matcher = Findings(store), Matcher(asked.terms, needs_all=True)
    stopped = [scan(store, findings, part, matcher, asked.limit) for part in parts_of(store, asked.scope)]
    return {group: Count(group.seen, any(stopped)) for group in findings.groups.values()}


def _counted(store: Store, asked: Query, groups: list[Group]) -> dict[Group, Count]:
    def promise(group: Group) -> tuple[float, int]:
        explanation = rankings.explained(store, group.best, 1, asked.scope, asked.ranking)
        return rankings.score(explanation), group.best.memory.row.created_at

    if len(groups) > asked.limit + _RUNNERS_UP:
        groups = sorted(groups, key=promise, reverse=True)[: asked.limit + _RUNNERS_UP]
    return {group: count(store, group) for group in groups}


def _ranked(store: Store, asked: Query, counted: dict[Group, Count], context: int) -> list[Hit]:
    scored = []
    for group, repeats in counted.items():
        explanation = rankings.explained(store, group.best, repeats.number, asked.scope, asked.ranking)
        row = group.best.memory.row
        scored.append((rankings.score(explanation), row.created_at, row.memory_id, group, explanation))
    hits = []
    for score, _, _, group, explanation in sorted(scored, reverse=True)[: asked.limit]:
        hits.append(hit_of(store, group, asked.terms, counted[group], score, context))
        hits[-1].explanation = explanation
    return hits
