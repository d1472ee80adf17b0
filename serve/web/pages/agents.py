"""Agents' conversations, their saved memories and their tokens."""

from datetime import datetime
from functools import partial
from typing import Any, get_args

from starlette.requests import Request
from starlette.routing import Route

from ....chats import reading
from ....chats.usage import Grouping, usage
from ....recall import activity, history
from ....store.database import Store
from .asking import choice, paged, row_of
from .responding import page, zone_of

_PAGE_CHARACTERS = 60_000
_PERIODS = ("30", "7", "90", "365")


@page("conversations.html")
def conversations(request: Request, store: Store) -> dict[str, Any]:
    return paged(request, partial(reading.chats, store), 30)


@page("conversation.html")
def conversation(request: Request, store: Store) -> dict[str, Any]:
    name, asked = request.path_params["name"], request.query_params
    source, cursor = asked.get("source", ""), asked.get("cursor", "")
    found = reading.page(store, name, source=source, cursor=cursor, characters=_PAGE_CHARACTERS)
    return {"page": found, "is_start": name == found.conversation.id and not cursor}


@page("document.html")
def document(request: Request, store: Store) -> dict[str, Any]:
    found = reading.document(store, row_of(request, "document"))
    return {"document": found, "machine": history.far_machine(store, found.id)}


@page("usage.html")
def spending(request: Request, store: Store) -> dict[str, Any]:
    by, period = choice(request, "by", get_args(Grouping)), choice(request, "days", _PERIODS)
    zone = zone_of(request)
    days = activity.days_until(datetime.now(zone).date(), int(period))
    report = usage(store, by, zone=zone, since=activity.start_of(days[0], zone))
    return {"report": report, "period": period, "days": days}


routes = [
    Route("/conversations", conversations),
    Route("/conversation/{name:path}", conversation),
    Route("/document/{id}", document),
    Route("/usage", spending),
]
