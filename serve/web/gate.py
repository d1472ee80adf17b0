"""What every request passes first, and the headers of every answer."""

import ipaddress
import os
import re
from collections.abc import Callable
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...core.errors import safe_description
from . import login, pages
from .access import MOST_GUESSES, Access, TooManyGuessesError
from .refusals import MCP, Refusal, is_api
from .visitors import is_loopback

LARGEST_HEAD, _MOST_HEADERS = 32 << 10, 100
_LARGEST_FORM, _LARGEST_MCP_BODY = 64 << 10, 4 << 20
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::[0-9]{1,5})?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    # With `no-referrer`, browsers send `Origin: null` with our own forms.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class Gate:
    def __init__(self, app: ASGIApp, access: Access, host: str, report: Callable[[str], object]) -> None:
        self._app, self._access, self._host, self._report = app, access, host.lower(), report

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path, has_started = Request(scope), scope["path"], False

        async def send_guarded(message: Message) -> None:
            nonlocal has_started
            if message["type"] == "http.response.start":
                has_started = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            largest = _LARGEST_MCP_BODY if path == MCP else _LARGEST_FORM
            _check_size(request, largest)
            self._check_host(request)
            _check_origin(request)
            app = await self._stand_in(request) or RequestBodyLimitMiddleware(self._app, largest)
            return await app(scope, receive, send_guarded)
        except ClientDisconnect:
            return None
        except Refusal as error:
            response = error.response(path)
        except TooManyGuessesError:
            message = f"{MOST_GUESSES} wrong tokens were tried; wait a minute"
            response = Refusal(429, "too_many_attempts", message, {"Retry-After": "60"}).response(path)
        except Exception as error:
            self._report(message := safe_description(error))
            if path == MCP or is_api(path):
                response = Refusal(500, "database", message).response(path)
            else:
                response = pages.problem_page(request, error)
        if not has_started:
            await response(scope, receive, send_guarded)
        return None

    def _check_host(self, request: Request) -> None:
        """Any other name may be one that a web site has pointed at this machine."""
        found = _HOST.fullmatch(request.headers.get("host", "").lower())
        name = (found[1] or found[2]) if found else ""
        if is_loopback(name):
            return
        if not is_loopback(self._host):
            machine = os.uname().nodename.lower()
            short = machine.partition(".")[0]
            if name in (self._host, machine, short, f"{short}.local"):
                return
            with suppress(ValueError):
                ipaddress.ip_address(name)
                return
        raise Refusal(
            403, "forbidden", "this server does not go by that name; use the address that it printed"
        )

    async def _stand_in(self, request: Request) -> Response | None:
        """The login form, for a browser that may not have the page."""
        path = request.scope["path"]
        if path == login.PATH or path.startswith("/static/"):
            return None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if self._access.takes_token(token, await login.visitor_of(request)):
                return None
        elif path != MCP and await login.is_signed_in(request):
            if request.method not in ("GET", "HEAD") and "origin" not in request.headers and not is_api(path):
                raise Refusal(403, "forbidden", "a change must come from the dashboard's own pages")
            return None
        if path == MCP or is_api(path):
            message = "send `Authorization: Bearer TOKEN`; `mw-serve --print-token` prints the token"
            raise Refusal(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})
        return login.form_for(request)


def _check_size(request: Request, largest_body: int) -> None:
    scope, headers = request.scope, request.headers.raw
    size = len(scope["raw_path"]) + len(scope["query_string"]) + sum(len(a) + len(b) for a, b in headers)
    if size > LARGEST_HEAD or len(headers) > _MOST_HEADERS:
        message = f"a request may have {_MOST_HEADERS} headers, and {LARGEST_HEAD >> 10} KiB with its URL"
        raise Refusal(431, "too_large", message)
    if int(request.headers.get("content-length", 0)) > largest_body:
        raise Refusal(413, "too_large", f"a request's body may have {largest_body >> 10} KiB")


def _check_origin(request: Request) -> None:
    """To a cookie, another port of this host is the same site. So SameSite is not enough."""
    headers = request.headers
    own = f"http://{headers['host']}".lower()
    is_foreign = headers.get("sec-fetch-site") in ("same-site", "cross-site")
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    if headers.get("origin", own).lower() != own or (is_foreign and not is_link):
        raise Refusal(403, "forbidden", "requests from other sites' pages are refused")
