"""Where commands are timed: a copy of a store, with a HOME, a PATH and a daemon of its own."""

import math
import os
import resource
import shutil
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from ..core.errors import MwError
from ..core.paths import DATA_DIR_VARIABLE, DataDir
from ..core.settings import SESSION_VARIABLE
from ..daemon import lifetime
from ..ingest import saving
from ..recall.picking import shelves
from ..store.database import Store
from .world.building import Manifest

# Nothing else is on the PATH, so no command can reach the user's services, clipboard or agents.
_TOOLS = ("git", "sh", "bash", "true", "cat", "env")
# The daemon loads its last modules 4 s after it starts.
WARMING_SECONDS = 4.5
_IDLE_SECONDS, _IDLE_SHARE = 0.3, 0.05
_MOST_PINGS = 50


class CaseFailedError(MwError):
    pass


def time_process(
    argv: Sequence[str], environment: Mapping[str, str], cwd: Path, given: str = "", *, fine: int = 0
) -> float:
    """In milliseconds, from its start to its exit. A status above `fine` is a failure."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors:
        source.write(given.encode())
        source.seek(0)
        start = time.perf_counter()
        status = subprocess.call(
            argv,
            env=environment,
            cwd=cwd,
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        elapsed = time.perf_counter() - start
        if not 0 <= status <= fine:
            errors.seek(0)
            raise CaseFailedError(f"exit {status}: {errors.read(300).decode(errors='replace').strip()}")
    return elapsed * 1000


class Desk:
    def __init__(self, root: Path, original: Path, manifest: Manifest) -> None:
        self.manifest, self.repository, self.token = manifest, Path(manifest.repository), os.urandom(16).hex()
        self.home, self.files, self._programs = root / "home", root / "files", root / "bin"
        for directory in (self.home, self.files, self._programs):
            directory.mkdir(0o700, parents=True)
        self.data = DataDir(str(root / "data"))
        self._copy(DataDir(str(original)))
        self._link_programs()
        self.environment = {
            **dict.fromkeys(("HOME", "TMPDIR", "XDG_RUNTIME_DIR"), str(self.home)),
            "PATH": str(self._programs),
            "SHELL": str(self._programs / "bash"),
            "LANG": "C.UTF-8",
            "USER": "dev",
            # After `pip install --user`, Python finds mw by way of HOME.
            "PYTHONUSERBASE": site.getuserbase(),
            DATA_DIR_VARIABLE: self.data.root,
            "MEMORYWHALE_TOKEN": self.token,
            "MEMORYWHALE_NO_DAEMON": "1",
        }
        self._lasting: list[psutil.Process] = []
        self.store_bytes = os.path.getsize(self.data.store)

    def time(self, words: list[str]) -> float:
        argv, given = (words[:-2], words[-1]) if words[-2:-1] == ["<"] else (words, "")
        terminal = {SESSION_VARIABLE: argv.pop()[1:]} if argv[-1].startswith("@") else {}
        return time_process(self._argv(argv), self.environment | terminal, self.repository, given)

    @contextmanager
    def process(self, *words: str) -> Iterator["subprocess.Popen[bytes]"]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(self._argv(words), env=self.environment, cwd=self.repository, **pipes) as child:  # pyright: ignore
            try:
                self._lasting.append(psutil.Process(child.pid))
                yield child
            finally:
                child.kill()

    @contextmanager
    def daemon(self) -> Iterator[None]:
        del self.environment["MEMORYWHALE_NO_DAEMON"]
        try:
            self.time(["mw", "daemon", "start"])
            time.sleep(WARMING_SECONDS)
            self._lasting = self._daemon_processes()
            self.settle()
            yield
        finally:
            self.time(["mw", "daemon", "stop"])
            self.environment["MEMORYWHALE_NO_DAEMON"] = "1"

    def settle(self) -> None:
        """Until the daemon has nothing left to do."""
        before = -math.inf
        while (now := self.cpu_ms()) - before > 1000 * _IDLE_SECONDS * _IDLE_SHARE:
            before = now
            time.sleep(_IDLE_SECONDS)

    def cpu_ms(self) -> float:
        """Of the commands that have ended, the daemon and the servers. The last two count in ticks."""
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        for process in self._lasting:
            with suppress(psutil.NoSuchProcess):
                seconds += sum(process.cpu_times()[:4])
        return 1000 * seconds

    def _daemon_processes(self) -> list[psutil.Process]:
        """A busy machine may keep it from answering in time."""
        for pid in filter(None, (lifetime.answering_pid(self.data) for _ in range(_MOST_PINGS))):
            return [daemon := psutil.Process(pid), *daemon.children()]
        raise MwError("the daemon does not answer")

    def _argv(self, words: Sequence[str]) -> list[str]:
        return [str(self._programs / words[0]), *words[1:]]

    def _copy(self, original: DataDir) -> None:
        """A kept store may be of an older format."""
        self.data.create()
        shutil.copy(original.config, self.data.config)
        shutil.copy(original.store, self.data.store)
        with closing(Store(self.data)) as store:
            saving.index_all(store)
            list(shelves.fill(store))
        # Or the first command that writes would wait for all of the copy.
        with open(self.data.store, "rb") as file:
            os.fsync(file.fileno())

    def _link_programs(self) -> None:
        beside = [Path(each).parent for each in (os.path.realpath(sys.argv[0]), sys.executable)]
        if not (ours := next((each for each in beside if (each / "mw-mcp").exists()), None)):
            raise MwError("mw's programs are not installed beside this one")
        for program in (*ours.glob("mw*"), *map(Path, filter(None, map(shutil.which, _TOOLS)))):
            (self._programs / program.name).symlink_to(program.absolute())
