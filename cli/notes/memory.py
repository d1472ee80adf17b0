"""mw memory."""

from collections.abc import Callable
from typing import Any

import click

from ...core.amounts import size_in_words
from ...core.wording import counted
from ...recall.display import Display
from .. import arguments
from ..call import Call, json_option
from ..mempalace import warn_of_copies
from ..options import limit_option
from ..printing import confirm, print_rows
from .printing import print_note

_ids_argument = click.argument("words", nargs=-1, required=True, metavar="ID...")
_LISTED_CUTS = 20
_BEYOND_ANY_STORE = 10**11


@click.group(invoke_without_command=True, epilog="Example: mw memory pending")
@json_option
@click.pass_context
def memory(context: click.Context, as_json: bool) -> None:
    """List, review and retire lessons, and compact old output."""
    arguments.list_by_default(context, list_notes, as_json)


@memory.command("list", epilog="Example: mw memory list --project demo")
@click.option("--all", "hidden_too", is_flag=True, help="Also pending, stale, superseded and expired ones.")
@click.option("--project", help="Only this project's.")
@limit_option(50)
@json_option
@click.pass_obj
def list_notes(call: Call, hidden_too: bool, project: str | None, limit: int, as_json: bool) -> None:
    """List lessons and marks, newest first."""
    from ...knowledge import notes

    found = notes.newest(call.store(), limit=limit, project=project, hidden_too=hidden_too)
    if as_json:
        return call.print_json(found)
    time = Display(call.caller).time
    rows = [
        (f"n:{each.id}", time(each.created_at), each.kind, each.state * hidden_too, each.text)
        for each in found
    ]
    return print_rows(call, rows, "no lessons; `mw remember TEXT` saves one")


@memory.command(epilog="Example: mw memory pending")
@json_option
@click.pass_obj
def pending(call: Call, as_json: bool) -> None:
    """Show, in full, what agents have written that waits for your review."""
    from ...knowledge import notes

    found = notes.pending(call.store())
    if as_json:
        return call.print_json(found)
    for note in found:
        print_note(call, note)
    return None if found else call.warn("nothing waits for review")


@memory.command(epilog="Example: mw memory approve 5 6")
@_ids_argument
@json_option
@click.pass_obj
def approve(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Let pending notes be retrieved."""
    from ...knowledge import review

    found = review.approve(call.store(), arguments.rows(words, "note"))
    names = (f"n:{each.id}" + f" ({each.state})" * (each.state != "active") for each in found)
    confirm(call, found, f"approved {', '.join(names)}", as_json)


@memory.command(epilog="Example: mw memory reject 5")
@_ids_argument
@json_option
@click.pass_obj
def reject(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Remove pending notes."""
    from ...knowledge import review

    review.reject(call.store(), note_ids := arguments.rows(words, "note"))
    warn_of_copies(call)
    names = [f"n:{each}" for each in note_ids]
    confirm(call, {"removed": names}, f"rejected and removed {', '.join(names)}", as_json)


@memory.command(epilog="Example: mw memory stale 5")
@_ids_argument
@json_option
@click.pass_obj
def stale(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Retire lessons that no longer hold. They are kept, and not retrieved."""
    from ...knowledge import review

    found = review.retire(call.store(), arguments.rows(words, "note"))
    confirm(call, found, ", ".join(f"n:{each.id} is {each.state}" for each in found), as_json)


@memory.command(epilog="Example: mw memory supersede 5 9")
@click.argument("old")
@click.argument("new")
@json_option
@click.pass_obj
def supersede(call: Call, old: str, new: str, as_json: bool) -> None:
    """Retire the lesson OLD in favour of NEW."""
    from ...knowledge import review

    note = review.supersede(call.store(), arguments.row(old, "note"), arguments.row(new, "note"))
    confirm(call, note, f"n:{note.id} is superseded by n:{note.superseded_by}", as_json)


def _threshold(name: str, least: int, default: int, text: str) -> Callable[[Any], Any]:
    kind = click.IntRange(least)
    return click.option(name, type=kind, default=default, metavar="N", show_default=True, help=text)


@memory.command(epilog="Example: mw memory compact --stale-days 90 --apply")
@click.option("--apply", is_flag=True, help="Make the cuts. They cannot be undone.")
@_threshold("--max-output-bytes", 256, 65536, "What a command keeps.")
@_threshold("--min-session-bytes", 0, 262144, "A session with more output than this is large.")
@_threshold("--stale-days", 1, 180, "In a large session this old, a command keeps 1,024 bytes.")
@json_option
@click.pass_obj
def compact(call: Call, apply: bool, as_json: bool, **rules: int) -> None:
    """Cut the middle out of long output that passed and that nothing relies on. By default, only preview."""
    from ...knowledge import compaction

    chosen = compaction.Rules(**{name: min(value, _BEYOND_ANY_STORE) for name, value in rules.items()})
    cuts = (compaction.compact if apply else compaction.plan)(call.current_store(), chosen)
    if as_json:
        return call.print_json({"applied": apply, "runs": cuts})
    if not cuts:
        return call.print("nothing to compact")
    rows = [(f"c:{cut.run_id}", size_in_words(cut.stored_bytes), cut.reason, cut.command) for cut in cuts]
    print_rows(call, rows[:_LISTED_CUTS], "")
    amount = size_in_words(sum(cut.stored_bytes - cut.kept_bytes for cut in cuts))
    summary = f"cut about {amount} of output from {counted(len(cuts), 'command')}"
    return call.print(summary if apply else f"would {summary}; --apply does it")
