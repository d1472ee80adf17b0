"""mw link, links and unlink."""

import click

from ...core.errors import UsageError
from ...core.ids import Ref
from ...core.wording import harmless
from .. import arguments
from ..call import Call, json_option
from ..printing import confirm, print_rows

_ends_argument = click.argument("words", nargs=-1, required=True, metavar="FROM TO [rel:NAME]")


@click.command(epilog="Example: mw link c:12 n:5 rel:fixed-by")
@_ends_argument
@json_option
@click.pass_obj
def link(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Link one memory to another. The relation is `related` unless you name one."""
    from ...knowledge import links

    start, end, relation = _ends(words)
    made = links.link(call.current_store(), start, end, relation or links.RELATED)
    confirm(call, made, f"linked {start} {harmless(made.relation)} {end}", as_json)


@click.command(epilog="Example: mw unlink c:12 n:5")
@_ends_argument
@json_option
@click.pass_obj
def unlink(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Remove the links from one memory to another, or only the one that you name."""
    from ...knowledge import links

    start, end, relation = _ends(words)
    removed = links.unlink(call.store(), start, end, relation)
    lines = (f"unlinked {start} {harmless(each.relation)} {end}" for each in removed)
    confirm(call, removed, "\n".join(lines), as_json)


@click.command("links", epilog="Example: mw links c:12")
@click.argument("word", metavar="ID")
@json_option
@click.pass_obj
def list_links(call: Call, word: str, as_json: bool) -> None:
    """List what a memory links to, and what links to it."""
    from ...knowledge import links

    ref = arguments.memory(word)
    found = links.neighbours(call.current_store(), ref)
    if as_json:
        return call.print_json(found)
    rows = [
        ("->" if each.direction == "out" else "<-", each.relation, each.ref, each.summary) for each in found
    ]
    return print_rows(call, rows, f"{ref} has no links")


def _ends(words: tuple[str, ...]) -> tuple[Ref, Ref, str | None]:
    relation, ids = arguments.tagged(words, "rel")
    if len(ids) != 2 or relation == "":
        raise UsageError("two ids are needed, and perhaps a relation, as in c:12 n:5 rel:fixed-by")
    return arguments.memory(ids[0]), arguments.memory(ids[1]), relation
