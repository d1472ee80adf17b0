"""A match as callers see it."""

from itertools import islice

from ...core.ids import Ref
from ...core.records import moment
from ...store.database import Store
from ...store.sources import SESSIONS, TURNS
from . import memories
from .counting import Count
from .findings import Group
from .matching import Match
from .records import Hit, Scope
from .scoping import part_of
from .terms import Term, Text

_SNIPPET_LINES = 3
_SNIPPET_WIDTH = 200
_PLACES_COMPARED = 50
_OF_TURN = (
    "SELECT native_id, role FROM turns, conversations AS its WHERE its.id = conversation_id AND turns.id = ?"
)


def hit_of(store: Store, group: Group, terms: list[Term], count: Count, score: float, context: int) -> Hit:
    match = group.best
    row, error = match.memory.row, match.errors[0].line.original if match.errors else None
    if group.part.as_sessions and row.session_id:
        session = Ref(SESSIONS.name, row.session_id).memory_id
        row = memories.row_in(store, part_of(store, SESSIONS, Scope()), session) or row
    ref, held = Ref.of(row.memory_id), list(match.places)
    snippet = _snippet(match.memory.body, held, error, context) or error
    conversation, role = store.row(_OF_TURN, ref.row) if ref.source == TURNS.name else (None, None)
    terms = terms if match.shortfall is None else held
    return Hit(
        id=row.memory_id,
        ref=str(ref),
        source=ref.source,
        score=score,
        snippet=snippet or _snippet(match.memory.title, held, None, 0) or _opening(match),
        created_at=moment(row.created_at),
        command=row.command,
        cwd=row.cwd,
        exit_code=row.exit_code,
        status=row.status,
        session_id=row.session_id,
        agent=row.agent,
        project=row.project,
        conversation=conversation,
        role=role,
        error=error,
        count=count.number,
        count_is_partial=count.is_partial and count.number > 1,
        loose=match.shortfall or _looseness(match, terms),
        matched=[match.places[term].form.text.lower() for term in terms if term in match.places],
    )


def _looseness(match: Match, terms: list[Term]) -> str | None:
    forms = {term: place.form for term, place in match.places.items() if place.form.quality < 1}
    ways = [f"{term.text} as {form.text}{'…' * form.is_prefix}" for term, form in forms.items()]
    if missing := [term.text for term in terms if term not in match.places]:
        ways.append(f"without {', '.join(missing)}")
    return "; ".join(ways) or None


def _opening(match: Match) -> str:
    text = (match.memory.title.original or match.memory.body.original).strip()
    return "\n".join(_around(line, 0, 0) for line in text.split("\n", _SNIPPET_LINES)[:_SNIPPET_LINES])


def _snippet(text: Text, terms: list[Term], error: str | None, context: int) -> str:
    """The lines that hold the most terms, in their order. Long ones are cut around the match."""
    whole, telling = text.original, [term for term in terms if not term.is_filler] or terms
    # A line's start, and the places where terms were found in it.
    lines: dict[int, dict[Term, int]] = {}
    for term in telling:
        for place in islice(term.places(text), _SNIPPET_LINES if len(telling) == 1 else _PLACES_COMPARED):
            lines.setdefault(whole.rfind("\n", 0, place.start) + 1, {}).setdefault(term, place.start)
    ranked = sorted(lines, key=lambda start: (-len(lines[start]), start))
    if ranked and len(lines[ranked[0]]) == len(telling):
        ranked = [start for start in ranked if len(lines[start]) == len(telling)]
    else:
        # Each term's best line, and no other.
        ranked = [start for term in telling for start in islice((s for s in ranked if term in lines[s]), 1)]
    shown = {start: min(lines[start].values()) for start in ranked}
    if error and (at := whole.find(error)) >= 0:
        start = whole.rfind("\n", 0, at) + 1
        shown = {start: at} | shown
    shown = dict(islice(shown.items(), _SNIPPET_LINES))
    return _with_context(whole, shown, context)


def _with_context(text: str, places: dict[int, int], context: int) -> str:
    """`places` has the start of each line to show, and where in it to look."""
    for start in list(places):
        before = after = start
        for _ in range(context):
            before = text.rfind("\n", 0, max(before - 1, 0)) + 1
            after = text.find("\n", after) + 1 or after
            places.setdefault(before, before)
            places.setdefault(after, after)
    lines, expected = [], None
    for start in sorted(places):
        if context and expected not in (None, start):
            lines.append("--")
        line = _around(text, start, places[start])
        lines.append(line if context else line.strip())
        expected = text.find("\n", start) + 1
    return "\n".join(lines)


def _around(text: str, line_start: int, place: int) -> str:
    line_end = text.find("\n", place)
    line_end = len(text) if line_end < 0 else line_end
    start = max(line_start, min(place - _SNIPPET_WIDTH // 4, line_end - _SNIPPET_WIDTH))
    end = min(line_end, start + _SNIPPET_WIDTH)
    return ("…" if start > line_start else "") + text[start:end].rstrip() + ("…" if end < line_end else "")
