"""Keeping the store within the user's limits of age and size. It is local, so it leaves no tombstones."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.amounts import parse_age, parse_size
from ..core.config import Retention
from ..core.locks import locked
from ..core.records import now_ms
from . import conversations, deletion
from .database import Store
from .deletion import RUN_MEMORY_ID, SPARED_RUNS, SPARED_SESSIONS, Steps
from .passages import LARGE_INDEXES

# Each pass rewrites the index, so things may grow a little past the age, and are cut well below the size.
_LONGEST_GRACE_MS = 12 * 3_600_000
_AIM, _NEAR_ENOUGH = 0.9, 0.95
# Commands go only once output is down to this share of the limit, so that new output is always kept.
_OUTPUT_SHARE = 0.25

_OLD_RUNS = f"""
    SELECT id FROM runs WHERE started_at < ?1 AND started_at + coalesce(duration_ms, 0) < ?1
    AND status != 'running' AND id NOT IN {SPARED_RUNS}
    AND NOT EXISTS (SELECT 1 FROM runs AS child WHERE child.parent_id = runs.id AND child.started_at >= ?1)
    ORDER BY started_at
"""
_OLD_SESSIONS = f"""
    SELECT id FROM sessions WHERE started_at < ?1 AND coalesce(ended_at, 0) < ?1 AND status != 'recording'
    AND id NOT IN {SPARED_SESSIONS}
"""
_OLD_CONVERSATIONS = "SELECT id FROM conversations WHERE updated_at < ?1 ORDER BY updated_at"


class Selection(NamedTuple):
    run_ids: list[int]
    session_ids: list[int]
    conversation_ids: Sequence[int] = ()


def older_than(store: Store, age_ms: int) -> Selection:
    """What ended longer ago than this."""
    cutoff = now_ms() - age_ms
    with store.reading():
        runs = deletion.with_children(store, _ids(store, _OLD_RUNS, cutoff))
        return Selection(runs, _ids(store, _OLD_SESSIONS, cutoff), _ids(store, _OLD_CONVERSATIONS, cutoff))


def delete(store: Store, selection: Selection) -> Steps:
    yield from deletion.delete_runs(store, selection.run_ids)
    yield from conversations.drop(store, selection.conversation_ids)
    yield from deletion.delete_sessions(store, selection.session_ids)
    yield from deletion.reclaim(store)


def is_due(store: Store, limits: Retention) -> bool:
    """Cheap enough to ask at every command."""
    return _is_too_old(store, limits) or is_too_large(store, limits)


def is_too_large(store: Store, limits: Retention) -> bool:
    return bool(limits.max_size) and store.used_bytes() > parse_size(limits.max_size)


def apply(store: Store, limits: Retention) -> Steps:
    # Of two passes at once, each would count what the other has not given back yet, and delete too much.
    with locked(store.data.run, wait=False) as is_ours:
        if not is_ours:
            return
        if _is_too_old(store, limits):
            yield from delete(store, older_than(store, parse_age(limits.max_age)))
        if is_too_large(store, limits):
            yield from _cut_down(store, parse_size(limits.max_size))
        store.trim_log(0)


def _is_too_old(store: Store, limits: Retention) -> bool:
    if not limits.max_age:
        return False
    age = parse_age(limits.max_age)
    cutoff = now_ms() - age - min(age // 20, _LONGEST_GRACE_MS)
    return any(store.row(f"{sql} LIMIT 1", cutoff) for sql in (_OLD_RUNS, _OLD_SESSIONS, _OLD_CONVERSATIONS))


def _cut_down(store: Store, limit: int) -> Steps:
    """What a deletion frees is known only afterwards, so each round takes too little rather than too much."""
    yield from deletion.reclaim(store)
    while (used := store.used_bytes()) > limit * _NEAR_ENOUGH:
        outputs, running = _output_sizes(store)
        # A flood that is still running must not push the whole history out.
        if (used := used - 2 * running) <= limit * _NEAR_ENOUGH:
            return
        share, output_bytes = 1 - limit * _AIM / used, sum(outputs.values())
        if output_bytes > limit * _OUTPUT_SHARE:
            yield from deletion.drop_outputs(store, _first(outputs, share * output_bytes))
            yield from deletion.reclaim(store)
        elif (oldest := _oldest(store, share)).run_ids or oldest.conversation_ids:
            yield from delete(store, oldest)
        else:
            return


def _output_sizes(store: Store) -> tuple[dict[int, float], float]:
    """Roughly what each ended run's output takes on disk, oldest first, and what running ones take in all."""
    with store.reading():
        index_bytes = sum(
            store.value(f"SELECT total(length(block)) FROM {name}_data") for name in LARGE_INDEXES
        )
        indexed_bytes = store.value("SELECT total(size + length(title)) FROM passages")
        rows = store.rows(
            "SELECT id, status = 'running', (SELECT total(length(body) + size * ?) FROM passages"
            f" JOIN texts ON texts.id = text_id WHERE memory_id = {RUN_MEMORY_ID} AND size > 0)"
            f" FROM runs WHERE id NOT IN {SPARED_RUNS} ORDER BY started_at",
            index_bytes / max(indexed_bytes, 1),
        )
    ended = {run_id: size for run_id, is_running, size in rows if size and not is_running}
    return ended, sum(size for _, is_running, size in rows if is_running)


def _first(sizes: dict[int, float], wanted: float) -> list[int]:
    chosen = []
    for run_id, size in sizes.items():
        chosen.append(run_id)
        if (wanted := wanted - size) <= 0:
            break
    return chosen


def _oldest(store: Store, share: float) -> Selection:
    """Commands and conversations in one line, by their times. A turn weighs about as much as a command."""
    with store.reading():
        line = store.rows(
            f"SELECT started_at, 'run', id, 1 FROM runs WHERE id IN ({_OLD_RUNS}) UNION ALL"
            " SELECT updated_at, 'conversation', id, (SELECT 1 + count(*) FROM turns"
            " WHERE conversation_id = conversations.id AND run_id IS NULL) FROM conversations ORDER BY 1, 3",
            now_ms(),
        )
        weights = {place: row[3] for place, row in enumerate(line)}
        count = len(_first(weights, sum(weights.values()) * share))
        kept_from = line[count][0] if line[count:] else now_ms()
        runs, chats = ([row[2] for row in line[:count] if row[1] == kind] for kind in ("run", "conversation"))
        return Selection(deletion.with_children(store, runs), _ids(store, _OLD_SESSIONS, kept_from), chats)


def _ids(store: Store, sql: str, cutoff: int) -> list[int]:
    return [row for (row,) in store.rows(sql, cutoff)]
