"""The read-only JSON API. openapi.json describes it, and a test holds the two together."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio.to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from ...core.errors import MwError, UsageError, describe
from ...core.ids import Ref
from ...core.version import VERSION
from ...recall import history, outlines
from ...recall.search import Hit, search
from ...recall.search import Scope as SearchScope
from ...recall.search.query import Query, parse
from ...recall.totals import memory_count
from ...store import passages
from ...store.database import Store
from .refusals import API, Refusal, json_response
from .stores import with_store

_USUAL_LIMIT, _LARGEST_LIMIT = 20, 50
_PERSON = "terminal"


def _health(store: Store, _: Request) -> object:
    return {"status": "ok", "version": VERSION, "memory_count": memory_count(store)}


def _search(store: Store, request: Request) -> object:
    query, agent = (request.query_params.get(name, "").strip() for name in ("q", "agent"))
    if not query:
        raise Refusal(400, "missing_query", "q must hold the words to search for")
    limit, scope = _limit(request), SearchScope(agents=(agent.lower(),) if agent else ())
    try:
        asked = parse(query, Query([], scope, limit, "default"), None)
        if asked.limit > _LARGEST_LIMIT:
            raise Refusal(400, "invalid_limit", f"limit: can be at most {_LARGEST_LIMIT} here")
        with store.reading():
            for name in asked.scope.agents:
                if not outlines.is_agent(store, name):
                    raise Refusal(400, "invalid_agent", f"there is no agent {name[:40]!r}")
            hits = search(store, query, limit=limit, scope=scope, explain=True)
            return {"query": query, "results": [_result(store, hit) for hit in hits]}
    except UsageError as error:
        raise Refusal(400, "invalid_query", describe(error)) from error
    except MwError as error:
        raise Refusal(503, "memory_load", describe(error)) from error


def _result(store: Store, hit: Hit) -> object:
    ref, signals = Ref.of(hit.id), hit.explanation.signals if hit.explanation else []
    return {
        "id": hit.id,
        "source": hit.source,
        "source_id": ref.row,
        "command_id": ref.row if ref.source == "command" else None,
        **_agent(hit.agent),
        "score": hit.score,
        "memory": _memory_fields(store, hit),
        "signals": [
            {
                "name": each.name,
                "weight": each.weight,
                "score": each.value,
                "applicable": True,
                "detail": each.reason,
            }
            for each in signals
        ],
        "reasons": [each.reason for each in signals],
    }


def _memory(store: Store, request: Request) -> object:
    with store.reading():
        if hit := outlines.visible_memory(store, _id(request)):
            return {"memory": _memory_fields(store, hit)}
    raise Refusal(404, "not_found", "there is no such memory")


def _memory_fields(store: Store, hit: Hit) -> object:
    outline = outlines.outline(store, hit)
    return {
        "id": hit.id,
        "text": outline.text,
        "created_at": hit.created_at,
        "last_used": hit.created_at,
        "mentions": hit.count,
        "importance": outline.importance,
        "tags": outline.tags,
        "embedding": None,
        "agent": _agent(hit.agent)["agent"],
    }


def _command(store: Store, request: Request) -> object:
    with store.reading():
        for run in history.runs_where(store, "WHERE runs.id = ?", _id(request)):
            stdout, stderr = (
                passages.plain_text(store, Ref("command", run.id).memory_id, number).decode(errors="replace")
                for number in (0, 1)
            )
            return {
                "id": run.id,
                "command": run.command,
                "argv": run.argv or [run.command],
                "cwd": run.cwd,
                "exit_code": run.exit_code,
                "stdout": stdout,
                "stderr": stderr,
                "notes": run.notes,
                "created_at": run.started_at,
                **_agent(run.agent),
            }
    raise Refusal(404, "not_found", "there is no such command")


def _sessions(store: Store, request: Request) -> object:
    names = ("id", "started_at", "ended_at", "status", "notes", "cwd")
    return {
        "sessions": [
            {name: getattr(session, name) for name in names}
            | {"byte_count": outlines.session_bytes(store, session.id)}
            for session in history.sessions(store, limit=_limit(request))
        ]
    }


def _repositories(store: Store, _: Request) -> object:
    return {"repositories": outlines.repositories(store)}


def _agent(name: str | None) -> dict[str, Any]:
    return {"agent": None if name == _PERSON else name, "agent_label": name or _PERSON}


def _limit(request: Request) -> int:
    given = request.query_params.get("limit", str(_USUAL_LIMIT))
    if re.fullmatch("[0-9]{1,9}", given) and 1 <= int(given) <= _LARGEST_LIMIT:
        return int(given)
    raise Refusal(400, "invalid_limit", f"limit must be a number from 1 to {_LARGEST_LIMIT}")


def _id(request: Request) -> int:
    if re.fullmatch("[0-9]{1,18}", given := request.scope["path"].rpartition("/")[2]):
        return int(given)
    raise Refusal(400, "invalid_id", "an id is a whole number")


_ENDPOINTS: dict[str, Callable[[Store, Request], object]] = {
    "health": _health,
    "search": _search,
    "memories/[^/]*": _memory,
    "commands/[^/]*": _command,
    "sessions": _sessions,
    "repositories": _repositories,
}


class _Api:
    """It takes every path and method, so that each refusal has the envelope."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await anyio.to_thread.run_sync(self._answer, Request(scope))
        await response(scope, receive, send)

    def _answer(self, request: Request) -> Response:
        if not self._enabled:
            raise Refusal(404, "api_disabled", "the API is off; `mw-serve --api` turns it on")
        if request.method not in ("GET", "HEAD"):
            raise Refusal(405, "method_not_allowed", "the API is read-only", {"Allow": "GET, HEAD"})
        path = request.path_params.get("path", "")
        if path == "openapi.json":
            return Response(Path(__file__).with_name(path).read_bytes(), media_type="application/json")
        endpoint = next((each for shape, each in _ENDPOINTS.items() if re.fullmatch(shape, path)), None)
        if endpoint is None:
            raise Refusal(404, "not_found", f"there is no such endpoint; {API}/openapi.json lists them")
        try:
            data, problems = with_store(request, lambda store: endpoint(store, request))
        except MwError as error:
            raise Refusal(500, "database", describe(error)) from error
        warning = "; ".join(problems).encode("unicode_escape").decode()
        headers = {"MemoryWhale-Warning": warning} if problems else None
        return json_response({"api_version": "v1", "data": data}, headers=headers)


def api_routes(*, enabled: bool) -> list[BaseRoute]:
    return [Route(path, _Api(enabled)) for path in (API, API + "/{path:path}")]
