"""Notes, decisions, links and the review queue."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from ....core.ids import Ref
from ....knowledge import links, notes, review
from ....knowledge.decisions import listing, summary
from ....knowledge.decisions.records import KIND, Decision, decision_of
from ....store.database import Store
from ..stores import with_store
from .asking import choice, paged, row_of
from .responding import page

_VERDICTS = {"approved": review.approve, "rejected": review.reject}


def memory(request: Request) -> Response:
    """Leads from any id to the page of its kind."""
    ref = Ref.parse(request.path_params["id"], "command")
    words = request.query_params.get("q")
    query = f"?{urlencode({'q': words})}" if words else ""
    if ref.source == "conversation":
        return RedirectResponse(f"/conversation/{ref.memory_id}{query}#turn-{ref.memory_id}")
    return RedirectResponse(f"/{ref.source}/{ref.row}{query}")


@page("note.html")
def note(request: Request, store: Store) -> dict[str, Any] | Response:
    found = notes.note(store, row_of(request, "note"))
    if found.kind == KIND:
        return RedirectResponse(f"/decision/{found.id}")
    return {"note": found, "neighbours": links.neighbours(store, Ref("note", found.id))}


@page("decisions.html")
def decisions(request: Request, store: Store) -> dict[str, Any]:
    tag = request.query_params.get("tag", "").strip().lower()

    def newest(*, limit: int, skip: int) -> list[tuple[notes.Note, Decision, str]]:
        found = listing.newest(store, listing.Filter(tags=[tag] if tag else []), skip + limit)[skip:]
        return [(each, its := decision_of(each), summary.headline(its)) for each in found]

    return {"tag": tag} | paged(request, newest, 30)


@page("decision.html")
def decision(request: Request, store: Store) -> dict[str, Any]:
    found = listing.named(store, request.path_params["id"])
    its = decision_of(found)
    return {
        "note": found,
        "decision": its,
        "headline": summary.headline(its),
        "sections": {summary.HEADINGS[name]: value for name, value in summary.sections(its).items()},
        "neighbours": links.neighbours(store, Ref("note", found.id)),
    }


@page("links.html")
def graph(request: Request, store: Store) -> dict[str, Any]:
    return paged(request, partial(links.newest, store))


@page("review.html")
def queue(request: Request, store: Store) -> dict[str, Any]:
    done = choice(request, "done", ("", *_VERDICTS))
    return {"done": done} | paged(request, partial(notes.pending, store), 20)


def judge(verdict: str, request: Request) -> Response:
    note_id = row_of(request, "note")
    with_store(request, lambda store: _VERDICTS[verdict](store, [note_id]))
    return RedirectResponse(f"/review?done={verdict}", 303)


routes = [
    Route("/memory/{id}", memory),
    Route("/note/{id}", note),
    Route("/decisions", decisions),
    Route("/decision/{id}", decision),
    Route("/graph", graph),
    Route("/review", queue),
    Route("/review/{id}/approve", partial(judge, "approved"), methods=["POST"]),
    Route("/review/{id}/reject", partial(judge, "rejected"), methods=["POST"]),
]
