"""Times `mw hint`, the hint at the prompt and an agent's hook beside atuin's, on a store of `mw bench`.

It adds runs, so give it a copy. mw, atuin and python are taken from the PATH.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from uuid import uuid4

from terminal import PROMPT, Contender, Terminal, time_process

PASSING = "".join(f"tests/test_{n}.py ....... [{n * 5}%]\n" for n in range(20)) + "140 passed in 2.31s"
HOOK = ["mw-remember", "--from-hook", "claude"]


def missing(module):
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n'
    return f"{trace}ModuleNotFoundError: No module named '{module}'"


def payloads(command, output, code):
    """Claude Code's, before and after."""
    call = {"session_id": "bench", "cwd": "/tmp", "tool_name": "Bash", "tool_use_id": f"toolu_{uuid4().hex}"}
    call |= {"tool_input": {"command": command}}
    if code:
        after = {"hook_event_name": "PostToolUseFailure", "error": f"Exit code {code}\n{output}"}
    else:
        after = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": output, "stderr": ""}}
    return json.dumps(call | {"hook_event_name": "PreToolUse"}), json.dumps(call | after | {"duration_ms": 9})


def teach(mw, module, times):
    story = [("python a.py", missing(module), 1), ("ls", "a.py", 0), ("python a.py", missing(module), 1)]
    story += [(f"pip install {module}", "Successfully installed", 0), ("python a.py", "", 0)]
    for step in story * times:
        subprocess.run(HOOK, input=payloads(*step)[1].encode(), env=mw.env, capture_output=True)
    assert b"fix: pip install" in mw.call("mw", "hint", missing(module).splitlines()[-1])


def measure(mw, atuin, rounds):
    times, given, numbers = defaultdict(list), mw.home / "payload", count()

    def timed(contender, argv, payload=""):
        given.write_text(payload)
        time.sleep(0.03)
        return time_process(contender, argv, given)

    for _ in range(rounds):
        times["python -c pass"].append(timed(mw, ["python", "-c", "pass"]))
        new = f"new{next(numbers)}x{uuid4().hex[:4]}"
        for kind, module in (("new error", new), ("fixed once", "once"), ("fixed 20 times", "often")):
            times[f"mw hint, {kind}"].append(timed(mw, ["mw", "hint", missing(module).splitlines()[-1]]))
            after = payloads(f"python {uuid4().hex}.py", missing(module), 1)[1]
            times[f"hook, {kind}"].append(timed(mw, HOOK, after))
        both = payloads("pytest", PASSING, 0)
        times["hook, success"].append(timed(mw, HOOK, both[1]))
        times["atuin's two hooks"].append(
            sum(timed(atuin, ["atuin", "hook", "claude-code"], each) for each in both)
        )
    return times


def at_the_prompt(mw, rounds):
    """Each terminal gives a hint once, so each round opens one."""
    times = defaultdict(list)
    for _ in range(rounds):
        terminal = Terminal(mw)
        terminal.time(b"", PROMPT)
        terminal.type(b"fail() { printf \"ModuleNotFoundError: No module named '%s'\\n\" $1; false; }\r")
        for kind, line in (("success", "true"), ("new error", "fail x"), ("fixed 20 times", "fail often")):
            time.sleep(0.05)
            times[f"prompt, {kind}"].append(terminal.run(line) * 1e3)
        terminal.close()
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a copy of a store that `mw bench --keep` made")
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="mwb") as root:
        mw, atuin = Contender("mw-direct", Path(root), "bash"), Contender("atuin", Path(root), "bash")
        mw.env["MEMORYWHALE_DATA_DIR"] = str(options.directory.resolve())
        atuin.env["ATUIN_SESSION"] = "0" * 32
        mw.call("mw", "daemon", "start")
        try:
            teach(mw, "once", 1)
            teach(mw, "often", 20)
            times = measure(mw, atuin, options.rounds) | at_the_prompt(mw, options.rounds // 4)
        finally:
            mw.stop_daemon()
            atuin.stop_daemon()
    print(f"{'ms':28}{'median':>8}{'p95':>8}")
    for kind, some in sorted(times.items()):
        print(f"{kind:28}{median(some):8.1f}{quantiles(some, n=20, method='inclusive')[-1]:8.1f}")


if __name__ == "__main__":
    main()
