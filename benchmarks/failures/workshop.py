"""A temporary HOME with projects in it, and recorded terminals to work on them."""

import os
import re
import select
import shutil
import subprocess
import time
from pathlib import Path

from corpus import HERE
from msgspec import Struct
from terminal import Contender, Terminal

# Prompts are numbered, so that a redrawn one is never taken for the next.
BASHRC = "PS1='ready$((++prompts)):$?> '\n"
# Clones have a URL as their origin, as real ones do. Git turns it into a local path.
FORGE = "https://git.example.org/dev/"
GITCONFIG = """[user]
name = Dev
email = dev@example.org
[init]
defaultBranch = main
[core]
pager = cat
editor = true
[url "{home}/remotes/"]
insteadOf = {forge}
"""
IGNORED = ".venv node_modules build target dist out __pycache__ .pytest_cache *.o *.a *.so /app .env .apt"
ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\].*?(\x07|\x1b\\)|[()].|[=>78])", re.DOTALL)
LINE_ACCEPTED = "\x1b[?2004l"
FIRST_COLUMN = "\x1b[1G"  # npm erases its spinner so


class Outcome(Struct):
    command: str
    exit_code: int
    output: str
    hint: str


class Workshop(Contender):
    def __init__(self, root):
        super().__init__("mw-direct", root, "bash")
        (self.home / ".bashrc").write_text(BASHRC)
        (self.home / ".gitconfig").write_text(GITCONFIG.format(home=self.home, forge=FORGE))
        self.env |= {
            "MEMORYWHALE_DATA_DIR": str(root / "data"),
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "CARGO_NET_OFFLINE": "true",
            "GOCACHE": os.environ.get("GOCACHE", str(self.home / ".cache/go-build")),
            "GOPROXY": "off",
            "GOTOOLCHAIN": "local",
            "CGO_ENABLED": "0",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.home / "wheels"),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "VIRTUAL_ENV_DISABLE_PROMPT": "1",
            "npm_config_offline": "true",
            "npm_config_audit": "false",
            "npm_config_update_notifier": "false",
            "DOCKER_HOST": f"unix://{self.home}/docker.sock",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "file",
        }

    def script(self, directory, text):
        """Unrecorded: this is how things stood before the developer came."""
        argv = ["bash", "-ec", f". {HERE}/setup.sh\n{text}"]
        done = subprocess.run(argv, env=self.env, cwd=directory, capture_output=True, text=True, timeout=120)
        if done.returncode:
            raise RuntimeError(f"{text}: {done.stdout}{done.stderr}")

    def lay_out(self, project, occasion, uncommitted=()):
        """Puts the occasion's files in the project, in another checkout of it or in another repository."""
        directory = self.home / "src" / project
        if occasion.at != "same":
            number = len(list(self.home.glob(f"work/{project}-*"))) + 2
            directory = self.home / "work" / f"{project}-{number}"
        directory.mkdir(parents=True, exist_ok=True)
        if occasion.at == "checkout":
            self.script(directory, f"git clone -q {FORGE}{project}.git .")
        for path in directory.iterdir():
            if path.name != ".git":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        common = {"README.md": f"# {directory.name}\n", ".gitignore": IGNORED.replace(" ", "\n") + "\n"}
        drafts = {path: occasion.files[path].partition("\n")[0] + "\n" for path in uncommitted}
        write(directory, common | occasion.files | drafts)
        self.script(directory, f"publish {FORGE}")
        write(directory, {path: occasion.files[path] for path in drafts})
        if occasion.setup:
            self.script(directory, occasion.setup)
        return directory


def write(directory, files):
    for path, text in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(text)


class Shell(Terminal):
    def __init__(self, workshop):
        super().__init__(workshop)
        self.home, self.prompts = workshop.home, 0
        self._until_prompt()

    def _until_prompt(self):
        self.prompts += 1
        seen = b""
        while not (prompt := re.search(rb"ready%d:(\d+)> " % self.prompts, seen)):
            if not select.select([self.master], [], [], 180)[0]:
                raise TimeoutError(seen)
            seen += os.read(self.master, 1 << 16)
        return seen[: prompt.start()].decode(errors="replace"), int(prompt[1])

    def enter(self, command, pause=0.0):
        time.sleep(pause)
        os.write(self.master, command.encode() + b"\r")
        shown, exit_code = self._until_prompt()
        text = ESCAPE.sub("", shown.partition(LINE_ACCEPTED)[2].replace(FIRST_COLUMN, "\r"))
        lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.rstrip().split("\n")]
        hint = lines.pop() if lines[-1].startswith("mw: ") else ""
        return Outcome(command, exit_code, "\n".join(lines), hint)

    def meet(self, directory, occasion, pause):
        self.enter(f"cd ~/{directory.relative_to(self.home)}")
        if occasion.enter:
            self.enter(occasion.enter)
        outcome = self.enter(occasion.run, pause)
        if not re.search(occasion.shows, outcome.output):
            raise RuntimeError(f"{occasion.run} did not show {occasion.shows}:\n{outcome.output}")
        return outcome
