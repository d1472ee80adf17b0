"""mw-run, mw-remember and mw-recover."""

import os

import click

from ..core.errors import MwError
from ..core.wording import counted
from .call import Call, json_option
from .options import version_option

# Options after the command's name are the command's own.
_THEN_A_COMMAND = {"allow_interspersed_args": False}
_notes_option = click.option("--notes", default="", help="What it is for. project:NAME sets its project.")
_command_argument = click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)


@click.command(
    context_settings=_THEN_A_COMMAND, epilog="Example: mw-run --notes 'check the backend' -- cargo check"
)
@click.option("--cwd", help="Run it in this directory.")
@_notes_option
@version_option
@_command_argument
@click.pass_context
def run(context: click.Context, cwd: str | None, notes: str, command: tuple[str, ...]) -> None:
    """Run COMMAND and remember it. Its output and exit code pass through.

    It runs through pipes, and stdout and stderr are stored apart. The exit code is 128+N after signal N, and
    127 if COMMAND is not found.
    """
    from ..recorder.command import run_command

    context.exit(run_command(list(command), cwd=cwd, notes=notes))


@click.command(
    context_settings=_THEN_A_COMMAND,
    epilog="Example: mw-remember --exit-code 127 --stderr 'command not found: cargo' -- cargo check",
)
@click.option("--cwd", help="Where it ran. The default is here.")
@click.option(
    "--exit-code",
    "--exit",
    type=click.IntRange(-(1 << 63), (1 << 63) - 1),
    metavar="N",
    help="Left out, it is unknown.",
)
@click.option("--stdout", default="", help="What it printed.")
@click.option("--stderr", default="", help="What it printed as errors.")
@_notes_option
@click.option("--capture-kind", default="full", help="A label for how it was captured.")
@json_option
@version_option
@_command_argument
@click.pass_obj
def remember(
    call: Call,
    cwd: str | None,
    exit_code: int | None,
    stdout: str,
    stderr: str,
    as_json: bool,
    command: tuple[str, ...],
    **details: str,
) -> None:
    """Remember COMMAND, which has run already. Nothing is run.

    With --from-hook CLIENT and nothing else, remember the command in a coding agent's hook input.
    """
    from ..recall.history import run_id_of
    from ..recorder.command import remember_command

    streams = (os.fsencode(stdout), os.fsencode(stderr))
    uid, problems = remember_command(list(command), streams, cwd=cwd, exit_code=exit_code, **details)
    run_id = run_id_of(call.store(), uid)
    if run_id is None:
        raise MwError(problems[0] if problems else _why_not_stored(call, cwd))
    if as_json:
        call.print_json({"id": run_id})
    else:
        call.print(f"remembered c:{run_id}")


def _why_not_stored(call: Call, cwd: str | None) -> str:
    from ..core.config import load_config
    from ..ingest.exclusions import judge

    verdict = judge(load_config(call.data.config).capture, os.path.abspath(cwd or "."))
    if verdict.mode == "off":
        return f"not remembered, since capture is off there: {verdict.reason}"
    return "the daemon is busy; the command waits in the journal"


@click.command(epilog="Example: mw-recover")
@click.option("--quiet", is_flag=True, help="Print only the number recovered.")
@json_option
@version_option
@click.pass_obj
def recover(call: Call, quiet: bool, as_json: bool) -> None:
    """Save what killed recorders left behind. The daemon does this by itself; live ones are not disturbed."""
    from ..ingest import saving

    report = saving.save_all(call.store())
    saving.index_all(call.store())
    for problem in report.problems:
        call.warn(problem)
    count = len(report.recovered)
    if as_json:
        call.print_json({"recovered": count})
    elif quiet:
        call.print(str(count))
    else:
        call.print(f"recovered {counted(count, 'recording')}" if count else "nothing to recover")
    if report.failed:
        raise click.exceptions.Exit(1)
