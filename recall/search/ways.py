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
from .scoping import Part, part_of, parts_of
from .terms import Term
from .unindexed import Unindexed

# At least this many candidates of each kind are ranked.
_RANKED = 20
# A loose match that is much worse than the best one is only noise.
_LEAST_OF_THE_BEST = 0.7
# In a hybrid search a hit is worth 1 / (this + its rank) from each of the two lists.
_FUSION = 5


def by_words(store: Store, asked: Query, zone: tzinfo | None, *, may_loosen: bool) -> list[Group]:
    terms, parts, room = asked.terms, parts_of(store, asked.scope), max(asked.limit, _RANKED)
    findings, unindexed = Findings(store), Unindexed(store)

    def gather(matcher: Matcher, parts: list[Part]) -> list[Group]:
        held = unindexed.holding(terms)
        for part in () if _has_lost_name(terms, held) else parts:
            if part.source is TURNS and not terms and len(findings.groups) >= room:
                # A filter alone lists the newest, and passing over a conversation's turns takes long.
                times = sorted(group.best.memory.row.created_at for group in findings.groups.values())
                part = part_of(store, TURNS, replace(asked.scope, after=times[-room]))
            Gatherer(store, findings, part, matcher, room).gather(held)
        return list(findings.groups.values())

    def loosely(parts: list[Part]) -> list[Group]:
        if not (parts := [part for part in parts if store.row(f"SELECT 1 FROM {part.source.table} LIMIT 1")]):
            return []
        indexes = {part.source.text_index for part in parts}
        vocabulary.Vocabulary(store, unindexed.words(), indexes).loosen(terms)
        vocabulary.weigh(store, [term for term in terms if len(term.forms) > 1])
        groups = gather(Matcher(terms, needs_all=False), parts)
        least = _LEAST_OF_THE_BEST * max((group.best.similarity for group in groups), default=0)
        return [group for group in groups if group.best.similarity >= least]

    vocabulary.weigh(store, terms)
    groups, is_question = gather(Matcher(terms, needs_all=True), parts), questions.is_question(terms)
    if not (may_loosen and terms) or (groups and not is_question):
        return groups
    question, turns = questions.question_of(asked.text, zone), [x for x in parts if x.source is TURNS]
    if not is_question:
        groups = loosely(parts)
        names = [term for term in terms if term.text in question.undated]
        if any(term.quoted for term in terms) or not question.words:
            return groups
    else:
        vocabulary.weigh(store, names := question.identifiers)
    answers = []
    if turns and not _has_lost_name(names, unindexed.holding(names)):
        matches = questions.answers(store, turns[0], question, asked.limit, needs_most=not is_question)
        answers = [Group(turns[0], match) for match in matches]
    if is_question and not groups:
        # Only loose matching reads what tools were given and printed, which is where identifiers are.
        groups = loosely([part for part in parts if part not in turns or names or not answers])
    in_order = sorted([*groups, *answers], key=lambda group: group.best.similarity)
    return list({group.best.memory.row.conversation_id or group: group for group in in_order}.values())


def _has_lost_name(terms: list[Term], unindexed: dict[int, dict[Term, int]]) -> bool:
    """A key or an id that is nowhere is not half remembered. Its owner may be checking that it is gone."""
    present = {term for places in unindexed.values() for term in places}
    return any(x.is_name and x.is_indexed and not x.frequency and x not in present for x in terms)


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
