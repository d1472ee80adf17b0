"""Times `mw why` among generated decisions, and `mw code` on Python's standard library.

Run it in a clone of this project, whose history `mw why FILE` reads. mw is taken from the PATH.
"""

import argparse
import json
import random
import sysconfig
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from statistics import median

from terminal import Contender, time_process

WHY = ["search w0", "search w3 w40 w900", "search w0 --tag t1", "search w0 --file src/f7.py", "list", "stats"]
WHY += ["show --commit HEAD", "README.md:3", "README.md"]
CODE = ["search urlsplit", "search e", "callers urlsplit", "callees urlsplit", "impact urlsplit"]
CODE += ["callers __init__", "impact __init__"]


def decisions(count):
    """As Whyline exports them."""
    rng, words = random.Random(1), [f"w{n}" for n in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in range(count):
        fields = ("intent", "summary", "decision", "why")
        record = {name: " ".join(rng.choices(words, cum_weights=weights, k=16)) for name in fields}
        record |= {"id": f"mem_{number:016x}", "repoId": f"{number % 20:032x}", "source": "cli"}
        record |= dict.fromkeys(("createdAt", "updatedAt"), "2026-05-01T10:00:00.000Z")
        record |= {"files": [f"src/f{rng.randrange(5000)}.py"], "tags": [f"t{rng.randrange(50)}"]}
        yield record | {"commitSha": f"{rng.getrandbits(160):040x}"}


def report(mw, label, argv, rounds):
    times = [time_process(mw, argv) + (time.sleep(0.03) or 0) for _ in range(rounds)]
    print(f"{median(times):9.0f} ms  {label}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=100_000)
    with tempfile.TemporaryDirectory(prefix="mwb") as root:
        mw, export = Contender("mw-direct", Path(root), "bash"), Path(root, "export.json")
        export.write_text(json.dumps(list(decisions(parser.parse_args().decisions))))
        library = ["mw", "code", "index", sysconfig.get_path("stdlib")]
        try:
            report(mw, "mw why import", ["mw", "why", "import", str(export)], 1)
            report(mw, "mw code index", library, 1)
            report(mw, "mw code index, unchanged", library, 3)
            mw.call("mw", "daemon", "start")
            report(mw, "python -c pass", ["python", "-c", "pass"], 15)
            for words in WHY:
                report(mw, f"mw why {words}", ["mw", "why", *words.split()], 15)
            for words in CODE:
                report(mw, f"mw code {words}", ["mw", "code", *words.split(), "--root", library[-1]], 15)
        finally:
            mw.stop_daemon()


if __name__ == "__main__":
    main()
