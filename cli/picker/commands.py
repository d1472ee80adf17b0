"""mw picker."""

import click

from ...core.wording import duration
from ...recall.display import Display, marked
from ..call import Call, json_option
from ..options import limit_option
from . import rows
from .state import SCOPES


@click.group(invoke_without_command=True, epilog="Examples: mw picker on, mw picker on --key ctrl-g")
@click.pass_context
def picker(context: click.Context) -> None:
    """Find an earlier command with Ctrl-R, and put it on the prompt."""
    if context.invoked_subcommand is None:
        context.invoke(status)


@picker.command(epilog="Example: mw picker on --key alt-r")
@click.option(
    "--key",
    type=click.Choice(["ctrl-r", "ctrl-g", "alt-r"], case_sensitive=False),
    default="ctrl-r",
    help="The key that opens it, in place of ctrl-r.",
)
@click.option("--replace", is_flag=True, help="Take the key even from fzf, atuin or a binding of your own.")
@json_option
@click.pass_obj
def on(call: Call, key: str, replace: bool, as_json: bool) -> None:
    """Bind the key in new shells, unless something else has it."""
    from ...hooks import picker_key

    _tell(call, picker_key.turn_on(call.data, key, replace=replace), as_json)


@picker.command(epilog="Example: mw picker off")
@json_option
@click.pass_obj
def off(call: Call, as_json: bool) -> None:
    """Leave the key alone in new shells."""
    from ...hooks import wiring

    _tell(call, wiring.switch(call.data, "picker", on=False), as_json)


@picker.command(epilog="Example: mw picker status")
@json_option
@click.pass_obj
def status(call: Call, as_json: bool) -> None:
    """Say which key opens the picker."""
    _tell(call, [], as_json)


@picker.command("list", epilog="Example: mw picker list --scope directory dckr up")
@click.argument("words", nargs=-1)
@click.option(
    "--scope", type=click.Choice(list(SCOPES)), default="machine", help="Whose commands, and where."
)
@limit_option(20, most=10_000)
@click.option("--for-screen", type=click.Choice(["quick", "full"]), hidden=True)
@click.option("--session", hidden=True)
@json_option
@click.pass_obj
def list_(
    call: Call,
    words: tuple[str, ...],
    scope: str,
    limit: int,
    for_screen: str | None,
    session: str | None,
    as_json: bool,
) -> None:
    """Print what the picker would offer."""
    from typing import cast

    from ...recall.picking.choices import Scope, choices

    query, caller, quick = " ".join(words), call.caller, for_screen == "quick"
    found = choices(
        call.store() if quick else call.current_store(),
        query,
        scope=cast(Scope, scope),
        cwd=caller.cwd,
        session=session or caller.session,
        limit=limit,
        quick=quick,
    )
    if for_screen:
        call.write(rows.packed(found, query))
    elif as_json:
        call.print_json(found.best_first)
    else:
        display = Display(caller)
        for each in found.best_first:
            facts = f"{rows.age(each.started_at):>4}  {display.outcome(each.status, each.exit_code, 11)}"
            text = marked(each.host, each.command) + (f"  # output: {each.output}" if each.output else "")
            call.print(f"{facts} {duration(each.duration_ms):>6}  {display.fit(text, 26)}")


def _tell(call: Call, edits: list[str], as_json: bool) -> None:
    from ...hooks import picker_key

    found = picker_key.status(call.data)
    if as_json:
        call.print_json({"on": bool(found.key), "key": found.key, "taken": found.taken, "edits": edits})
    else:
        call.print("\n".join([*edits, "; ".join(filter(None, (found.summary, found.advice)))]))
