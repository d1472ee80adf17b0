"""What the players of a soak share: the HOME, the clock, and the tally."""

import json
import os
import random
import subprocess
import threading
import time
import traceback
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import psutil
from terminal import Contender

SECRET = "Zq7soak9Secret4Value2PlantedHere0000"
# How a line of output ends. Some ends hold a secret, and one is long enough to wrap.
ENDINGS = [f"ghp_{SECRET}", f"password={SECRET}", f"https://me:{SECRET}@host/", "wide " * 30]
ENDINGS += [f"lib/{name}.o" for name in ("archive", "bridge", "cursor", "driver", "engine", "filter")] * 4


class World:
    def __init__(self, root, seed, seconds):
        self.mw, self.seed, self.seconds = Contender("mw", root, "bash"), seed, seconds
        self.home = self.mw.home
        self.data = Path(self.home, ".local/share/MemoryWhale")
        self.counts, self.faults = defaultdict(Counter), defaultdict(list)
        # The names of commands that have ended, for the askers.
        self.recent = ["nothing"]
        self._began, self._guard = time.monotonic(), threading.Lock()

    @property
    def progress(self):
        """From 0 to 1."""
        return (time.monotonic() - self._began) / self.seconds

    def chance(self, player):
        return random.Random(f"{self.seed} {player}")

    def pause(self, seconds):
        time.sleep(max(0, min(seconds, (1 - self.progress) * self.seconds)))

    def count(self, topic, name, amount=1):
        with self._guard:
            self.counts[topic][name] += amount

    def fault(self, kind, case):
        with self._guard:
            self.faults[kind].append(f"{case} (at {self.progress * self.seconds:.0f} s)")

    def play(self, players):
        """Each takes step after step in a thread of its own, until the time is up."""
        self._began = time.monotonic()
        threads = [threading.Thread(target=self._play, args=(each,), daemon=True) for each in players]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def _play(self, player):
        try:
            while self.progress < 1:
                player.step()
        except Exception:
            self.fault("a player gave up", traceback.format_exc())

    def run(self, *argv):
        return subprocess.run(
            argv, env=self.mw.env, cwd=self.home, stdin=subprocess.DEVNULL, capture_output=True, timeout=300
        )

    def json(self, *arguments):
        return json.loads(self.run("mw", *arguments, "--json").stdout)

    @staticmethod
    def processes(below=None):
        """By name: all that the soak has started, or the descendants of one."""
        found = defaultdict(list)
        with suppress(psutil.NoSuchProcess):
            for process in psutil.Process(below or os.getppid()).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                        found[process.name()].append(process)
        return found
