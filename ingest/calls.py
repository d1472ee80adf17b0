"""One call of an agent may come from its hook, its transcript and an import. Each finds the others' row."""

from collections.abc import Collection, Mapping
from typing import Any

from ..core.records import now_ms
from ..core.uids import uid_of
from ..store.database import LISTED, Store, listed

# Some model servers reuse ids. So a call is the same one only in its session, or at its time.
_SAME_CALL = """
    SELECT id FROM runs WHERE call_key = ?1 AND {} AND (agent_session = ?2 OR abs(started_at - ?3) < 60000)
    ORDER BY abs(started_at - ?3) LIMIT 1
"""
# The Rust tool's hooks kept no id of a call. They saved its line as it ended, with the directory after it.
# ?1 is the given row's end. The other's may be ?2 earlier or ?3 later, and it may have run for ?4.
_SAME_ENDING = """
    SELECT id FROM runs INDEXED BY runs_by_start WHERE started_at BETWEEN ?1 - ?2 - ?4 AND ?1 + ?3
    AND command = ?5 AND agent = ?6 AND (cwd IS ?7 OR instr(command, 'cd ')) AND {}
    AND coalesce((exit_code = 0) = (?8 = 0), 1)
    AND started_at + coalesce(duration_ms, ?4) >= ?1 - ?2
    AND started_at + coalesce(duration_ms, 0) <= ?1 + ?3
    ORDER BY abs(started_at + coalesce(duration_ms, 0) - ?1)
"""
_SLACK_MS = 3000
# A call that has no duration may have taken up to this long.
_LONGEST_CALL_MS = 600_000
_IMPORTED = uid_of("imported", "agents' commands")
# Clients give up on a hook much sooner. After this, the same key is another call with a reused id.
_LATEST_HOOK_MS = 60_000


def hooked_run(store: Store, call_key: bytes, session: object, started_at: object) -> int | None:
    """One that no transcript has claimed yet."""
    return store.value(_SAME_CALL.format("call_uid IS NULL"), call_key, session, started_at)


def transcribed_run(store: Store, call_key: bytes | None, session: str | None, started_at: int) -> int | None:
    """One that no hook has claimed yet."""
    return (
        store.value(_SAME_CALL.format("call_uid = uid"), call_key, session, started_at) if call_key else None
    )


def keep_hooks_out(store: Store, run_ids: Collection[int]) -> None:
    """Before these runs are removed. Where only a transcript told of one, its hook may be under way."""
    sql = f"SELECT call_key FROM runs WHERE id {LISTED} AND call_uid = uid AND owner IS NULL"
    keys = store.rows(sql, listed(run_ids))
    marks = [(uid_of("hook", key.hex()), now_ms() + _LATEST_HOOK_MS) for (key,) in keys if key]
    store.execute_many("INSERT OR REPLACE INTO dropped VALUES (?, ?)", marks)


def is_hook_kept_out(store: Store, call_key: str, written_at: int) -> bool:
    sql = "SELECT 1 FROM dropped WHERE uid = ? AND through >= ?"
    return bool(store.row(sql, uid_of("hook", call_key), written_at))


def runs_ending_with(store: Store, row: Mapping[str, Any]) -> list[int]:
    """The calls that an imported command may be, the likeliest first. `row` holds columns of `runs`."""
    return _same_ending(store, row, "call_key IS NOT NULL", earlier_ms=_LONGEST_CALL_MS)


def imported_run(store: Store, row: Mapping[str, Any]) -> int | None:
    """An imported command that is this transcript's call, and that no other has claimed."""
    # What the user typed at an agent must not be taken for the same line in a terminal, minutes later.
    later_ms = _LONGEST_CALL_MS if row["duration_ms"] is None and row["agent"] != "terminal" else 0
    found = _same_ending(store, row, "call_key IS NULL AND agent_session IS NULL", later_ms=later_ms)
    return next(iter(found), None)


def note_imported(store: Store) -> None:
    store.execute("INSERT OR IGNORE INTO dropped (uid) VALUES (?)", _IMPORTED)


def has_imported(store: Store) -> bool:
    return bool(store.row("SELECT 1 FROM dropped WHERE uid = ?", _IMPORTED))


def _same_ending(
    store: Store, row: Mapping[str, Any], condition: str, *, earlier_ms: int = 0, later_ms: int = 0
) -> list[int]:
    """`earlier_ms` is how long the other may have run, and `later_ms` how long this one may have gone on."""
    times = row["started_at"] + (row["duration_ms"] or 0), _SLACK_MS, _SLACK_MS + later_ms, earlier_ms
    likeness = (row[name] for name in ("command", "agent", "cwd", "exit_code"))
    return [found for (found,) in store.rows(_SAME_ENDING.format(condition), *times, *likeness)]
