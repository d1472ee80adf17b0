"""Parses a command line and runs it, here or in the daemon."""

import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

import click

from ..core.errors import MwError, UsageError, describe
from ..core.paths import DataDir
from ..core.queries import FORWARDED
from ..core.version import VERSION
from ..ipc.client import LOCAL, OK
from ..ipc.messages import Caller, Failure, Hook, Query, caller_of
from .call import Call, ForwardedCall, TooLargeError
from .paging import pager_for
from .registry import Commands, command_in, help_option

# The daemon loads its query code once whoever started it has had an answer. There is no hurry
# with a store this small, which has next to nothing to give hints from.
_WARM_UP_AFTER, _WARM_UP_AT_LEISURE, _SMALL_STORE = 0.1, 4.0, 1 << 20


@click.group(
    cls=Commands,
    invoke_without_command=True,
    subcommand_metavar="[COMMAND]",
    add_help_option=False,
    params=[help_option(["-h", "--help"])],
    epilog="Examples: mw setup (record every new terminal), mw --notes project:shop (record only this one), "
    "mw search linker error (find it again), mw help search (explain a command), "
    "mw help --all (say what each one does)",
)
@click.option("--notes", help="What the session is for. project:NAME sets its project.")
@click.option(
    "--live", "--autosave", is_flag=True, help="Accepted and not needed: every session is autosaved."
)
@click.version_option(VERSION, "-V", "--version", message="mw %(version)s")
@click.pass_context
def mw(context: click.Context, notes: str | None, live: bool) -> None:
    """A local memory for your terminal. With no command, opens a recorded shell."""
    if context.invoked_subcommand is None:
        from ..recorder.keeper import record_shell

        context.exit(record_shell(notes or ""))
    if notes is not None or live:
        raise UsageError("--notes and --live are for opening a recorded shell, so they take no command")


# The other programs, each with its module and its command there.
PROGRAMS = {
    "mw-run": ("capture", "run"),
    "mw-remember": ("capture", "remember"),
    "mw-recover": ("capture", "recover"),
    "mw-mcp": ("mcp", "mcp"),
    "mw-serve": ("serving", "serve"),
    "mw-view": ("serving", "view"),
    "mw-screenshot": ("screenshot", "screenshot"),
}


def run_here(program: str, arguments: list[str], caller_fields: dict[str, object]) -> int:
    caller = caller_of(caller_fields)
    if program == "mw":
        # As the daemon would read them. The other programs pass their arguments on untouched.
        arguments = [os.fsencode(argument).decode(errors="replace") for argument in arguments]
    call = Call(program, DataDir.from_environment(), caller, sys.stdout.buffer.write)
    if program != "mw" or not (pager := pager_for(arguments)):
        return _run(call, arguments)
    call.write, call.write_warning = pager.write, pager.warn
    try:
        return _run(call, arguments)
    finally:
        pager.close()


def answer_peer() -> int:
    from .machines.serving import serve

    return serve(_run)


class Answerer:
    """The daemon's dispatcher."""

    def __init__(self, data: DataDir) -> None:
        self._data = data
        # Threads that import the same modules in different orders can deadlock, so at first they take turns.
        self._turn: AbstractContextManager[object] = threading.RLock()
        delay = _WARM_UP_AT_LEISURE
        with suppress(OSError):
            delay = _WARM_UP_AFTER if os.path.getsize(data.store) > _SMALL_STORE else delay
        warming = threading.Timer(delay, self._warm_up)
        warming.daemon = True
        warming.start()

    def _warm_up(self) -> None:
        """Loading takes longer than a prompt may wait, and after an upgrade it would mix two versions."""
        with self._turn:
            self._load()
        # Or a query would now and then wait while the collector looks through all that was loaded.
        gc.collect()
        gc.freeze()
        self._turn = nullcontext()

    def _load(self) -> None:
        from ..ingest import policy, saving  # noqa: F401
        from ..knowledge import cases, contradictions, feedback, links, notes, recipes, skills  # noqa: F401
        from ..knowledge.assets import loadout  # noqa: F401
        from ..knowledge.code import calls  # noqa: F401
        from ..knowledge.decisions import tracing  # noqa: F401
        from ..knowledge.facts import recalling  # noqa: F401
        from ..recall import history, search, stats  # noqa: F401
        from ..recall.evidence import briefs, comparison, git_fix, timeline  # noqa: F401
        from ..recall.fixes import lookup, outcomes  # noqa: F401
        from ..recall.picking import choices  # noqa: F401
        from . import help, mistakes  # noqa: F401

        assert isinstance(mw, Commands)
        for name in FORWARDED:
            mw.get_command(None, name.partition(" ")[0])
        with suppress(MwError, OSError):
            self(Failure("make", "/", 1, output=b"make: \x1b[31mcc: No such file\x1b[0m\r\n"), "", bool)

    def __call__(
        self, query: Query | Failure | Hook, problem: str, await_saves: Callable[[], object]
    ) -> list[bytes]:
        with self._turn:
            return self._answer(query, problem, await_saves)

    def _answer(
        self, query: Query | Failure | Hook, problem: str, await_saves: Callable[[], object]
    ) -> list[bytes]:
        from .agent_hook import handle
        from .hints import answer_failure

        if not isinstance(query, Query):
            store = ForwardedCall(self._data, Caller(), "").store
            if isinstance(query, Hook):
                return handle(self._data, query, store, await_saves)
            return [OK, answer_failure(store(), query, await_saves)]
        call = ForwardedCall(self._data, query.caller, problem)
        try:
            status = _run(call, query.arguments)
        except TooLargeError:
            return [LOCAL, b""]
        return [OK, b"%d" % status, bytes(call.output), bytes(call.errors)]


def _run(call: Call, arguments: list[str]) -> int:
    program = mw if call.program == "mw" else command_in(*PROGRAMS[call.program])
    try:
        with program.make_context(call.program, list(arguments), obj=call) as context:
            program.invoke(context)
    except click.exceptions.Exit as ending:
        return ending.exit_code
    except click.ClickException as error:
        from .mistakes import explain

        call.warn(explain(error))
        return error.exit_code
    except MwError as error:
        if not call.has_reported(describe(error)):
            call.warn(describe(error))
        return error.exit_code
    return 0
