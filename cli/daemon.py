"""mw daemon."""

import click

from ..core.errors import MwError
from ..core.settings import daemon_allowed
from ..core.wording import counted, harmless
from ..daemon import lifetime
from ..ipc.client import ping
from ..ipc.journal import Journal, journal_of, recordings
from ..serve.web.listening import running_servers
from .call import Call, json_option


@click.group(invoke_without_command=True, epilog="Examples: mw daemon status, mw daemon restart")
@click.pass_context
def daemon(context: click.Context) -> None:
    """Control the daemon that saves captures. It starts by itself when needed."""
    if context.invoked_subcommand is None:
        context.invoke(status)


@daemon.command(epilog="Example: mw daemon status --json")
@json_option
@click.pass_obj
def status(call: Call, as_json: bool) -> None:
    """Say whether it runs, and how many captures are not yet searchable."""
    _report(call, as_json)


@daemon.command(epilog="Example: mw daemon start")
@json_option
@click.pass_obj
def start(call: Call, as_json: bool) -> None:
    """Start it, unless it runs."""
    _refuse_if_forbidden()
    _start(call)
    _report(call, as_json)


@daemon.command(epilog="Example: mw daemon stop")
@json_option
@click.pass_obj
def stop(call: Call, as_json: bool) -> None:
    """Stop it. A recorded shell starts it again when it has something to save."""
    lifetime.stop(call.data)
    _report(call, as_json)


@daemon.command(epilog="Example: mw daemon restart")
@json_option
@click.pass_obj
def restart(call: Call, as_json: bool) -> None:
    """Stop it and start it again."""
    _refuse_if_forbidden()
    lifetime.stop(call.data)
    _start(call)
    _report(call, as_json)


@daemon.command(epilog="Example: mw daemon run")
@click.option("--take-over", is_flag=True, help="Replace a daemon that is running, as the service does.")
@json_option
@click.pass_obj
def run(call: Call, take_over: bool, as_json: bool) -> None:
    """Be the daemon, in the foreground, until SIGTERM or Ctrl-C."""
    from .background import run_daemon

    call.data.create()
    if not run_daemon(call.data, take_over=take_over):
        raise MwError("a daemon is running already; `mw daemon stop` stops it")
    _report(call, as_json)


@daemon.command(epilog="Example: mw daemon install")
@json_option
@click.pass_obj
def install(call: Call, as_json: bool) -> None:
    """Have systemd or launchd start it at login, and again if it fails."""
    from ..daemon.managers import service_of

    _refuse_if_forbidden()
    service = service_of(call.data)
    service.install()
    if as_json:
        call.print_json({"installed": True, "definition": str(service.definition)})
    else:
        call.print(f"wrote {harmless(str(service.definition))}; {service.manager} runs the daemon now")


@daemon.command(epilog="Example: mw daemon uninstall")
@json_option
@click.pass_obj
def uninstall(call: Call, as_json: bool) -> None:
    """Remove the service. The daemon then starts by itself when needed."""
    from ..daemon.managers import service_of

    service = service_of(call.data)
    path = str(service.definition) if service.is_installed() else None
    service.uninstall()
    if as_json:
        call.print_json({"installed": False, "definition": path})
    else:
        call.print(f"removed {harmless(path)}" if path else "no service is installed")


def waiting_journals(call: Call) -> list[Journal]:
    # The caller's own terminal is always in the middle of a command: this one.
    others = (journal_of(call.data, uid) for uid in recordings(call.data) if uid != call.caller.session)
    return [journal for journal in others if journal.has_backlog()]


def _start(call: Call) -> None:
    from ..daemon.managers import service_of

    service = service_of(call.data)
    if service.runs_this_mw() and not service.obstacle():
        service.start()
    else:
        lifetime.start(call.data)


def _refuse_if_forbidden() -> None:
    if not daemon_allowed():
        raise MwError("MEMORYWHALE_NO_DAEMON=1 is set, so no daemon is started")


def _report(call: Call, as_json: bool) -> None:
    pid = lifetime.answering_pid(call.data)
    # A journal goes a moment before the daemon has looked at the files that its command left.
    backlog = len(waiting_journals(call)) or min(1, int(((pid and ping(call.data)) or {}).get("saving", 0)))
    url = next((server.url() for server in running_servers(call.data) if server.by_daemon), None)
    if as_json:
        call.print_json({"running": pid is not None, "pid": pid, "backlog": backlog, "serving": url})
    else:
        state = f"running, pid {pid}" if pid else "not running"
        call.print(f"{state}; {counted(backlog, 'capture')} waiting{f'; serving {url}' if url else ''}")
