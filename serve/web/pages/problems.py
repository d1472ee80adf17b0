"""Pages that say what went wrong."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ....core.errors import MwError, NotFoundError, UsageError, safe_description
from .responding import respond

_EXPLANATIONS = {404: "there is no page at this address", 405: "this address does not take such a request"}


def problem_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, cause = error.status_code, _EXPLANATIONS.get(error.status_code, error.detail)
    else:
        status, cause = _status_of(request, error), safe_description(error)
    heading = HTTPStatus(status).phrase.capitalize()
    response = respond(request, "problem.html", status_code=status, heading=heading, cause=cause)
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def _status_of(request: Request, error: Exception) -> int:
    if isinstance(error, UsageError):
        return 400
    if isinstance(error, NotFoundError):
        return 404
    return 409 if isinstance(error, MwError) and request.method == "POST" else 500


exception_handlers = dict.fromkeys((HTTPException, MwError, OSError), problem_page)
