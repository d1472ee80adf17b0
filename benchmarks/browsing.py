"""Times `mw tui` in a real terminal, on a store of `mw bench`. mw is taken from the PATH.

The first run adds a 100 MB session to that store, so give it a copy.
"""

import argparse
import os
import random
import re
import select
import tempfile
import time
from collections import defaultdict
from statistics import median

import pexpect
import psutil
from memorywhale.bench.world.vocabulary import Vocabulary
from memorywhale.core.paths import DataDir
from memorywhale.ingest import saving
from memorywhale.ipc import frames
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store import passages
from memorywhale.store.database import Store

NOTES = "the browsing benchmark"
QUERIES = ["linker error", "connection refused", "git status", "No module named", "hayneedle3"]
# The cursor goes to the first row of the list.
LIST = re.compile(rb"\x1b\[4;1H")
QUIET_SECONDS = 0.7


def add_session(data):
    store, chance, words = Store(data), random.Random(1), Vocabulary(1, 0).common[:50]
    if store.row("SELECT 1 FROM sessions WHERE notes = ?", NOTES):
        return
    lines = [f"\x1b[32mok\x1b[0m {' '.join(chance.choices(words, k=14))}" for _ in range(1000)]
    writer = JournalWriter(data, {"notes": NOTES, "cwd": "/big"}, 1 << 30)
    for run in range(4):
        writer.event(frames.START, {"command": f"cat part{run}.log", "cwd": "/big"})
        for block in range(250):
            writer.output("".join(f"{run}.{block} {line}\r\n" for line in lines).encode())
            writer.output(b"hayneedle%d\r\n" % run * (block == 200))
            writer.seal()
        writer.event(frames.END, {"status": 0})
    writer.event(frames.CLOSE, {})
    writer.release()
    saving.catch_up(store)
    while passages.index_waiting(store, 8 << 20):
        pass


class Screen:
    def __init__(self, environment):
        self.began = time.perf_counter()
        self.child = pexpect.spawn("mw", ["tui"], env=environment, dimensions=(40, 140))
        self.process = psutil.Process(self.child.pid)

    def watch(self, began, *patterns):
        """Milliseconds until each pattern is painted, or None, and until the last byte before a pause."""
        shown, times, last = b"", [None] * len(patterns), began
        while select.select([self.child.child_fd], [], [], QUIET_SECONDS if shown else 10)[0]:
            shown, last = shown + os.read(self.child.child_fd, 1 << 20), time.perf_counter()
            for number, pattern in enumerate(patterns):
                if times[number] is None and re.search(pattern, shown):
                    times[number] = (last - began) * 1000
        return *times, (last - began) * 1000

    def press(self, keys, name, figures):
        used, began = sum(self.process.cpu_times()[:2]), time.perf_counter()
        os.write(self.child.child_fd, keys)
        echo, listed, whole = self.watch(began, b".", LIST)
        figures[f"{name}: first byte"].append(echo)
        figures[f"{name}: list"].append(listed)
        figures[f"{name}: list and preview"].append(whole)
        figures[f"{name}: CPU"].append((sum(self.process.cpu_times()[:2]) - used) * 1000)


def measure(environment, starts):
    figures = defaultdict(list)
    for number in range(starts):
        screen = Screen(environment)
        painted, listed, _ = screen.watch(screen.began, b"anywhere", "▌".encode())
        figures["first paint"].append(painted)
        figures["first list"].append(listed)
        if number < starts - 1:
            screen.child.close(force=True)
    for query in QUERIES:
        screen.press(b"\x15" * (query != QUERIES[0]) or b"\x1b[B", "other keys", figures)
        for letter in query.encode():
            screen.press(bytes([letter]), "typing", figures)
    for keys in (b"\t", b"\t", *[b"\x1b[6~"] * 5):
        screen.press(keys, "100 MB session", figures)
    screen.child.close(force=True)
    print(f"{'ms':34}{'median':>8}{'p90':>8}{'most':>8}")
    for name, values in figures.items():
        if times := sorted(each for each in values if each is not None):
            print(f"{name:34}{median(times):8.0f}{times[len(times) * 9 // 10]:8.0f}{times[-1]:8.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--starts", type=int, default=5)
    arguments = parser.parse_args()
    root = os.path.abspath(arguments.directory)
    add_session(DataDir(root))
    with tempfile.TemporaryDirectory() as home:
        settings = {"HOME": home, "PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        measure(settings | {"MEMORYWHALE_DATA_DIR": root, "MEMORYWHALE_NO_DAEMON": "1"}, arguments.starts)
