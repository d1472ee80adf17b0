"""Reading a memory where it is: `mw show c:12@box`, and likewise `chat`, `chats` and `resume`."""

import codecs
import os
import re
from typing import TYPE_CHECKING, Any

import click
import msgspec

from ...core.errors import MwError, UsageError
from ...core.ids import far_id
from ...core.wording import harmless
from ..call import Call

if TYPE_CHECKING:
    from ...sync.ssh.machines import Machine

machine_option = click.option("--machine", metavar="NAME", help="On this machine, over ssh.")
# All that stored output may hold beside plain text.
_ALLOWED = r"(\x1b\[[0-9:;]*m|[\n\t])"
_REF_FIELDS = {"session_id": "s:", "parent_id": "c:", "run_id": "c:", "superseded_by": "n:"}
_REF_FIELDS |= {"run": "", "memory_id": ""}


def elsewhere(call: Call, name: str, machine: str | None) -> "tuple[str, Machine | None]":
    """An id without its @MACHINE, and the other machine that it or the option names."""
    name, at, suffix = name.partition("@")
    if not at and machine is None:
        return name, None
    call.stay_here()
    from ...sync.ssh import machines

    if at and machine not in (None, suffix):
        raise UsageError(f"the id is from {suffix!r}, and --machine names {machine!r}")
    machine = (machine or suffix).strip()
    if machine.lower() == machines.ALL:
        raise UsageError("only search takes --machine all")
    store = call.store()
    return name, None if machines.is_here(store, machine) else machines.machine_named(store, machine)


def conversation_elsewhere(call: Call, name: str, machine: str | None) -> "tuple[str, Machine | None]":
    """A tool's own id may have an @ in it."""
    from ...store.conversations import has_conversation

    is_turn = re.match("2[0-9]{9}@", name)
    if "@" in name and not is_turn and (machine or has_conversation(call.store(), name)):
        return name, elsewhere(call, "", machine)[1]
    return elsewhere(call, name, machine)


def may_ask() -> bool:
    return os.isatty(2)


def read_there(call: Call, machine: "Machine", arguments: list[str], as_json: bool) -> None:
    """Prints what the command prints on that machine, with nothing in it that could steer the terminal."""
    from ...sync.ssh.connection import connected
    from ...sync.ssh.wire import GarbledError, decoded

    caller = msgspec.structs.replace(call.caller, session=None, cwd="", remote=machine.name)
    document, decoder = bytearray(), codecs.getincrementaldecoder("utf-8")("replace")
    with connected(machine, call.warn, may_ask=may_ask()) as wire:
        wire.send("read", (caller, [arguments[0], *["--json"] * as_json, *arguments[1:]]))
        while (frame := wire.receive_any())[0] == "output":
            if as_json:
                document += decoded(frame[1], bytes)
            else:
                call.write(_harmless_output(decoder.decode(decoded(frame[1], bytes)), call.caller.colour))
        if status := decoded(frame[1], int):
            raise click.exceptions.Exit(UsageError.exit_code if status == 2 else MwError.exit_code)
        if as_json:
            try:
                found = _marked(msgspec.json.decode(document, type=dict | list[dict]), machine.name, "")
            except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
                raise GarbledError("it is not JSON") from error
            for each in found if isinstance(found, list) else [found]:
                each["remote"] = machine.name
            call.print_json(found)


def _harmless_output(text: str, colour: bool) -> bytes:
    pieces = re.split(_ALLOWED, text)
    pieces[::2] = map(harmless, pieces[::2])
    if not colour:
        pieces[1::2] = [piece if len(piece) == 1 else "" for piece in pieces[1::2]]
    return ("".join(pieces) + "\x1b[0m" * colour).encode()


def _marked(value: Any, remote: str, key: str) -> Any:
    """Row numbers become ids that name their machine."""
    if isinstance(value, list):
        return [_marked(each, remote, "") for each in value]
    if isinstance(value, dict) and key != "details":
        marked = {name: _marked(each, remote, name) for name, each in value.items()}
        if isinstance(number := value.get("id"), int):
            letter = (
                "c:" if "command" in value else "s:" if "shell" in value else "n:" * ("author_kind" in value)
            )
            marked["id"] = far_id(f"{letter}{number}", remote)
        return marked
    return far_id(f"{_REF_FIELDS[key]}{value}", remote) if key in _REF_FIELDS and value else value
