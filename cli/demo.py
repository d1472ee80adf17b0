"""`mw demo`."""

import os

import click

from ..core.errors import MwError, UsageError
from ..core.locks import locked
from ..core.paths import DATA_DIR_VARIABLE, DataDir
from .call import Call, json_option

# Only what looks at the store or tidies it. Nothing here records, runs a command, serves an agent or syncs.
ALLOWED = (
    *("chat", "chats", "compare", "explain", "fix", "history", "last", "links", "list", "memory", "pet"),
    *("play", "rm", "search", "serve", "share", "show", "stats", "timeline", "tui", "usage", "why"),
)
_REFUSED = ("chat import", "why export", "why import", "why install", "why save")
_TOUR = """\
  mw demo search yaml   search it
  mw demo fix 1         see what fixed an error
  mw demo tui           browse it in the terminal
  mw demo serve         open its dashboard
  mw demo --remove      delete it"""


@click.command(
    context_settings={"allow_interspersed_args": False},
    epilog="Examples: mw demo, mw demo search yaml, mw demo serve",
)
@click.option("--remove", is_flag=True, help="Delete the demo.")
@click.argument("command", nargs=-1)
@json_option
@click.pass_context
def demo(context: click.Context, remove: bool, command: tuple[str, ...], as_json: bool) -> None:
    """Try mw on made-up data, kept apart from your own."""
    from ..sync import demo as demos

    call: Call = context.obj
    if remove:
        if command:
            raise UsageError("--remove takes no command")
        if demos.is_in_use(call.data):
            raise MwError("the demo is in use; end `mw demo serve` or `mw demo tui` first")
        removed = demos.remove(call.data)
        if as_json:
            return call.print_json({"removed": removed})
        return call.print("Removed the demo." if removed else "There is no demo.")
    if command and (command[0] not in ALLOWED or " ".join(command[:2]) in _REFUSED):
        name = " ".join(command[: 1 + (command[0] in ALLOWED)])
        raise UsageError(f"the demo does not run {name!r}; it runs {', '.join(ALLOWED)}")
    data, is_new = demos.ensure(call.data)
    if not command:
        if as_json:
            return call.print_json({"path": data.root, "created": is_new})
        opening = "Made a demo" if is_new else "There is a demo"
        return call.print(f"{opening}: three weeks of made-up work, kept apart from your memory.\n\n{_TOUR}")
    call.warn("this is the demo's made-up data")
    return context.exit(_run_on(data, (*command, "--json") if as_json else command))


def _run_on(data: DataDir, command: tuple[str, ...]) -> int:
    from .app import run_here
    from .launch import caller_fields

    os.environ |= {DATA_DIR_VARIABLE: data.root, "MEMORYWHALE_NO_DAEMON": "1"}
    program, *arguments = ("mw-serve", *command[1:]) if command[0] == "serve" else ("mw", *command)
    with locked(data.demo_flag, shared=True):
        return run_here(program, arguments, caller_fields())
