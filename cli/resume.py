"""mw resume."""

import os
import shlex
import sys
from typing import TYPE_CHECKING

import click
import msgspec

from ..core.errors import MwError, UsageError, describe
from ..core.process import original_environment, restore_default_signals
from ..core.wording import harmless
from .call import Call, json_option
from .machines.reading import conversation_elsewhere, machine_option, may_ask

if TYPE_CHECKING:
    from ..sync.ssh.machines import Machine


def _one_engine(_context: click.Context, _option: click.Parameter, name: str) -> str:
    from ..chats.roots import engines_named

    engines = engines_named([name])
    if len(engines) > 1:
        raise UsageError("--source takes one engine here")
    return "".join(engines)


source_option = click.option(
    "--source", default="", metavar="ENGINE", callback=_one_engine, help="Look only among this engine's."
)


@click.command(epilog="Examples: mw resume, mw resume 638cbcb0 --dry-run")
@click.argument("name", required=False, metavar="[ID]")
@source_option
@machine_option
@click.option("--dry-run", is_flag=True, help="Print the command, and do not run it.")
@json_option
@click.pass_obj
def resume(
    call: Call, name: str | None, source: str, machine: str | None, dry_run: bool, as_json: bool
) -> None:
    """Open a conversation again in its own tool. With no id, the latest one in this directory."""
    from ..chats.resuming import resumption

    if as_json and not dry_run:
        raise UsageError("--json describes the command, so it needs --dry-run")
    bare, far = conversation_elsewhere(call, name or "", machine)
    if far:
        return _resume_there(call, far, bare, source, dry_run, as_json)
    environment, store = original_environment(), call.current_store()
    command = resumption(store, name and bare, source, call.caller.cwd, environment, call.caller.home)
    if dry_run:
        return call.print_json(command) if as_json else call.print(harmless(command.line))
    store.close()
    sys.stdout.flush()
    try:
        os.chdir(command.cwd)
    except OSError as error:
        raise MwError(describe(error)) from error
    return _become(command.arguments, environment | command.environment | {"PWD": command.cwd})


def _resume_there(
    call: Call, machine: "Machine", name: str, source: str, dry_run: bool, as_json: bool
) -> None:
    from ..sync.ssh.resuming import prepare

    if not name:
        raise UsageError(f"give an id; `mw chats --machine {shlex.quote(machine.name)}` lists them")
    command, ssh = prepare(machine, name, source, call.warn, dry_run=dry_run, may_ask=may_ask())
    if as_json:
        return call.print_json(msgspec.structs.asdict(command) | {"remote": machine.name})
    if dry_run:
        return call.print(harmless(f"on {machine.name}: {command.line}"))
    call.store().close()
    return _become(ssh, original_environment())


def _become(arguments: list[str], environment: dict[str, str]) -> None:
    restore_default_signals()
    try:
        os.execvpe(arguments[0], arguments, environment)
    except OSError as error:
        raise MwError(f"cannot run {arguments[0]}: {error.strerror}") from error
