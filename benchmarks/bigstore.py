"""Builds a large store from a seed, and times searches in it as whole processes. mw is taken from the PATH.

The text is synthetic: words follow Zipf's law, and runs are spread over a year and many projects.
"""

import argparse
import os
import random
import subprocess
import time
from collections import defaultdict
from itertools import accumulate
from pathlib import Path
from statistics import median, quantiles
from types import SimpleNamespace

from memorywhale.core.ids import Ref
from memorywhale.core.paths import DataDir
from memorywhale.ingest.errors import find_errors
from memorywhale.store import passages
from memorywhale.store.database import Store
from terminal import time_process

YEAR_MS = 365 * 86_400_000
COMMON = """the to in error file of for test not warning is build failed with from ok line no found running
passed done src module package compiling version connection request server config data value type import
cannot missing timeout refused permission denied linker undefined reference installed updated"""
SYLLABLES = [start + end for start in [*"bcdfglmnprstv", "br", "st", "tr"] for end in "aeiou"]
SYLLABLES += ["an", "er", "in", "on", "ex", "con", "ter", "ing"]
PROGRAMS = ["make", "cargo build", "pytest", "npm run", "git log", "docker run", "go test", "grep -r", "cat"]
HABITS = {"ls": "Makefile  README.md  src  tests\n", "cd ..": "", "git pull": "Already up to date.\n"}
HABITS |= {"git status": "On branch main\nnothing to commit, working tree clean\n"}
ERRORS = [
    "ModuleNotFoundError: No module named '{0}'",
    "src/{2}.c:12:5: error: '{0}' undeclared (first use in this function)",
    "{2}.o: undefined reference to `{0}_{1}'",
    "error[E0425]: cannot find value `{0}` in this scope",
    "fatal: {0} {1} is not a valid {2}",
    "java.lang.{3}Exception: {0} {1} failed",
    "Error: connection to {0} refused during {1}",
    "bash: {0}: command not found",
]


class Zipf:
    def __init__(self, rng, items):
        self.rng, self.items = rng, items
        self.weights = list(accumulate(1 / (rank + 2) for rank in range(len(items))))

    def draw(self, count):
        return self.rng.choices(self.items, cum_weights=self.weights, k=count)

    def one(self):
        return self.draw(1)[0]


