"""Two runs side by side."""

from itertools import islice
from typing import Any

import msgspec

from ...core.records import Run
from ...store import passages
from ...store.database import Store
from ...store.sources import RUNS
from .. import history
from .diff import LineDiff


class Field(msgspec.Struct):
    name: str
    first: Any
    second: Any
    different: bool


class Comparison(msgspec.Struct, kw_only=True):
    first: Run
    second: Run
    fields: list[Field]
    # Unified, of the plain output. Empty if there is no difference.
    diff: str
    lines_removed: int
    lines_added: int
    # Whether the diff goes on past the limit.
    truncated: bool
    # Whether some lines that are in both outputs may show as changed.
    coarse: bool


def compare(store: Store, first_id: int, second_id: int, *, limit: int = 1000) -> Comparison:
    """`limit` counts lines of the diff."""
    with store.reading():
        runs = [history.run(store, run_id) for run_id in (first_id, second_id)]
        streams = [[passages.plain_text(store, RUNS.first_id + run.id, n) for n in (0, 1)] for run in runs]
        first, second = (_facts(store, run, texts) for run, texts in zip(runs, streams, strict=True))
    changed = {name: first[name] != second[name] for name in first}
    changed |= {name: streams[0][n] != streams[1][n] for n, name in enumerate(("stdout", "stderr"))}
    old, new = ([line for text in texts for line in text.splitlines()] for texts in streams)
    diff = LineDiff(old, new)
    lines = list(islice(diff.hunks(), limit + 1))
    header = f"--- c:{first_id}\n+++ c:{second_id}\n" if lines else ""
    removed, added = diff.changed_lines()
    return Comparison(
        first=runs[0],
        second=runs[1],
        fields=[Field(name, first[name], second[name], changed[name]) for name in first],
        diff=header + b"".join(line + b"\n" for line in lines[:limit]).decode(errors="replace"),
        lines_removed=removed,
        lines_added=added,
        truncated=len(lines) > limit,
        coarse=diff.is_coarse,
    )


def _facts(store: Store, run: Run, streams: list[bytes]) -> dict[str, Any]:
    error = store.row("SELECT line, fingerprint FROM failures WHERE run_id = ? AND rank = 0", run.id)
    repository = run.repository
    return {
        "command": run.command,
        "args": run.argv,
        "cwd": run.cwd,
        "status": run.status,
        "exit_code": run.exit_code,
        "error": error and error[0],
        "error_fingerprint": error and f"{error[1] % (1 << 64):016x}",
        "stdout": f"{len(streams[0])} bytes",
        "stderr": f"{len(streams[1])} bytes",
        "timestamp": run.started_at,
        "duration_ms": run.duration_ms,
        "agent": run.agent,
        "machine": run.machine,
        "host": run.host,
        "capture_kind": run.capture_kind,
        "project": run.project,
        "repository_id": repository and repository.id,
        "repository_name": repository and repository.name,
        "worktree_root": repository and repository.worktree_root,
        "notes": run.notes or None,
    }
