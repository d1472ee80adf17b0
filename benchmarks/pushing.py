"""Times a first `mw push` to a real sshd on loopback, then ones with nothing new. mw comes from the PATH."""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bigstore import World, build
from memorywhale.store.database import Store

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from sandbox import Sandbox
from sshd import running_sshd


def number_changes(data):
    """The builder leaves them at 0, and such rows would never travel."""
    store = Store(data)
    with store.writing():
        for table in ("sessions", "runs", "notes"):
            first = store.next_changes(store.value(f"SELECT max(id) FROM {table}") or 1)
            store.execute(f"UPDATE {table} SET change = id - 1 + ?", first)
    store.wipe_log()
    store.close()


def timed(here, *arguments):
    start = time.perf_counter()
    done = subprocess.run(["mw", *arguments], env=here.env, check=True, stdout=subprocess.PIPE, text=True)
    return time.perf_counter() - start, done.stdout.partition("\n")[0][:90]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=10)
    options, program = parser.parse_args(), shutil.which("mw")
    with tempfile.TemporaryDirectory(prefix="mwb") as root:
        here, far = Sandbox(f"{root}/here"), Sandbox(f"{root}/far")
        path = f"{Path(program).parent}:{here.env['PATH']}"
        here.env["PATH"] = far.env["PATH"] = path
        build(here.data, World(1), options.runs, options.runs // 200)
        number_changes(here.data)
        enter = f'exec env {shlex.join(map("=".join, far.env.items()))} sh -c "$SSH_ORIGINAL_COMMAND"'
        try:
            with running_sshd(here, far.home, enter):
                print("first push: {:.1f} s, {}".format(*timed(here, "push", "far", "--yes")))
                for arguments in (["push", "far"], ["pull", "far"], ["search", "linker", "--machine", "all"]):
                    times, lines = zip(*(timed(here, *arguments) for _ in range(options.rounds)), strict=True)
                    figures = f"median {median(times):.2f} s, worst {max(times):.2f} s"
                    print(f"{' '.join(arguments)}: {figures}, {lines[-1]}")
        finally:
            here.close()


if __name__ == "__main__":
    main()
