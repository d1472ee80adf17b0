"""The checks of `mw doctor`. Each only reads, and yields one finding or more. CHECKS lists them."""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...core.amounts import size_in_words
from ...core.config import Capture, load_config
from ...core.errors import MwError, describe
from ...core.filesystems import spare_bytes
from ...core.paths import RUST_STORE
from ...core.process import current_directory
from ...core.settings import CaptureSettings, daemon_allowed
from ...core.version import installed_build
from ...core.wording import counted
from ...daemon import lifetime
from ...daemon.managed import own_launcher
from ...daemon.managers import service_of
from ...hooks import picker_key, wiring
from ...hooks.shells import hooked_command
from ...ingest.exclusions import judge
from ...ingest.policy import configured
from ...ipc import client
from ...recorder.shell import users_shell
from ..call import Call
from ..completions import installing as completions
from ..daemon import waiting_journals
from . import agent_checks, dashboard, decisions, hub, store_file
from .findings import Finding, failed, fine, named, warning

_LITTLE_SPACE = 500_000_000
# Raw output leaves the journal within 5 s when all is well.
_OVERDUE_SECONDS = 60
_OLDEST_BASH = (4, 4)


def examine(call: Call, *, quick: bool = False) -> Iterator[Finding]:
    integrations = agent_checks.checks(quick=quick) | {"decisions": decisions.check}
    yield from _section(call, "", CHECKS | {"store": partial(_store, quick=quick)})
    yield from _section(call, "Integrations", integrations)


def examine_capture(call: Call) -> Iterator[Finding]:
    """What decides whether the user's own commands are captured, which a trial elsewhere cannot show."""
    checks = {name: CHECKS[name] for name in ("config", "capture here", "wiring")}
    return _section(call, "Your own setup", checks | agent_checks.checks(quick=True))


def _section(
    call: Call, title: str, checks: dict[str, Callable[[Call], Iterator[Finding]]]
) -> Iterator[Finding]:
    for name, check in checks.items():
        try:
            for finding in check(call):
                yield named(finding.check or name, finding, title)
        except (MwError, OSError) as error:
            yield named(name, failed(describe(error), "put that right, then run `mw doctor` again"), title)


def _data_directory(call: Call) -> Iterator[Finding]:
    # On a network home, this host's store has a place of its own.
    yield from map(_usable_directory, dict.fromkeys((call.data.root, call.data.local)))


def _usable_directory(path: str) -> Finding:
    nearest, elsewhere = _nearest_existing(path), "or choose another with MEMORYWHALE_DATA_DIR"
    if not os.path.isdir(nearest):
        return failed(f"{nearest} is not a directory", f"move it away, {elsewhere}")
    if nearest == path and os.stat(nearest).st_uid != os.geteuid():
        return failed(f"{nearest} belongs to another account", f"run mw as its owner, {elsewhere}")
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        return failed(f"cannot write to {nearest}", f"chmod u+rwx {shlex.quote(nearest)}, {elsewhere}")
    return fine(path if nearest == path else f"{path} will be made at the first capture")


def _permissions(call: Call) -> Iterator[Finding]:
    data, found = call.data, {}
    for path in (*store_file.with_side_files(data.store), data.journal, data.run, data.log, data.hub):
        with suppress(FileNotFoundError, NotADirectoryError):
            found[path] = os.stat(path)
    if paths := [path for path in found if found[path].st_uid != os.geteuid()]:
        yield failed(f"{paths[0]} belongs to another account", f'sudo chown -R "$USER" {shlex.join(paths)}')
    elif paths := [path for path in found if found[path].st_mode & 0o077]:
        yield failed(f"{paths[0]} is open to other accounts", f"chmod go-rwx {shlex.join(paths)}")
    elif paths := [path for path in found if found[path].st_mode & 0o600 != 0o600]:
        yield failed(f"{paths[0]} is closed to you", f"chmod u+rwX {shlex.join(paths)}")
    else:
        yield fine("only you can read the recordings")


def _free_space(call: Call) -> Iterator[Finding]:
    place = _nearest_existing(call.data.local)
    free, is_full = shutil.disk_usage(place).free, spare_bytes(place) <= 0
    detail = f"{size_in_words(free)} left for {place}"
    fix = "free some space; `mw retention report` shows what mw uses"
    if free >= _LITTLE_SPACE:
        yield fine(size_in_words(free))
    else:
        yield (failed if is_full else warning)(detail, fix)


def _config(call: Call) -> Iterator[Finding]:
    if not os.path.exists(call.data.config):
        yield fine("none; the defaults apply")
    else:
        try:
            configured(call.data)
            yield fine(call.data.config)
        except MwError as error:
            yield failed(describe(error), "correct the file; new captures wait in the journal until then")
    if problem := CaptureSettings(terminal=True).problem:
        yield warning(problem, "correct the variable, or unset it")
    if not CaptureSettings(terminal=True).fields()["redact"]:
        yield warning("secrets are stored as they were shown", "unset MEMORYWHALE_NO_REDACT")


def _store(call: Call, *, quick: bool = False) -> Iterator[Finding]:
    yield store_file.examine(call.data, quick=quick)
    for path in store_file.set_aside(call.data):
        fix = "the sqlite3 shell's `.recover` may get rows out of it; then delete it"
        yield warning(f"an earlier store was damaged, and is kept as {path}", fix)


