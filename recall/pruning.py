"""Choosing what `mw prune` removes, and removing it. It is local, so it leaves no tombstones."""

import msgspec

from ..ingest import saving
from ..store import deletion, history_marks, retention
from ..store.database import Store, listed
from ..store.deletion import RUN_MEMORY_ID, SPARED_SESSIONS
from ..store.retention import Selection

_NOISE_BYTES = 200

# What a session's commands came to, with all that they printed, even if retention has dropped it since.
_SESSION_BYTES = f"""(
    SELECT total(length(command) + (
        SELECT total(printed) FROM (
            SELECT max(position + size) AS printed FROM passages
            WHERE memory_id = {RUN_MEMORY_ID} GROUP BY stream
        )
    )) FROM runs WHERE session_id = sessions.id
)"""
_NOISE = f"""
    (status = 'interrupted' AND {_SESSION_BYTES} < {_NOISE_BYTES})
    OR NOT EXISTS (SELECT 1 FROM runs WHERE session_id = sessions.id AND command NOT IN ('exit', 'logout'))
"""


class Extent(msgspec.Struct):
    sessions: int
    runs: int
    output_bytes: int
    conversations: int


def select(store: Store, *, min_bytes: int | None = None, age_ms: int | None = None) -> Selection:
    """With both, the sessions that are both small and old. With neither, those that are only noise."""
    if min_bytes is None and age_ms is not None:
        return retention.older_than(store, age_ms)
    condition = _NOISE if min_bytes is None else f"{_SESSION_BYTES} < {min_bytes:d}"
    with store.reading():
        found = store.rows(
            f"SELECT id FROM sessions WHERE status != 'recording' AND notes = '' AND ({condition})"
            f" AND id NOT IN {SPARED_SESSIONS}"
        )
        sessions = {session_id for (session_id,) in found}
        if age_ms is not None:
            sessions.intersection_update(retention.older_than(store, age_ms).session_ids)
        runs = [
            run
            for each in sessions
            for (run,) in store.rows("SELECT id FROM runs WHERE session_id = ?", each)
        ]
        return Selection(deletion.with_children(store, runs), sorted(sessions))


def extent(store: Store, selection: Selection) -> Extent:
    size = store.value(
        f"SELECT total(size) FROM (SELECT value AS id FROM json_each(?)) AS runs"
        f" JOIN passages ON memory_id = {RUN_MEMORY_ID}",
        listed(selection.run_ids),
    )
    return Extent(
        len(selection.session_ids), len(selection.run_ids), int(size), len(selection.conversation_ids)
    )


def prune(store: Store, selection: Selection) -> None:
    deletion.finish(history_marks.keep_all_out(store, selection.run_ids, selection.session_ids))
    deletion.finish(retention.delete(store, selection))
    saving.erase_saved(store)
    store.wipe_log()
