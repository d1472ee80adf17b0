"""Many terminals at once."""

import json
import os
import select
import threading
import time
from pathlib import Path
from statistics import median

import psutil
from terminal import PROMPT, Contender, Terminal, settle, time_process, write_log

# Prints 100 kB of numbered lines a second, for as many seconds as it is told.
PRINTER = """import sys, time
start = time.monotonic()
lines = open(sys.argv[1]).read().splitlines()
for tick in range(int(sys.argv[3]) * 10):
    numbers = range(tick * 130, (tick + 1) * 130)
    print("\\n".join(f"{sys.argv[2]}.{n} {lines[n % len(lines)]}" for n in numbers), flush=True)
    time.sleep(max(0, start + (tick + 1) / 10 - time.monotonic()))
"""


def crowd(root, options):
    """Fifty terminals, idle and then each printing 100 kB/s."""
    write_log(log := root / "build.log", 2, options.seed)
    (root / "printer.py").write_text(PRINTER)
    mw, seconds = Contender("mw", root, "bash"), 20
    daemon = psutil.Process(json.loads(mw.call("mw", "daemon", "start", "--json"))["pid"])
    terminals = [Terminal(mw) for _ in range(50)]
    try:
        for terminal in terminals:
            terminal.time(b"", PROMPT)
            terminal.run("true")
        settle()
        recorders = [each for terminal in terminals for each in psutil.Process(terminal.pid).children(True)]
        ours = [each for each in (daemon, *daemon.children(), *recorders) if each.name().startswith("mw")]

        def used():
            tasks = (task for each in ours for task in Path(f"/proc/{each.pid}/task").iterdir())
            cpu = sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
            counts = [each.io_counters() for each in ours]
            return cpu, sum(each.write_bytes for each in counts)

        before = used()
        time.sleep(seconds)
        cpu, written = (after - earlier for after, earlier in zip(used(), before, strict=True))
        print(f"idle: {cpu / seconds:.2%} of a core, {written} bytes written")

        shown, on_disk, start = [0], disk_writes(), time.perf_counter()
        for number, terminal in enumerate(terminals):
            os.write(terminal.master, f"python -IS {root}/printer.py {log} t{number} {seconds}\r".encode())
        reader = threading.Thread(target=read_until_prompts, args=(terminals, shown))
        reader.start()
        times = []
        while reader.is_alive():
            times += [time_process(mw, ["mw", "search", word]) for word in ("building", "absent", "t7.1500")]
            time.sleep(0.2)
        printing = time.perf_counter() - start
        while json.loads(mw.call("mw", "daemon", "status", "--json"))["backlog"]:
            time.sleep(0.1)
        late, times = time.perf_counter() - start - printing, sorted(times)
        print(f"busy: {shown[0] / 1e6 / printing:.1f} MB/s shown; all saved {late:.1f} s later")
        print(
            f"mw search meanwhile: median {median(times):.0f} ms, p95 {times[len(times) * 95 // 100]:.0f} ms"
        )
        settle()
        print(f"bytes written to disk per byte shown: {(disk_writes() - on_disk) / shown[0]:.2f}")
        runs = json.loads(mw.call("mw", "history", "--json", "--limit", "50"))
        outputs = (json.loads(mw.call("mw", "show", "--json", f"c:{run['id']}"))["output"] for run in runs)
        expected = list(range(seconds * 1300))
        whole = sum(
            [int(line.split()[0].split(".")[1]) for line in text.splitlines()] == expected for text in outputs
        )
        print(f"outputs stored whole: {whole} of 50")
    finally:
        for terminal in terminals:
            terminal.close()
        mw.stop_daemon()


def disk_writes():
    """The whole machine's, so nothing else should be running."""
    os.sync()
    return psutil.disk_io_counters().write_bytes


def read_until_prompts(terminals, shown):
    waiting = {terminal.master: b"" for terminal in terminals}
    while waiting:
        for master in select.select(list(waiting), [], [])[0]:
            data = os.read(master, 1 << 16)
            shown[0] += len(data)
            waiting[master] = (waiting[master] + data)[-20:]
            if waiting[master].endswith(PROMPT):
                del waiting[master]
