"""The pages of one command and of one session."""

import re
from typing import Any, NamedTuple
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ....core.amounts import size_in_words
from ....core.ids import Ref
from ....knowledge import links, notes
from ....recall import history
from ....recall.fixes import advice_for_run
from ....recall.fixes.advice import errors_of_run
from ....recall.paging import finding
from ....recall.paging.reel import Reel, Spot, single_out
from ....store.database import Store
from ....store.visibility import VISIBLE_NOTE
from .. import styled_html
from .asking import row_of
from .responding import page

_MOST_BESIDE = 50
_NUMBERS = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,13}))?")


class Address(NamedTuple):
    """Links within the page, which keep its search."""

    query: str
    matches_from: str

    def __call__(self, *, at: Spot | None = None, **changes: object) -> str:
        values = {"q": self.query, "after": self.matches_from, "at": at} | changes
        asked = urlencode({name: value for name, value in values.items() if value})
        return f"?{asked}#at-{at}" if at else f"?{asked}"


@page("command.html")
def command(request: Request, store: Store) -> dict[str, Any]:
    with store.reading():
        ref = Ref("command", row_of(request, "command"))
        run = history.run(store, ref.row)
        about = f"WHERE run_id = ? AND {VISIBLE_NOTE} ORDER BY id LIMIT {_MOST_BESIDE}"
        advice = advice_for_run(store, ref.row)
        # Each note is shown once.
        shown = {Ref("note", lesson.id).memory_id for lesson in advice.lessons} if advice else set[int]()
        neighbours = [each for each in links.neighbours(store, ref)[:_MOST_BESIDE] if each.id not in shown]
        shown.update(each.id for each in neighbours)
        return _screen(request, store, ref) | {
            "run": run,
            "errors": errors_of_run(store, ref.row),
            "advice": advice,
            "neighbours": neighbours,
            "notes": [
                each for each in notes.notes_where(store, about, ref.row) if each.memory_id not in shown
            ],
        }


@page("session.html")
def session(request: Request, store: Store) -> dict[str, Any]:
    with store.reading():
        ref = Ref("session", row_of(request, "session"))
        found = history.session(store, ref.row)
        return _screen(request, store, ref) | {
            "session": found,
            "neighbours": links.neighbours(store, ref)[:_MOST_BESIDE],
        }


def colours(_request: Request) -> Response:
    return Response(styled_html.colour_rules(), media_type="text/css")


def _screen(request: Request, store: Store, ref: Ref) -> dict[str, Any]:
    """The part that is asked for by its number, by a position, or as that of the first match."""
    asked, reel = request.query_params, Reel(store, ref)
    query = asked.get("q", "").strip()
    terms = finding.terms_of(query)
    found = finding.find(reel, terms, _numbers(asked.get("after", ""))) if terms else None
    spot, part = Spot.parse(asked["at"]) if asked.get("at") else None, _numbers(asked.get("part", ""))[0]
    index = spot and reel.index_of(spot)
    if index is not None:
        part = part or reel.part_holding(index)
    elif found and found.matches and not part and not spot:
        spot, part, _ = found.matches[0]
    part = min(max(part, 1), reel.part_count)
    scenes = reel.scenes(reel.part(part))
    if spot:
        single_out(scenes, spot)
    return {
        "scenes": scenes,
        "runs": reel.runs_near(reel.part(part)) if ref.source == "session" else [],
        "part": part,
        "part_count": reel.part_count,
        "spot": spot,
        "is_spot_gone": bool(spot) and index is None and "at" in asked,
        "query": query,
        "found": found,
        "address": Address(query, asked.get("after", "")),
        "coloured": lambda text: styled_html.to_html(text, terms),
        "marked": lambda text: styled_html.marked(text, terms),
        "size_in_words": size_in_words,
    }


def _numbers(text: str) -> tuple[int, int]:
    found = _NUMBERS.fullmatch(text.strip())
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


routes = [Route("/command/{id}", command), Route("/session/{id}", session), Route("/colours.css", colours)]
