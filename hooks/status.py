"""Whether the calling shell is recorded, and why not."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

import msgspec

from ..core.errors import MwError, describe
from ..core.paths import DataDir
from ..core.process import current_directory
from ..ingest.commandlines import destination
from ..ingest.exclusions import Verdict, judge
from ..ingest.policy import configured
from ..ipc.journal import journal_of
from ..store.database import Store
from . import wiring
from .pausing import is_paused

_MULTIPLEXER = re.compile(r"\b(?:tmux|screen|zellij|byobu)\b")


class ShellStatus(msgspec.Struct):
    recorded: bool
    reason: str
    session_id: int | None
    paused: bool
    always_on: bool
    hooks: bool
    new_shells: str
    mode: str
    rule: str
    warnings: list[str]


def shell_status(store: Store, session_uid: str | None, environment: Mapping[str, str]) -> ShellStatus:
    data = store.data
    uid = session_uid if session_uid and journal_of(data, session_uid).is_alive() else None
    session_id = store.value("SELECT id FROM sessions WHERE uid = ?", uid)
    if uid:
        recorded, reason = _how_recorded(store, uid, session_id, environment)
    else:
        recorded, reason = False, "its recorder has ended" if session_uid else _why_not(data, environment)
    try:
        verdict = judge(configured(data)[0].capture, current_directory())
    except MwError as error:
        verdict = Verdict("off", describe(error))
    always_on, hooks = wiring.is_on(data, "global"), wiring.is_on(data, "hooks")
    new_shells = "recorded" if always_on else "commands only" if hooks else "not recorded; see `mw global on`"
    warnings = [f"{problem}; {fix}" for problem, fix in wiring.problems(data)]
    warnings += _hidden_work(store, session_id)
    paused = is_paused(data, uid)
    if paused and not uid:
        warnings.append("all recording is paused; `mw unpause --all` resumes it")
    return ShellStatus(
        recorded,
        reason,
        session_id,
        paused,
        always_on,
        hooks,
        new_shells,
        verdict.mode,
        verdict.reason,
        warnings,
    )


def _how_recorded(
    store: Store, uid: str, session_id: int | None, environment: Mapping[str, str]
) -> tuple[bool, str]:
    journal = journal_of(store.data, uid)
    if os.path.exists(journal.discard_flag):
        return False, "its session was discarded"
    if is_paused(store.data, uid):
        return False, f"paused; `mw unpause{' --all' * is_paused(store.data)}` resumes it"
    if os.path.exists(journal.spool):
        return True, "commands only, by `mw hooks`"
    # This very command should be running by now, in the store.
    running = store.row(
        "SELECT command, capture_kind FROM runs WHERE session_id = ? AND status = 'running'"
        " ORDER BY id DESC LIMIT 1",
        session_id,
    )
    if running and running[1] == "transcript":
        return True, "as one transcript, since this shell has no working hooks"
    if running and "status" not in running[0] and "global" not in running[0]:
        return True, (
            f"as part of `{running[0][:40]}`; if you are at a prompt, something has removed the hooks"
        )
    return True, "command by command, through tmux's pipe" if _pane(environment) else "command by command"


def _why_not(data: DataDir, environment: Mapping[str, str]) -> str:
    shell = os.path.basename(environment.get("SHELL", "bash"))
    reasons = [
        (not (wiring.is_on(data, "global") or wiring.is_on(data, "hooks")), "always-on recording is off"),
        (bool(environment.get("MW_OFF")), "MW_OFF is set"),
        (Path.home().joinpath(".mw-off").exists(), "~/.mw-off exists"),
        (not any(map(os.isatty, (0, 1, 2))), "it has no terminal"),
        (environment.get("TERM", "dumb") == "dumb", "its terminal is dumb"),
        (shell not in wiring.SHELLS, f"{shell} is not bash, zsh or fish; run `mw` for a transcript"),
        (
            shell in wiring.SHELLS and not wiring.is_wired(data, shell),
            f"{shell}'s start-up files lack our block",
        ),
        (_pane(environment) == "1", "another program has this tmux pane's pipe"),
    ]
    fallback = "it started before recording was turned on, or with a command or options that we leave alone"
    return next((reason for applies, reason in reasons if applies), fallback)


def _pane(environment: Mapping[str, str]) -> str:
    """Empty outside a tmux pane, else whether the pane has a pipe: 0 or 1."""
    if "TMUX_PANE" not in environment or not os.isatty(0):
        return ""
    question = ["tmux", "display-message", "-p", "-t", environment["TMUX_PANE"], "#{pane_tty} #{pane_pipe}"]
    try:
        terminal, _, piped = subprocess.run(
            question, capture_output=True, text=True, timeout=2
        ).stdout.partition(" ")
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return piped.strip() if terminal == os.ttyname(0) else ""


def _hidden_work(store: Store, own_session: int | None) -> list[str]:
    """Remote multiplexers that are running now, or ran in this terminal."""
    found = store.rows(
        "SELECT session_id, command, host FROM runs WHERE full_screen AND id IN"
        " (SELECT run_id FROM live_streams UNION SELECT id FROM runs WHERE session_id = ?)",
        own_session,
    )
    warnings = []
    for session_id, command, host in found:
        leads_to = destination(command)
        host = (host if _MULTIPLEXER.search(command) else None) or (
            leads_to and leads_to.interactive and leads_to.host
        )
        if host:
            warnings.append(
                f"in s:{session_id}, a full-screen program on {host}, such as tmux, hides the commands typed"
                " there; install mw on that host to record them"
            )
    return list(dict.fromkeys(warnings))
