"""`kill -9` at random moments."""

import time
from contextlib import suppress

import psutil

from .typists import SPARED

# From here on the daemon and its processes are left alone, so that a leak in them would show.
CALM_FROM = 2 / 3
_SERVICES = {"daemon": ["mw-daemon"], "worker": ["mw-ingest"], "indexer": ["mw-index"]}
_SERVICES["daemon with all its processes"] = ["mw-daemon", "mw-ingest", "mw-index"]


class Killer:
    def __init__(self, world, typists, agents):
        self._world, self._typists, self._agents = world, typists[SPARED:], agents
        self._chance = world.chance("killer")

    def step(self):
        world, chance = self._world, self._chance
        world.pause(chance.expovariate(1 / 3))
        kinds = ["relay"] * 3 + ["terminal", "hook", "hook"] + [*_SERVICES] * (world.progress < CALM_FROM)
        kind = chance.choice(kinds)
        if world.progress >= 1:
            return
        with suppress(psutil.NoSuchProcess):
            if victims := self._victims(kind):
                world.count("kills", kind)
            for victim in victims:
                with suppress(psutil.NoSuchProcess):
                    victim.kill()

    def _victims(self, kind):
        if kind in _SERVICES:
            running = self._world.processes()
            return [process for name in _SERVICES[kind] for process in running[name]]
        if kind == "hook":
            hook = self._first(lambda: next(filter(None, (agent.hook for agent in self._agents)), None))
            time.sleep(self._chance.uniform(0, 0.02))
            return [psutil.Process(hook.pid)] if hook and hook.returncode is None else []
        # Most terminals are idle most of the time, and a kill there proves little.
        typist = self._chance.choice(self._typists)
        typed = len(typist.commands)
        self._first(lambda: len(typist.commands) > typed)
        time.sleep(self._chance.choice([0, 0.005, 0.02, 0.3]) * self._chance.random())
        if not (terminal := typist.terminal):
            return []
        inside = self._world.processes(terminal.pid)
        typist.struck_at = time.monotonic()
        if kind == "relay":
            return inside["mw-relay"]
        return [psutil.Process(terminal.pid), *(each for named in inside.values() for each in named)]

    @staticmethod
    def _first(look):
        deadline = time.monotonic() + 3
        while not (found := look()) and time.monotonic() < deadline:
            time.sleep(0.004)
        return found
