"""mw chats, chat and turns."""

import os
import shlex
import sys
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click
import msgspec

from ..core.calls import agent_named
from ..core.errors import MwError, UsageError
from ..core.ids import Ref
from ..core.wording import counted, harmless
from ..recall.display import Display, marked
from .call import Call, json_option
from .machines.reading import conversation_elsewhere, elsewhere, machine_option, read_there
from .options import limit_option
from .text_input import read_text

if TYPE_CHECKING:
    from ..chats.reading import Chat, Turn
    from ..store.database import Store

_LONGEST_LINE, _LARGEST_FILE = 16 << 20, 256 << 20
_source_option = click.option(
    "--source", default="", metavar="ENGINE", help="This agent's only, such as claude."
)


@click.command(epilog="Example: mw chats --cwd . --limit 5")
@click.option(
    "--cwd", metavar="DIR", is_flag=False, flag_value=".", help="Those begun in or below this directory."
)
@_source_option
@limit_option(20)
@click.option(
    "--all", "everything", is_flag=True, help="Also sub-agents' conversations and automatic reviews."
)
@machine_option
@json_option
@click.pass_obj
def chats(
    call: Call, cwd: str | None, source: str, limit: int, everything: bool, machine: str | None, as_json: bool
) -> None:
    """List agents' conversations, latest first."""
    from ..chats import reading
    from ..recall.history import other_machines
    from ..store.conversations import has_conversation

    place = call.path(cwd) if cwd else ""
    if far := elsewhere(call, "", machine)[1]:
        from ..sync.ssh.machines import from_home

        place = from_home(place, call.caller.home)
        options = [f"--source={source}", f"--limit={limit}", *["--all"] * everything]
        return read_there(call, far, ["chats", *options, *(["--cwd", place] if place else [])], as_json)
    store, display = call.current_store(), Display(call.caller)
    found = reading.chats(store, cwd=place, source=agent_named(source), limit=limit, everything=everything)
    if as_json:
        return call.print_json(found)
    if not found:
        is_empty = not has_conversation(store)
        call.warn(
            "no conversations yet; `mw index` reads your agents' history"
            if is_empty
            else "no such conversations"
        )
    others = other_machines(store)
    for chat in found:
        title = marked(chat.machine if chat.machine in others else None, chat.title)
        start = f"{harmless(display.ref(chat.id))}  {display.time(chat.updated_at)}  {harmless(chat.source)}"
        call.print(f"{start}  {counted(chat.turn_count, 'turn')}  {display.path(chat.cwd)}")
        call.print(display.paint(f"    {display.fit(title, 4)}", "dim"))
    return None


@click.command(
    epilog="Examples: mw chat 0dc1c6ad, mw chat 2000000031 (from that turn), mw chat import session.json"
)
@click.argument("words", nargs=-1, required=True, metavar="ID | import FILE")
@_source_option
@click.option("--cursor", default="", help="Go on from where an earlier page ended.")
@limit_option(50, help="Turns on a page.")
@click.option("--full", is_flag=True, help="All of it at once.")
@machine_option
@json_option
@click.pass_obj
def chat(
    call: Call,
    words: tuple[str, ...],
    source: str,
    cursor: str,
    limit: int,
    full: bool,
    machine: str | None,
    as_json: bool,
) -> None:
    """Read a conversation, a page at a time, or import one from a session's JSON."""
    from ..chats import reading

    if len(words) != 1 + (words[0] == "import"):
        raise UsageError("chat takes one id, or `import` and one file")
    if words[0] == "import":
        if machine is not None:
            raise UsageError("chat import takes no --machine")
        return _import(call, words[1], as_json)
    name, far = conversation_elsewhere(call, words[0], machine)
    if far:
        options = [f"--source={source}", f"--cursor={cursor}", f"--limit={limit}", *["--full"] * full]
        return read_there(call, far, ["chat", *options, "--machine=local", "--", name], as_json)
    store, display = call.current_store(), Display(call.caller)
    limit, characters = (1 << 60, 1 << 60) if full else (limit, reading.PAGE_CHARACTERS)
    page = reading.page(
        store, name, source=agent_named(source), cursor=cursor, limit=limit, characters=characters
    )
    if as_json:
        return call.print_json(page)
    _print(call, page.conversation, page.turns)
    if page.next:
        again = [
            "mw",
            "chat",
            page.conversation.id,
            *(["--source", source] if source else []),
            *(["--machine", call.caller.remote] if call.caller.remote else []),
            "--cursor",
            page.next,
        ]
        call.print(display.paint(f"\nmore: {harmless(shlex.join(again))}", "dim"))
    return None


