"""Times the merge, a transfer with nothing new, and an export, on a store of `mw bench`."""

import argparse
import resource
import tempfile
import time
from contextlib import contextmanager

from memorywhale.cli.export_markdown import as_markdown
from memorywhale.core.paths import DataDir
from memorywhale.store.database import Store
from memorywhale.sync import bundles, changes


@contextmanager
def timed(what):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(
        f"{what}: {time.perf_counter() - wall:.3f} s, {time.process_time() - cpu:.3f} s CPU, peak {peak} MB"
    )


def push(sender, receiver):
    selection = changes.Selection()
    since = changes.receiver_state(receiver, changes.identity(sender), selection)
    for batch in changes.outgoing(sender, since, selection):
        changes.merge(receiver, changes.decode(changes.encode(batch)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", help="a copy of a store that `mw bench --keep` made")
    options = parser.parse_args()
    store = Store(DataDir(options.directory))
    with tempfile.TemporaryDirectory() as directory:
        other = Store(DataDir(f"{directory}/other"))
        with timed("summary"):
            changes.summary(store, changes.Since(), changes.Selection())
        with timed("export"):
            bundles.export(store, f"{directory}/bundle", None, as_markdown)
        with timed("send, merge and index"):
            push(store, other)
        with timed("nothing new"):
            push(store, other)
        with timed("the way back"):
            push(other, store)


if __name__ == "__main__":
    main()
