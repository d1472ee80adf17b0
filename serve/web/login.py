"""Signing a browser in, by a link or with the token."""

import html
import re
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl

import anyio.to_thread
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from .access import SESSION_SECONDS, Access
from .tokens import TICKET_MINUTES
from .visitors import Visitor, visitor_at

PATH = "/login"
_FORM = Template(Path(__file__).with_name("login.html").read_text("utf-8"))
# Browsers take `//name` and `/\name` for another host.
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


async def visitor_of(request: Request) -> Visitor:
    known = request.state.connection
    if "visitor" not in known:
        ends = request.scope["client"], request.scope["server"]
        known["visitor"] = await anyio.to_thread.run_sync(visitor_at, *ends)
    return known["visitor"]


async def is_signed_in(request: Request) -> bool:
    cookie = request.cookies.get(_cookie_name(request))
    return cookie is not None and _access(request).takes_cookie(cookie, await visitor_of(request))


def form_for(request: Request) -> Response:
    """In place of a page. Signing in leads on to it."""
    page = b"?".join(filter(None, (request.scope["raw_path"], request.scope["query_string"])))
    return _form(request, page.decode("latin-1") if request.method == "GET" else "/")


async def _by_link(request: Request) -> Response:
    ticket, page = request.query_params.get("link_token"), _own(request.query_params.get("next"))
    visitor = await visitor_of(request)
    if ticket and request.method == "GET" and _access(request).takes_ticket(ticket, visitor):
        return _signed_in(request, visitor, page)
    if await is_signed_in(request):
        return RedirectResponse(page, 303)
    if not ticket:
        return _form(request, page, status=200)
    if visitor.is_other_account:
        return _form(request, page, "A link works only for the account that runs the server.")
    return _form(request, page, f"That link has been used, or is over {TICKET_MINUTES} minutes old.")


async def _by_token(request: Request) -> Response:
    fields = dict(parse_qsl((await request.body()).decode(errors="replace")))
    visitor, page = await visitor_of(request), _own(fields.get("next"))
    if _access(request).takes_token(fields.get("token", ""), visitor):
        return _signed_in(request, visitor, page)
    return _form(request, page, "That token is wrong.")


async def _sign_out(request: Request) -> Response:
    _access(request).sign_out(request.cookies.get(_cookie_name(request), ""))
    response = RedirectResponse(PATH, 303)
    response.delete_cookie(_cookie_name(request))
    return response


def _signed_in(request: Request, visitor: Visitor, page: str) -> Response:
    response, cookie = RedirectResponse(page, 303), _access(request).sign_in(visitor)
    response.set_cookie(_cookie_name(request), cookie, SESSION_SECONDS, httponly=True, samesite="strict")
    return response


def _form(request: Request, page: str, problem: str = "", status: int = 401) -> Response:
    # The demo has a token of its own.
    viewer, server = ("mw demo serve",) * 2 if request.app.state.data.is_demo else ("mw-view", "mw-serve")
    text = _FORM.substitute(
        page=html.escape(page), problem=html.escape(problem), viewer=viewer, server=server
    )
    return HTMLResponse(text, status, {"WWW-Authenticate": "Bearer"})


def _own(page: str | None) -> str:
    return page if page and _OWN_PAGE.fullmatch(page) else "/"


def _cookie_name(request: Request) -> str:
    """By the port that the browser sees, so that a server and a tunnel to another keep their own."""
    return f"mw_token_{request.url.port or 80}"


def _access(request: Request) -> Access:
    return request.app.state.access


routes = [
    Route(PATH, _by_link),
    Route(PATH, _by_token, methods=["POST"]),
    Route("/logout", _sign_out, methods=["POST"]),
]
