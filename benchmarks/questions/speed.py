"""Times `mw search QUESTION`, whole process, on a large store of made-up turns. See README.md."""

import argparse
import os
import random
import re
import statistics
import subprocess
import time
from collections import Counter
from itertools import accumulate
from pydoc_data.topics import topics

import msgspec
from memorywhale.chats.given import import_session
from memorywhale.core.paths import DATA_DIR_VARIABLE, DataDir
from memorywhale.store.database import Store
from run import conversations, load, part_of

TURNS_EACH = 250
YEAR_MS = 365 * 86_400_000


def fill(store, every, turns):
    """Words by Zipf's law, with the questions' own among the commonest few thousand."""
    chance = random.Random(1)
    said = " ".join(message["content"] for each in every for message in each.messages)
    counts = Counter(re.findall("[a-z]+", f"{said * 8} {' '.join(topics.values())}".lower()))
    words = [word for word, _ in counts.most_common()]
    words += ["".join(chance.choices("abcdefghiklmnoprstuw", k=7)) for _ in range(50_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in range(turns // TURNS_EACH):
        at = int(time.time() * 1000) - 3 * YEAR_MS + 3 * YEAR_MS * number * TURNS_EACH // turns
        messages = [
            {
                "role": ("user", "assistant")[turn % 2],
                "content": " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(5, 60))),
                "at": at + turn * 60_000,
            }
            for turn in range(TURNS_EACH)
        ]
        import_session(
            store, msgspec.json.encode({"session_id": f"noise-{number}", "messages": messages}), "/"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a data directory, which is filled if it is new")
    parser.add_argument("--turns", type=int, default=500_000)
    options = parser.parse_args()
    every, store = list(conversations()), Store(DataDir(options.folder))
    if not store.row("SELECT 1 FROM turns LIMIT 1"):
        load(store, every)
        fill(store, every, options.turns)
    environment = os.environ | {DATA_DIR_VARIABLE: options.folder}

    def mw(*arguments):
        started = time.perf_counter()
        printed = subprocess.run(["mw", *arguments], env=environment, capture_output=True, check=True).stdout
        return 1000 * (time.perf_counter() - started), printed

    asked = [(q, each.id) for each in every for q in each.questions if part_of(q) == "tuning"]
    mw("daemon", "start")
    try:
        results = [(*mw("search", "--json", "--limit", "10", q), wanted) for q, wanted in asked * 3]
    finally:
        mw("daemon", "stop")
    cuts = statistics.quantiles([ms for ms, _, _ in results], n=20)
    found = sum(f'"conversation":"{wanted}"'.encode() in printed for _, printed, wanted in results)
    print(f"{store.value('SELECT count(*) FROM turns')} turns: p50 {cuts[9]:.0f} ms, p95 {cuts[18]:.0f} ms")
    print(f"recall@10 {found / len(results):.2f}")


if __name__ == "__main__":
    main()
