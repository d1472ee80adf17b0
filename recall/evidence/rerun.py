"""Whether a recorded command can be run again as it was, and how."""

import os
import re
import shutil
from collections.abc import Iterator

import msgspec

from ...core.errors import MwError
from ...core.records import Run
from ...core.settings import CaptureSettings
from ...ingest.policy import configured, project_in
from ...store.database import Store
from .. import history

_PLAIN_SHELL = re.compile(r"(?:exec\s+)?((?:\S*/)?(?:ba|da|fi|k|z)?sh)(?:\s+(?:-[il]+|--login))*")
_REDIRECTION = re.compile(r"exec\s+(?:\d*|&|\{\w+\})[<>]")
_ALTERATIONS = {
    "[REDACTED]": "a secret in it was redacted",
    "[TRUNCATED: stored ": "it was truncated",
    "[unknown command]": "its command line was lost",
    "\ufffd": "it held bytes that are not UTF-8",
}


class Rerun(msgspec.Struct):
    id: int
    command: str
    # What is started. For a shell line, that is the shell.
    argv: list[str]
    # None if the command was recorded as arguments.
    shell: str | None
    cwd: str
    # For the new run.
    notes: str


def plan_rerun(store: Store, run_id: int) -> Rerun:
    """Raises, with the reason, unless the record is exact and belongs here. Nothing is run."""
    run = history.run(store, run_id)
    for mark, reason in _ALTERATIONS.items():
        if any(mark in text for text in (run.command, run.cwd or "", *(run.argv or ()))):
            raise _refusal(run, reason)
    this_machine = (
        CaptureSettings(terminal=False).fields()["machine"] or configured(store.data)[0].machine_name
    )
    if run.host or run.machine != this_machine:
        raise _refusal(run, f"it ran on {run.host or run.machine}, and this is {this_machine}")
    if run.capture_kind in ("inferred", "transcript"):
        raise _refusal(run, "its shell did not report the command line")
    if not run.command.strip():
        raise _refusal(run, "it has no command line")
    if not run.cwd or not os.path.isdir(run.cwd):
        raise _refusal(run, f"its directory {run.cwd} is gone" if run.cwd else "its directory is unknown")
    shell = None if run.argv else _shell_of(store, run)
    project = f"project:{run.project}"
    notes = f"replay of c:{run.id}" + f" {project}" * (project_in(project) == (run.project or ""))
    return Rerun(run.id, run.command, run.argv or [shell or "", "-c", run.command], shell, run.cwd, notes)


def _shell_of(store: Store, run: Run) -> str:
    """The innermost one. `sudo -i` or `nix-shell` around it would have given the line another meaning."""
    shells = []
    for opener in _openers(store, run):
        if not (opened := _PLAIN_SHELL.fullmatch(opener.command.strip())):
            raise _refusal(run, f"it was typed inside c:{opener.id}, which is not a plain shell")
        shells.append(opened[1])
    # Agents run their lines in bash.
    shells.append(history.session(store, run.session_id).shell if run.session_id else "bash")
    if found := shutil.which(shells[0]) or shutil.which(os.path.basename(shells[0])):
        return found
    raise _refusal(run, f"its shell {shells[0]} is not installed" if shells[0] else "its shell is unknown")


def _openers(store: Store, run: Run) -> Iterator[Run]:
    """The commands that led to the run's shell, latest first: those around it, and each `exec` before it."""
    replacements = history.runs_where(
        store,
        "WHERE session_id = ? AND parent_id IS ? AND runs.id < ? AND command GLOB 'exec *'"
        " AND NOT ifnull(exit_code, 0) ORDER BY runs.id DESC",
        *(run.session_id, run.parent_id, run.id),
    )
    yield from (each for each in replacements if not _REDIRECTION.match(each.command))
    if run.parent_id is not None:
        if not (outer := history.runs_where(store, "WHERE runs.id = ?", run.parent_id)):
            raise _refusal(run, "the command that it was typed inside has been removed")
        yield outer[0]
        yield from _openers(store, outer[0])


def _refusal(run: Run, reason: str) -> MwError:
    return MwError(f"c:{run.id} cannot be replayed, since {reason}")
