"""A terminal that measures from outside, and the recorders that are compared in it."""

import contextlib
import fcntl
import os
import pty
import random
import select
import signal
import struct
import subprocess
import termios
import time

import psutil

PROMPT = b"ready> "
ATUIN_CONFIG = """auto_sync = false
update_check = false
sync_address = "http://127.0.0.1:9"
daemon = { enabled = true, autostart = true }
pty_proxy = { enabled = true }
output = { enabled = true }
"""


class Contender:
    """A recorder with a fresh HOME of its own."""

    def __init__(self, name, root, shell):
        self.name, self.home = name, root / name
        self.home.mkdir(mode=0o700)
        self.env = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "SHELL": f"/bin/{shell}",
            "USER": "dev",
        }
        self.env |= {"TERM": "xterm-256color", "LANG": "C.UTF-8"}
        self.env |= dict.fromkeys(("XDG_RUNTIME_DIR", "TMPDIR"), str(self.home))
        rc = f"PS1='{PROMPT.decode()}'\n"
        if name == "atuin":
            (self.home / ".config/atuin").mkdir(parents=True)
            (self.home / ".config/atuin/config.toml").write_text(ATUIN_CONFIG)
            rc += f'eval "$(atuin init {shell})"\n'
        (self.home / f".{shell}rc").write_text(rc)
        (self.home / ".zshenv").write_text("skip_global_compinit=1\n")
        if name == "mw":
            self.call("mw", "global", "on")
        launchers = {"mw-direct": ["mw"], "script": ["script", "-qf", "-T", "timing", "-O", "typescript"]}
        self.argv = launchers.get(name, [self.env["SHELL"]])

    def call(self, *argv):
        return subprocess.run(argv, env=self.env, cwd=self.home, capture_output=True, timeout=120).stdout

    def stop_daemon(self):
        if self.name.startswith(("mw", "atuin")):
            self.call(self.name.partition("-")[0], "daemon", "stop")


class Terminal:
    def __init__(self, contender):
        self.pid, self.master = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.chdir(contender.home)
            os.execvpe(contender.argv[0], contender.argv, contender.env)

    def time(self, keys, answer):
        """Seconds from sending `keys` until `answer` is on screen."""
        start, seen = time.perf_counter(), b""
        os.write(self.master, keys)
        while answer not in seen:
            if not select.select([self.master], [], [], 120)[0]:
                raise TimeoutError(seen)
            seen = seen[-len(answer) :] + os.read(self.master, 1 << 16)
        return time.perf_counter() - start

    def type(self, keys, quiet=0.02):
        os.write(self.master, keys)
        while select.select([self.master], [], [], quiet)[0]:
            os.read(self.master, 1 << 16)

    def run(self, line):
        """Seconds from Enter to the next prompt."""
        self.type(line.encode())
        return self.time(b"\r", PROMPT)

    def close(self):
        with contextlib.suppress(OSError):
            self.time(b"exit\r", b"\0 the end of the file comes first")
        os.close(self.master)
        os.waitpid(self.pid, 0)


def write_log(path, megabytes, seed):
    """A coloured build log with no two lines alike."""
    rng = random.Random(seed)
    nouns = ["archive", "bridge", "cursor", "driver", "engine", "filter", "graph", "header", "index", "lexer"]
    steps = [(32, "Building"), (32, "Building"), (36, "Linking"), (33, "warning: unused")]
    with path.open("w") as log:
        while log.tell() < megabytes * 1e6:
            (colour, step), (a, b) = rng.choice(steps), rng.sample(nouns, 2)
            log.write(f"[{rng.randrange(100):3}%] \x1b[1;{colour}m{step}\x1b[0m ")
            log.write(f"lib/{a}/{b}_{rng.randrange(10**4)}.o")
            log.write(f" ({rng.randrange(900)} kB, {rng.random() * 5:.2f}s)\n")


def settle():
    """One contender's background work must not slow the next."""
    time.sleep(1)
    while psutil.cpu_percent(0.3) > 25:
        pass


def time_process(contender, argv, stdin=os.devnull):
    files = enumerate((stdin, os.devnull, os.devnull))
    silence = [(os.POSIX_SPAWN_OPEN, number, path, os.O_RDWR, 0) for number, path in files]
    start = time.perf_counter()
    status = os.waitpid(os.posix_spawnp(argv[0], argv, contender.env, file_actions=silence), 0)[1]
    assert status == 0 or argv[0] == "atuin", argv
    return (time.perf_counter() - start) * 1e3
