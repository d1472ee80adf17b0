"""POST /mcp: one JSON-RPC message for each request, with no session and no event stream."""

from functools import cached_property
from typing import Any

import anyio.to_thread
from starlette.types import ASGIApp, Receive, Scope, Send

from ..memory import Memory
from .refusals import Refusal


class McpEndpoint:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            raise Refusal(405, "method_not_allowed", "MCP takes POST only", {"Allow": "POST"})
        # The SDK takes a second to load, which pages should not wait for.
        app = await anyio.to_thread.run_sync(lambda: self._sdk)
        await app(scope, receive, send)

    @cached_property
    def _sdk(self) -> ASGIApp:
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from ...knowledge.remembering import Origin
        from .. import tools
        from ..mcp_server import make_server

        server = make_server(self._memory, tools.TOOLS, tools.INSTRUCTIONS, Origin())

        async def app(*request: Any) -> None:
            manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
            async with manager.run():
                await manager.handle_request(*request)

        return app
