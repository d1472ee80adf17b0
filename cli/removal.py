"""mw rm and mw discard."""

import click

from .call import Call, json_option
from .reading import parse_refs


@click.command(epilog="Examples: mw rm 5 (a session and its commands), mw rm c:12, mw rm command 12")
@click.argument("words", nargs=-1, required=True, metavar="ID...")
@json_option
@click.pass_obj
def rm(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Remove sessions or commands from every file. Backups are out of our reach."""
    from ..recall.removal import remove

    refs = list(dict.fromkeys(parse_refs(words)))
    remove(call.current_store(), refs)
    if as_json:
        call.print_json({"removed": [str(ref) for ref in refs]})
    else:
        call.print(f"removed {', '.join(map(str, refs))}")


@click.command()
@click.pass_obj
def discard(call: Call) -> None:
    """Throw this terminal's session away, and record no more of it."""
    from ..recall.removal import discard as throw_away

    throw_away(call.store(), call.caller.session or "")
    call.print("session discarded; nothing more is recorded in this shell")
