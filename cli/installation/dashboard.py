"""The check of the server that the daemon hosts."""

from collections.abc import Iterator
from contextlib import suppress

from ...core.config import load_config
from ...core.errors import MwError
from ...serve.web.listening import running_servers
from ...serve.web.visitors import is_loopback
from ..call import Call
from .findings import Finding, fine, warning


def check(call: Call) -> Iterator[Finding]:
    servers = running_servers(call.data)
    for server in servers:
        where = (
            f"{'the daemon' if server.by_daemon else f'mw-serve (pid {server.pid})'} serves {server.url()}"
        )
        if is_loopback(server.address):
            yield fine(f"{where}; `mw-view` signs you in")
        else:
            yield warning(f"{where}, and the network over plain HTTP", "use 127.0.0.1 and an ssh tunnel")
    # A broken config has its own check.
    with suppress(MwError):
        if load_config(call.data.config).serve.enabled and not any(each.by_daemon for each in servers):
            yield warning(
                "serve.enabled is set, but the daemon does not serve",
                f"run `mw daemon start`; if it runs, {call.data.log} has the cause",
            )
