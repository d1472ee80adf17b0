"""mw tui."""

import gc
import os

import click

from ..core.errors import MwError
from .call import Call


@click.command(epilog="Examples: mw tui, mw tui linker error")
@click.argument("words", nargs=-1)
@click.pass_context
def tui(context: click.Context, words: tuple[str, ...]) -> None:
    """Browse the memory: type to search, Enter to act, F1 for help, Esc to quit."""
    call: Call = context.obj
    if not all(map(os.isatty, (0, 1, 2))) or os.environ.get("TERM") == "dumb":
        raise MwError("tui needs a terminal; `mw search` and `mw history` work without one")
    # A store that cannot be opened gets its one line here, where it stays in view.
    call.store()
    if not os.environ.get("NO_COLOR"):
        os.environ.pop("NO_COLOR", None)  # Textual would take an empty one for set
    environment = dict(os.environ)
    # At Textual's usual 60, each answer would wait up to 17 ms for its frame. It paints only on a change.
    os.environ.setdefault("TEXTUAL_FPS", "500")
    # Collecting while Textual loads would find nothing, and delay the first screen by a tenth.
    gc.disable()
    from ..tui.app import Browser

    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    browser = Browser(call.data, call.caller, " ".join(words))
    arguments = browser.run()
    browser.finish()
    # Textual changes it, and a replayed command must get the user's own.
    os.environ.clear()
    os.environ.update(environment)
    if not arguments:
        context.exit(browser.return_code or 0)
    from .app import run_here
    from .launch import caller_fields

    context.exit(run_here("mw", arguments, caller_fields()))
