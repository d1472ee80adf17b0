"""The uids of commands from a history file, and the marks by which a removed run is not imported again.

A uid is the second and a hash of the line, so atuin and the shell's own file give a command the same one.
Beginning with the time also makes a million of them quick to index.
"""

from collections.abc import Collection, Iterator, Sequence
from hashlib import blake2b

from .database import LISTED, Store, listed

# The `capture_kind` of such a run.
HISTORY = "history"
# In SQL and in Python, of a second and a `digest`. The second is 0 where the time is not known.
UID = "00%08x%s"
# From a run's second to its line's. One clock may be read just before a second turns, and another just after.
NEARBY_SECONDS = (0, 1, -1)
# Ends a second mark, which tells a removal from a pruning. Importing a backup undoes only the latter.
_FOR_GOOD = "!"
# Of a `digest` and the second at which a log without times began. Its `through` is the log's last second.
SPAN = "~%s%08x"
# Joins `sessions` with the runs of logs without times, which all have their session's start.
IS_UNTIMED = f"""
    session_id = sessions.id AND runs.started_at = sessions.started_at
    AND ended_at > sessions.started_at AND sessions.started_at > 0 AND duration_ms IS NULL
    AND runs.status = 'finished' AND capture_kind != '{HISTORY}' AND runs.owner IS NULL
"""
_STEP_ROWS = 2000


def digest(command: bytes) -> str:
    return blake2b(command, digest_size=7).hexdigest()


def keep_out(store: Store, run_ids: Collection[int], *, for_good: bool = True) -> None:
    """Before the user's removal of these runs, which the shell's history has too."""
    sql = f"SELECT started_at / 1000, command FROM runs WHERE id {LISTED} AND agent = 'terminal'"
    sql += " AND owner IS NULL"
    marks = {
        UID % (second, digest(command.rstrip().encode()))
        for started, command in store.rows(sql, listed(run_ids))
        for second in (started, 0)
    }
    marks |= {mark + _FOR_GOOD for mark in marks if for_good}
    store.execute("INSERT OR REPLACE INTO dropped (uid) SELECT value FROM json_each(?)", listed(marks))
    sql = (
        "SELECT command, runs.started_at / 1000, ended_at / 1000"
        f" FROM runs CROSS JOIN sessions ON {IS_UNTIMED} WHERE runs.id {LISTED}"
    )
    spans = [
        (SPAN % (digest(command.rstrip().encode()), first), last)
        for command, first, last in store.rows(sql, listed(run_ids))
    ]
    store.execute_many("INSERT OR REPLACE INTO dropped VALUES (?, ?)", spans)


def between(store: Store, first: int, last: int) -> list[tuple[int, str]]:
    """The second and the digest of each line that is kept out, from one second to another."""
    sql = "SELECT uid FROM dropped WHERE uid BETWEEN ? AND ? AND through IS NULL AND length(uid) = 24"
    return [
        (int(uid[2:10], 16), uid[10:]) for (uid,) in store.rows(sql, UID % (first, ""), UID % (last, "g"))
    ]


def is_kept_out(store: Store, command: str, started_at: int, *, for_good: bool = False) -> bool:
    """Whether this command came another way, and was removed or, unless `for_good`, pruned."""
    line = digest(command.rstrip().encode())
    marks = [UID % (started_at // 1000 + step, line) + _FOR_GOOD * for_good for step in NEARBY_SECONDS]
    return bool(store.row(f"SELECT 1 FROM dropped WHERE uid {LISTED} AND through IS NULL", listed(marks)))


def keep_all_out(store: Store, run_ids: Sequence[int], session_ids: Sequence[int]) -> Iterator[None]:
    """Before a removal that leaves no tombstones. It pauses between transactions."""
    for table, ids in (("runs", run_ids), ("sessions", session_ids)):
        for start in range(0, len(ids), _STEP_ROWS):
            some = ids[start : start + _STEP_ROWS]
            with store.writing():
                sql = f"INSERT OR REPLACE INTO dropped (uid) SELECT uid FROM {table} WHERE id {LISTED}"
                store.execute(sql, listed(some))
                keep_out(store, some if table == "runs" else (), for_good=False)
            yield
