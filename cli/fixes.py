"""mw fix and hint."""

import click
import msgspec

from ..core.errors import MwError, UsageError
from ..core.wording import harmless
from ..recall.advice_text import advice_lines
from ..recall.display import Display
from .arguments import row
from .call import Call, json_option
from .hints import contract_line


@click.command(
    epilog="Examples: mw fix, mw fix c:12 --mute, mw config set fixes.hints false (ends all hints)"
)
@click.argument("name", required=False, metavar="[ID]")
@click.option("--mute/--unmute", default=None, help="Give no more hints for its errors, or give them again.")
@json_option
@click.pass_obj
def fix(call: Call, name: str | None, mute: bool | None, as_json: bool) -> None:
    """Show what fixed the latest error before, or a given command's. Nothing is run."""
    from ..recall import history
    from ..recall.fixes import advice_for_run, lookup

    if mute is not None:
        call.stay_here()
    run_id, store = row(name, "command") if name else None, call.current_store()
    run = history.run(
        store,
        run_id if run_id is not None else lookup.latest_failure(store, call.caller.session, call.caller.cwd),
    )
    if mute is not None:
        lines = lookup.set_muted(store, run.id, muted=mute)
        if as_json:
            return call.print_json({"muted": mute, "errors": lines})
        return call.print("\n".join(f"{'muted' if mute else 'unmuted'}: {harmless(line)}" for line in lines))
    advice = advice_for_run(store, run.id)
    if advice is None:
        raise MwError(f"no error was found in c:{run.id}")
    if as_json:
        return call.print_json({"run_id": run.id} | msgspec.structs.asdict(advice))
    display = Display(call.caller)
    call.print(f"{display.command(run)}  {display.paint(f'c:{run.id} · {display.path(run.cwd)}', 'dim')}")
    call.print("\n".join(advice_lines(display, advice)))
    return None


@click.command(
    context_settings={"ignore_unknown_options": True}, epilog="Example: mw hint -- \"No module named 'yaml'\""
)
@click.argument("words", nargs=-1, metavar="LINE")
@json_option
@click.pass_obj
def hint(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Say in one line whether an error has been seen, and what fixed it. Prints nothing for a new one."""
    from ..recall.fixes.lookup import advice_for_text

    if not (line := " ".join(words).strip()):
        raise UsageError("hint needs a line of the error")
    advice = advice_for_text(call.current_store(), line, call.caller.cwd)
    if as_json:
        call.print_json(advice)
    elif advice and advice.seen:
        call.print(contract_line(advice))
