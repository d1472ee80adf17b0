"""How long `mw import` and `atuin import` take over the same shell history.

usage: python benchmarks/importing.py [--lines N] [--shell zsh|bash]

Both programs are taken from beside the Python that runs this, and get a home directory of their own.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_HABITS = (
    "ls|ls -la|git status|git diff|git pull|git push|cd ..|make|make test|pytest -q|npm test|npm run dev|"
    "docker ps|docker compose up -d|cargo build|clear|git log --oneline|kubectl get pods|htop|cd -"
)
_SHAPES = (
    "vim src/{0}/{1}.py",
    "cd ~/work/{0}-{1}",
    "git commit -m 'Fix the {0} when {1} is {2}'",
    "git checkout -b feature/{0}-{3}",
    "grep -rn {0}{4} src/{1}",
    "pytest tests/test_{0}.py::test_{1}_{2} -x",
    "kubectl logs {0}-{3:x} -n {1}",
    "ssh deploy@{0}{3}.example.com",
    "curl -s https://api.example.com/v1/{0}/{3} | jq .{1}",
    "docker run --rm -it {0}/{1}:{3}",
    "kill {3}",
    "cat /var/log/{0}/{1}.log | tail -n 50",
)


def commands(count: int) -> Iterator[str]:
    """Four in ten are habits, three repeat a recent line, and three are new. One in 500 has a secret."""
    chance = random.Random(8)
    syllables = [a + b for a in "bcdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "ar", "en")]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(20_000)]
    habits = _HABITS.split("|")
    recent = list(habits)
    for _ in range(count):
        kind = chance.random()
        if kind < 0.4:
            yield chance.choice(habits)
        elif kind < 0.7:
            yield recent[-1 - int(chance.expovariate(0.02)) % len(recent)]
        elif kind < 0.702:
            yield f"export API_TOKEN={chance.getrandbits(128):x}"
        else:
            a, b, c = (words[int(len(words) * chance.random() ** 3)] for _ in range(3))
            recent.append(chance.choice(_SHAPES).format(a, b, c, chance.randrange(99_999), b.title()))
            yield recent[-1]


def write_history(path: Path, shell: str, count: int) -> None:
    chance, second = random.Random(9), int(time.time()) - 200 * count
    with path.open("w") as file:
        for command in commands(count):
            second += chance.randint(1, 300)
            file.write(f": {second}:0;{command}\n" if shell == "zsh" else f"#{second}\n{command}\n")


def timed(label: str, home: Path, history: Path, program: str, *arguments: str) -> tuple[float, str]:
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "HISTFILE": str(history)}
    environment |= {"MEMORYWHALE_DATA_DIR": str(home / "mw"), "MEMORYWHALE_NO_DAEMON": "1"}
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [Path(sys.executable).with_name(program), *arguments]
    child = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert child.stdout
    output = child.stdout.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    seconds, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert status == 0, f"{label} failed"
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{label:<18} {seconds:7.2f} s {cpu:7.2f} s of CPU {usage.ru_maxrss >> 10:6} MiB", flush=True)
    return seconds, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--shell", choices=("zsh", "bash"), default="zsh")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        history = home / f".{options.shell}_history"
        write_history(history, options.shell, options.lines)
        theirs, _ = timed("atuin import", home, history, "atuin", "import", options.shell)
        ours, report = timed("mw import", home, history, "mw", "import", str(history), "--json")
        _, hits = timed("mw search", home, history, "mw", "search", "kubectl logs", "--json")
        timed("mw import again", home, history, "mw", "import", str(history))
        assert json.loads(hits)
        size = (home / "mw/store.db").stat().st_size
        print(f"{theirs / ours:.1f} times as fast; the store has {size >> 20} MiB")
        print(report, end="")


if __name__ == "__main__":
    main()
