"""The connection to store.db."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NoReturn

import apsw
import msgspec

from ..core.errors import MwError
from ..core.filesystems import NEARLY_FULL, spare_bytes
from ..core.locks import locked
from ..core.paths import DataDir, open_private, remove_if_present
from . import damage, schema

MIGRATIONS = os.path.join(os.path.dirname(__file__), "migrations")
_BUSY_SECONDS = 5.0
_BUSY_PAUSE = 0.001
_STEPS_BETWEEN_CHECKS = 1000
_STATEMENTS_KEPT = 300
_USUAL_LOG_BYTES = 8 << 20
_DAMAGE = (apsw.CorruptError, apsw.NotADBError)


# Follows a column in SQL, and takes `listed(values)` as its parameter.
LISTED = "IN (SELECT value FROM json_each(?))"


def listed(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


class StoreReplacedError(MwError):
    """The work in hand is void. The `Store` is connected to the new file, so it can be begun again."""


class Store:
    def __init__(self, data: DataDir) -> None:
        self.data = data
        self._notice = ""
        self._patience = _BUSY_SECONDS
        data.create()
        self._open()

    def close(self) -> None:
        self._connection.close()

    def was_replaced(self) -> bool:
        """Whether the file has been deleted or swapped under this long-lived connection."""
        # One that failed halfway through opening the new file is as useless.
        return self._is_opening or not damage.is_same_file(self.data.store, self._file)

    def take_notice(self) -> str:
        """What the user should hear once: that this connection has set a damaged store aside."""
        notice, self._notice = self._notice, ""
        return notice

    def execute(self, sql: str, *values: Any) -> None:
        self.rows(sql, *values)

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        try:
            self._connection.executemany(sql, rows).fetchall()
        except apsw.Error as error:
            self._fail(error)

    def rows(self, sql: str, *values: Any) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except apsw.Error as error:
            self._fail(error)

    def stream(self, sql: str, *values: Any) -> Iterator[Any]:
        """Rows one by one, for a caller that may stop early."""
        cursor = self._connection.cursor()
        try:
            yield from cursor.execute(sql, values)
        except apsw.Error as error:
            self._fail(error)
        finally:
            cursor.close(force=True)

    def row(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0] if rows else None

    def value(self, sql: str, *values: Any) -> Any:
        row = self.row(sql, *values)
        return row and row[0]

    def insert(self, table: str, values: Mapping[str, Any]) -> int:
        slots = ", ".join("?" * len(values))
        self.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({slots})", *values.values())
        return self._connection.last_insert_rowid()

    def update(self, table: str, row: int, **values: Any) -> None:
        """Change a row that can travel, giving it a new change number and a later version."""
        values["change"] = self.next_change()
        settings = ", ".join(f"{column} = ?" for column in values)
        # Later than the last whatever the clock says, and unlike one that another machine makes meanwhile.
        version = "max(version + 1000, ?) + abs(random() % 1000)"
        sql = f"UPDATE {table} SET {settings}, version = {version} WHERE id = ?"
        self.execute(sql, *values.values(), time.time_ns() // 1000, row)

    def last_change(self) -> int:
        return self.value("SELECT value FROM change_counter")

    def next_change(self) -> int:
        return self.value("UPDATE change_counter SET value = value + 1 RETURNING value")

    def next_changes(self, count: int) -> int:
        """The first of so many change numbers."""
        return self.value("UPDATE change_counter SET value = value + ?1 RETURNING value - ?1 + 1", count)

    def state(self) -> tuple[int, int, int]:
        """Differs from the last one whenever anyone has written in between."""
        return id(self._connection), self.value("PRAGMA data_version"), self._connection.total_changes()

    def used_bytes(self) -> int:
        """The size of the file, once its free pages have been given back."""
        return self.value(
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One durable transaction. Only one process at a time is inside."""
        # Checked after as well: a caller must not let go of a journal that went into a file set aside.
        self._follow_replacement()
        with self._transaction("IMMEDIATE"):
            yield
        self._follow_replacement()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A view that does not change while several queries run."""
        with nullcontext() if self._connection.in_transaction else self._transaction("DEFERRED"):
            yield

    @contextmanager
    def abandoning(self, is_unwanted: Callable[[], bool]) -> Iterator[None]:
        """For reading only. Leaves the block early, and quietly, once its answer is unwanted."""
        self._connection.set_progress_handler(is_unwanted, _STEPS_BETWEEN_CHECKS)
        try:
            with suppress(apsw.InterruptError):
                yield
        finally:
            self._connection.set_progress_handler(None)
            if self._connection.in_transaction:
                self.execute("ROLLBACK")

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        """For work that can be done again after a power cut. Inside, `stage` may be used."""
        self.execute("ATTACH ':memory:' AS staged; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768")
        connection = self._connection
        try:
            yield
        finally:
            if connection is self._connection:
                self.execute("DETACH staged; PRAGMA synchronous = FULL; PRAGMA cache_size = -2000")

    def stage(self, database: bytes) -> None:
        """Makes a serialised database the schema `staged`."""
        self._connection.deserialize("staged", database)

    def wipe_log(self) -> None:
        """Empty the write-ahead log, which still holds pages as they were before a deletion.

        If that fails or is interrupted, `trim_log` does it later.
        """
        remove_if_present(self.data.unwiped)
        try:
            self._insist(lambda: self._connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE))
        except BaseException:
            with suppress(OSError):
                os.close(open_private(self.data.unwiped, os.O_WRONLY))
            raise

    def trim_log(self, largest: int = 2 * _USUAL_LOG_BYTES) -> None:
        """SQLite starts its log again only in a moment with no reader, which a busy store may never have."""
        with suppress(FileNotFoundError, MwError):
            if os.path.exists(self.data.unwiped) or os.path.getsize(f"{self.data.store}-wal") > largest:
                self._patience = 0.25
                try:
                    self.wipe_log()
                finally:
                    self._patience = _BUSY_SECONDS

    def set_up_file(self) -> None:
        sql = "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
        self._insist(lambda: self._connection.execute(sql).fetchall())

    def _insist(self, action: Callable[[], object]) -> None:
        """For checkpoints and changes of the journal mode, where SQLite does not wait for a rival."""
        deadline = time.monotonic() + self._patience
        while True:
            try:
                action()
                return
            except apsw.Error as error:
                if not isinstance(error, apsw.BusyError) or time.monotonic() > deadline:
                    self._fail(error)
                time.sleep(_BUSY_PAUSE)

    def _open(self) -> None:
        scripts = schema.scripts_in(MIGRATIONS)
        self._newest_format, self._is_opening = len(scripts), True
        while self._is_opening:
            try:
                with locked(self.data.local, shared=True):
                    self._connect()
                    # First, or a page that a migration reuses would keep its old bytes.
                    self.execute("PRAGMA secure_delete = ON")
                    schema.migrate(self, scripts)
                    self.execute(
                        "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL;"
                        f"PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = {_USUAL_LOG_BYTES}"
                    )
                self._is_opening = False
            except _DAMAGE as error:
                self._set_aside(error)

    def _connect(self) -> None:
        if not os.path.exists(self.data.store):
            # SQLite gives its side files the permissions of this one.
            os.close(open_private(self.data.store, os.O_WRONLY))
        self._file = os.stat(self.data.store)
        try:
            self._connection = apsw.Connection(self.data.store, statementcachesize=_STATEMENTS_KEPT)
        except apsw.Error as error:
            self._fail(error)
        self._connection.set_busy_handler(self._wait_while_busy)
        # Or SQLite compiles a statement again for each new value of `LIMIT ?`. The price is that
        # a partial index serves only a query that spells its condition out.
        self._connection.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        self.execute(f"BEGIN {kind}")
        try:
            # Another installation may have upgraded the store since this connection was opened.
            schema.refuse_newer(self, self._newest_format)
            yield
            self.execute("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.execute("ROLLBACK")

    def _wait_while_busy(self, attempts: int) -> bool:
        # SQLite's own back-off is so slow that a busy writer would starve everyone else.
        if attempts == 0:
            self._busy_since = time.monotonic()
        time.sleep(_BUSY_PAUSE)
        return time.monotonic() - self._busy_since < self._patience

    def _set_aside(self, error: apsw.Error) -> None:
        self._notice = damage.set_aside(self.data, self._file, str(error)) or self._notice

    def _follow_replacement(self) -> None:
        if self._is_opening or not self.was_replaced():
            return
        if not os.path.isdir(self.data.run):
            raise MwError(f"{self.data.local} has been removed")
        # SQLite sees that its file has moved, and leaves the new one's log alone.
        self._connection.close(force=True)
        self._open()
        raise StoreReplacedError(self._notice or f"{self.data.store} has been replaced; try again")

    def _fail(self, error: apsw.Error) -> NoReturn:
        """Turn the failures that come from outside into sentences. The rest are our bugs."""
        if isinstance(error, _DAMAGE) and not self._is_opening:
            self._set_aside(error)
            self._follow_replacement()
        if isinstance(error, apsw.BusyError):
            raise MwError(f"{self.data.store} is locked by another process; try again") from error
        if isinstance(error, apsw.CantOpenError | apsw.FullError | apsw.IOError | apsw.ReadOnlyError):
            is_full = spare_bytes(self.data.local, urgent=True) <= 0
            raise MwError(f"{self.data.store}: {NEARLY_FULL if is_full else error}") from error
        raise error
