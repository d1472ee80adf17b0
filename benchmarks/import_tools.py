"""Imports of other memory tools' files: `python benchmarks/import_tools.py [ROWS] [SOURCE]...`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from memory_tools import Foreign, Hydrograph, T, Whale, decision, save_decision


def memorywhale(path, rows):
    whale = Whale(path, 17)
    whale.sql("BEGIN")
    for n in range(rows):
        place = f"/work/project{n // 200 % 20}"
        if n % 20 == 0:
            whale.note(n * 30, f"Service {n} needs its cache cleared after an upgrade")
        elif n % 10 == 1:
            error = f"Traceback (most recent call last):\nModuleNotFoundError: No module named 'm{n % 997}'\n"
            whale.run(n * 30, "python", f"job{n // 10 % 50}.py", exit_code=1, stderr=error, cwd=place)
        elif n % 10 == 3:
            whale.run(n * 30, "python", f"job{n // 10 % 50}.py", stdout=f"done {n}\n", cwd=place)
        else:
            whale.run(n * 30, "make", f"part{n % 300}", stdout=f"compiling unit {n}\n" * 20, cwd=place)
    whale.sql("COMMIT")


def whyline_database(path, rows):
    database = Foreign(path)
    database.sql("BEGIN")
    for n in range(rows):
        save_decision(database, decision(n))
    database.sql("COMMIT")


def whyline_json(path, rows):
    with open(path, "w") as file:
        file.write('{"schemaVersion": 1, "memories": [')
        file.writelines("," * bool(n) + json.dumps(decision(n), indent=2) for n in range(rows))
        file.write("]}")


def longmemory(path, rows):
    graph = Hydrograph(path)
    graph.sql("BEGIN")
    for n in range(rows):
        graph.node(f"n{n}", f"Service{n // 2} is in Region{n}", n, status="active" if n % 2 else "superseded")
        if n % 2:
            graph.edge(f"n{n}", "supersedes", f"n{n - 1}")
    graph.sql("COMMIT")


def longmemory_jsonl(path, rows):
    records = (
        {"id": f"m{n}", "content": f"Service{n} is in Region{n % 9}", "time": T + n} for n in range(rows)
    )
    with open(path, "w") as file:
        file.writelines(f"{json.dumps(each)}\n" for each in records)


def timed(source, home):
    environment = {"HOME": home, "MEMORYWHALE_DATA_DIR": f"{home}/data", "MEMORYWHALE_NO_DAEMON": "1"}
    start, mw = time.monotonic(), Path(sys.executable).with_name("mw")
    child = subprocess.Popen([mw, "import", "--json", source], env=environment, stdout=subprocess.PIPE)
    (report,) = json.loads(child.stdout.read())
    usage = os.wait4(child.pid, 0)[2]
    megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    spent = f"{time.monotonic() - start:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s CPU)"
    return f"{sum(report['added'].values()):,} added in {spent}, {megabytes} MB"


if __name__ == "__main__":
    for make in (memorywhale, whyline_database, whyline_json, longmemory, longmemory_jsonl):
        if make.__name__ in (sys.argv[2:] or [make.__name__]):
            with tempfile.TemporaryDirectory() as home:
                make(source := f"{home}/source", int(sys.argv[1]) if sys.argv[1:] else 100_000)
                print(f"{make.__name__}: {timed(source, home)}; again {timed(source, home)}", flush=True)
