"""Storing another tool's commands with their output, many at a time. Nothing given here is redacted yet."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ....chats.rules import Rules
from ....core.batches import batches
from ....ingest import calls
from ....ingest.attempts import failures
from ....ingest.attempts.attempt import Attempt
from ....ingest.attempts.roles import directory_of
from ....ingest.errors import FoundError
from ....ingest.policy import project_in, reads_memory
from ....ingest.redaction.pasted import IN_A_KEY, PastedKeys
from ....ingest.redaction.shapes import REDACTED
from ....ingest.run import repository_row
from ....store import bulk, index, passages
from ....store.database import LISTED, listed
from ....store.history_marks import is_kept_out
from ....store.sources import RUNS
from ..job import EXCLUDED, PAUSE_SECONDS, REMOVED
from ..twins import bare_twins
from .arrivals import Arrivals

_BATCH_RUNS, _BATCH_BYTES = 400, 1 << 20


class ForeignRun(msgspec.Struct, kw_only=True):
    uid: str
    # The line, unless `argv` is given.
    command: str = ""
    argv: list[str] | None = None
    # Milliseconds since 1970, or 0 if that is not known.
    started_at: int = 0
    duration_ms: int | None = None
    exit_code: int | None = None
    cwd: str = ""
    stdout: str = ""
    stderr: str = ""
    notes: str = ""
    project: str | None = None
    agent: str = "terminal"
    # "commands-only" where the other tool kept no output.
    capture_kind: str = "full"


def add_runs(arrivals: Arrivals, runs: Iterable[ForeignRun]) -> None:
    """Call this outside a transaction. Afterwards `arrivals.ref` finds a run by its uid."""
    wanted = _without_keys(arrivals, runs)
    for batch in batches(wanted, lambda run: len(run.stdout) + len(run.stderr), _BATCH_BYTES, _BATCH_RUNS):
        with arrivals.job.writing():
            arrivals.follow_rules()
            _RunWriter(arrivals).write(batch)
        time.sleep(PAUSE_SECONDS)


def _without_keys(arrivals: Arrivals, runs: Iterable[ForeignRun]) -> Iterator[ForeignRun]:
    keys = PastedKeys()
    for run in runs:
        if keys.include(run.command):
            arrivals.report.skipped[IN_A_KEY] += 1
        else:
            yield run


class _RunWriter:
    """For one transaction."""

    def __init__(self, arrivals: Arrivals) -> None:
        self._arrivals, self._store, self._rules = arrivals, arrivals.store, arrivals.rules
        self._report, self._has_history = arrivals.report, bool(passages.history_count(arrivals.store))
        self._memories: list[bulk.NewMemory] = []
        self._errors: dict[int, list[FoundError] | None] = {}
        self._replaced: list[int] = []

    def write(self, runs: list[ForeignRun]) -> None:
        store, arrivals = self._store, self._arrivals
        for change, run in enumerate(runs, store.next_changes(len(runs))):
            if arrivals.twin_of(run.uid):
                self._report.known["commands"] += 1
            elif arrivals.job.is_new("runs", run.uid, "commands") and not arrivals.has_gone(run.uid):
                self._add(run, change)
        passages.erase(store, self._replaced)
        added = bulk.add(store, self._memories)
        failures.examine_past(store, self._errors)
        # The files have moved on since, so they say nothing about the errors.
        store.execute(f"DELETE FROM awaited_looks WHERE run_id {LISTED}", listed(self._errors))
        index.add_new(store, added)

    def _add(self, run: ForeignRun, change: int) -> None:
        store, rules = self._store, self._rules
        command, argv = _command(rules, run)
        directory = directory_of(command, run.cwd)
        if (mode := rules.mode_for(command, run.cwd)) == "off" or rules.was_paused(run.started_at):
            self._report.skipped[EXCLUDED] += 1
            return
        if run.agent == "terminal" and run.started_at and is_kept_out(store, command, run.started_at):
            self._report.skipped[REMOVED] += 1
            return
        keeps_output = mode == "full" and not reads_memory(command)
        row = self._row(run, command, directory)
        row["argv"] = argv and msgspec.json.encode(argv).decode()
        row["capture_kind"] = run.capture_kind if keeps_output else "commands-only"
        self._arrivals.note_arrival(run.uid)
        if run.agent != "terminal" and self._claim(run, calls.runs_ending_with(store, row)):
            self._report.known["commands"] += 1
            return
        may_be_bare = self._has_history and run.agent == "terminal"
        bare = bare_twins(store, command, run.started_at, row["cwd"]) if may_be_bare else []
        if run_id := self._claim(run, bare):
            store.update("runs", run_id, **{name: value for name, value in row.items() if value is not None})
            self._replaced.append(RUNS.first_id + run_id)
            self._report.updated["commands"] += 1
        else:
            own = {"uid": run.uid, "machine": self._arrivals.job.policy.machine, "change": change}
            run_id = store.insert("runs", row | own)
            self._report.added["commands"] += 1
        if run.agent != "terminal":
            calls.note_imported(store)
        streams = [rules.output(text) if keeps_output and text else b"" for text in (run.stdout, run.stderr)]
        title, text = f"{command}\n{row['notes']}".rstrip(), b"\n".join(filter(None, streams))
        ready = bulk.ready(streams, title)
        self._memories.append(bulk.NewMemory(RUNS.first_id + run_id, ready, not row["reads_memory"]))
        attempt = Attempt(command=command, cwd=run.cwd, exit_code=run.exit_code, status="finished")
        self._errors[run_id] = attempt.errors_in(text)
        self._report.redacted += REDACTED in title.encode() + text

    def _row(self, run: ForeignRun, command: str, directory: str) -> dict[str, Any]:
        field, repository = self._rules.field, self._rules.repository_of(directory)
        notes = field(run.notes)
        return {
            "command": command,
            "cwd": field(run.cwd) or None,
            "notes": notes,
            "project": field(run.project or "") or project_in(notes) or (repository and repository[1]),
            "repository_id": repository and repository_row(self._store, *repository),
            "agent": field(run.agent),
            "status": "finished",
            "exit_code": run.exit_code,
            "started_at": run.started_at,
            "duration_ms": run.duration_ms,
            "reads_memory": reads_memory(command),
        }

    def _claim(self, run: ForeignRun, run_ids: list[int]) -> int | None:
        """The first of these runs that no other record has been taken for."""
        return next((run_id for run_id in run_ids if self._arrivals.pair(run.uid, run_id)), None)


def _command(rules: Rules, run: ForeignRun) -> tuple[str, list[str] | None]:
    return rules.policy.argv(run.argv) if run.argv else (rules.policy.field(run.command, command=True), None)
