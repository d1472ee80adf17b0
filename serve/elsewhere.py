"""The tools' way to other machines. A model chooses the arguments, so it reaches only `ssh.for_agents`."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from ..core.config import load_config
from ..core.errors import UsageError
from ..core.wording import harmless
from ..ingest.policy import configured
from ..knowledge.remembering import Origin
from ..recall.evidence.hits import hits_digest
from ..store.conversations import has_conversation
from ..store.database import Store
from ..sync.ssh import machines
from ..sync.ssh.connection import Connection
from ..sync.ssh.machines import Machine
from ..sync.ssh.scripts import SERVE
from ..sync.ssh.searching import Question, Search, search_machines
from ..sync.ssh.wire import GarbledError
from .tool import Arguments, Tool

_READERS = ("read_output", "read_conversation")
_HOW_TO_ALLOW = "the user can allow a machine with `mw config add ssh.for_agents NAME`"
# An id or a cursor, in a line of our own. Recorded text stands behind a bar.
_NAMED = re.compile(
    r"""(?<![\w:])[csn]:\d+\b|(?<=cursor [`"])[^`"]+|(?<=^\[)\d{10}|(?<=^Conversation )\S+(?=: )"""
)
_RECORDED = re.compile(r"[\w ]*\|")


def search(store: Store, name: str, asked: Search, budget: int) -> str:
    """As `mw search --machine NAME`. A machine that is not allowed is only a filter on this store."""
    allowed, warnings = _allowed(store), []
    plan, is_all = machines.Plan([name]), name.lower() == machines.ALL
    if is_all:
        plan = machines.Plan([None], allowed)
        warnings += [f"no other machine was asked; {_HOW_TO_ALLOW}"] * (not allowed)
    elif machines.is_here(store, name):
        plan.labels = [machines.own_machine(store.data)]
    elif machine := _among(store, name, allowed):
        plan.remote = [machine]
    question = Question(asked, None, os.path.expanduser("~"), None, time.localtime().tm_gmtoff)
    found = search_machines(lambda: store, plan, question, None, warnings.append)
    hits = [replace(each.hit, ref=each.ref) for each in found]
    far = {each.ref: each.machine for each in found if each.remote}
    return _warned(hits_digest(store, hits, budget=budget, machines=far).text, warnings)


def read(store: Store, tool: str, arguments: Arguments) -> str | None:
    """The answer of the machine that the id or the cursor ends in. None if they are of this store."""
    given, names = msgspec.to_builtins(arguments), set()
    for field in _far_fields(store, given):
        given[field], _, name = given[field].strip().rpartition("@")
        names.add(name)
    if not names:
        return None
    if len(names) > 1:
        raise UsageError("the id and the cursor are from different machines")
    if not (machine := _among(store, name := names.pop(), _allowed(store))):
        raise UsageError(f"{name[:60]!r} is not open to agents; {_HOW_TO_ALLOW}")
    warnings: list[str] = []
    connection = Connection(machine, SERVE, warnings.append, may_ask=False)
    with connection.in_use() as wire:
        connection.greet()
        wire.send("tool", (tool, given))
        text = wire.receive("text", str)
    # This machine's rules may mask more than that one's.
    text = configured(store.data)[1].field(text.encode(errors="replace")).decode(errors="replace")
    return _warned("\n".join(_marked(line, machine.name) for line in text.split("\n")), warnings)


def answer(store: Store, tools: Sequence[Tool], name: str, given: Mapping[str, Any]) -> str:
    """The asked machine's part."""
    tool = next((each for each in tools if each.name == name and name in _READERS), None)
    if not tool:
        raise GarbledError(f"only {' and '.join(_READERS)} are answered")
    arguments = tool.parse(given)
    if _far_fields(store, msgspec.to_builtins(arguments)):
        raise UsageError("an id can name only one machine")
    return tool.run(store, arguments, Origin())


def _far_fields(store: Store, given: Mapping[str, Any]) -> list[str]:
    fields = [field for field in ("id", "cursor") if "@" in given[field]]
    # A conversation's own id may have an @ in it.
    return [field for field in fields if field != "id" or not has_conversation(store, given["id"])]


def _allowed(store: Store) -> list[Machine]:
    names = load_config(store.data.config).ssh.for_agents
    named = [machines.machine_named(store, name) for name in names if name.lower() != machines.ALL]
    known = machines.plan(store, [machines.ALL]).remote if len(named) < len(names) else []
    return list({each.destination: each for each in known + named}.values())


def _among(store: Store, name: str, allowed: list[Machine]) -> Machine | None:
    def names_of(machine: Machine) -> set[str]:
        return {
            each.lower()
            for each in (machine.name, machine.destination, machines.label_of(store, machine) or "")
        }

    return next((each for each in allowed if name and name.lower() in names_of(each)), None)


def _marked(line: str, name: str) -> str:
    line = harmless(line, tab="\t")
    return line if _RECORDED.match(line) else _NAMED.sub(lambda found: f"{found[0]}@{name}", line)


def _warned(text: str, warnings: list[str]) -> str:
    return "\n".join([text, *(f"Warning: {harmless(each)}" for each in warnings)])
