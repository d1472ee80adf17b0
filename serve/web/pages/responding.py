"""From a function that reads the store to a page."""

from collections.abc import Callable
from datetime import tzinfo
from functools import wraps
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ....knowledge import notes
from ....recall import history
from ....store.database import Store
from ..stores import with_store
from ..templating import render

View = Callable[[Request, Store], dict[str, Any] | Response]


def page(template: str) -> Callable[[View], Callable[[Request], Response]]:
    """The view returns the template's values, or a response of its own."""

    def decorate(view: View) -> Callable[[Request], Response]:
        @wraps(view)
        def endpoint(request: Request) -> Response:
            (values, frame), warnings = with_store(
                request, lambda store: (view(request, store), _frame(store))
            )
            if isinstance(values, Response):
                return values
            return respond(request, template, warnings=warnings, **frame, **values)

        return endpoint

    return decorate


def respond(request: Request, template: str, *, status_code: int = 200, **values: Any) -> HTMLResponse:
    values["is_demo"] = request.app.state.data.is_demo
    return HTMLResponse(render(template, zone=zone_of(request), request=request, **values), status_code)


def _frame(store: Store) -> dict[str, Any]:
    """What every page needs."""
    return {"pending_count": notes.count_pending(store), "other_machines": history.other_machines(store)}


def zone_of(request: Request) -> tzinfo | None:
    """The viewer's, as `?tz=` or their browser names it. None stands for the system's."""
    try:
        return ZoneInfo(request.query_params.get("tz") or unquote(request.cookies["mw_zone"]))
    except (KeyError, ValueError, OSError):
        return None