class World:
    """What a seed stands for. Building and timing make the same one."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        made = ("".join(rng.choices(SYLLABLES, k=rng.choice((2, 3, 3, 4)))) for _ in range(90_000))
        self.words = Zipf(rng, list(dict.fromkeys([*COMMON.split(), *made])))
        self.projects = Zipf(rng, self.words.items[5000:5200])
        self.errors = Zipf(rng, [self.error() for _ in range(4000)])

    def error(self):
        words = self.rng.sample(self.words.items[50:20_000], 3)
        line = self.rng.choice(ERRORS).format(*words, words[1].title() + words[2].title())
        return line, find_errors(line.encode(), failed=True)

    def line(self):
        a, b, c, *rest = self.words.draw(self.rng.randint(5, 10))
        start = self.rng.choice(
            (f"{a} {b} {c}", f"src/{a}/{b}.py: {c}", f"[{a}] {b}{c.title()}", f"{a}_{b} {c}")
        )
        return f"{start} {' '.join(rest)} {self.rng.randrange(1000)}\n"


def build(data, world, runs, notes):
    store, rng, now = Store(data), world.rng, int(time.time() * 1000)
    store.execute("PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF; PRAGMA cache_size = -400000")
    lines = [world.line() for _ in range(min(runs, 300_000))]
    made = 0
    while made < runs:
        with store.writing():
            for _ in range(200):
                count = min(rng.randint(5, 75), runs - made)
                started_at = now - YEAR_MS + YEAR_MS * made // runs
                if count:
                    add_session(store, world, lines, range(made, made + count), started_at, YEAR_MS // runs)
                for number in range(notes * made // runs, notes * (made + count) // runs):
                    add_note(store, world, number, started_at)
                made += count
        while passages.index_waiting(store, 1 << 20):
            pass
        print(f"\r{made:,} runs", end="", flush=True)
    store.wipe_log()
    print(f", {os.path.getsize(data.store) / 1e6:.0f} MB")


def add_session(store, world, lines, numbers, started_at, pace_ms):
    rng, project = world.rng, world.projects.one()
    root = f"/home/dev/code/{project}"
    shared = {"machine": "desk", "status": "finished", "notes": "", "project": project}
    session = {"uid": f"s{numbers[0]:031x}", "shell": "bash", "cwd": root, "started_at": started_at}
    shared["session_id"] = store.insert("sessions", shared | session | {"change": store.next_change()})
    shared |= {"agent": rng.choices(("terminal", "claude", "codex"), (80, 19, 1))[0], "capture_kind": "full"}
    for number in numbers:
        started_at += pace_ms
        line, errors = world.errors.one() if rng.random() < 0.1 else ("", [])
        if not line and rng.random() < 0.25:
            command, output = rng.choice(list(HABITS.items()))
        else:
            command = f"{rng.choice(PROGRAMS)} {' '.join(world.words.draw(2))}"
            output = "".join(rng.choices(lines, k=min(int(rng.lognormvariate(1.5, 1.2)), 500)))
            output += (
                f"{line}\n" if line else f"done in {rng.randrange(10_000)}ms ({rng.getrandbits(28):07x})\n"
            )
        row = {"uid": f"{number:032x}", "command": command, "exit_code": int(bool(line)), "duration_ms": 40}
        row |= {"cwd": root + rng.choice(("", "", "/src", "/tests")), "started_at": started_at}
        run_id = store.insert("runs", shared | row | {"change": store.next_change()})
        passages.add(store, Ref("command", run_id).memory_id, output.encode(), title=command)
        for rank, error in enumerate(errors):
            row = {"run_id": run_id, "rank": rank, "fingerprint": error.fingerprint, "gist": error.gist}
            row |= {"line": error.line, "specific": error.specific, "started_at": started_at}
            store.insert("failures", row | {"task": rng.getrandbits(62)})


def add_note(store, world, number, created_at):
    text = " ".join(world.words.draw(12)) + world.rng.choice(("", f" fix: {world.words.one()}"))
    row = {"uid": f"n{number:031x}", "machine": "desk", "kind": "lesson", "text": text}
    row |= {"project": world.projects.one(), "author_kind": "human", "review": "approved", "status": "active"}
    note_id = store.insert("notes", row | {"created_at": created_at, "change": store.next_change()})
    passages.add(store, Ref("note", note_id).memory_id, text.encode())


def queries(world, rng):
    """One of each kind."""
    words = world.words.items

    def common():
        return rng.choice(words[:40])

    def usual():
        return rng.choice([word for word in rng.sample(words[100:5000], 50) if len(word) > 5])

    error, word = rng.choice(world.errors.items[:1000])[0].split(), usual()
    day = time.strftime("%Y-%m-%d", time.localtime(time.time() - rng.randint(100, 350) * 86_400))
    return {
        "common word": [common()],
        "two common words": [common(), common()],
        "usual word": [usual()],
        "rare word": [rng.choice(words[20_000:])],
        "common and usual": [common(), usual()],
        "error line": error,
        "most of an error": [*error[-3:], "yesterday"],
        "phrase": [f'"{common()} {usual()}"'],
        "prefix": [usual()[:5]],
        "typo": [word[:2] + word[3] + word[2] + word[4:]],
        "absent word": ["".join(rng.choices("qxzjkw", k=8))],
        "habit": rng.choice(list(HABITS)).split(),
        "--project": [common(), "--project", rng.choice(world.projects.items)],
        "--cwd": [common(), "--cwd", f"/home/dev/code/{rng.choice(world.projects.items)}/src"],
        "--failed": [common(), "--failed"],
        "--since": [common(), "--since", rng.choice(("1h", "2d", "8w"))],
        "agent:": [common(), "agent:codex"],
        "old dates": [common(), f"after:{day}", f"before:{day}"],
        "source:note": [common(), "source:note"],
        "filter alone": rng.choice((["--failed"], ["--project", world.projects.one()], [f"before:{day}"])),
    }


def measure(data, world, rounds):
    user = SimpleNamespace(
        env={"PATH": os.environ["PATH"], "HOME": data.root, "MEMORYWHALE_DATA_DIR": data.root}
    )
    rng, times = random.Random(0), defaultdict(list)
    subprocess.run(["mw", "daemon", "start"], env=user.env, check=True, capture_output=True)
    try:
        for number in range(rounds + 1):
            # The first round warms the daemon.
            for kind, words in queries(world, rng).items():
                times[kind] += [time_process(user, ["mw", "search", *words])][: bool(number)]
            times["python -c pass"] += [time_process(user, ["python", "-c", "pass"])][: bool(number)]
    finally:
        subprocess.run(["mw", "daemon", "stop"], env=user.env, capture_output=True)
    times["all searches"] = [
        each for kind, some in times.items() if kind != "python -c pass" for each in some
    ]
    print(f"{'ms':18}{'median':>8}{'p95':>8}{'worst':>8}")
    for kind, some in times.items():
        p95 = quantiles(some, n=20, method="inclusive")[-1]
        print(f"{kind:18}{median(some):8.1f}{p95:8.1f}{max(some):8.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the data directory; a store already there is kept")
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--notes", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=20, help="of timing; 0 only builds")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    data, world = DataDir(str(options.directory.resolve())), World(options.seed)
    if not os.path.exists(data.store):
        build(data, world, options.runs, options.notes)
    if options.rounds:
        measure(data, world, max(options.rounds, 2))


if __name__ == "__main__":
    main()
