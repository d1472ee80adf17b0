"""The routes, behind the gate."""

from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ...core.paths import DataDir
from . import login, pages
from .access import Access
from .api import api_routes
from .gate import Gate
from .mcp_endpoint import McpEndpoint
from .refusals import MCP
from .stores import Memories


def make_app(
    data: DataDir, access: Access, *, host: str, api: bool, report: Callable[[str], object]
) -> Starlette:
    """`report` is told of faults, in one line that quotes no capture."""
    memories = Memories(data)
    app = Starlette(
        routes=[
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")), name="static"),
            # Made-up memories must never reach an agent.
            *([] if data.is_demo else [Route(MCP, McpEndpoint(memories))]),
            *login.routes,
            *api_routes(enabled=api),
            *pages.routes,
        ],
        middleware=[Middleware(Gate, access, host, report)],
        exception_handlers=pages.exception_handlers,
    )
    app.state.data, app.state.memories, app.state.access = data, memories, access
    return app
