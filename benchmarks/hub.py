"""Many stores syncing through one hub at once, each a process of its own, against a server started here.

python benchmarks/hub.py [--stores 20] [--rounds 5] [--notes 50] [--runs 20000]
"""

import argparse
import hashlib
import json
import os
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from memorywhale.core.uids import new_uid
from memorywhale.recall.removal import delete_notes
from memorywhale.store.database import Store
from memorywhale.sync.changes import Batch, merge
from memorywhale.sync.changes.records import Note, Passage, Run

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from postgres import ADMIN, Server
from sandbox import Sandbox

ROLES = ("alice", "bob")


@contextmanager
def timed(label):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, cpu = time.monotonic(), used()
    yield
    print(f"{label:<52} {time.monotonic() - began:7.2f} s, clients' CPU {used() - cpu:7.2f} s", flush=True)


def machine(root, name):
    box = Sandbox(f"{root}/{name}")
    box.env["MEMORYWHALE_NO_DAEMON"] = "1"
    box.configure(f'machine = "{name}"\n')
    return box


def hub(box, *arguments):
    return json.loads(box.text("mw", "hub", *arguments, "--json"))


def work(box, count, chance):
    """Writes notes, and retires and removes one of the role's, whichever machine wrote it."""
    fields = {"kind": "lesson", "author_kind": "human", "review": "approved", "status": "active"}
    fields |= {"machine": box.home.parent.name, "project": "api", "created_at": time.time_ns() // 10**6}
    with closing(Store(box.data)) as store:
        notes = [Note(uid=new_uid(), text=f"lesson {chance.random()}", **fields) for _ in range(count)]
        merge(store, Batch(notes))
        retired, removed = chance.sample(store.rows("SELECT id, uid FROM notes WHERE owner IS NULL"), 2)
        with store.writing():
            store.update("notes", retired[0], status="stale")
            delete_notes(store, [removed[0]])
    return {note.uid for note in notes}, removed[1]


def converge(server, root, options):
    boxes = [machine(root, f"m{number}") for number in range(options.stores)]
    written, removed = set(), set()

    def join(number):
        hub(boxes[number], "join", server.dsn(ROLES[number % 2]), "--project=api", "--yes")

    def live(number):
        chance = random.Random(number)
        for _ in range(options.rounds):
            new, gone = work(boxes[number], options.notes, chance)
            written.update(new)
            removed.add(gone)
            hub(boxes[number], "sync")

    with ThreadPoolExecutor(options.stores) as pool:
        list(pool.map(join, range(options.stores)))
        with timed(f"{options.stores} stores write and sync at once, {options.rounds} times"):
            list(pool.map(live, range(options.stores)))
        with timed("then each syncs once more"):
            list(pool.map(lambda box: hub(box, "sync"), boxes))
    states = [box.sql("SELECT uid, text, status FROM notes ORDER BY uid") for box in boxes]
    distinct = {hashlib.sha256(repr(state).encode()).digest() for state in states}
    is_right = len(distinct) == 1 and {row[0] for row in states[0]} == written - removed
    print(f"{len(states[0]):,} notes in each of {len(distinct)} distinct state(s): converged is {is_right}")
    return is_right


def bulk(server, root, count):
    server.sql("memory", "TRUNCATE memorywhale.feeds, memorywhale.claims CASCADE")
    sender, receiver = machine(root, "sender"), machine(root, "receiver")

    def run(number):
        command, output = f"make t{number}", "".join(f"built part {number}.{line}\n" for line in range(20))
        passage = Passage(output, command, size=len(output))
        fields = {"machine": "sender", "project": "api", "exit_code": 0, "started_at": 1000 * number}
        return Run(uid=new_uid(), command=command, passages=[passage], errors=[], **fields)

    with closing(Store(sender.data)) as store:
        for start in range(0, count, 2000):
            merge(store, Batch(list(map(run, range(start, min(start + 2000, count))))))
    with timed(f"send {count:,} runs with their output"):
        sent = hub(sender, "join", server.dsn("alice"), "--project=api", "--with-output", "--yes")["sent"]
    with timed("receive them"):
        received = hub(receiver, "join", server.dsn("bob"))["received"]
    with timed("a sync with nothing new"):
        hub(sender, "sync")
    return sent == received == count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("stores", 20), ("rounds", 5), ("notes", 50), ("runs", 20_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    server = Server()
    try:
        with tempfile.TemporaryDirectory(prefix="mwb") as root:
            hub(machine(root, "admin"), "init", server.dsn(ADMIN))
            results = [converge(server, root, options), bulk(server, root, options.runs)]
    finally:
        server.stop()
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
