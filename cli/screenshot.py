"""`mw-screenshot`."""

import os
from pathlib import Path

import click
import msgspec

from ..core.errors import MwError
from ..core.wording import harmless
from .arguments import row
from .call import Call, json_option
from .options import version_option


@click.command(epilog='Example: mw-screenshot --notes "the editor shows a type warning" --run-id 12')
@click.option("--notes", default="", help="What it shows. `mw search` finds it by this.")
@click.option("--run-id", "--command-run-id", "run", metavar="ID", help="Attach it to this command.")
@click.option("--cwd", metavar="DIR", help="The directory that it is about. [default: this one]")
@click.option("-o", "--output", metavar="FILE", help="Also write a copy here, which is yours to delete.")
@json_option
@version_option
@click.pass_obj
def screenshot(
    call: Call, notes: str, run: str | None, cwd: str | None, output: str | None, as_json: bool
) -> None:
    """Save a picture of the screen, with a note. Secrets in a picture are not masked."""
    from ..core.files import create_file
    from ..knowledge.remembering import Origin
    from ..knowledge.screenshots import take

    run_id = None if run is None else row(run, "command")
    copy = output and os.path.abspath(os.path.expanduser(output))
    if copy and os.path.lexists(copy):
        raise MwError(f"{output} exists already")
    if copy and not os.access(os.path.dirname(copy), os.W_OK):
        raise MwError(f"cannot write to {os.path.dirname(copy)}")
    place = call.path(cwd) if cwd else call.caller.cwd
    origin = Origin(cwd=place, session=call.caller.session)
    taken = take(call.current_store(), os.fsencode(notes).decode(errors="replace"), origin, run_id)
    if copy and not create_file(copy, Path(taken.path).read_bytes()):
        raise MwError(f"saved as {taken.ref}, but {output} exists already")
    if as_json:
        call.print_json(msgspec.structs.asdict(taken) | {"copy": copy})
    else:
        call.print(
            f"saved {taken.ref}{f' with c:{run_id}' if run_id else ''}: {harmless(copy or taken.path)}"
        )
