"""mw resume."""

import os
import sys

import click

from ..core.errors import MwError, UsageError, describe
from ..core.process import original_environment, restore_default_signals
from .call import Call, json_option
from .display import harmless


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
@click.option("--dry-run", is_flag=True, help="Print the command, and do not run it.")
@json_option
@click.pass_obj
def resume(call: Call, name: str | None, source: str, dry_run: bool, as_json: bool) -> None:
    """Open a conversation again in its own tool. With no id, the latest one in this directory."""
    from ..chats.resuming import resumption

    if as_json and not dry_run:
        raise UsageError("--json describes the command, so it needs --dry-run")
    environment, store = original_environment(), call.current_store()
    command = resumption(store, name, source, call.caller.cwd, environment, call.caller.home)
    if dry_run:
        return call.print_json(command) if as_json else call.print(harmless(command.line))
    store.close()
    sys.stdout.flush()
    try:
        os.chdir(command.cwd)
    except OSError as error:
        raise MwError(describe(error)) from error
    restore_default_signals()
    try:
        os.execvpe(
            command.arguments[0], command.arguments, environment | command.environment | {"PWD": command.cwd}
        )
    except OSError as error:
        raise MwError(f"cannot run {command.arguments[0]}: {error.strerror}") from error
