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
_STEP_ROWS = 2000


def digest(command: bytes) -> str:
    return blake2b(command, digest_size=7).hexdigest()


def keep_out(store: Store, run_ids: Collection[int], *, for_good: bool = True) -> None:
    """Before the user's removal of these runs, which the shell's history has too."""
    sql = f"SELECT started_at / 1000, command FROM runs WHERE id {LISTED} AND agent = 'terminal'"
    marks = {
        UID % (second, digest(command.rstrip().encode()))
        for started, command in store.rows(sql, listed(run_ids))
        for second in (started, 0)
    }
    marks |= {mark + _FOR_GOOD for mark in marks if for_good}
    store.execute("INSERT OR REPLACE INTO dropped (uid) SELECT value FROM json_each(?)", listed(marks))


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