def _daemon(call: Call) -> Iterator[Finding]:
    if answer := client.ping(call.data):
        if answer["build"] == installed_build():
            yield fine(f"running, pid {answer['pid']}")
        else:
            yield warning(f"pid {answer['pid']} belongs to another installation of mw", "mw daemon restart")
    # One that is starting holds the lock a moment before it answers.
    elif not lifetime.within(2, lambda: not lifetime.is_locked(call.data) or client.ping(call.data)):
        yield failed("it holds its lock but does not answer", "mw daemon restart")
    else:
        yield fine("starts by itself when needed" if daemon_allowed() else "off by MEMORYWHALE_NO_DAEMON=1")


def _backlog(call: Call) -> Iterator[Finding]:
    waiting, oldest = waiting_journals(call), time.time()
    for journal in waiting:
        for path in (*map(journal.segment_path, journal.segments()[:1]), journal.spool):
            with suppress(FileNotFoundError):
                oldest = min(oldest, os.path.getmtime(path))
    age, detail = time.time() - oldest, f"{counted(len(waiting), 'capture')} waiting"
    if age < _OVERDUE_SECONDS:
        yield fine(detail)
    else:
        fix = "`mw-recover` saves them, or says why it cannot"
        # Whoever forbids the daemon has chosen to let them wait for the next command.
        yield (failed if daemon_allowed() else warning)(
            f"{detail}, not yet redacted, the oldest for {age // 60:.0f} min", fix
        )


def _capture_rules(call: Call) -> Iterator[Finding]:
    try:
        capture = load_config(call.data.config).capture
    except MwError:
        capture = Capture()  # reported under config
    verdict = judge(capture, current_directory())
    if verdict.broken:
        fix = 'correct it to capture = "full", "commands-only" or "off", or remove it'
        yield failed(f"nothing is recorded here: {verdict.reason}", fix)
    else:
        yield fine(f"{verdict.mode} ({verdict.reason})")


def _path(_call: Call) -> Iterator[Finding]:
    ours, first = own_launcher(), shutil.which("mw")
    fix = f"put {os.path.dirname(ours)} first on PATH"
    if first is None:
        yield warning("mw is not on PATH", fix)
    elif os.path.samefile(first, ours):
        yield fine(first)
    elif Path(first).parent.name == "shims":
        yield fine(f"{first}, a version manager's shim")
    else:
        yield failed(f"`mw` runs {first}, which is not this one", f"{fix}, or remove the other")


def _shell(_call: Call) -> Iterator[Finding]:
    fix = "use bash 4.4 or later, zsh or fish (`chsh -s PATH`)"
    try:
        shell = users_shell()
    except MwError as error:
        yield failed(describe(error), fix)
        return
    if not hooked_command(shell, {}):
        yield warning(f"{shell} cannot report its commands, so a session is stored as one", fix)
        return
    try:
        banner = subprocess.run([shell, "--version"], input=b"", capture_output=True, timeout=5).stdout
    except subprocess.TimeoutExpired:
        banner = b""
    if not (version := re.search(rb"(\d+)\.(\d+)", banner)):
        yield warning(f"{shell} does not tell its version", fix)
    elif b"bash" in banner and (int(version[1]), int(version[2])) < _OLDEST_BASH:
        yield failed(f"{shell} is bash {version[0].decode()}, too old to report its commands", fix)
    else:
        yield fine(f"{shell} {version[0].decode()}")


def _picker(call: Call) -> Iterator[Finding]:
    found = picker_key.status(call.data)
    if found.key and found.advice:
        yield warning(found.summary, found.advice)
    else:
        yield fine("; ".join(filter(None, (found.summary, found.advice))))


def _wiring(call: Call) -> Iterator[Finding]:
    if problems := wiring.problems(call.data):
        yield from (failed(problem, fix) for problem, fix in problems)
    elif wiring.is_on(call.data, "global"):
        yield fine("every new terminal is recorded")
    elif wiring.is_on(call.data, "hooks"):
        yield fine("commands are noted in every new terminal, without their output")
    else:
        yield fine("only shells opened with `mw` are recorded; `mw setup` offers more")


def _service(call: Call) -> Iterator[Finding]:
    service = service_of(call.data)
    if not service.is_installed():
        yield fine("not installed; the daemon does not need it")
    elif not service.runs_this_mw():
        yield failed(f"{service.definition} does not run this mw", "mw daemon install")
    elif obstacle := service.obstacle():
        yield warning(f"it is installed, but {obstacle}", "log in again, or run `mw daemon uninstall`")
    elif not service.runs_the_daemon():
        yield warning(f"{service.name} is installed but not running", "mw daemon start")
    else:
        yield fine(f"{service.manager} runs {service.name}")


def _nearest_existing(path: str) -> str:
    return str(next(each for each in (Path(path), *Path(path).parents) if os.path.lexists(each)))


def rust_store(call: Call) -> Iterator[Finding]:
    if os.path.isfile(path := f"{call.data.root}/{RUST_STORE}"):
        yield fine(f"`mw import {shlex.quote(path)}` brings in what is new in the Rust MemoryWhale's store")


CHECKS: dict[str, Callable[[Call], Iterator[Finding]]] = {
    "data directory": _data_directory,
    "permissions": _permissions,
    "free space": _free_space,
    "config": _config,
    "store": _store,
    "Rust store": rust_store,
    "daemon": _daemon,
    "backlog": _backlog,
    "capture here": _capture_rules,
    "PATH": _path,
    "shell": _shell,
    "wiring": _wiring,
    "picker": _picker,
    "completions": completions.check,
    "service": _service,
    "hub": hub.check,
    "dashboard": dashboard.check,
}
