"""A stand-in for MemPalace, with the shapes of its answers. Its drawers are in the file it is given."""

import hashlib
import json
import os
import sys
from pathlib import Path

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

palace = Path(sys.argv[1])


def answer(drawers, tool, given):
    if tool == "mempalace_list_drawers":
        found = [(key, each) for key, each in drawers.items() if each["room"] == given["room"]]
        return {
            "drawers": [{"drawer_id": key, "content_preview": each["content"][:200]} for key, each in found]
        }
    if tool == "mempalace_delete_drawer":
        return (
            {"success": True} if drawers.pop(given["drawer_id"], None) else {"error": "Drawer not found: x"}
        )
    if "unwelcome" in given["content"]:
        return {"success": False, "error": "no room"}
    key = hashlib.sha256((given["wing"] + given["content"]).encode()).hexdigest()
    drawers[key] = given
    return {"success": True, "drawer_id": key}


async def call_tool(_context, request):
    drawers = json.loads(palace.read_text())
    text = json.dumps(answer(drawers, request.name, request.arguments))
    palace.write_text(json.dumps(drawers))
    if "fatal" in request.arguments.get("content", ""):
        print("out of memory", file=sys.stderr, flush=True)
        os._exit(1)
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)])


async def main():
    server = Server("palace", on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


anyio.run(main)
