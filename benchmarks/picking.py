"""Times the Ctrl-R picker from key to screen, beside atuin's on the same history. Both come from the PATH.

The data directory, as from `mw bench --keep`, is changed: give it a copy.
"""

import argparse
import os
import random
import re
import select
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles

import apsw
from memorywhale.core import styled
from memorywhale.core.paths import DataDir
from memorywhale.ingest.emulator import Emulator
from memorywhale.recall.picking import shelves
from memorywhale.store.database import Store
from terminal import PROMPT, Contender, Terminal

OWN = "agent = 'terminal' AND owner IS NULL"
# What a program may ask a terminal, and wait for.
ANSWERS = {b"\x1b[c": b"\x1b[?62c", b"\x1b[6n": b"\x1b[1;1R"}


class Window(Terminal):
    def __init__(self, contender):
        super().__init__(contender)
        self.emulator = Emulator(120, 40)

    def until(self, keys, pattern):
        """Milliseconds until the screen matches, or None if it has not within 3 s."""
        start = time.perf_counter()
        os.write(self.master, keys.encode())
        while self._show(start + 3 - time.perf_counter()):
            if re.search(pattern, styled.plain(self.emulator.text(0)).decode(), re.M):
                return (time.perf_counter() - start) * 1e3
        return None

    def rest(self, keys=""):
        """For a fixed time, since atuin draws again and again."""
        end = time.perf_counter() + 0.6
        os.write(self.master, keys.encode())
        while self._show(end - time.perf_counter()):
            pass

    def _show(self, seconds):
        if seconds <= 0 or not select.select([self.master], [], [], seconds)[0]:
            return False
        self.emulator.feed(data := os.read(self.master, 1 << 16))
        for question in filter(data.__contains__, ANSWERS):
            os.write(self.master, ANSWERS[question])
        return True


def mw_on(data, root, shell):
    user = Contender("mw-picker", root, shell)
    user.env["MEMORYWHALE_DATA_DIR"] = data.root
    user.call("mw", "picker", "on")
    user.call("mw", "daemon", "start")
    return user


def atuin_on(store, root, shell):
    user = Contender("atuin", root, shell)
    (user.home / ".config/atuin/config.toml").write_text("auto_sync = false\nupdate_check = false\n")
    user.env["ATUIN_SESSION"] = user.call("atuin", "uuid").decode().strip()
    user.call("atuin", "history", "list")  # makes its database
    database = apsw.Connection(str(user.home / ".atuin/data/history.db"))
    with database:
        database.execute("DELETE FROM history")
        database.executemany(
            "INSERT OR IGNORE INTO history (id, timestamp, duration, exit, command, cwd, session, hostname)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, 'desk:dev')",
            store.stream(
                "SELECT printf('%032x', id), started_at * 1000000, coalesce(duration_ms, 0) * 1000000,"
                " coalesce(exit_code, 0), command, coalesce(cwd, ''), printf('%032x', session_id)"
                f" FROM runs WHERE {OWN}"
            ),
        )
    database.close()
    return user


def measure(user, store, rounds):
    def row(command):
        return rf"\d\w+ .* {re.escape(command)}\s*$"

    def command_near(run_id):
        sql = f"SELECT command FROM runs WHERE id <= ? AND {OWN} AND length(command) > 24 ORDER BY id DESC"
        return store.value(f"{sql} LIMIT 1", run_id)

    rng, times, last = random.Random(0), defaultdict(list), store.value("SELECT max(id) FROM runs")
    newest = store.value(f"SELECT command FROM runs WHERE {OWN} ORDER BY started_at DESC LIMIT 1")
    window = Window(user)
    window.until("", PROMPT.decode().strip())
    for _ in range(rounds):
        window.rest()
        times["Ctrl-R to the first rows"].append(window.until("\x12", row(newest)))
        recent, old = (
            command_near(last - rng.randrange(200, 5000)),
            command_near(rng.randrange(100, last // 10)),
        )
        for kind, command, query in (
            ("a recent command", recent, recent),
            ("an old command", old, old),
            ("an old one, words reversed", old, " ".join(old.split()[::-1])),
            ("an old one, letters left out", old, re.sub(r"(?<=\w)[aeiou]", "", old)),
        ):
            # The last key is the one that makes the query match.
            window.rest(f"\x15{query}%")
            times[kind].append(window.until("\x7f", row(command)))
        window.rest("\x15")
        for at in range(1, len(old) + 1):
            if old[at - 1] != " ":
                times["each key of an old one"].append(
                    window.until(old[at - 1], rf"[>\]] +{re.escape(old[:at])} *$")
                )
            else:
                window.rest(" ")
        window.rest("\x03")
    window.close()
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--shell", choices=("bash", "zsh"), default="zsh")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--only-mw", action="store_true")
    options = parser.parse_args()
    data = DataDir(options.directory)
    store, start = Store(data), time.process_time()
    print(f"packed {len(list(shelves.fill(store)))} shelves in {time.process_time() - start:.1f} s of CPU")
    print(f"{'ms':42}{'median':>8}{'p95':>8}{'missed':>8}")
    with tempfile.TemporaryDirectory() as root:
        for make, source in ((mw_on, data), (atuin_on, store))[: 2 - options.only_mw]:
            user = make(source, Path(root), options.shell)
            try:
                times = measure(user, store, max(options.rounds, 2))
            finally:
                user.stop_daemon()
            for kind, every in times.items():
                some = [each for each in every if each is not None]
                figures = (
                    (median(some), quantiles(some, n=20, method="inclusive")[-1]) if some[1:] else (0, 0)
                )
                print(f"{user.name:10}{kind:32}{figures[0]:8.1f}{figures[1]:8.1f}{len(every) - len(some):8}")


if __name__ == "__main__":
    main()
