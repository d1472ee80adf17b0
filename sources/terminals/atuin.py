"""atuin's history.db. Times and durations are in nanoseconds, and -1 stands for what it does not know."""

from collections import Counter
from collections.abc import Iterator

from ..databases import Database
from .entries import NOWHERE, Block, Entry, Origin

COLUMNS = {"id", "timestamp", "duration", "exit", "command", "cwd", "session", "hostname"}
_PAGE_ROWS = 6000
_NANOSECONDS_PER_MS = 1_000_000
_SOUND = " AND ".join(f"typeof({name}) = 'integer'" for name in ("timestamp", "duration", "exit"))


def count_unread(database: Database) -> tuple[int, int]:
    """The rows that were deleted in atuin, and the damaged ones."""
    kept = _kept(database)
    sql = f"SELECT total(NOT {kept}), total({kept} AND NOT ({_SOUND})) FROM history"
    deleted, damaged = database.rows(sql)[0]
    return int(deleted), int(damaged)


def read_atuin(path: str) -> Iterator[Block]:
    with Database(path, Counter()) as database:
        author = "author" if "author" in database.columns("history") else "''"
        texts = ", ".join(
            f"CAST(coalesce({name}, '') AS BLOB)"
            for name in ("command", "cwd", "hostname", "session", author)
        )
        page = (
            f"SELECT timestamp, rowid, duration, exit, {texts} FROM history WHERE (timestamp, rowid) > (?, ?)"
            f" AND {_kept(database)} AND {_SOUND} ORDER BY timestamp, rowid LIMIT {_PAGE_ROWS}"
        )
        after, done, total = (-1 << 63, 0), 0, database.rows("SELECT count(*) FROM history")[0][0]
        while rows := database.rows(page, *after):
            after, done = rows[-1][:2], done + len(rows)
            yield Block([_entry(*row) for row in rows], done, total)


def _kept(database: Database) -> str:
    return "(deleted_at IS NULL)" if "deleted_at" in database.columns("history") else "1"


def _entry(start: int, _rowid: int, duration: int, code: int, *texts: bytes) -> Entry:
    command, cwd, hostname, session, author = [text.decode(errors="replace") for text in texts]
    if cwd == "unknown":
        # atuin had this from a shell's file. It made up the session, and any time that is finer than its own
        # steps of a millisecond.
        origin, start = NOWHERE, 0 if start % _NANOSECONDS_PER_MS else start
    else:
        host, _, user = hostname.partition(":")
        origin = Origin(cwd, host, session, author if author not in ("", user) else "terminal")
    lasted = duration // _NANOSECONDS_PER_MS if duration > 0 else None
    return command, start // _NANOSECONDS_PER_MS, lasted, code if code >= 0 else None, origin
