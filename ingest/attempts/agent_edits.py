"""The edits between a failure and its retry, as an agent's own calls tell them."""

import os

from ...store import passages
from ...store.database import LISTED, Store, listed
from ...store.sources import RUNS, TURNS
from .attempt import Attempt, attempt

_MOST_EDITS = 50
# A look at the files themselves sees more, so a pair that has had one is left alone.
_PAIRS = f"""
    SELECT DISTINCT run_id, retry_id FROM failures
    WHERE retry_id IS NOT NULL AND (run_id {LISTED} OR retry_id {LISTED})
    AND NOT EXISTS (SELECT 1 FROM edits WHERE edits.run_id = failures.run_id
                    AND edits.retry_id = failures.retry_id)
"""
# In either run's conversation. Where a run is a turn of it, their order decides, and elsewhere the time.
_BETWEEN = """
    SELECT id, edited, created_at FROM turns WHERE conversation_id = ?1 AND edited IS NOT NULL
    AND position > coalesce(?2, 0) AND position < coalesce(?3, 1 << 62)
    AND (?2 IS NOT NULL OR created_at >= ?4) AND (?3 IS NOT NULL OR created_at <= ?5) ORDER BY position
"""


def note_agent_edits(store: Store, run_ids: list[int]) -> None:
    """For the failures among these runs, and those that they are the retries of."""
    for failed_id, retry_id in store.rows(_PAIRS, *[listed(run_ids)] * 2) if run_ids else ():
        failed, retry = attempt(store, failed_id), attempt(store, retry_id)
        said = failed.command + "".join(_text(store, RUNS.first_id + failed_id, n) for n in (0, 1))
        for turn_id, path, at in _edits_between(store, failed, retry)[-_MOST_EDITS:]:
            diff = _text(store, TURNS.first_id + turn_id, 0)
            if diff and path.startswith(f"{failed.root.rstrip('/')}/"):
                row = {"run_id": failed_id, "retry_id": retry_id, "turn_id": turn_id, "changed_at": at}
                row |= {"path": os.path.relpath(path, failed.root), "diff": diff}
                store.insert("edits", row | {"is_named": os.path.basename(path) in said})
                store.update("runs", retry_id)  # edits travel inside their retry


def _edits_between(store: Store, failed: Attempt, retry: Attempt) -> list[tuple[int, str, int]]:
    places = "SELECT conversation_id, position FROM turns WHERE run_id = ? ORDER BY id"
    after, before = dict(store.rows(places, failed.id)), dict(store.rows(places, retry.id))
    # Forks repeat each other, so one conversation is enough for each run.
    chosen = [each for each in after if each in before][:1] or [*list(after)[:1], *list(before)[:1]]
    times = failed.started_at, retry.started_at
    return [
        row
        for each in chosen
        for row in store.rows(_BETWEEN, each, after.get(each), before.get(each), *times)
    ]


def _text(store: Store, memory_id: int, stream: int) -> str:
    return b"".join(passages.read(store, memory_id, stream)).decode(errors="replace")
