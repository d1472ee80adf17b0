"""mw-serve and mw-view."""

import signal
import sys

import click

from ..core.config import load_config
from ..core.errors import MwError, UsageError
from ..core.ids import Ref
from ..core.process import rename
from .call import Call, json_option
from .options import version_option


@click.command(epilog="Examples: mw-serve, mw-serve --api --port 8080")
@click.option("--lan", is_flag=True, help="Listen on every interface, over plain HTTP.")
@click.option("--host", metavar="ADDRESS", help="Listen on this address. The default is 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="7071 by default; 0 for any.")
@click.option("--token", metavar="SECRET", help="In place of serve.token. MEMORYWHALE_TOKEN is safer.")
@click.option("--print-token", is_flag=True, help="Print the token and exit.")
@click.option("--api", is_flag=True, help="Also serve the read-only JSON API at /api/v1.")
@json_option
@version_option
@click.pass_obj
def serve(
    call: Call,
    lan: bool,
    host: str | None,
    port: int | None,
    token: str | None,
    print_token: bool,
    api: bool,
    as_json: bool,
) -> None:
    """Serve the dashboard, and MCP at /mcp, until Ctrl-C. It prints a link that signs in once."""
    if token is not None:
        # Other accounts can read a command line.
        rename("mw-serve")
    from ..serve.web.listening import Listener, network_addresses, running_servers
    from ..serve.web.tokens import chosen_token
    from ..serve.web.visitors import is_loopback

    if lan and host is not None:
        raise UsageError("give --lan or --host, not both")
    if host is not None and not (host := host.strip().strip("[]")):
        raise UsageError("--host takes an address, such as 127.0.0.1")
    token = chosen_token(call.data, token)
    if print_token:
        return call.print_json({"token": token}) if as_json else call.print(token)
    settings = load_config(call.data.config).serve
    host, port = "0.0.0.0" if lan else host or settings.host, settings.port if port is None else port
    try:
        listener = Listener(call.data, host, port)
    except MwError as error:
        if any(server.port == port for server in running_servers(call.data)):
            raise MwError(f"mw-serve runs on port {port} already; `mw-view` signs you in to it") from error
        raise
    from ..serve.web.server import WebServer

    running, api = listener.running, api or settings.api
    server = WebServer(call.data, listener, token, api=api, report=call.warn)
    if not is_loopback(running.address):
        call.warn("this is plain HTTP: others on the network can read what you view, and the token")
    links = [running.link(address=address) for address in ("", *network_addresses(running))]
    if as_json:
        call.print_json({"url": running.url(), "links": links, "api": api, "pid": running.pid})
    else:
        real = not call.data.is_demo
        call.print(
            f"Serving on {running.url()}{', with MCP at /mcp' * real}{' and the API at /api/v1' * api}."
        )
        call.print(f"This link signs in once{'; `mw-view` makes another' * real}. Ctrl-C stops the server.")
        call.print("\n".join(f"  {link}" for link in links))
    sys.stdout.flush()
    # uvicorn shuts down, and then raises the signal again.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    return server.serve_until_stopped()


@click.command(options_metavar="[OPTIONS] [session|command]", epilog="Examples: mw-view c:12, mw-view 3")
@click.argument("words", nargs=-1, metavar="[ID]")
@click.option("--no-open", is_flag=True, help="Only print the link.")
@json_option
@version_option
@click.pass_obj
def view(call: Call, words: tuple[str, ...], no_open: bool, as_json: bool) -> None:
    """Open one memory in the browser, signed in. With no ID, open the dashboard.

    It uses a running mw-serve, or starts one that stops after an hour without a request.
    """
    from ..serve.web.background import some_server
    from ..serve.web.visitors import is_loopback
    from .desktop import open_browser

    page = _page_of(call, words) if words else "/"
    server = some_server(call.data)
    is_near = is_loopback(server.address) or server.address in ("0.0.0.0", "::")
    link = server.link(page, loopback_only=is_near)
    opened = not no_open and open_browser(link)
    if as_json:
        call.print_json({"url": server.url() + page, "link": link, "opened": opened})
    elif opened:
        call.print(f"opened {server.url()}{page}")
    else:
        if not no_open:
            call.warn("no browser could be opened; this link signs in once")
        call.print(link)


def _page_of(call: Call, words: tuple[str, ...]) -> str:
    from ..recall import outlines

    *kinds, name = (word.lower() for word in words)
    if kinds not in ([], ["session"], ["command"]):
        raise UsageError("give one id, as in `mw-view c:12` or `mw-view session 3`")
    ref = Ref.parse(name, kinds[0] if kinds else "session")
    if kinds and ref.source != kinds[0]:
        raise UsageError(f"{ref} is not a {kinds[0]}")
    outlines.require_memory(call.current_store(), ref)
    return f"/{ref.source}/{ref.row}" if ref.source in ("session", "command") else f"/memory/{ref.memory_id}"