@click.command(epilog="""Example: echo '{"direction":"user","text":"hi"}' | mw turns --session s1""")
@click.option("--session", required=True, metavar="ID", help="The conversation that they belong to.")
@click.option("--cwd", default=".", metavar="DIR", help="Where it takes place.")
@click.pass_obj
def turns(call: Call, session: str, cwd: str) -> None:
    """Record conversation turns from standard input, one JSON object a line."""
    from ..chats.given import add_turns
    from ..sources.sessions import turn_in

    if not session.strip():
        raise UsageError("--session needs an id")
    directory, number, waiting = call.path(cwd), 0, []

    def save() -> None:
        add_turns(call.store(), session.strip(), directory, waiting)
        waiting.clear()

    for lines in _arriving_lines():
        for line in lines:
            number += 1
            if number == 1 and line and line.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
                raise MwError("the input is UTF-16 text; send it as UTF-8")
            try:
                if line is None:
                    raise ValueError(f"it is longer than {_LONGEST_LINE >> 20} MB")
                waiting += [turn_in(line)] if line.strip() else []
                if line.decode(errors="replace").encode() != line:
                    call.warn(f"line {number} is not UTF-8, so it is stored with \ufffd for each stray byte")
            except ValueError as error:
                call.warn(f"line {number} was skipped: {error}")
        try:
            if waiting:
                save()
        except MwError as error:
            call.warn(f"{error}; the turns wait")
    if waiting:
        save()


def show_memory(call: Call, store: "Store", ref: Ref, as_json: bool) -> None:
    """One turn, or one document."""
    from ..chats import reading

    if ref.source == "conversation":
        its_chat, turn = reading.turn(store, ref.row)
        more = {"source": ref.source, "conversation": its_chat.id, "agent": its_chat.source}
        return (
            call.print_json(msgspec.structs.asdict(turn) | more)
            if as_json
            else _print(call, its_chat, [turn])
        )
    document, display = reading.document(store, ref.row), Display(call.caller)
    if as_json:
        return call.print_json(msgspec.structs.asdict(document) | {"source": ref.source})
    facts = [harmless(document.agent), display.time(document.created_at), display.path(document.path)]
    call.print(display.paint(" · ".join(facts), "dim"))
    return call.print(_lines(document.text))


def _import(call: Call, path: str, as_json: bool) -> None:
    from ..knowledge.assets.conversations import import_conversation
    from ..sources.pasted_json import why_not_json

    call.stay_here()
    text = read_text(path, _LARGEST_FILE)
    try:
        if cause := why_not_json(text):
            raise MwError(cause)
        done = import_conversation(call.current_store(), text.encode(), call.caller.cwd)
    except MwError as error:
        raise MwError(f"{path}: {error}") from error
    if as_json:
        return call.print_json(done)
    call.print(f"imported {counted(done.turns, 'new turn')} of {harmless(done.id)}")
    if done.asset_id:
        call.print(f"registered the asset {done.asset_id}; `mw asset govern` decides which agents get it")
    for name, number in done.counts.items():
        call.print(f"{number:>9}  {name}")
    return None


def _print(call: Call, its_chat: "Chat", some_turns: "list[Turn]") -> None:
    display = Display(call.caller)
    facts = [harmless(display.ref(its_chat.id)), harmless(its_chat.source), display.path(its_chat.cwd)]
    call.print(display.paint(" · ".join(filter(None, [*facts, counted(its_chat.turn_count, "turn")])), "dim"))
    for turn in some_turns:
        facts = [display.ref(turn.id), display.time(turn.created_at), turn.run and display.ref(turn.run)]
        facts.append(turn.offset and "continued")
        outcome = f" {display.outcome('finished', turn.exit_code)}" if turn.run else ""
        name = (turn.details or {}).get("name")
        who = turn.tool or (f"{name} ({turn.role})" if name else turn.role)
        speaker = display.paint(harmless(who), "bold")
        call.print(f"\n{speaker}{outcome} {display.paint(' · '.join(str(f) for f in facts if f), 'dim')}")
        call.print(_lines(turn.text))


def _lines(text: str) -> str:
    return harmless(text.rstrip("\n"), newline="\n", tab="\t")


def _arriving_lines() -> Iterator[list[bytes | None]]:
    """Those that have come since the last time, so that a burst is one transaction. None for one too long."""
    partial, is_too_long = bytearray(), False
    while data := os.read(sys.stdin.fileno(), 1 << 16):
        *ends, rest = data.split(b"\n")
        lines: list[bytes | None] = []
        for end in ends:
            lines.append(None if is_too_long else bytes(partial + end))
            partial, is_too_long = bytearray(), False
        partial += rest
        if len(partial) > _LONGEST_LINE:
            partial, is_too_long = bytearray(), True
        yield lines
    yield [None if is_too_long else bytes(partial)]
