"""Searching decisions, through the one search, and turning what users ask for into a filter."""

import os
from collections.abc import Sequence
from datetime import tzinfo
from itertools import product

from msgspec.structs import replace

from ...core.errors import MwError, UsageError
from ...core.ids import Ref
from ...recall.search import Scope, search
from ...recall.search.query import span_of
from ...recall.search.terms import FILLERS, TOKEN
from ...store.database import Store
from ...store.sources import SOURCES
from . import listing
from .checkout import Checkout
from .history import names_of
from .listing import Filter
from .records import KIND, Decision, decision_of
from .rewrites import Marked, notes_for
from .summary import tags_in

# To search, these tags mean something else.
_RESERVED_TAGS = {*SOURCES, "error", "ok"}
_MOST_SINGLE_WORDS, _MOST_PROJECTS = 8, 4


def filter_for(
    repo_ids: Sequence[str] = (),
    tags: Sequence[str] = (),
    since: str | None = None,
    before: str | None = None,
    zone: tzinfo | None = None,
) -> Filter:
    """Both dates are included, each as a whole day."""
    bounds: list[int | None] = []
    for end, (name, value) in enumerate((("since", since), ("before", before))):
        span = None if value is None else span_of(value.strip().lower(), zone)
        if value is not None and not span:
            raise UsageError(f"{name} takes a date like 2026-01-31, not {value[:30]!r}")
        bounds.append(span and (max(span[1], span[0] + 1) if end else span[0]))
    return Filter(repo_ids=list(repo_ids), tags=tags_in(tags), since=bounds[0], before=bounds[1])


def with_files(wanted: Filter, paths: Sequence[str], checkout: Checkout | None, cwd: str = "") -> Filter:
    """In a repository, files have their earlier names too."""
    names: dict[str, int | None] = {}
    for path in paths:
        names = (names_of(checkout, checkout.path_of(path, cwd)) if checkout else {}) | names
        names[checkout.path_of(path, cwd) if checkout else os.path.normpath(path)] = None
    return replace(wanted, files=names)


def recent(store: Store, wanted: Filter, limit: int) -> list[Decision]:
    with store.reading():
        return list(map(decision_of, listing.newest(store, wanted, limit)))


def for_commit(store: Store, revision: str, checkout: Checkout | None) -> list[Decision]:
    """A hash that is not in this repository, or no longer is, is looked up as it stands."""
    revision = revision.strip()
    if checkout and (commit := checkout.resolve(revision)):
        return on_commit(store, Marked(checkout, commit))
    if not 4 <= len(prefix := revision.lower()) <= 64 or prefix.strip("0123456789abcdef"):
        where = f"of {checkout.name}" if checkout else "here, outside any repository"
        raise MwError(f"{revision[:60]!r} is not a commit {where}; give its hash")
    rows = store.rows(
        "SELECT DISTINCT value FROM decision_keys WHERE kind = 'commit' AND value BETWEEN ?1 AND ?1 || 'g'",
        prefix,
    )
    shas = [sha for (sha,) in rows]
    if not all(max(shas, key=len).startswith(sha) for sha in shas):
        raise MwError(f"several commits start with {prefix}; give more of the hash")
    return list(map(decision_of, listing.having(store, "commit", shas)))


def on_commit(store: Store, marked: Marked) -> list[Decision]:
    return [
        decision_of(
            note, None if marked.commit.sha.startswith(saved) else f"saved for {saved[:8]}, since rewritten"
        )
        for note in notes_for(store, marked)
        for saved in [note.details["commit"]]
    ]


def matching(store: Store, query: str, wanted: Filter, limit: int) -> list[Decision]:
    """Best first. If no decision has most of the words, those that have some. With no words, the newest."""
    if not query.strip():
        return recent(store, wanted, limit)
    with store.reading():
        if any(not listing.count_of(store, *key) for key in wanted.keys):
            return []
        if found := _searched(store, query, wanted, limit, strict=False):
            return found
        words = [word for word in dict.fromkeys(TOKEN.findall(query.lower())) if word not in FILLERS]
        # As in the search itself, a phrase or a name that is not there is not half remembered.
        if len(query.split()) < 2 or '"' in query:
            return []
        held: dict[int, tuple[Decision, list[str]]] = {}
        weights: dict[int, float] = {}
        for word in sorted(words, key=len, reverse=True)[:_MOST_SINGLE_WORDS]:
            for each in (found := _searched(store, word, wanted, limit, strict=True)):
                held.setdefault(each.id, (each, []))[1].append(word)
                weights[each.id] = weights.get(each.id, 0) + 1 + 1 / len(found)
    best = sorted(held.values(), key=lambda pair: -weights[pair[0].id])[:limit]
    return [replace(each, reason=f"has only {', '.join(its_words)}") for each, its_words in best]


def _searched(store: Store, query: str, wanted: Filter, limit: int, *, strict: bool) -> list[Decision]:
    """The index narrows by the tags and files in a decision's text. The filter has the last word."""
    tags = (KIND, *(tag for tag in wanted.tags if tag not in _RESERVED_TAGS))
    scope = Scope(kinds=(KIND,), tags=tags, after=wanted.since, before=wanted.before)
    projects = listing.projects_of(store, wanted.repo_ids)
    if not 0 < len(projects) <= _MOST_PROJECTS or None in projects:
        projects = [None]
    scored: dict[int, tuple[float, Decision]] = {}
    for name, project in product(wanted.files or [""], projects):
        words = f'{query} "{name}"' if name and '"' not in name + query else query
        asked = limit
        while True:
            hits = search(
                store,
                words,
                limit=asked,
                scope=replace(scope, project=project),
                matching="strict" if strict else "words",
                inline_filters=False,
            )
            by_note = {Ref.of(hit.id).row: hit for hit in hits}
            passing = listing.among(store, list(by_note), wanted)
            if len(passing) >= limit or len(hits) < asked:
                break
            asked *= 8
        for note in passing:
            hit = by_note[note.id]
            reason = f"has {', '.join(hit.matched)}"
            scored.setdefault(note.id, (hit.score, decision_of(note, reason)))
    return [each for _, each in sorted(scored.values(), key=lambda pair: -pair[0])[:limit]]
