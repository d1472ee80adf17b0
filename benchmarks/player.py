"""Times the session and command pages, and `mw share`, on a 100 MB session and one of 10,000 commands.

python benchmarks/player.py DIRECTORY   (its store is made on the first run)
"""

import os
import random
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
os.environ["MEMORYWHALE_NO_DAEMON"] = "1"

from memorywhale.core.ids import Ref
from memorywhale.core.paths import DataDir
from memorywhale.ingest import saving
from memorywhale.ipc import frames
from memorywhale.knowledge.sharing import Sharing
from memorywhale.recorder.writer import JournalWriter
from memorywhale.serve.web.shared_page import shared_page
from memorywhale.store.database import Store
from website import Site

PAGES = (
    *("/session/1", "/session/1?part=400", "/session/1?at=4.300000", "/command/4?part=100"),
    *(f"/session/1?q={words}" for words in ("needle", "compiling", "absent", "compiling+linking", "%3D%3E")),
    *("/session/2", "/session/2?at=9000", "/command/9000"),
    *(f"/session/2?q={words}" for words in ("needle", "compiling", "absent", "compiling+linking")),
)


def record(data, commands, lines):
    chance, writer = random.Random(0), JournalWriter(data, {"cwd": "/", "shell": "/bin/sh"}, 1 << 30)
    for number in range(commands):
        writer.event(frames.START, {"command": f"make part{number}", "cwd": "/"})
        for start in range(0, lines, 500):
            writer.output(
                b"".join(
                    b"\x1b[32m%s\x1b[0m src/module%d/file%d.c with the usual flags, %d of many\r\n"
                    % (chance.choice((b"compiling", b"linking")), *chance.choices(range(999), k=2), line)
                    for line in range(start, min(start + 500, lines))
                )
            )
        writer.output(b"a needle\r\n" * (number == commands - 1))
        writer.event(frames.END, {"status": 0})
    writer.event(frames.CLOSE, {"by_itself": 1})
    writer.release()
    saving.save_all(store := Store(data))
    saving.index_all(store)


def timed(name, work, rounds=5):
    walls, cpus = [], []
    for _ in range(rounds):
        wall, cpu = time.perf_counter(), time.process_time()
        size = len(work())
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    wall, cpu = (1000 * statistics.median(each) for each in (walls, cpus))
    print(f"{name:36} {wall:6.0f} ms {cpu:6.0f} ms CPU {size / 1000:7.0f} kB")


def main():
    data = DataDir(sys.argv[1])
    if not os.path.exists(data.store):
        data.create()
        record(data, 4, 360_000)
        record(data, 10_000, 10)
    store, site = Store(data), Site(data)
    print(f"{store.value('SELECT total(size) FROM passages') / 1e6:.0f} MB of text")
    for path in PAGES:
        timed(path, lambda path=path: site.get(path).raise_for_status().content)
    site.close()
    for ref in (Ref("session", 1), Ref("session", 2)):
        timed(
            f"share {ref}",
            lambda ref=ref: shared_page(Sharing(store).memory(ref), zone=None, is_demo=False),
            1,
        )


main()
