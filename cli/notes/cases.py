"""mw case."""

import click

from ...core.wording import counted
from ...recall.display import Display
from .. import arguments
from ..call import Call, json_option
from ..printing import confirm, indented, print_rows
from .markdown import case_markdown


@click.group(
    invoke_without_command=True, epilog="Example: mw case create --title 'Slow boot' --command-ids 1,2"
)
@json_option
@click.pass_context
def case(context: click.Context, as_json: bool) -> None:
    """Write up an investigation over recorded commands, which are then kept."""
    arguments.list_by_default(context, list_cases, as_json)


@case.command(
    epilog="Example: mw case create --title 'Slow boot' --command-ids 12,19 --conclusion 'a bad disk'"
)
@click.option("--title", required=True, help="What it is about.")
@click.option("--command-ids", multiple=True, required=True, metavar="ID,...", help="The evidence, in order.")
@click.option("--observations", default="", help="What you saw.")
@click.option("--conclusion", default="", help="What you made of it.")
@click.option("--unresolved", default="", help="What is still unknown.")
@click.option("--status", default="open", show_default=True, help="open, resolved or closed.")
@json_option
@click.pass_obj
def create(call: Call, command_ids: tuple[str, ...], as_json: bool, **texts: str) -> None:
    """Create a case."""
    from ...knowledge import cases

    run_ids = arguments.rows(command_ids, "command")
    made = cases.create(call.current_store(), run_ids, cwd=call.caller.cwd, **texts)
    confirm(call, made, f"created case {made.id}", as_json)


@case.command("list", epilog="Example: mw case list")
@json_option
@click.pass_obj
def list_cases(call: Call, as_json: bool) -> None:
    """List cases, newest first."""
    from ...knowledge import cases

    found, time = cases.newest(call.store()), Display(call.caller).time
    if as_json:
        return call.print_json(found)
    rows = [
        (
            str(each.id),
            time(each.created_at),
            each.status,
            counted(len(each.command_ids), "command"),
            each.title,
        )
        for each in found
    ]
    return print_rows(call, rows, "no cases; `mw case create` makes one")


@case.command(epilog="Example: mw case show 1")
@click.argument("number")
@json_option
@click.pass_obj
def show(call: Call, number: str, as_json: bool) -> None:
    """Show a case and its commands, without their output."""
    from ...knowledge import cases
    from ...recall import history

    store, display = call.current_store(), Display(call.caller)
    found = cases.case(store, arguments.number(number, "a case"))
    if as_json:
        return call.print_json(found)
    call.print(display.paint(f"case {found.id} · {found.status} · {display.time(found.created_at)}", "dim"))
    call.print(indented(found.title))
    for heading, text in found.sections():
        call.print(f"{display.paint(heading, 'bold')}\n{indented(text)}")
    for run in (history.run(store, each) for each in found.command_ids):
        call.print(f"{display.command(run)}\n{display.ending(run)}")
    return None


@case.command(epilog="Example: mw case export 1 --format markdown > case.md")
@click.argument("number")
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "markdown", "md"], case_sensitive=False),
    default="json",
    show_default=True,
    help="How to write it.",
)
@json_option
@click.pass_obj
def export(call: Call, number: str, form: str, as_json: bool) -> None:
    """Print a case with its commands and their output."""
    from ...knowledge import cases

    found = cases.case_file(call.current_store(), arguments.number(number, "a case"))
    if as_json or form == "json":
        call.print_json(found)
    else:
        call.print(case_markdown(found))


@case.command(epilog="Example: mw case delete 1")
@click.argument("number")
@json_option
@click.pass_obj
def delete(call: Call, number: str, as_json: bool) -> None:
    """Remove a case. Its commands stay, and can be removed or pruned again."""
    from ...knowledge import cases

    cases.delete(call.store(), case_id := arguments.number(number, "a case"))
    confirm(call, {"removed": case_id}, f"removed case {case_id}", as_json)
