"""Kills recorder, daemon or both at random moments, then checks the store against what the screen showed."""

import contextlib
import os
import random
import re
import select
import time
from collections import Counter

import psutil
from memorywhale.ipc import client
from sandbox import eventually

SECRET = "Zq7chaos9Secret4Value2Planted"
VICTIMS = ["keeper", "relay", "recorder", "daemon", "worker", "daemon and worker", "everything"]
LINE = re.compile(r"line (\d+)\.(\d+) [a-z]+ ")
MARKER = re.compile(r"\[GAP: .*|\[TRUNCATED: .*")


def write_source(box, round_number, count):
    """Numbered, coloured lines, some with a secret and some long enough to wrap."""
    endings = ["ok"] * 20 + [
        f"ghp_{SECRET}",
        f"password={SECRET}",
        f"https://me:{SECRET}@host/",
        "wide " * 30,
    ]
    rng = random.Random(round_number)
    lines = (
        f"line {round_number}.{n} \x1b[32mbuilding\x1b[0m {rng.choice(endings)} .\n" for n in range(count)
    )
    box.write("source", "".join(lines))


def read_for(terminal, seconds):
    shown, deadline = bytearray(), time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0 and select.select(
        [terminal.child.child_fd], [], [], left
    )[0]:
        try:
            shown += os.read(terminal.child.child_fd, 1 << 16)
        except OSError:
            break
    return shown


def kill(box, terminal, victims):
    chosen = []
    with contextlib.suppress(psutil.NoSuchProcess):
        if victims in ("relay", "recorder", "everything"):
            chosen.append(terminal.relay())
        if victims in ("keeper", "recorder", "everything"):
            chosen.append(terminal.process)
        if ("daemon" in victims or victims in ("worker", "everything")) and (answer := client.ping(box.data)):
            daemon = psutil.Process(int(answer["pid"]))
            chosen += [daemon] * (victims != "worker") + daemon.children() * (victims != "daemon")
    for process in chosen:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def play_round(box, seed, round_number, shells):
    """Returns counts of what happened. Fails if a line was lost or doubled, or a secret left."""
    rng = random.Random(f"{seed}.{round_number}")
    flood, capped, victims = rng.random() < 0.5, rng.random() < 0.2, rng.choice(VICTIMS)
    write_source(box, round_number, 150_000 if flood else 400)
    terminal = box.shell(
        rng.choice(shells), env={"MEMORYWHALE_MAX_CAPTURE_BYTES": "300000"} if capped else {}
    )
    trickle = """sh -c 'while IFS= read -r l; do printf "%s\\n" "$l"; sleep 0.001; done <source'"""
    terminal.send(f"{'cat source' if flood else trickle}\r")
    shown = read_for(terminal, rng.uniform(0, 0.2 if flood else 0.8))
    kill(box, terminal, victims)
    if victims not in ("keeper", "recorder", "everything"):
        shown += read_for(terminal, rng.uniform(0, 0.5))
        kill(box, terminal, rng.choice(VICTIMS[3:6]))
        shown += read_for(terminal, rng.uniform(0, 0.3))
        kill(box, terminal, "keeper")
    shown += read_for(terminal, 5)
    terminal.child.close(force=True)
    # Nothing is asked of the product but that someone uses it again.
    eventually(
        lambda: (
            box.call("mw", "list").returncode == 0
            and not [n for n in os.listdir(box.data.journal) if "." not in n]
        ),
        60,
    )

    box.call("mw", "list")  # may mention a frame that the kill tore
    counts = check(box, shown.decode(errors="replace"), capped)
    assert not box.files_holding(SECRET[4:])
    assert SECRET[4:].encode() not in box.stored_text()
    assert box.sql("PRAGMA quick_check") == [("ok",)]
    box.text("mw", "rm", str(box.json("list")[0]["id"]))
    return counts + Counter({"rounds": 1, "floods": flood, victims: 1})


def check(box, shown, capped):
    # A killed relay may take unshown bytes with it, and the screen then joins two halves into a false line.
    printed = set((box.home / "source").read_text().splitlines())
    whole_lines = (line[line.find("line ") :] for line in shown.split("\r\n")[:-1])
    shown_numbers = {int(line.split()[1].partition(".")[2]) for line in whole_lines if line in printed}
    (session,) = box.json("list")
    assert session["status"] == "interrupted"
    runs = box.runs()
    assert [run["status"] for run in runs] in ([], ["finished"], ["interrupted"])
    stored, gaps = [], set()
    for line in box.output(runs[0]).split("\n") if runs else ():
        if MARKER.fullmatch(line):
            assert capped or line.startswith("[GAP")
            gaps.add(len(stored))
        elif found := LINE.match(line):
            stored.append(int(found[2]))
    assert stored == sorted(set(stored)), "a line is doubled or out of order"
    missing = shown_numbers - set(stored)
    in_gaps = len(missing)
    bounds = [-1, *stored, max(shown_numbers, default=0) + 1]
    for at in gaps:
        missing -= set(range(bounds[at] + 1, bounds[at + 1]))
    assert not missing, f"shown but not stored: {sorted(missing)[:10]}"
    kind = "past the cap" if capped else "beside a gap"
    return Counter(
        {
            "lines shown": len(shown_numbers),
            f"lines {kind}": in_gaps,
            f"rounds with lines {kind}": in_gaps > 0,
        }
    )
