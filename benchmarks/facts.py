"""Times the queries of mw fact, mw skill and mw asset as whole processes, with the daemon running.

One store has generated facts, and another as many skills and assets. mw is taken from the PATH.
"""

import argparse
import random
import shlex
import sys
import tempfile
from pathlib import Path
from statistics import median

import msgspec
from memorywhale.core.ids import Ref
from memorywhale.core.paths import DataDir
from memorywhale.ingest import saving
from memorywhale.knowledge import links
from memorywhale.knowledge.assets import governing
from memorywhale.knowledge.facts import adding, conflicts
from memorywhale.knowledge.remembering import Origin, insert_note
from memorywhale.knowledge.writing import writing
from memorywhale.store.database import Store
from terminal import Contender, time_process

START, MINUTE = 1_700_000_000_000, 60_000
RANDOM = random.Random(1)
WORDS = [
    "".join(RANDOM.choice("bdfgklmnprstvz") + RANDOM.choice("aiou") for _ in range(3)) for _ in range(5000)
]
NAMES = ["Alice Chen"] + [f"{RANDOM.choice(WORDS)} {RANDOM.choice(WORDS)}".title() for _ in range(10_000)]
FACT_QUERIES = """
fact recall 'what do I prefer' --user u1
fact recall 'which port is the staging service on'
fact recall 'staging port' --world team3/app1
fact recall
fact recall 'what did I prefer' --mode historical --valid-time 2023-12-01
fact recall 'where is Alice Chen' --mode associative
fact recall 'staging port' --mode world_grounded
fact recall 'staging port' --user nobody
fact explain n:500
fact timeline 'Alice Chen' --valid-time 2023-12-01 --recorded-time 2023-12-01
fact worlds
fact entities 'Alice Chan'
fact entities
search 'staging port'
memory list
fact add 'I prefer tea'
"""
ASSET_QUERIES = """
skill match 'run the release checklist' --agent agent7
skill list
asset list
asset list --status failed
asset loadout 'review architecture' --agent agent7
asset loadout 'review architecture' --agent agent7 --include-unbound
asset manifest agent7 --query 'review architecture' --json
skill create --name a --description b --triggers c --instructions-json '["d"]'
"""


def words(count):
    return " ".join(RANDOM.choices(WORDS, k=count))


def add_fact(store, writer, number):
    name = NAMES[0] if RANDOM.random() < 0.02 else RANDOM.choice(NAMES)
    shapes = (f"I prefer {words(1)} as my {words(1)}", f"{name} moved to {words(1).title()}")
    shapes += (f"The staging port of {words(1)} is {number}", f"{name} said that {words(8)}")
    text, world = shapes[number % 4], f"team{RANDOM.randrange(10)}/app{RANDOM.randrange(5)}"
    statement = adding.Statement(text=text, world=world, user=f"u{number % 5}", external=number % 50 == 0)
    details = msgspec.to_builtins(adding.details_for(store, writer, statement, text))
    times = dict.fromkeys(("created_at", "valid_from"), START + number * MINUTE)
    note_id = insert_note(store, writer, text, Origin(), "fact", details, **times | fresh(number, writer))
    conflicts.reconcile(store, writer, note_id)
    if number % 50 == 2:
        links.add_link(store, writer, Ref("note", note_id - 2), Ref("note", note_id), links.GROUNDS)


def fresh(number, writer):
    return {"created_at": writer.now} if number % 50 == 0 else {}


def add_asset(store, writer, number):
    fields = {"asset_id": f"a{number}", "type": "llm_wiki", "name": words(2), "owner_id": "dev"}
    fields |= {"description": f"{RANDOM.choice(('review', 'architecture', 'release'))} {words(6)}"}
    fields |= {"source_type": "docs", "content_ref": "docs/", "status": "approved", "visibility": "project"}
    if number % 3:
        fields["bindings"] = [{"target_id": f"agent{number % 25}", "priority": RANDOM.random()}]
    if number % 2:
        steps = [f"run {words(5)}", words(8)]
        fields |= {"type": "skill", "skill": {"triggers": [f"{words(1)} checklist"], "instructions": steps}}
    governing._write(store, writer, Origin(), None, fields, None)


def measure(home, add, queries, options):
    contender = Contender(f"mw-{add.__name__}", home, "bash")
    contender.env["MEMORYWHALE_DATA_DIR"] = str(contender.home / "data")
    store = Store(DataDir(contender.env["MEMORYWHALE_DATA_DIR"]))
    with writing(store) as writer:
        for number in range(options.notes):
            add(store, writer, number)
    saving.index_all(store)
    store.close()
    cases = [
        [sys.executable, "-c", "pass"],
        *(["mw", *shlex.split(line)] for line in queries.strip().split("\n")),
    ]
    try:
        contender.call("mw", "daemon", "start")
        rounds = [[time_process(contender, argv) for argv in cases] for _ in range(options.rounds)]
    finally:
        contender.stop_daemon()
    for argv, times in zip(cases, zip(*rounds, strict=True), strict=True):
        print(f"{median(times):6.0f} ms median {min(times):6.0f} best  {shlex.join(argv)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=15)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        measure(Path(root), add_fact, FACT_QUERIES, chosen)
        measure(Path(root), add_asset, ASSET_QUERIES, chosen)
