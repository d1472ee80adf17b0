"""Twenty terminals, eight agents and two searchers use one mw while its processes are killed at random.

Then the store is checked against what the screens showed and the agents did, and the samples for growth.
mw is taken from the PATH, and runs in a temporary HOME. It needs Linux, bash, zsh, fish and awk.
Exits with 1 if it found a fault.
"""

import argparse
import ctypes
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from soaking import checking, sampling
from soaking.agents import CLIENTS, Agent
from soaking.askers import CommandLineAsker, McpAsker
from soaking.killing import Killer
from soaking.typists import Typist, furnish
from soaking.world import World

TERMINALS = 20
SET_CHILD_SUBREAPER = 36


def soak(root, options):
    world = World(root, options.seed, options.minutes * 60)
    furnish(world)
    agents = [Agent(world, number, client) for number, client in enumerate(CLIENTS)]
    world.mw.call("mw", "index")
    typists = [Typist(world, number) for number in range(TERMINALS)]
    askers = [CommandLineAsker(world), McpAsker(world)]
    sampler = sampling.Sampler(world, typists)
    world.play([*typists, *agents, *askers, sampler, Killer(world, typists, agents)])
    checking.check_at_rest(world)
    for each in (*typists, *askers):
        each.close()
    checking.check_store(world, typists, agents)
    checking.check_leftovers(world)
    print(f"seed {options.seed}, {options.minutes:g} minutes")
    for topic, counts in world.counts.items():
        print(f"{topic}:", ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())))
    print(*(asker.summary() for asker in askers), *sampler.table(), sep="\n")
    for kind, cases in world.faults.items():
        print(f"FAULT, {len(cases)} times: {kind}: {'; '.join(cases[:5])}")
    print("failed" if world.faults else "passed")
    return bool(world.faults)


def supervise(root, options):
    """Orphans come to this process, so its descendants are exactly what the soak has started."""
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if (player := os.fork()) == 0:
        os.setpgid(0, 0)
        status = 1
        try:
            status = soak(root, options)
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            sys.stdout.flush()
            os._exit(status)
    try:
        while (ended := os.wait())[0] != player:
            pass
        return int(ended[1] != 0)
    except KeyboardInterrupt:
        return 130
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        while left := psutil.Process().children(recursive=True):
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            os.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", action="store_true", help="leave the HOME, and the samples in it")
    options = parser.parse_args()
    if not 0 < options.minutes <= 24 * 60:
        parser.error("--minutes must be above 0, and a day at most")
    if missing := [name for name in ("mw", "bash", "zsh", "fish", "awk") if not shutil.which(name)]:
        parser.error(f"not on the PATH: {', '.join(missing)}")
    root, began = Path(tempfile.mkdtemp(prefix="mw-soak-")), time.monotonic()
    try:
        status = supervise(root, options)
    finally:
        print(f"kept in {root}") if options.keep else shutil.rmtree(root)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{(used.ru_utime + used.ru_stime) / (time.monotonic() - began):.2f} cores on average, all included"
    )
    sys.exit(status)


if __name__ == "__main__":
    main()
