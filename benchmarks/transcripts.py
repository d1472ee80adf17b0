"""Times `mw index` beside `atuin threads import` on Claude Code transcripts that are made from a seed.

The files that the agent reads and edits are those of Python's standard library, and its prose is their
comments. mw and atuin are taken from the PATH.
"""

import argparse
import base64
import json
import os
import random
import re
import subprocess
import sysconfig
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from terminal import Contender

TOOLS = {"Bash": 40, "Read": 27, "Edit": 16, "Grep": 12, "Write": 3, "WebFetch": 2}


class Material:
    def __init__(self):
        paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        self.files = {path.name: path.read_text(errors="replace").splitlines() for path in paths}
        self.files = {name: lines for name, lines in self.files.items() if len(lines) > 60}
        self.names = list(self.files)
        comments = (
            re.match(r"\s*# ([A-Za-z].{30,})", line) for lines in self.files.values() for line in lines
        )
        self.sentences = [found[1] for found in comments if found]


class Session:
    def __init__(self, material, chance, began):
        self.material, self.chance, self.at, self.lines, self.parent = material, chance, began, [], None
        self.id, self.cwd = self.uuid(), f"/home/dev/project{chance.randrange(20)}"

    def uuid(self):
        return str(UUID(int=self.chance.getrandbits(128), version=4))

    def size(self, median, most):
        return max(1, min(most, round(median * self.chance.lognormvariate(0, 1.1))))

    def prose(self, median):
        return " ".join(self.chance.choices(self.material.sentences, k=self.size(median, 80)))

    def noise(self, size):
        return base64.b64encode(self.chance.randbytes(size)).decode()

    def add(self, kind, **fields):
        self.at += self.chance.uniform(0.2, 6)
        stamp = datetime.fromtimestamp(self.at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record = {"parentUuid": self.parent, "isSidechain": False, "userType": "external", "cwd": self.cwd}
        record |= {"sessionId": self.id, "version": "2.1.42", "gitBranch": "main", "type": kind, **fields}
        self.parent = self.uuid()
        self.lines.append(
            json.dumps(record | {"uuid": self.parent, "timestamp": stamp}, separators=(",", ":"))
        )

    def answer(self, *blocks):
        """One response, a line for each block."""
        count = self.chance.randrange
        usage = {"input_tokens": count(10), "cache_creation_input_tokens": count(3000)}
        usage |= {
            "cache_read_input_tokens": count(150_000),
            "output_tokens": count(900),
            "service_tier": "standard",
        }
        message = {
            "model": "claude-sonnet-4-5",
            "id": f"msg_{self.uuid()}",
            "type": "message",
            "role": "assistant",
        }
        thinking = {"type": "thinking", "thinking": self.prose(6), "signature": self.noise(900)}
        request = f"req_{self.uuid()}"
        for block in [thinking] * (self.chance.random() < 0.4) + list(blocks):
            self.add("assistant", message=message | {"content": [block], "usage": usage}, requestId=request)

    def exchange(self):
        prompt = [{"type": "text", "text": self.prose(2)}]
        if self.chance.random() < 0.02:
            image = {"type": "base64", "media_type": "image/png", "data": self.noise(150_000)}
            prompt.append({"type": "image", "source": image})
        self.add("file-history-snapshot", snapshot={name: self.uuid() for name in self.material.names[:12]})
        self.add("user", message={"role": "user", "content": prompt})
        for _ in range(self.size(5, 40)):
            (tool,) = self.chance.choices(list(TOOLS), list(TOOLS.values()))
            given, output, facts = self.use(tool)
            call = {"type": "tool_use", "id": f"toolu_{self.uuid()}", "name": tool, "input": given}
            self.answer(*[{"type": "text", "text": self.prose(1)}] * (self.chance.random() < 0.4), call)
            for _ in range(self.size(1, 10)):
                self.add(
                    "progress",
                    toolUseID=call["id"],
                    data={"type": "bash_progress", "fullOutput": output[:3000]},
                )
            result = {"tool_use_id": call["id"], "type": "tool_result", "content": output}
            result["is_error"] = isinstance(facts, str)
            self.add("user", message={"role": "user", "content": [result]}, toolUseResult=facts)
        self.answer({"type": "text", "text": self.prose(8)})

    def use(self, tool):
        """Its input, its answer, and the client's own record of the answer."""
        chance, name = self.chance, self.chance.choice(self.material.names)
        lines, path = self.material.files[name], f"{self.cwd}/src/{name}"
        start = chance.randrange(len(lines) - 50)
        if tool == "Bash":
            return self.command(name, lines[start : start + self.size(12, 400)])
        if tool == "Read":
            shown = lines[start : start + self.size(100, 2000)]
            output = "\n".join(f"{number:>6}→{line}" for number, line in enumerate(shown, start + 1))
            return {"file_path": path}, output, {"type": "text", "file": {"content": "\n".join(shown)}}
        if tool == "Edit":
            old = "\n".join(lines[start : start + self.size(6, 50)])
            given = {"file_path": path, "old_string": old, "new_string": f"{old}\n    # {self.prose(1)}"}
            return (
                given,
                f"The file {path} has been updated.",
                given | {"originalFile": "\n".join(lines[:600])},
            )
        if tool == "Write":
            given = {"file_path": path, "content": "\n".join(lines[start : start + self.size(80, 600)])}
            return given, f"File created successfully at: {path}", given | {"type": "create"}
        if tool == "Grep":
            output = "\n".join(
                f"src/{name}:{chance.randrange(900)}:{line}"
                for line in chance.sample(lines, self.size(8, 60))
            )
            return {"pattern": name[:-3], "path": self.cwd}, output, {"mode": "content", "content": output}
        return {"url": f"https://example.com/{name}"}, (output := self.prose(30)), {"result": output}

    def command(self, name, lines):
        chance, module = self.chance, name[:-3]
        tests = (f"tests/test_{module}.py::test_case_{chance.randrange(999)} PASSED" for _ in lines)
        command, output = chance.choice(
            [
                (f"pytest tests/test_{module}.py -v", "\n".join(tests)),
                (f"sed -n '{chance.randrange(900)},+{len(lines)}p' src/{name}", "\n".join(lines)),
                (f"git diff src/{name}", "\n".join(f"+{line}" for line in lines)),
                (f'git commit -am "{self.prose(1)[:60]}"', f"[main {self.uuid()[:7]}] 1 file changed"),
                (f"python -m {module} --check {chance.randrange(99)}", self.prose(2)),
                ("git status --short", f" M src/{name}"),
            ]
        )
        if command.startswith("py") and chance.random() < 0.21:
            trace = f'Traceback (most recent call last):\n  File "src/{name}", line {len(lines)}, in main'
            output = f"Exit code 1\n{trace}\nNameError: name '{module}_{chance.randrange(9)}' is not defined"
            return {"command": command}, output, f"Error: {output}"
        return {"command": command}, output, {"stdout": output, "stderr": "", "interrupted": False}


def generate(projects, megabytes, seed=1):
    material, chance, written, began = Material(), random.Random(seed), 0, 1.77e9
    while written < megabytes * 1e6:
        session = Session(material, chance, began := began + chance.uniform(0, 40_000))
        for _ in range(session.size(4, 100)):
            session.exchange()
        path = projects / session.cwd.replace("/", "-") / f"{session.id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        written += path.write_text("\n".join(session.lines) + "\n")
        os.utime(path, (session.at, session.at))


def measure(contender, *argv):
    began = time.perf_counter()
    process = subprocess.Popen(argv, env=contender.env, cwd=contender.home, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode, took = status, time.perf_counter() - began
    assert status == 0, argv
    cpu, megabytes = (
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / (1 << 20 if os.uname().sysname == "Darwin" else 1 << 10),
    )
    return f"{took:.2f} s, {cpu:.2f} s of CPU, {megabytes:.0f} MB in its largest process"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=350)
    parser.add_argument(
        "--keep", type=Path, help="a directory for the transcripts, which later runs use again"
    )
    parser.add_argument("--without-atuin", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        claude = options.keep or Path(root, "claude")
        if not claude.exists():
            generate(claude / "projects", options.megabytes)
        mw, atuin = Contender("mw-direct", Path(root), "bash"), Contender("atuin", Path(root), "bash")
        mw.env["MEMORYWHALE_NO_DAEMON"] = "1"
        for contender in (mw, atuin):
            (contender.home / ".claude").symlink_to(claude.absolute())
        print(len(list(claude.rglob("*.jsonl"))), "files")
        print("mw index:", measure(mw, "mw", "index"))
        print("mw index, unchanged:", measure(mw, "mw", "index"))
        if not options.without_atuin:
            atuin.env["ATUIN_SESSION"] = "0" * 32
            try:
                print("atuin threads import:", measure(atuin, "atuin", "threads", "import"))
            finally:
                atuin.stop_daemon()


if __name__ == "__main__":
    main()
