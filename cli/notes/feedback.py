"""mw feedback."""

from typing import TYPE_CHECKING

import click

from ...recall.display import Display
from .. import arguments
from ..call import Call, json_option
from ..printing import confirm, print_rows

if TYPE_CHECKING:
    from ...knowledge.feedback import Feedback


@click.group(invoke_without_command=True, epilog="Example: mw feedback add n:5 helpful")
@json_option
@click.pass_context
def feedback(context: click.Context, as_json: bool) -> None:
    """Say how useful a memory was. `mw search --use-feedback` takes it into account."""
    arguments.list_by_default(context, list_feedback, as_json)


@feedback.command(epilog="Example: mw feedback add c:12 outdated --actor sam")
@click.argument("word", metavar="ID")
@click.argument("kind")
@click.option("--actor", metavar="NAME", help="Who says so.")
@json_option
@click.pass_obj
def add(call: Call, word: str, kind: str, actor: str | None, as_json: bool) -> None:
    """Record that a memory was helpful, irrelevant, outdated or contradicted."""
    from ...knowledge import feedback

    added = feedback.add(call.current_store(), arguments.memory(word), kind, actor)
    confirm(call, added, f"feedback {added.id}: {added.ref} was {added.kind}", as_json)


@feedback.command("list", epilog="Example: mw feedback list n:5")
@click.argument("word", metavar="[ID]", required=False)
@json_option
@click.pass_obj
def list_feedback(call: Call, as_json: bool, word: str | None = None) -> None:
    """List all feedback, or one memory's, newest first."""
    from ...knowledge import feedback

    found = feedback.newest(call.store(), None if word is None else arguments.memory(word))
    return call.print_json(found) if as_json else _print(call, found)


@feedback.command(epilog="Example: mw feedback show 3")
@click.argument("number")
@json_option
@click.pass_obj
def show(call: Call, number: str, as_json: bool) -> None:
    """Show one piece of feedback."""
    from ...knowledge import feedback

    found = feedback.one(call.store(), arguments.number(number, "a piece of feedback"))
    return call.print_json(found) if as_json else _print(call, [found])


@feedback.command(epilog="Example: mw feedback undo 3")
@click.argument("number")
@json_option
@click.pass_obj
def undo(call: Call, number: str, as_json: bool) -> None:
    """Take one piece of feedback back. It stays listed, and no longer counts."""
    from ...knowledge import feedback

    undone = feedback.undo(call.store(), arguments.number(number, "a piece of feedback"))
    confirm(call, undone, f"feedback {undone.id} is undone", as_json)


def _print(call: Call, found: "list[Feedback]") -> None:
    time = Display(call.caller).time
    rows = [
        (
            str(each.id),
            time(each.created_at),
            each.ref,
            each.kind + " (undone)" * bool(each.undone_at),
            each.actor or "",
        )
        for each in found
    ]
    print_rows(call, rows, "no feedback; `mw feedback add ID helpful` records some")
