"""Times mw beside atuin, script(1) and a bare shell. Rounds are interleaved, and medians reported.

mw and atuin are taken from the PATH; `make bench` installs them.
"""

import argparse
import json
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import psutil
from crowd import crowd
from terminal import PROMPT, Contender, Terminal, settle, write_log

NAMES = ["bare", "script", "atuin", "mw", "mw-direct"]


def one_round(contender, log):
    start = time.perf_counter()
    terminal = Terminal(contender)
    terminal.time(b"", PROMPT)
    figures = {"first prompt, ms": (time.perf_counter() - start) * 1e3}
    terminal.type(b"", quiet=1)
    figures["key echo, us"] = (
        median(terminal.time(b"k", b"k") + (time.sleep(0.003) or 0) for _ in range(60)) * 1e6
    )
    terminal.type(b"\x15")
    figures["Enter to prompt, ms"] = median(terminal.run(f"true {n}") for n in range(25)) * 1e3
    figures["cat, MB/s"] = log.stat().st_size / 1e6 / terminal.run(f"cat {log}")
    family = psutil.Process(terminal.pid)
    figures["terminal PSS, MB"] = (
        sum(p.memory_full_info().pss for p in [family, *family.children(True)]) / 1e6
    )
    terminal.close()
    settle()
    return figures


def terminals(root, options):
    write_log(log := root / "build.log", options.megabytes, options.seed)
    contenders = [Contender(name, root, options.shell) for name in options.only]
    samples = defaultdict(lambda: defaultdict(list))
    try:
        for round_number in range(options.rounds + 1):
            for contender in contenders:
                for figure, value in one_round(contender, log).items():
                    # The first round starts the daemons and makes the stores.
                    samples[figure][contender.name] += [value] * bool(round_number)
    finally:
        for contender in contenders:
            contender.stop_daemon()
    print(f"{options.shell:24}", *(f"{name:>9}" for name in options.only))
    for figure, values in samples.items():
        print(f"{figure:24}", *(f"{median(values[name]):9.2f}" for name in options.only))


def flood(root, options):
    """Memory and the journal's size through 1 GB of output, and how soon its last line can be found."""
    write_log(log := root / "build.log", 20, options.seed)
    mw = Contender("mw-direct", root, "bash")
    daemon = psutil.Process(json.loads(mw.call("mw", "daemon", "start", "--json"))["pid"])
    terminal = Terminal(mw)
    terminal.time(b"", PROMPT)
    terminal.run(f"cat {log}")
    keeper = psutil.Process(terminal.pid)
    recorder = [p for p in [keeper, *keeper.children()] if p.name().startswith("mw")]
    samples, done = [], threading.Event()

    def watch():
        while not done.wait(0.2):
            memory = [
                sum(p.memory_info().rss for p in group) for group in (recorder, [daemon, *daemon.children()])
            ]
            journal = mw.call("du", "-sb", ".local/share/MemoryWhale/journal").split()[0]
            samples.append([size / 1e6 for size in (*memory, int(journal))])

    threading.Thread(target=watch).start()
    try:
        seconds = terminal.run(f"for n in $(seq 50); do cat {log}; done; echo fini''shed")
        start = time.perf_counter()
        while not json.loads(mw.call("mw", "search", "--json", "finished")):
            time.sleep(0.05)
        print(f"1 GB in {seconds:.1f} s; its last line was found {time.perf_counter() - start:.1f} s later")
        settle()
    finally:
        done.set()
        terminal.close()
        mw.stop_daemon()
    for name, values in zip(
        ("recorder RSS", "daemon RSS", "journal"), zip(*samples, strict=True), strict=True
    ):
        print(f"{name:13} MB: first {values[0]:.1f}, most {max(values):.1f}, last {values[-1]:.1f}")


def main():
    parts = {part.__name__: part for part in (terminals, flood, crowd)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--shell", choices=["bash", "zsh"], default="bash")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    for name, default in (("rounds", 7), ("megabytes", 20), ("commands", 300), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory(prefix="mwb") as root:
            parts[name](Path(root), options)
        print()


if __name__ == "__main__":
    main()
