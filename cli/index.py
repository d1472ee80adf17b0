"""mw index."""

import os
from typing import TYPE_CHECKING

import click

from ..core.errors import MwError, UsageError
from ..core.wording import counted
from ..recall.display import Display
from .call import Call, json_option
from .embeddings import embed, prepare_model
from .printing import confirm
from .progress import progress_bar

if TYPE_CHECKING:
    from ..chats.indexing import Report
    from ..chats.roots import Roots


@click.command(epilog="Examples: mw index, mw index --only-source claude --only-source codex, mw index --off")
@click.option(
    "--only-source", "names", multiple=True, metavar="ENGINE", help="This agent only. May be repeated."
)
@click.option(
    "--session", default="", metavar="ID", help="Read this conversation only, and leave indexing as it is."
)
@click.option("--rebuild", is_flag=True, help="Read every file again from its start.")
@click.option("--detect", is_flag=True, help="Show whose history is on this machine, and read none of it.")
@click.option("--verify", is_flag=True, help="Check the store against the files, and change nothing.")
@click.option("--off", is_flag=True, help="Stop indexing. What was indexed stays.")
@click.option(
    "--embeddings",
    is_flag=False,
    flag_value="",
    metavar="[FOLDER|off]",
    help="Turn meaning search on, with a model that is downloaded or in FOLDER.",
)
@json_option
@click.pass_obj
def index(
    call: Call,
    names: tuple[str, ...],
    session: str,
    rebuild: bool,
    detect: bool,
    verify: bool,
    off: bool,
    embeddings: str | None,
    as_json: bool,
) -> None:
    """Index coding agents' conversations, and keep them indexed from now on."""
    from ..chats.roots import engines_named, recorded_roots, roots_here, turn_off

    if sum((rebuild or bool(session) or embeddings is not None, detect, verify, off)) > 1:
        raise UsageError("--detect, --verify and --off go with --only-source and nothing else")
    engines = engines_named(names)
    if embeddings is not None and not prepare_model(call, embeddings, as_json):
        return
    here = roots_here(engines, os.environ, call.caller.home)
    recorded = [root for root in recorded_roots(call.data) if not engines or root[0] in engines]
    roots = list(dict.fromkeys(here + recorded))
    if off:
        turn_off(call.data, engines)
        still = sorted({engine for engine, _ in recorded_roots(call.data)})
        line = f"indexing is off{' for ' + ', '.join(engines) if still else ''}; what was indexed stays"
        confirm(call, {"indexing": still}, line, as_json)
    elif detect:
        _detect(call, roots, as_json)
    elif verify:
        _verify(call, recorded or here, as_json)
    else:
        _index(call, roots, session.strip(), rebuild, embeddings is not None, as_json)


def _index(call: Call, roots: "Roots", session: str, rebuild: bool, embeds: bool, as_json: bool) -> None:
    from ..chats import indexing
    from ..chats.roots import files_in, lock, turn_on
    from ..core.settings import daemon_allowed
    from ..ipc.starter import start_daemon
    from ..store.conversations import has_conversation

    store = call.store()
    with lock(call.data.indexing), progress_bar() as progress:
        if not session:
            turn_on(call.data, roots)
        files = files_in(roots)
        report = indexing.index(store, files, session=session, rebuild=rebuild, progress=progress)
    if session and not has_conversation(store, session):
        raise MwError(f"no agent's history here has a conversation {session!r} that may be indexed")
    # A daemon makes the vectors that nobody waits for.
    if embeds or not daemon_allowed():
        embed(call, is_quiet=as_json or not embeds)
    if not session and daemon_allowed():
        start_daemon(call.data)
    for problem in report.problems:
        call.warn(problem)
    call.print_json(report) if as_json else _print_report(call, report)


def _print_report(call: Call, report: "Report") -> None:
    if not report.files_found:
        call.print("no agent's history was found; what agents write from now on will be indexed")
        return
    added = ", ".join(counted(number, name.removesuffix("s")) for name, number in report.added.items())
    call.print(
        f"read {report.files_read:,} of {counted(report.files_found, 'file')}: {added or 'nothing new'}"
    )
    for name, number in sorted(report.counts.items(), key=lambda count: -count[1]):
        call.print(f"{number:>9,}  {name}")


def _detect(call: Call, roots: "Roots", as_json: bool) -> None:
    from ..chats.checking import detect
    from ..core.amounts import size_in_words

    found, display = detect(call.store(), roots), Display(call.caller)
    if as_json:
        call.print_json(found)
        return
    for each in found:
        size = f"{counted(each.files, 'file')}, {size_in_words(each.bytes)}"
        state = "indexing is on" if each.is_on else "indexing is off"
        call.print(f"{each.source:<12} {display.path(each.root)}  {size}; {state}")
    if not found:
        call.print("no agent's history was found")


def _verify(call: Call, roots: "Roots", as_json: bool) -> None:
    from ..chats.checking import verify

    with progress_bar() as progress:
        verdict = verify(call.store(), roots, progress)
    if as_json:
        call.print_json(verdict)
    else:
        call.print(f"checked {counted(verdict.turns, 'turn')} in {counted(verdict.files, 'file')}")
    for problem in verdict.problems:
        call.warn(problem)
    if not verdict.ok:
        lacking = f"the store lacks {counted(verdict.missing, 'turn')}; `mw index --rebuild` reads them"
        raise MwError(lacking if verdict.missing else "not everything could be checked")
