"""Times `mw push` with nothing new, to a real sshd on loopback. mw comes from the PATH.

The far store starts as a copy of the near one, with the cursor that a first push leaves. `--first-push`
sends everything instead, which takes minutes.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from memorywhale.core.paths import DataDir
from memorywhale.store.database import Store
from memorywhale.sync.changes import Batch, Selection, cursors, merge

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from sandbox import Sandbox
from sshd import running_sshd


def as_if_pushed(near, far):
    with closing(Store(near)) as sender:
        sender.wipe_log()
        far.create()
        shutil.copy(near.store, far.store)
        mark, source = (
            cursors.current_mark(sender),
            cursors.source_name(cursors.identity(sender), Selection()),
        )
    with closing(Store(far)) as receiver:
        merge(receiver, Batch([], f"{mark.uid}:{mark.through}", source, mark.uid))
        with receiver.writing():
            cursors.note_received(receiver, mark.uid, 1, mark.through)


def timed(here, *arguments):
    start = time.perf_counter()
    done = subprocess.run(["mw", *arguments], env=here.env, check=True, stdout=subprocess.PIPE, text=True)
    return time.perf_counter() - start, done.stdout.partition("\n")[0][:90]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a copy of a store that `mw bench --keep` made")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--first-push", action="store_true")
    options, program = parser.parse_args(), shutil.which("mw")
    near = DataDir(str(options.directory.resolve()))
    with tempfile.TemporaryDirectory(prefix="mwb") as root:
        here, far = Sandbox(f"{root}/here"), Sandbox(f"{root}/far")
        here.env["PATH"] = far.env["PATH"] = f"{Path(program).parent}:{here.env['PATH']}"
        here.env["MEMORYWHALE_DATA_DIR"] = near.root
        if not options.first_push:
            as_if_pushed(near, far.data)
        enter = f'exec env {shlex.join(map("=".join, far.env.items()))} sh -c "$SSH_ORIGINAL_COMMAND"'
        try:
            with running_sshd(here, far.home, enter):
                print("first push: {:.1f} s, {}".format(*timed(here, "push", "far", "--yes")))
                ((project,),) = here.sql("SELECT max(project) FROM runs")
                one_project = ["push", "far", f"project:{project}"]
                searching = ["search", "linker", "--machine", "all"]
                for arguments in (["push", "far"], one_project, ["pull", "far"], searching):
                    times, lines = zip(*(timed(here, *arguments) for _ in range(options.rounds)), strict=True)
                    figures = f"median {median(times):.2f} s, worst {max(times):.2f} s"
                    print(f"{' '.join(arguments)}: {figures}, {lines[-1]}")
        finally:
            here.close()
            far.close()


if __name__ == "__main__":
    main()
