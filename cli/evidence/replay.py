"""mw replay."""

import os

import click

from ...core.errors import MwError, UsageError
from ...core.wording import harmless
from ...recall.display import Display
from ..arguments import row
from ..call import Call, json_option
from ..consent import agrees, dry_run_option, yes_option


@click.command(epilog="Example: mw replay 12")
@click.argument("run_id", metavar="ID")
@yes_option
@dry_run_option
@json_option
@click.pass_obj
def replay(call: Call, run_id: str, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Run a recorded command again in its directory, after asking. Exits as the command does."""
    from ...recall.evidence.rerun import plan_rerun
    from ...recorder.command import run_command

    if as_json and not dry_run:
        raise UsageError("--json needs --dry-run, since the output is the command's own")
    plan = plan_rerun(call.current_store(), row(run_id, "command"))
    if as_json:
        return call.print_json(plan)
    place = f"in {Display(call.caller).path(plan.cwd)}" + (
        f", with {harmless(plan.shell)}" if plan.shell else ""
    )
    shown = "$ {}\n  {}".format(harmless(plan.command, newline="\n> "), place)
    if dry_run:
        return call.print(shown)
    if yes:
        os.write(2, f"{shown}\n".encode())
    elif not agrees(f"{shown}\nRun it?", f"run `{harmless(plan.command)}` {place}"):
        raise MwError("nothing was run")
    call.store().close()
    raise click.exceptions.Exit(run_command(plan.argv, cwd=plan.cwd, notes=plan.notes))
