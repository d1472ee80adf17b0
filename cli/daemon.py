"""mw daemon."""

import click

from ..core.errors import MwError
from ..core.settings import daemon_allowed
from ..daemon import lifetime
from ..ipc import client
from ..ipc.journal import journal_of, recordings
from .call import Call, json_option


@click.group(invoke_without_command=True)
@click.pass_context
def daemon(context: click.Context) -> None:
    """Control the daemon that saves captures. It starts by itself when needed."""
    if context.invoked_subcommand is None:
        context.invoke(status)


@daemon.command()
@json_option
@click.pass_obj
def status(call: Call, as_json: bool) -> None:
    """Say whether it runs, and how many captures are not yet searchable."""
    _report(call, as_json)


@daemon.command()
@json_option
@click.pass_obj
def start(call: Call, as_json: bool) -> None:
    """Start it, unless it runs."""
    _refuse_if_forbidden()
    lifetime.start(call.data)
    _report(call, as_json)


@daemon.command()
@json_option
@click.pass_obj
def stop(call: Call, as_json: bool) -> None:
    """Stop it. A recorded shell starts it again when it has something to save."""
    lifetime.stop(call.data)
    _report(call, as_json)


@daemon.command()
@json_option
@click.pass_obj
def restart(call: Call, as_json: bool) -> None:
    """Stop it and start it again."""
    _refuse_if_forbidden()
    lifetime.stop(call.data)
    lifetime.start(call.data)
    _report(call, as_json)


@daemon.command()
@json_option
@click.pass_obj
def run(call: Call, as_json: bool) -> None:
    """Be the daemon, in the foreground, until SIGTERM or Ctrl-C."""
    from .background import run_daemon

    call.data.create()
    if not run_daemon(call.data):
        raise MwError("a daemon is running already; `mw daemon stop` stops it")
    _report(call, as_json)


def _refuse_if_forbidden() -> None:
    if not daemon_allowed():
        raise MwError("MEMORYWHALE_NO_DAEMON=1 is set, so no daemon is started")


def _report(call: Call, as_json: bool) -> None:
    answer = client.ping(call.data)
    pid = int(answer["pid"]) if answer else None
    # The caller's own terminal is always in the middle of a command: this one.
    others = (uid for uid in recordings(call.data) if uid != call.caller.session)
    backlog = sum(journal_of(call.data, uid).has_backlog() for uid in others)
    if as_json:
        call.print_json({"running": pid is not None, "pid": pid, "backlog": backlog})
    else:
        state = f"running, pid {pid}" if pid else "not running"
        call.print(f"{state}; {backlog} capture{'s' * (backlog != 1)} waiting")
