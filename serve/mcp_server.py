"""Tools as an MCP server. The SDK takes most of a second to import, so only this module does."""

from collections.abc import Sequence
from typing import Any

import anyio
import anyio.to_thread
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from msgspec.structs import replace

from ..core.errors import safe_description
from ..core.version import VERSION
from ..knowledge.remembering import Origin
from .memory import Memory
from .tool import Tool

# A request that was cancelled is never answered.
_LONGEST_FAREWELL = 5.0


def make_server(memory: Memory, tools: Sequence[Tool], instructions: str, place: Origin) -> Server:
    """For any transport. `place` is where the client works, as far as that is known."""
    by_name = {tool.name: tool for tool in tools}
    listing = types.ListToolsResult(tools=[_described(tool) for tool in tools])

    async def list_tools(*_: object) -> types.ListToolsResult:
        return listing

    async def call_tool(
        context: ServerRequestContext, request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if not (tool := by_name.get(request.name)):
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {request.name[:40]!r}")
        client = context.session.client_params
        # Never None, which would pass for a person and skip the review.
        origin = replace(place, agent=(client and client.client_info.name.strip()[:100]) or "agent")
        try:
            arguments = tool.parse(request.arguments or {})
            text, problems = await anyio.to_thread.run_sync(
                memory.use, lambda store: tool.run(store, arguments, origin)
            )
        except Exception as error:
            return _result([safe_description(error)], is_error=True)
        return _result([text, *(f"Warning: {problem}" for problem in problems)], is_error=False)

    return Server(
        "memorywhale",
        version=VERSION,
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve_stdio(server: Server) -> None:
    """The SDK drops unanswered requests when its input ends, so it hears of that only once there are none."""
    unanswered: set[object] = set()

    async def pass_requests(incoming: Any, requests: Any) -> None:
        async with requests, incoming:
            async for item in incoming:
                if isinstance(item, SessionMessage) and isinstance(item.message, types.JSONRPCRequest):
                    unanswered.add(item.message.id)
                await requests.send(item)
            with anyio.move_on_after(_LONGEST_FAREWELL):
                while unanswered:
                    await anyio.sleep(0.005)

    async def pass_replies(replies: Any, outgoing: Any) -> None:
        async with outgoing, replies:
            async for item in replies:
                await outgoing.send(item)
                unanswered.discard(getattr(item.message, "id", None))

    async def serve() -> None:
        requests, replies = (anyio.create_memory_object_stream[Any]() for _ in range(2))
        async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as tasks:
            tasks.start_soon(pass_requests, incoming, requests[0])
            tasks.start_soon(pass_replies, replies[1], outgoing)
            async with replies[0], requests[1]:
                await server.run(requests[1], replies[0], server.create_initialization_options())

    anyio.run(serve)


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )


def _result(texts: list[str], *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text) for text in texts], is_error=is_error
    )
