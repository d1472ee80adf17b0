"""Opening a conversation on the machine that has it.

That needs a terminal, which leaves no input to name the conversation on. So a first connection leaves a
ticket there, a script that runs once, and the second names only the ticket.
"""

import os
import shlex
from typing import Annotated

import msgspec

from ...chats.resuming import Command, resumption
from ...core.paths import open_private
from ...core.process import python_command
from ...store.database import Store
from .connection import OPTIONS, Warn, connected
from .login import login_environment
from .machines import Machine

_TICKET = "/tmp/mw-resume-{}"


class Wish(msgspec.Struct, frozen=True):
    name: str
    source: str
    # None to only describe the command.
    ticket: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")] | None


def prepare(
    machine: Machine, name: str, source: str, warn: Warn, *, dry_run: bool, may_ask: bool
) -> tuple[Command, list[str]]:
    """The command that will run there, and the one that starts it from here."""
    ticket = os.urandom(16).hex()
    with connected(machine, warn, may_ask=may_ask) as wire:
        wire.send("resume", Wish(name, source, None if dry_run else ticket))
        command = wire.receive("command", Command)
    return command, ["ssh", "-t", *OPTIONS, "--", machine.destination, f"sh {_TICKET.format(ticket)}"]


def grant(store: Store, wish: Wish) -> Command:
    """The asked machine's part."""
    home = os.path.expanduser("~")
    command = resumption(store, wish.name, wish.source, home, login_environment(), home)
    if wish.ticket:
        start = shlex.join(python_command("cli.machines.serving", store.data.root, wish.source, wish.name))
        path = _TICKET.format(wish.ticket)
        with open(path, "x", encoding="utf-8", opener=open_private) as script:
            script.write(f"rm -f {path}\nexec {start}\n")
    return command
