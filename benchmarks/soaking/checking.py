"""The store against what happened: all of it there once, findable, and without secrets."""

import json
import os
import re
import time
from collections import defaultdict
from contextlib import suppress

import apsw
import zmq

from .world import SECRET

_NAME = re.compile(r"\bRUN=([ta]\d+c\d+)")
_LINE = re.compile(r"(?m)^([ta]\d+c\d+) (\d+) (?:open|hidden) .* =\2\.$")
# What the log says after a kill.
_EXPECTED_IN_LOG = re.compile(
    "started, build|recovered the interrupted|ended unexpectedly|skipped a torn part"
)
_FIRST_RUN_ID = 1_000_000_000


class Memory:
    """Asks as docs/protocol.md tells any program to, since a process for each run would take too long."""

    def __init__(self, world):
        self._world, self._socket = world, zmq.Context().socket(zmq.REQ)
        self._socket.setsockopt(zmq.RCVTIMEO, 120_000)
        self._socket.connect(f"ipc://{world.data}/run/requests")

    def ask(self, *arguments):
        self._socket.send_multipart([b"mw1", b"query", b"", *map(str.encode, arguments), b"--json"])
        status, *reply = self._socket.recv_multipart()
        answer = json.loads(reply[1]) if status == b"ok" else self._world.json(*arguments)
        if SECRET[4:] in json.dumps(answer):
            self._world.fault("an answer holds a secret", " ".join(arguments))
        return answer


def check_at_rest(world):
    """While the terminals are still open, and with no command of ours to help."""
    time.sleep(5)
    _look_for_secrets(world, "a secret is on disk 5 s after the last output")
    # `mw index --verify` only reads, so it is the daemon that has to catch up.
    if not _within(60, lambda: world.run("mw", "index", "--verify").returncode == 0):
        world.fault("transcripts are not indexed", world.run("mw", "index", "--verify").stderr.decode())


def check_store(world, typists, agents):
    if not _within(60, lambda: not world.json("daemon", "status")["backlog"]):
        world.fault("the backlog stays", world.json("daemon", "status"))
    memory, runs = Memory(world), defaultdict(list)
    for run in memory.ask("history", "--limit", "10000000"):
        if found := _NAME.search(run["command"]):
            runs[found[1]].append(run)
        if run["status"] == "running":
            world.fault("a run never ended", f"c:{run['id']}")
    for name, command in (each for typist in typists for each in typist.commands.items()):
        if command.is_hidden:
            world.count("checked", "private commands")
            if runs[name] or memory.ask("search", name):
                world.fault("a private command is stored", name)
        else:
            _check_run(world, memory, name, runs[name], command.shown, command.status)
            world.count("checked", "typed commands")
    for agent in agents:
        for name, owed in agent.commands.items():
            lines, code = owed or (0, None)
            _check_run(world, memory, name, runs[name], set(range(lines)), code)
            world.count("checked", "agents' commands")
        for name in agent.turns:
            if (count := len(memory.ask("search", name))) != 1:
                world.fault("a turn is doubled" if count else "a turn is lost", name)
            world.count("checked", "turns")
    if memory.ask("search", SECRET):
        world.fault("a search finds the secret", SECRET)


def _check_run(world, memory, name, runs, shown, status):
    if len(runs) != 1:
        if runs or shown:
            world.fault("a command is doubled" if runs else "a command is lost", name)
        return
    (run,) = runs
    output = memory.ask("show", f"c:{run['id']}")["output"]
    lines = _LINE.findall(output)
    stored = [int(number) for _, number in lines]
    world.count("checked", "lines", len(shown))
    if stored != sorted(set(stored)) or any(owner != name for owner, _ in lines):
        world.fault("a line is doubled or misplaced", name)
    # The words beside a gap are dropped on purpose.
    if len(missing := shown - set(stored)) > 2 * output.count("[GAP: "):
        world.fault("lines are lost", f"{name} {sorted(missing)[:5]}")
    elif missing:
        world.count("checked", "lines dropped beside a gap", len(missing))
    if status is not None and (run["exit_code"], run["status"]) != (status, "finished"):
        world.fault("an outcome is wrong", f"{name} {run['exit_code']} {run['status']}")
    if _FIRST_RUN_ID + run["id"] not in (hit["id"] for hit in memory.ask("search", name)):
        world.fault("a command is not found by search", name)


def check_leftovers(world):
    if not _within(10, lambda: not os.listdir(world.data / "journal")):
        left = [name for name in os.listdir(world.data / "journal") if not _is_young_lock(world, name)]
        for name in left:
            world.fault("left in the journal", name)
    world.run("mw", "daemon", "stop")
    if not _within(10, lambda: not world.processes()):
        world.fault("stray processes", {name: len(each) for name, each in world.processes().items()})
    _look_for_secrets(world, "a secret is in a file")
    store = apsw.Connection(str(world.data / "store.db"))
    for check, sound in (("integrity_check", [("ok",)]), ("foreign_key_check", [])):
        if (answer := store.execute(f"PRAGMA {check}").fetchall()) != sound:
            world.fault("the store is damaged", answer[:3])
    for line in (world.data / "daemon.log").read_text().splitlines():
        if not _EXPECTED_IN_LOG.search(line):
            world.fault("the log reports trouble", line)


def _is_young_lock(world, name):
    """One whose recorder was killed as it began is given a minute."""
    return name.endswith(".lock") and time.time() - (world.data / "journal" / name).stat().st_mtime < 65


def _look_for_secrets(world, fault):
    for folder, _, names in os.walk(world.data):
        for path in filter(os.path.isfile, (f"{folder}/{name}" for name in names)):
            with suppress(FileNotFoundError), open(path, "rb") as file:
                if SECRET[4:].lower().encode() in file.read().lower():
                    world.fault(fault, os.path.relpath(path, world.data))


def _within(seconds, condition):
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return holds
