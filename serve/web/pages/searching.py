"""The home page: a search, or else what has been going on."""

from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from ....core.amounts import parse_age
from ....core.errors import UsageError
from ....core.records import now_ms
from ....knowledge import notes
from ....recall import activity, history
from ....recall.evidence.timeline import timeline
from ....recall.search import Scope, search
from ....store.database import Store
from .asking import choice
from .responding import page, zone_of

_SOURCES = {
    "": "Everything",
    "command": "Commands",
    "session": "Sessions",
    "note": "Notes",
    "conversation": "Conversations",
    "document": "Agents' memories",
}
_AGES = {"": "Any time", "1d": "Past day", "7d": "Past week", "30d": "Past month", "1y": "Past year"}
_MATCHING: dict[Any, str] = {"words": "Words", "exact": "Exact text", "regex": "Regular expression"}
_FILTERS = {"source": _SOURCES, "since": _AGES, "matching": _MATCHING}
_LIMITS = ("20", "100")
_RECENT_EVENTS, _RECENT_NOTES = 12, 4


@page("home.html")
def home(request: Request, store: Store) -> dict[str, Any]:
    asked, zone = request.query_params, zone_of(request)
    chosen = {name: choice(request, name, choices) for name, choices in _FILTERS.items()}
    query, limit = asked.get("q", ""), int(choice(request, "limit", _LIMITS))
    scope = Scope(
        sources=(chosen["source"],) if chosen["source"] else (),
        project=asked.get("project", "").strip() or None,
        failed=bool(asked.get("failed")),
        after=now_ms() - parse_age(chosen["since"]) if chosen["since"] else None,
    )
    values: dict[str, Any] = {"query": query, "scope": scope, "filters": _FILTERS, "chosen": chosen}
    if not query.strip() and scope == Scope():
        return values | {
            "days": activity.daily_runs(store, zone=zone),
            "events": timeline(store, kinds=("session", "command"), limit=_RECENT_EVENTS, latest=True)[0],
            "lessons": notes.newest(store, limit=_RECENT_NOTES),
        }
    try:
        hits = search(store, query, limit=limit, scope=scope, matching=chosen["matching"], zone=zone)
    except UsageError as error:
        # Beside the box, where it can be corrected.
        return values | {"problem": str(error), "status_code": 400}
    places = {hit.id: history.far_machine(store, hit.id) for hit in hits}
    return values | {"hits": hits, "places": places, "may_be_more": len(hits) == limit == int(_LIMITS[0])}


def runs_of_program(request: Request) -> Response:
    return RedirectResponse("/?" + urlencode({"q": request.path_params["name"], "source": "command"}))


routes = [Route("/", home), Route("/runs/{name:path}", runs_of_program)]
