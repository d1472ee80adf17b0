"""mw compare."""

from datetime import datetime

import click
import msgspec

from ...core.wording import harmless
from ...recall.display import Display
from ..arguments import row
from ..call import Call, json_option
from ..options import limit_option

_DIFF_COLOURS = {"-": "red", "+": "green", "@": "dim"}
_NAME_WIDTH = 19


@click.command(epilog="Example: mw compare 12 34")
@click.argument("ids", nargs=2, metavar="ID ID")
@limit_option(1000, help="Lines of the diff, at most.")
@json_option
@click.pass_obj
def compare(call: Call, ids: tuple[str, str], limit: int, as_json: bool) -> None:
    """Show how two commands and their outputs differ."""
    from ...recall import history
    from ...recall.evidence import comparison

    first, second = (row(each, "command") for each in ids)
    store, display = call.current_store(), Display(call.caller)
    call.expect(sum(history.run(store, each).stored_bytes for each in (first, second)))
    found = comparison.compare(store, first, second, limit=limit)
    if as_json:
        return call.print_json(found)
    for field in found.fields:
        if not field.different:
            call.print(f"{field.name:{_NAME_WIDTH}}{_shown(display, field.first)}")
            continue
        call.print(f"{field.name:{_NAME_WIDTH}}{display.paint('DIFFERENT', 'yellow')}")
        for run_id, value in ((first, field.first), (second, field.second)):
            call.print(f"{f'  c:{run_id}':{_NAME_WIDTH}}{_shown(display, value)}")
    call.print()
    for line in found.diff.split("\n")[:-1]:
        text = harmless(line, tab="\t")
        call.print(display.paint(text, _DIFF_COLOURS[line[0]]) if line[0] in _DIFF_COLOURS else text)
    remarks = [
        f"{found.lines_removed} removed, {found.lines_added} added" if found.diff else "no lines differ",
        found.truncated and f"the diff goes on past --limit {limit}",
        found.coarse and "they differ too much for the shortest diff, so some shared lines show as changed",
        *(
            f"the output of c:{run.id} was not all kept"
            for run in (found.first, found.second)
            if run.stored_bytes < run.original_bytes or run.capture_kind == "commands-only"
        ),
    ]
    return call.print(display.paint("; ".join(filter(None, remarks)), "dim"))


def _shown(display: Display, value: object) -> str:
    if isinstance(value, datetime):
        return f"{display.time(value)}:{value.second:02}.{value.microsecond // 1000:03}"
    text = msgspec.json.encode(value).decode() if isinstance(value, list) else str(value)
    return "<none>" if value is None else harmless(text)
