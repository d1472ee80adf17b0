"""mw tail."""

import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ..core import styled
from ..core.settings import daemon_allowed
from ..ipc import client
from ..ipc.address import event_socket
from ..ipc.starter import start_daemon
from ..ipc.zmtp import Connection
from ..recall.display import Display
from .call import Call

if TYPE_CHECKING:
    from ..recall.following import Update

_POLL = 0.25
# Events can be lost, and a daemon can hang.
_LONGEST_SILENCE = 1.0


@click.command(epilog="Example: mw tail | grep -i error")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.pass_obj
def tail(call: Call, as_json: bool) -> None:
    """Follow what other terminals run and print, until Ctrl-C."""
    from ..recall.following import Follower

    follower, display = Follower(call.current_store(), call.caller.session or ""), Display(call.caller)
    if call.caller.width:
        call.warn("following other terminals; Ctrl-C stops")
    shown_last = None
    for _ in _changes(call):
        for update in follower.updates():
            if as_json:
                text = styled.plain(update.text).decode(errors="replace")
                call.print_json({"event": update.event, "text": text, "run": update.run})
            else:
                _print(call, display, update, follows_on=update.run.id == shown_last)
            shown_last = update.run.id
        sys.stdout.flush()


def _print(call: Call, display: Display, update: "Update", *, follows_on: bool) -> None:
    run = update.run
    if not follows_on:
        call.print(
            f"{display.command(run)}  {display.paint(f'c:{run.id} in {display.path(run.cwd)}', 'dim')}"
        )
    call.write(display.output(update.text))
    if update.event == "ended":
        call.print(display.ending(run))


def _changes(call: Call) -> Iterator[None]:
    """Yields whenever the store may have changed. Without a daemon, it does the saving itself."""
    from ..ingest import saving

    while True:
        if daemon_allowed():
            yield from _daemon_events(call)
            start_daemon(call.data)
        saving.catch_up(call.store())
        yield
        time.sleep(_POLL)


def _daemon_events(call: Call) -> Iterator[None]:
    try:
        events = Connection(event_socket(call.data), b"SUB", _LONGEST_SILENCE)
    except OSError:
        return
    try:
        events.send([b"\x01saved"])
        while True:
            yield
            try:
                events.receive()
            except TimeoutError:
                if not client.ping(call.data):
                    return
    except OSError:
        return
    finally:
        events.close()
