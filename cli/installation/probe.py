"""One real capture, from a shell on a terminal to a search, in a home and data directory of its own."""

import os
import select
import site
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from ptyprocess import PtyProcess

from ...core.errors import MwError, describe
from ...core.paths import DATA_DIR_VARIABLE, DataDir
from ...core.settings import daemon_allowed
from ...core.uids import new_uid
from ...daemon import lifetime
from ...daemon.managed import own_launcher
from ...hooks.shells import hooked_command
from ...ipc.journal import recordings
from ...recorder.shell import users_shell
from .findings import Finding, failed, fine, named, warning

_PATIENCE = 20.0
_EXIT_CODE = 7
_INHERITED = ("PATH", "LANG", "LC_ALL", "PYTHONPATH", "LD_LIBRARY_PATH", "MEMORYWHALE_NO_DAEMON")
# Without these, zsh opens its wizard for new users and fish reads every man page.
_QUIET_FILES = (".zshrc", ".local/share/fish/generated_completions/none.fish")
_REINSTALL = "reinstall mw, since a library that it needs may be missing or broken"


def probe() -> Iterator[Finding]:
    """The stages in order, as far as the first that fails."""
    with tempfile.TemporaryDirectory(prefix="mw-probe-", ignore_cleanup_errors=True) as home:
        trial = _Trial(home)
        stages = (
            (
                "terminal",
                trial.record,
                "check that SHELL names a shell that starts, and that PTYs can be opened",
            ),
            ("daemon", trial.hand_over, "`mw daemon run` shows why it does not work"),
            ("record", trial.read_back, _REINSTALL),
            ("search", trial.search, _REINSTALL),
        )
        try:
            for name, stage, fix in stages:
                try:
                    yield named(name, stage())
                except (MwError, OSError) as error:
                    yield named(name, failed(describe(error), fix))
                    return
        finally:
            lifetime.stop(trial.data)


class _Trial:
    def __init__(self, home: str) -> None:
        self._home, self.data = home, DataDir(f"{home}/data")
        # Printed in two halves, so that the echo of the typed line cannot pass for the output.
        self._word = new_uid()
        self._line = f"/bin/sh -c 'printf %s%s {self._word[:12]} {self._word[12:]}; echo; exit {_EXIT_CODE}'"
        self._environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        # A dumb terminal is asked no questions, which nobody here would answer.
        self._environment |= {"HOME": home, DATA_DIR_VARIABLE: self.data.root, "TERM": "dumb"}
        # After `pip install --user`, mw itself lives in the real home.
        self._environment["PYTHONUSERBASE"] = site.getuserbase()

    def record(self) -> Finding:
        self._shell = self._environment["SHELL"] = users_shell()
        for path in (Path(self._home, name) for name in _QUIET_FILES):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        terminal = PtyProcess.spawn([own_launcher()], cwd=self._home, env=self._environment)
        try:
            terminal.write(f"{self._line}\nexit 0\n".encode())
            shown, ended = _read_to_the_end(terminal)
        finally:
            terminal.close(force=True)
        if not ended or self._word not in shown:
            last_line = "".join(shown.strip().splitlines()[-1:])[-200:]
            raise MwError(f"{self._shell} did not run the test command; it last showed {last_line!r}")
        return fine(f"{self._shell} ran a command on a recorded terminal")

    def hand_over(self) -> Finding:
        if not daemon_allowed():
            return fine("left out, as MEMORYWHALE_NO_DAEMON=1 asks")
        if not lifetime.within(
            _PATIENCE, lambda: lifetime.answering_pid(self.data) and not recordings(self.data)
        ):
            last_words = "it logged nothing"
            with suppress(OSError, IndexError):
                last_words = Path(self.data.log).read_text(errors="replace").splitlines()[-1]
            raise MwError(f"no daemon saved the recording: {last_words}")
        return fine("started by itself and emptied the journal")

    def read_back(self) -> Finding:
        runs = (self._query("show", f"c:{run['id']}") for run in self._query("history"))
        run = next((run for run in runs if self._word in run["output"]), None)
        if run is None:
            raise MwError("the command's output was not stored")
        if (run["command"], run["exit_code"]) == (self._line, _EXIT_CODE):
            return fine("the command line, its output and its exit code were stored")
        fix = "use bash 4.4 or later, zsh or fish"
        if hooked_command(self._shell, {}):
            return failed(f"{self._shell} did not report its command and exit code", fix)
        return warning(f"the output was stored, but {self._shell} cannot report its commands", fix)

    def search(self) -> Finding:
        if not self._query("search", self._word):
            raise MwError("a word from the output was not found")
        return fine("a word from the output was found")

    def _query(self, *arguments: str) -> Any:
        command = [own_launcher(), *arguments, "--json"]
        try:
            done = subprocess.run(
                command, env=self._environment, input=b"", capture_output=True, timeout=_PATIENCE
            )
        except subprocess.TimeoutExpired as error:
            raise MwError(f"`mw {arguments[0]}` did not answer") from error
        if done.returncode:
            cause = "".join(done.stderr.decode(errors="replace").splitlines()[-1:])
            raise MwError(f"`mw {arguments[0]}` failed: {cause}")
        return msgspec.json.decode(done.stdout)


def _read_to_the_end(terminal: PtyProcess) -> tuple[str, bool]:
    """What was shown, and whether the terminal closed in time."""
    shown, deadline = b"", time.monotonic() + _PATIENCE
    try:
        while (left := deadline - time.monotonic()) > 0 and select.select([terminal.fd], (), (), left)[0]:
            shown += terminal.read(4096)
    except EOFError:
        return shown.decode(errors="replace"), True
    return shown.decode(errors="replace"), False
