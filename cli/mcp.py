"""mw-mcp."""

import os
import signal

import click

from ..core.version import VERSION
from .call import Call, json_option


@click.command(epilog="Example: mw-mcp --list-tools")
@click.option("--list-tools", is_flag=True, help="Print the names of the tools, and exit.")
@json_option
@click.version_option(VERSION, "-V", "--version", message="%(prog)s %(version)s")
@click.pass_obj
def mcp(call: Call, list_tools: bool, as_json: bool) -> None:
    """Serve the memory to a coding agent, by MCP on stdin and stdout. `mw integrate` registers it."""
    from ..knowledge.remembering import Origin
    from ..serve.tools import INSTRUCTIONS, TOOLS

    if list_tools:
        names = [tool.name for tool in TOOLS]
        return call.print_json(names) if as_json else call.print("\n".join(names))
    from ..serve.mcp_server import make_server, serve_stdio
    from ..serve.memory import Memory

    if os.isatty(0):
        call.warn("waiting for an MCP client on stdin; Ctrl-C stops, and `mw integrate` sets one up")
    # The SDK would wait for its thread that reads stdin. Whatever is cut short is a transaction.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    place = Origin(cwd=call.caller.cwd, session=call.caller.session)
    return serve_stdio(make_server(Memory(call.data), TOOLS, INSTRUCTIONS, place))
