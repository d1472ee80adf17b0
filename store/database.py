"""The connection to store.db."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import apsw

from ..core.errors import MwError
from ..core.paths import DataDir, open_private
from ..core.version import VERSION

_MIGRATIONS = os.path.join(os.path.dirname(__file__), "migrations")
# "MWpy". It tells our database from another program's.
_APPLICATION_ID = 0x4D577079
_BUSY_SECONDS = 5.0
_BUSY_PAUSE = 0.001


class Store:
    def __init__(self, data: DataDir) -> None:
        self.data = data
        data.create()
        if not os.path.exists(data.store):
            # SQLite gives its side files the permissions of this one.
            os.close(open_private(data.store, os.O_WRONLY))
        self._file = os.stat(data.store)
        with explained(data):
            self._connection = apsw.Connection(data.store)
            self._connection.set_busy_handler(self._wait_while_busy)
            self._migrate()
            self.execute(
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;"
                "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608"
            )

    def close(self) -> None:
        self._connection.close()

    def was_replaced(self) -> bool:
        """Whether the file has been deleted or swapped under this long-lived connection."""
        return not os.path.exists(self.data.store) or not os.path.samestat(
            self._file, os.stat(self.data.store)
        )

    def execute(self, sql: str, *values: Any) -> None:
        self._connection.execute(sql, values).fetchall()

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self._connection.execute(sql, values).fetchall()

    def stream(self, sql: str, *values: Any) -> Iterator[Any]:
        """Rows one by one, for a caller that may stop early."""
        cursor = self._connection.execute(sql, values)
        try:
            yield from cursor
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
        """Change a row that can travel, giving it a new change number."""
        values["change"] = self.next_change()
        settings = ", ".join(f"{column} = ?" for column in values)
        self.execute(f"UPDATE {table} SET {settings} WHERE id = ?", *values.values(), row)

    def next_change(self) -> int:
        return self.value("UPDATE change_counter SET value = value + 1 RETURNING value")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One durable transaction. Only one process at a time is inside."""
        with self._transaction("IMMEDIATE"):
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A view that does not change while several queries run."""
        with nullcontext() if self._connection.in_transaction else self._transaction("DEFERRED"):
            yield

    def wipe_log(self) -> None:
        """Empty the write-ahead log, which still holds pages as they were before a deletion."""
        with explained(self.data):
            self._connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        with explained(self.data):
            self.execute(f"BEGIN {kind}")
            try:
                # Another installation may have upgraded the store since this connection was opened.
                self._refuse_newer(self.value("PRAGMA user_version"))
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
        return time.monotonic() - self._busy_since < _BUSY_SECONDS

    def _migrate(self) -> None:
        scripts = sorted(name for name in os.listdir(_MIGRATIONS) if name.endswith(".sql"))
        self._newest_version = len(scripts)
        with self.reading():
            is_ours = self.value("PRAGMA application_id") == _APPLICATION_ID
            if not is_ours and self.value("SELECT count(*) FROM sqlite_schema"):
                raise MwError(f"{self.data.store} is another program's database; it was left as it is")
            if self.value("PRAGMA user_version") == len(scripts):
                return
        if not is_ours:
            self._set_up_file()
        with self.writing():
            for name in scripts[self.value("PRAGMA user_version") :]:
                with open(f"{_MIGRATIONS}/{name}", encoding="utf-8") as script:
                    self.execute(script.read())
            self.execute(f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {len(scripts)}")

    def _set_up_file(self) -> None:
        # Changing the journal mode does not wait for a rival by itself.
        attempts = 0
        while True:
            try:
                return self.execute("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
            except apsw.BusyError:
                if not self._wait_while_busy(attempts):
                    raise
                attempts += 1

    def _refuse_newer(self, version: int) -> None:
        if version > self._newest_version:
            raise MwError(
                f"{self.data.store} has format {version}, but mw {VERSION} reads up to "
                f"format {self._newest_version}; upgrade mw"
            )


@contextmanager
def explained(data: DataDir) -> Iterator[None]:
    """Turn the failures that come from outside into sentences. The rest are our bugs."""
    try:
        yield
    except apsw.BusyError as error:
        raise MwError(f"{data.store} is locked by another process; try again") from error
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise MwError(f"{data.store} is damaged ({error}); it was left as it is") from error
    except (apsw.CantOpenError, apsw.FullError, apsw.IOError, apsw.ReadOnlyError) as error:
        raise MwError(f"{data.store}: {error}") from error
