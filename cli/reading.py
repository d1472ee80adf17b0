"""mw list, history, show and last."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

import click
import msgspec

from ..core import styled
from ..core.errors import UsageError
from ..core.records import Run
from ..core.wording import counted, duration, harmless
from ..ipc.messages import Caller
from ..recall.display import Display, marked
from .arguments import parse_refs
from .call import Call, json_option, start_of
from .chats import show_memory
from .machines.reading import elsewhere, machine_option, read_there
from .notes.printing import show_note
from .options import limit_option

if TYPE_CHECKING:
    from ..store.database import Store

# Roughly what one record takes to print.
_RECORD_BYTES = 400


@click.command("list", epilog="Example: mw list --project demo")
@click.option("--project", help="Only this project's sessions.")
@click.option("--machine", metavar="NAME", help="Only those here that were recorded on this machine.")
@click.option("--since", metavar="AGE", help="Only those open in the last 90m, 12h, 2d, 8w or 1y.")
@limit_option(None)
@json_option
@click.pass_obj
def list_sessions(
    call: Call, project: str | None, machine: str | None, since: str | None, limit: int | None, as_json: bool
) -> None:
    """List recorded sessions, newest first."""
    from ..recall import history as memory

    store, display = call.current_store(), Display(call.caller)
    sessions = memory.sessions(store, limit=limit, project=project, machine=machine, after=start_of(since))
    if as_json:
        return call.print_json(sessions)
    if not sessions:
        call.warn(
            "no such sessions"
            if project or machine or since
            else "no sessions yet; `mw` opens a recorded shell"
        )
        return None
    name_width = len(f"s:{max(session.id for session in sessions)}")

    # Thousands of sessions have few different ones of these.
    @cache
    def state(status: str, run_count: int) -> str:
        painted = display.paint(status.ljust(11), "dim" if status == "finished" else "yellow")
        return f"{painted}  {counted(run_count, 'command'):>13}"

    @cache
    def about(place: str | None, notes: str, cwd: str | None) -> str:
        return display.fit(marked(place, notes or display.path(cwd)), name_width + 48)

    return call.print(
        "\n".join(
            f"{f's:{each.id}':{name_width}}  {display.time(each.started_at)}"
            f"  {state(each.status, each.run_count)}"
            f"  {about(each.machine if each.from_elsewhere else None, each.notes, each.cwd)}"
            for each in sessions
        )
    )


@click.command(epilog="Example: mw history --failed --limit 5")
@click.option("--failed", is_flag=True, help="Only commands with a non-zero exit code.")
@limit_option(50)
@json_option
@click.pass_obj
def history(call: Call, failed: bool, limit: int, as_json: bool) -> None:
    """List commands, newest first."""
    from ..recall import history as memory

    call.expect(limit * _RECORD_BYTES)
    store, display = call.current_store(), Display(call.caller)
    runs = memory.history(store, failed=failed, limit=limit)
    if as_json:
        return call.print_json(runs)
    if not runs:
        call.warn("no failed commands" if failed else "no commands yet; `mw` opens a recorded shell")
    name_width = max((len(f"c:{run.id}") for run in runs), default=0)
    outcome_width = 11 if any(run.status == "interrupted" for run in runs) else 8
    for run in runs:
        name, outcome = (
            f"c:{run.id}".ljust(name_width),
            display.outcome(run.status, run.exit_code, outcome_width),
        )
        command = display.fit(marked(run.far_place, run.command), name_width + outcome_width + 30)
        when, took = display.time(run.started_at), f"{duration(run.duration_ms):>6}"
        call.print(
            f"{name}  {display.paint(when, 'dim')}  {outcome}  {display.paint(took, 'dim')}  {command}"
        )
    return None


@click.command(
    epilog="Examples: mw show 3 (a session), mw show c:12 (a command), mw show c:12@box (over ssh)"
)
@click.argument("words", nargs=-1, required=True, metavar="ID")
@machine_option
@json_option
@click.pass_obj
def show(call: Call, words: tuple[str, ...], machine: str | None, as_json: bool) -> None:
    """Print a session's transcript, one command with its output, a note, a turn or a document."""
    from ..recall import history as memory

    name, far = elsewhere(call, words[-1], machine)
    ref, *others = parse_refs((*words[:-1], name))
    if others:
        raise UsageError("show takes one id")
    if far:
        return read_there(call, far, ["show", str(ref)], as_json)
    store = call.current_store()
    if ref.source == "session":
        _show_session(call, store, ref.row, as_json)
    elif ref.source == "command":
        _show_run(call, store, memory.run(store, ref.row), as_json)
    elif ref.source == "note":
        show_note(call, store, ref.row, as_json)
    else:
        show_memory(call, store, ref, as_json)
    return None


@click.command(epilog="Example: mw last --failed | grep -i error")
@click.option("--failed", is_flag=True, help="The latest command that failed.")
@json_option
@click.pass_obj
def last(call: Call, failed: bool, as_json: bool) -> None:
    """Print the output of this terminal's previous command.

    It skips mw's own queries. With --failed it also skips what Ctrl-C, Ctrl-Z or a closed pipe ended.
    """
    from ..recall import history as memory

    store = call.current_store()
    run = memory.last_run(store, call.caller.session or "", failed=failed)
    if as_json:
        return _show_run(call, store, run, as_json)
    call.expect(run.stored_bytes)
    for piece in memory.output(store, run.id):
        call.write(Display(call.caller).output(piece))
    return None


def _show_run(call: Call, store: "Store", run: Run, as_json: bool) -> None:
    from ..recall import history as memory

    call.expect(run.stored_bytes)
    if as_json:
        texts = {"output": _plain(memory.output(store, run.id))}
        if run.session_id is None:
            texts |= {
                name: _plain(memory.stream(store, run.id, n)) for n, name in enumerate(("stdout", "stderr"))
            }
        return call.print_json(msgspec.structs.asdict(run) | texts)
    display = Display(call.caller)
    session = run.session_id and f"s:{display.ref(run.session_id)}"
    facts = [display.time(run.started_at), display.path(run.cwd), session, harmless(run.notes)]
    call.print(display.paint(" · ".join(filter(None, facts)), "dim"))
    for piece in _transcript(store, [run], display):
        call.write(piece)
    return None


def _show_session(call: Call, store: "Store", session_id: int, as_json: bool) -> None:
    from ..recall import history as memory

    session = memory.session(store, session_id)
    call.expect(session.run_count * _RECORD_BYTES)
    runs = memory.runs_of(store, session_id)
    call.expect(sum(run.stored_bytes for run in runs))
    if as_json:
        transcript = _plain(_transcript(store, runs, Display(Caller(remote=call.caller.remote))))
        return call.print_json(msgspec.structs.asdict(session) | {"transcript": transcript})
    display = Display(call.caller)
    facts = [
        f"s:{display.ref(session.id)}",
        display.time(session.started_at),
        session.status,
        display.path(session.cwd),
        session.from_elsewhere and f"on {harmless(session.machine)}",
    ]
    call.print(display.paint(" · ".join(filter(None, [*facts, harmless(session.notes)])), "dim"))
    for piece in _transcript(store, runs, display):
        call.write(piece)
    return None


def _transcript(store: "Store", runs: list[Run], display: Display) -> Iterator[bytes]:
    from ..recall import history as memory

    for run in runs:
        yield f"{display.command(run)}\n".encode()
        yield from map(display.output, memory.output(store, run.id, whole_lines=True))
        yield f"{display.ending(run)}\n".encode()


def _plain(pieces: Iterable[bytes]) -> str:
    return b"".join(map(styled.plain, pieces)).decode(errors="replace")
