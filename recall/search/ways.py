"""The ways to a query's matches: every word, loosely, as a question, and by meaning."""

from collections.abc import Hashable
from datetime import tzinfo

from msgspec.structs import replace

from ...store.database import Store
from ...store.sources import TURNS
from . import meaning, questions, vocabulary
from .findings import Findings, Group
from .gathering import Gatherer
from .matching import Matcher
from .query import Query
from .scoping import Part, parts_of
from .terms import Term
from .unindexed import Unindexed

# At least this many candidates of each kind are ranked.
_RANKED = 20
# A loose match that is much worse than the best one is only noise.
_LEAST_OF_THE_BEST = 0.7
# In a hybrid search a hit is worth 1 / (this + its rank) from each of the two lists.
_FUSION = 5


def by_words(store: Store, asked: Query, zone: tzinfo | None, *, may_loosen: bool) -> list[Group]:
    terms, parts = asked.terms, parts_of(store, asked.scope)
    findings, unindexed = Findings(store), Unindexed(store)
    turns = [part for part in parts if part.source is TURNS]

    def gather(matcher: Matcher, parts: list[Part]) -> list[Group]:
        held = unindexed.holding(terms)
        if not _has_lost_name(terms, held):
            for part in parts:
                Gatherer(store, findings, part, matcher, max(asked.limit, _RANKED)).gather(held)
        return list(findings.groups.values())

    vocabulary.weigh(store, terms)
    groups = gather(Matcher(terms, needs_all=True), parts)
    is_question = questions.is_question(terms)
    if not (may_loosen and terms) or (groups and not is_question):
        return groups
    if not groups:
        # The stem index does more for a question than loosening its words would.
        rest = [part for part in parts if not (is_question and part in turns)]
        if rest := [part for part in rest if store.row(f"SELECT 1 FROM {part.source.table} LIMIT 1")]:
            indexes = {part.source.text_index for part in rest}
            vocabulary.Vocabulary(store, unindexed.words(), indexes).loosen(terms)
            vocabulary.weigh(store, [term for term in terms if len(term.forms) > 1])
            groups = gather(Matcher(terms, needs_all=False), rest)
        least = _LEAST_OF_THE_BEST * max((group.best.similarity for group in groups), default=0)
        groups = [group for group in groups if group.best.similarity >= least]
    if not (turns and store.row("SELECT 1 FROM stretches LIMIT 1")):
        return groups
    question = questions.question_of(asked.text, zone)
    if is_question:
        vocabulary.weigh(store, names := question.identifiers)
    elif any(term.quoted for term in terms) or not question.words:
        return groups
    else:
        names = [term for term in terms if term.text in question.undated]
    if _has_lost_name(names, unindexed.holding(names)):
        return groups
    answers = questions.answers(store, turns[0], question, asked.limit, needs_most=not is_question)
    by_key = {match.key: Group(turns[0], match) for match in answers}
    for group in groups:
        if (known := by_key.get(group.best.key)) and group.best.similarity > known.best.similarity:
            by_key[group.best.key] = group
    return [*(group for group in groups if group.best.key not in by_key), *by_key.values()]


def _has_lost_name(terms: list[Term], unindexed: dict[int, dict[Term, int]]) -> bool:
    """A key or an id that is nowhere is not half remembered. Its owner may be checking that it is gone."""
    present = {term for places in unindexed.values() for term in places}
    return any(
        term.is_name and term.is_indexed and not term.frequency and term not in present for term in terms
    )


def by_meaning(store: Store, asked: Query, zone: tzinfo | None, *, is_hybrid: bool) -> list[Group]:
    from .meaning.nearest import nearest

    wider = replace(asked, limit=max(asked.limit, _RANKED))
    near = nearest(store, parts_of(store, asked.scope), wider)
    if not is_hybrid:
        return near
    worded = by_words(store, wider, zone, may_loosen=True)
    worded.sort(key=lambda group: (-group.best.similarity, -group.best.memory.row.created_at))
    fused: dict[Hashable, tuple[Group, float, list[str]]] = {}
    for way, groups in (("words", worded), ("meaning", near)):
        for rank, group in enumerate(groups, 1):
            first, worth, reasons = fused.get(group.best.key, (group, 0, []))
            # Commands have no vectors, and new text has none yet. Their words count for both.
            lists = 1 if way == "meaning" or meaning.has_vectors(store, group.best.memory.row) else 2
            worth += lists * (_FUSION + 1) / (_FUSION + rank) / 2
            fused[group.best.key] = first, worth, [*reasons, f"number {rank} by {way}"]
    for group, worth, reasons in fused.values():
        group.best = replace(group.best, similarity=min(worth, 1), reason=", ".join(reasons))
    return [group for group, _, _ in fused.values()]
