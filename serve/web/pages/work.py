"""Projects, timelines, sessions, errors and hints."""

from functools import partial
from typing import Any, get_args

from starlette.requests import Request
from starlette.routing import Route

from ....core.errors import UsageError
from ....core.projects import project_name
from ....recall import activity, history
from ....recall.evidence.timeline import going_back
from ....recall.fixes.outcomes import given_hints
from ....recall.fixes.recurring import Order, recurring_errors
from ....recall.search.query import span_of
from ....store.database import Store
from .asking import choice, paged
from .responding import page, zone_of

_EVENTS, _ERRORS, _HINTS = 60, 10, 30


@page("projects.html")
def projects(request: Request, store: Store) -> dict[str, Any]:
    return paged(request, partial(activity.projects, store, zone=zone_of(request)))


@page("timeline.html")
def timeline(request: Request, store: Store) -> dict[str, Any]:
    """Of one project, or of everything."""
    project, zone = project_name(request.path_params.get("name", "")) or None, zone_of(request)
    cursor, day = request.query_params.get("cursor", ""), request.query_params.get("day")
    if day and not cursor:
        if not (span := span_of(day.strip().lower(), zone)):
            raise UsageError(f"day takes a date like 2026-01-31, not {day[:30]!r}")
        cursor = str(span[1])
    events, earlier = going_back(store, project=project, cursor=cursor, limit=_EVENTS)
    return {
        "project": project,
        "events": events,
        "earlier": earlier,
        "is_latest": not cursor,
        "days": activity.daily_runs(store, zone=zone, project=project),
        "checkouts": activity.checkouts(store, name=project),
    }


@page("repository.html")
def repository(request: Request, store: Store) -> dict[str, Any]:
    identity = request.path_params["id"]
    checkouts = activity.checkouts(store, identity=identity)
    return {"checkouts": checkouts} | paged(request, partial(activity.runs_in_repository, store, identity))


@page("sessions.html")
def sessions(request: Request, store: Store) -> dict[str, Any]:
    return paged(request, partial(history.sessions, store))


@page("errors.html")
def errors(request: Request, store: Store) -> dict[str, Any]:
    order = choice(request, "order", get_args(Order))
    return {"order": order} | paged(request, partial(recurring_errors, store, order), _ERRORS)


@page("hints.html")
def hints(request: Request, store: Store) -> dict[str, Any]:
    return {"hints": given_hints(store, _HINTS)}


routes = [
    Route("/projects", projects),
    Route("/timeline", timeline),
    Route("/project/{name:path}", timeline),
    Route("/repo/{id:path}", repository),
    Route("/sessions", sessions),
    Route("/errors", errors),
    Route("/recall", hints),
]
