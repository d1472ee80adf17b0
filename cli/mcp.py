"""mw-mcp."""

import os
import signal

import click

from .call import Call, json_option
from .options import version_option


@click.command(epilog="Example: mw-mcp --list-tools")
@click.option("--list-tools", is_flag=True, help="Print the names of the tools, and exit.")
@click.option(
    "--tools",
    "tool_sets",
    type=click.Choice(["memory", "decisions"], case_sensitive=False),
    multiple=True,
    default=["memory"],
    help="Which tools to serve. Can be repeated. The default is memory.",
)
@json_option
@version_option
@click.pass_obj
def mcp(call: Call, list_tools: bool, tool_sets: tuple[str, ...], as_json: bool) -> None:
    """Serve the memory to a coding agent, by MCP on stdin and stdout. `mw integrate` registers it."""
    from ..knowledge.remembering import Origin
    from ..serve import decision_tools, tools

    modules = [{"memory": tools, "decisions": decision_tools}[name] for name in dict.fromkeys(tool_sets)]
    served = [tool for module in modules for tool in module.TOOLS]
    instructions = "\n".join(module.INSTRUCTIONS for module in modules)
    if list_tools:
        names = [tool.name for tool in served]
        return call.print_json(names) if as_json else call.print("\n".join(names))
    from ..serve.mcp_server import make_server, serve_stdio
    from ..serve.memory import Memory

    if os.isatty(0):
        call.warn("waiting for an MCP client on stdin; Ctrl-C stops, and `mw integrate` sets one up")
    # The SDK would wait for its thread that reads stdin. Whatever is cut short is a transaction.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    place = Origin(cwd=call.caller.cwd, session=call.caller.session)
    return serve_stdio(make_server(Memory(call.data), served, instructions, place))
