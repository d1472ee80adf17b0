"""store.db, looked at from outside: opening a `Store` would create or migrate it."""

import os
import time
from contextlib import closing
from pathlib import Path

import apsw

from ...core.amounts import size_in_words
from ...core.paths import DataDir
from ...daemon import lifetime
from ...store import damage
from ...store.database import MIGRATIONS
from ...store.schema import APPLICATION_ID, scripts_in
from .findings import Finding, failed, fine

# Reading every page of a store of many years could take minutes.
_LONGEST_CHECK, _LONGEST_QUICK_CHECK = 10.0, 0.2


def with_side_files(database: str) -> list[str]:
    return [database + suffix for suffix in ("", "-wal", "-shm", "-journal")]


def set_aside(data: DataDir) -> list[str]:
    return damage.set_aside_files(data) if os.path.isdir(data.local) else []


def size(data: DataDir) -> int:
    return sum(os.path.getsize(path) for path in with_side_files(data.store) if os.path.exists(path))


def is_foreign(data: DataDir) -> bool:
    if _is_empty(data.store):
        return False
    try:
        with closing(_open_untouched(data)) as database:
            return _has_foreign_tables(database)
    except apsw.Error:
        # A damaged store may still have its header (sqlite.org/fileformat.html).
        with open(data.store, "rb") as file:
            return file.read(72)[68:] != APPLICATION_ID.to_bytes(4)


def examine(data: DataDir, *, quick: bool = False) -> Finding:
    if _is_empty(data.store):
        return fine("nothing has been stored yet")
    try:
        with closing(_open_untouched(data)) as database:
            return _examine(data, database, _LONGEST_QUICK_CHECK if quick else _LONGEST_CHECK)
    except (apsw.CorruptError, apsw.NotADBError) as error:
        return _damaged(data, str(error))
    except apsw.BusyError:
        return failed(f"{data.store} is locked", "close the program that has it open, or `mw daemon restart`")
    except apsw.Error as error:
        return failed(f"{data.store}: {error}", "check its permissions, and the disk that it is on")


def _is_empty(path: str) -> bool:
    return not os.path.exists(path) or not os.path.getsize(path)


def _has_foreign_tables(database: apsw.Connection) -> bool:
    has_tables = database.execute("SELECT count(*) FROM sqlite_schema").get
    return bool(has_tables) and database.pragma("application_id") != APPLICATION_ID


def _open_untouched(data: DataDir) -> apsw.Connection:
    # Even a read-only connection makes side files, which a store at rest can do without.
    is_at_rest = _is_empty(f"{data.store}-wal") and not lifetime.is_locked(data)
    options = "?immutable=1" if is_at_rest else ""
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    database = apsw.Connection(Path(data.store).as_uri() + options, flags)
    database.set_busy_timeout(2000)
    return database


def _examine(data: DataDir, database: apsw.Connection, seconds: float) -> Finding:
    if _has_foreign_tables(database):
        fix = "move it away, or choose another directory with MEMORYWHALE_DATA_DIR"
        return failed(f"{data.store} is another program's database", fix)
    if database.pragma("user_version") > len(scripts_in(MIGRATIONS)):
        return failed(f"{data.store} was written by a newer mw", "upgrade mw")
    deadline, extent = time.monotonic() + seconds, size_in_words(size(data))
    database.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    try:
        verdict = database.execute("PRAGMA quick_check(1)").get
    except apsw.InterruptError:
        return fine(f"{extent}; no damage in the part that {seconds:g} s allowed")
    return fine(f"{extent}, sound") if verdict == "ok" else _damaged(data, verdict.splitlines()[-1])


def _damaged(data: DataDir, cause: str) -> Finding:
    fix = "`mw daemon stop`, then restore a backup; otherwise mw sets it aside when it meets the damage"
    return failed(f"{data.store} is damaged ({cause})", fix)
