"""A temporary HOME and data directory, and real terminals in it."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import apsw
import pexpect
import psutil
import warm
import zstandard
from memorywhale.core.paths import DataDir
from memorywhale.daemon import lifetime

BIN = Path(sys.executable).parent
PATH = f"{BIN}:{os.environ['PATH']}"
SHELLS = ["bash", "zsh", "fish"]

# Prompts are numbered, so that a redrawn one is never taken for the next.
START_UP_FILES = {
    ".bashrc": "PS1='ready$((++n))> '\n",
    ".zshenv": "skip_global_compinit=1\n",
    ".zshrc": "setopt prompt_subst\nprecmd() { (( ++n )) }\nPS1='ready$n> '\n",
    ".config/fish/config.fish": (
        "set fish_greeting; set -g n 0; set -g fish_features no-query-term\n"
        "function count_prompts --on-event fish_prompt; set -g n (math $n + 1); end\n"
        "function fish_prompt; printf 'ready%s> ' $n; end\n"
    ),
    # Its presence keeps fish from starting a program that reads every man page.
    ".local/share/fish/generated_completions/none.fish": "",
}


def eventually(condition, seconds=20.0):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while True:
        asked = time.monotonic()
        if value := condition():
            return value
        assert asked < deadline, f"still not true after {seconds} s"
        # A costly question would take the processor from the work that it is waiting for.
        time.sleep(min(0.05 + 2 * (time.monotonic() - asked), 0.5))


def is_gone(process):
    try:
        # A process shows as a zombie while its other threads still hold its files and locks.
        return not process.is_running() or (
            process.status() == psutil.STATUS_ZOMBIE and (psutil.MACOS or process.num_threads() <= 1)
        )
    except psutil.NoSuchProcess:
        return True


def pane_readers(tmux):
    server = psutil.Process(int(tmux("display", "-p", "#{pid}")))
    return [process for process in server.children(recursive=True) if process.name() == "mw-pane"]


class Terminal:
    def __init__(self, argv, env, cwd, size=(24, 80), **options):
        self.child = pexpect.spawn(
            "/usr/bin/env", argv, env=env, cwd=cwd, dimensions=size, timeout=20, **options
        )
        self.child.delaybeforesend = None
        self.child.ptyproc.delayafterclose = 0
        self.process = psutil.Process(self.child.pid)
        self.prompts = 0

    def send(self, data):
        self.child.send(data)

    def until(self, text):
        """What was shown before `text`."""
        self.child.expect_exact(text)
        return self.child.before

    def prompt(self):
        """What was shown before the next prompt."""
        shown, previous = b"", self.prompts
        while self.prompts <= previous:
            self.child.expect(rb"ready(\d+)> ")
            shown += self.child.before
            self.prompts = max(previous, int(self.child.match[1]))
        return shown

    def run(self, line):
        self.send(line + "\r")
        return self.prompt()

    def wait(self):
        """The exit status, as a shell would report it."""
        self.child.expect(pexpect.EOF)
        self.child.wait()
        return 128 + self.child.signalstatus if self.child.signalstatus else self.child.exitstatus

    def exit(self, line="exit"):
        self.send(line + "\r")
        return self.wait()

    def relay(self):
        return eventually(lambda: self._children(lambda name: name == "mw-relay"))[0]

    def shell(self):
        return eventually(lambda: self._children(lambda name: not name.startswith("mw")))[0]

    def _children(self, wanted):
        with contextlib.suppress(psutil.NoSuchProcess):
            return [child for child in self.process.children() if wanted(child.name()) and not is_gone(child)]


class Sandbox:
    def __init__(self, root):
        self.home = Path(root, "home")
        for name, text in START_UP_FILES.items():
            self.write(name, text)
        self.env = {"HOME": str(self.home), "PATH": PATH, "LANG": "C.UTF-8"}
        self.env |= {"TERM": "xterm-256color", "MEMORYWHALE_DATA_DIR": str(Path(root, "data"))}
        self.is_cold = False
        self._terminals, self._daemons = [], []

    @property
    def data(self):
        return DataDir(self.env["MEMORYWHALE_DATA_DIR"])

    def write(self, name, text, *, append=False):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab" if append else "wb") as file:
            file.write(text if isinstance(text, bytes) else text.encode())
        return path

    def configure(self, text):
        self.data.create()
        self.write(self.data.config, text)

    def call(self, *argv, env=None, stdin=b"", cwd=None):
        options = {"env": self.env | (env or {}), "cwd": cwd or self.home, "input": stdin, "timeout": 90}
        if not self.is_cold and warm.can_run(argv, options["env"]):
            return warm.run(argv, **options)
        return subprocess.run(argv, capture_output=True, **options)

    def text(self, *argv, **options):
        done = self.call(*argv, **options)
        assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode()
        return done.stdout.decode()

    def json(self, command, *arguments, **options):
        first, rest = (
            ((command, arguments[0]), arguments[1:]) if command == "daemon" else ((command,), arguments)
        )
        return json.loads(self.text("mw", *first, "--json", *rest, **options))

    def refusal(self, *argv, status=1, **options):
        """The one line that a failing command prints."""
        done = self.call(*argv, **options)
        assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (status, b"", 1), done
        return done.stderr.decode()

    def remember(self, *command, **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return json.loads(self.text("mw-remember", "--json", *flags, "--", *command))["id"]

    def runs(self, count=None):
        """Oldest first. With `count`, waits until that many have ended."""

        def oldest_first():
            return self.json("history", "--limit", "1000")[::-1]

        def enough():
            runs = oldest_first()
            return runs if sum(run["status"] != "running" for run in runs) >= count else None

        return eventually(enough) if count else oldest_first()

    def output(self, run):
        return self.json("show", f"c:{run['id'] if isinstance(run, dict) else run}")["output"]

    def terminal(self, *argv, env=None, **options):
        program = shutil.which(argv[0], path=self.env["PATH"])
        terminal = Terminal([program, *argv[1:]], self.env | (env or {}), self.home, **options)
        self._terminals.append(terminal)
        return terminal

    def shell(self, name="bash", *arguments, recorded=True, env=None, **options):
        """A terminal at its first prompt."""
        path = shutil.which(name)
        argv = ("mw", *arguments) if recorded else (path,)
        terminal = self.terminal(*argv, env={"SHELL": path} | (env or {}), **options)
        terminal.prompt()
        return terminal

    def daemon(self):
        self._daemons.append(psutil.Process(self.json("daemon", "start")["pid"]))
        return self._daemons[-1]

    def files_holding(self, text):
        found = []
        for path in Path(self.data.root).rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.is_file() and text.lower().encode() in path.read_bytes().lower():
                    found.append(path.name)
        return found

    def stored_text(self):
        """Everything in the store that a search of its files would miss, being compressed."""
        return b"".join(zstandard.decompress(body) for (body,) in self.sql("SELECT body FROM texts"))

    def indexed(self):
        return not self.sql("SELECT 1 FROM passages WHERE indexing = 2")

    def sql(self, statement):
        with contextlib.closing(apsw.Connection(self.data.store)) as database:
            database.set_busy_timeout(5000)
            return database.execute(statement).fetchall()

    def close(self):
        for terminal in self._terminals:
            with contextlib.suppress(psutil.NoSuchProcess):
                for process in (terminal.process, *terminal.process.children(recursive=True)):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()
            with contextlib.suppress(pexpect.ExceptionPexpect):
                terminal.child.close(force=True)
        for daemon in self._daemons:
            with contextlib.suppress(psutil.NoSuchProcess):
                daemon.resume()
        # Left to stop by itself, it would first finish starting and saving.
        if lifetime.is_locked(self.data):
            lifetime._kill_holder(self.data)
        # A daemon stops when its lock goes, and one still starting finds no directory to start in.
        shutil.rmtree(self.data.run, ignore_errors=True)
