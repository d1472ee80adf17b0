"""The edits between a failure and its retry, as an agent's own calls tell them."""

import os

from ...store import passages
from ...store.database import Store
from ...store.sources import TURNS
from .attempt import attempt

_MOST_EDITS = 50
_LISTED = "IN (SELECT value FROM json_each(?1))"
# A look at the files themselves sees more, so a pair that has had one is left alone.
_PAIRS = f"""
    SELECT DISTINCT run_id, retry_id FROM failures
    WHERE retry_id IS NOT NULL AND (run_id {_LISTED} OR retry_id {_LISTED})
    AND NOT EXISTS (SELECT 1 FROM edits WHERE edits.run_id = failures.run_id AND edits.retry_id = failures.retry_id)
"""
# In either run's conversation. Where a run is a turn of it, their order decides, and elsewhere the time.
_BETWEEN = """
    SELECT id, edited, created_at FROM turns WHERE conversation_id = ?1 AND edited IS NOT NULL
    AND position > coalesce(?2, 0) AND position < coalesce(?3, 1 << 62)
    AND (?2 IS NOT NULL OR created_at >= ?4) AND (?3 IS NOT NULL OR created_at <= ?5) ORDER BY position
"""


def note_agent_edits(store: Store, run_ids: list[int]) -> None:
    """For the failures among these runs, and those that they are the retries of."""
    for failed_id, retry_id in store.rows(_PAIRS, str(run_ids)) if run_ids else ():
        failed, retry = attempt(store, failed_id), attempt(store, retry_id)
        places = "SELECT conversation_id, position FROM turns WHERE run_id = ?"
        after, before = dict(store.rows(places, failed_id)), dict(store.rows(places, retry_id))
        found = {}
        for each in sorted(after.keys() & before.keys())[:1] or sorted({*after, *before}):
            span = after.get(each), before.get(each), failed.started_at, retry.started_at
            # By file and time, which a fork's copy shares.
            found |= {
                (path, at, 0 if after.keys() ^ before.keys() else turn): turn
                for turn, path, at in store.rows(_BETWEEN, each, *span)
            }
        said = f"{failed.command}\n".encode() + b"".join(passages.read(store, failed.id + 1_000_000_000, 0))
        for (path, at, _), turn_id in list(found.items())[-_MOST_EDITS:]:
            diff = b"".join(passages.read(store, TURNS.first_id + turn_id, 0)).decode(errors="replace")
            if diff and path.startswith(f"{failed.root.rstrip('/')}/"):
                row = {"run_id": failed_id, "retry_id": retry_id, "turn_id": turn_id, "changed_at": at}
                row |= {"path": os.path.relpath(path, failed.root), "diff": diff}
                store.insert("edits", row | {"is_named": os.path.basename(path).encode() in said})
