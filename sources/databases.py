"""Reading other programs' SQLite files without a trace: no file appears beside them, and no writer waits.

Each query is fetched whole, so no transaction is open while records are saved. Readers take a group's
signature before its rows, so whatever changes in between is read again the next time.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import blake2b
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import apsw
import msgspec

from . import records
from .damage import survived
from .files import open_regular
from .reader import LARGEST_RECORD, stamp
from .records import Checkpoint, Tally

_T = TypeVar("_T")
_Row = TypeVar("_Row", bound=msgspec.Struct)

FOREIGN = "databases of an unknown layout, skipped"
# With no directory, no capture rule could be applied to them.
NO_SESSION = "conversations without their session's row, skipped"
_CHECKPOINT_BYTES = 4 << 20
_ATTEMPTS = 3


class _CreatesNothing(apsw.VFS):
    """SQLite creates a missing log even to read, and the client may remove its own at any moment."""

    def xOpen(self, name: str | apsw.URIFilename | None, flags: list[int]) -> apsw.VFSFile:
        if flags[0] & apsw.SQLITE_OPEN_WAL:
            flags[0] = apsw.SQLITE_OPEN_WAL | apsw.SQLITE_OPEN_READONLY
        return super().xOpen(name, flags)


# Each is registered for as long as it lives.
_FILE_SYSTEMS = _CreatesNothing("mw-shared", "unix"), _CreatesNothing("mw-alone", "unix-none")


class Group(NamedTuple):
    """The rows of one table that belong to one conversation."""

    name: str = ""
    # Differs once a row has come, gone or changed.
    signature: tuple[Any, ...] = ()
    rowids: str = "[]"


class Database:
    def __init__(self, path: str, tally: Tally) -> None:
        open_regular(path).close()
        self.tally, self.bytes_read, self._path = tally, 0, path
        self._connection: apsw.Connection | None = None
        self._opened_as = "", ""

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def rows(self, sql: str, *bindings: Any) -> list[Any]:
        for _ in range(_ATTEMPTS):
            try:
                found = (self._connection or self._connect()).execute(sql, bindings).fetchall()
            except (apsw.CorruptError, apsw.CantOpenError):
                if self._access() == self._opened_as:
                    raise
            else:
                if not self._opened_as[1] or self._access() == self._opened_as:
                    return found
            self._close()
        raise OSError("it kept changing while it was read")

    def columns(self, table: str) -> set[str]:
        """Empty if there is no such table."""
        return {name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", table)}

    def fields(self, table: str, names: list[str], clause: str = "1", *values: Any) -> list[dict[str, Any]]:
        """Each row by its columns, without the null ones."""
        # As bytes, since text need not be valid UTF-8.
        chosen = ", ".join(f"iif(typeof({c}) = 'text', CAST({c} AS BLOB), {c})" for c in map(quoted, names))
        rows = self.rows(f"SELECT {chosen} FROM {quoted(table)} WHERE {clause}", *values) if names else ()
        return [
            {
                name: value.decode(errors="replace") if isinstance(value, bytes) else value
                for name, value in zip(names, row, strict=True)
                if value is not None
            }
            for row in rows
        ]

    def structs(self, table: str, kind: type[_Row]) -> Iterator[_Row]:
        """A small table, whole. Columns vary by version: one that is absent or null gives the default."""
        present = self.columns(table)
        for fields in self.fields(table, [name for name in kind.__struct_fields__ if name in present]):
            try:
                yield msgspec.convert(fields, kind)
            except msgspec.ValidationError:
                self.tally[records.MISSHAPEN] += 1

    def groups(
        self, table: str, by: str, time: str, value: str = "data", where: str = "1"
    ) -> dict[str, Group]:
        """One pass over the rows' headers. `octet_length` does not load a value."""
        # One absurd time would make the sum overflow.
        bounded = f"iif(typeof({time}) = 'integer', {time} % {1 << 42}, {time})"
        sql = f"""
            SELECT {by}, json_group_array(rowid), sum(rowid), sum({bounded}), sum(octet_length({value}))
            FROM {table} WHERE {where} GROUP BY 1
        """
        return {name: Group(name, tuple(facts), rowids) for name, rowids, *facts in self.rows(sql)}

    def picked(self, table: str, columns: str, rowids: str | list[int], order: str = "rowid") -> list[Any]:
        listed = rowids if isinstance(rowids, str) else msgspec.json.encode(rowids).decode()
        sql = (
            f"SELECT {columns} FROM {table} WHERE rowid IN (SELECT value FROM json_each(?)) ORDER BY {order}"
        )
        return self.rows(sql, listed)

    def value(self, raw: bytes | None, kind: type[_T]) -> _T | None:
        """Of a column that was selected with `bounded`."""
        if raw is None:
            self.tally[records.TOO_LARGE] += 1
            return None
        self.bytes_read += len(raw)
        return survived(raw, kind, self.tally)

    def _access(self) -> tuple[str, str]:
        """How to open it now and, if that is without locks, the state in which it has to stay."""
        path = self._path
        with suppress(FileNotFoundError):
            log = stamp(f"{path}-wal")
            if os.path.exists(f"{path}-shm"):
                # A reader of a log blocks no writer.
                return "vfs=mw-shared&readonly_shm=1", ""
            # With the log's index in our own memory, where SQLite would otherwise create a file.
            return "vfs=mw-alone", f"{stamp(path)} {log}"
        with suppress(FileNotFoundError):
            if os.path.getsize(f"{path}-journal"):
                return "vfs=mw-shared", ""
        # Even a read-only connection would create a log, or take a lock that a writer waits for.
        return "immutable=1", stamp(path)

    def _connect(self) -> apsw.Connection:
        option, _ = self._opened_as = self._access()
        address = f"file:{quote(os.fsencode(self._path))}?{option}"
        self._connection = apsw.Connection(address, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
        self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        self._connection.set_busy_timeout(500)
        if option == "vfs=mw-alone":
            self._connection.pragma("locking_mode", "exclusive")
        return self._connection

    def _close(self) -> None:
        if self._connection:
            self._connection.close(force=True)
            self._connection = None


class Seen:
    """A cursor for rows that change in place: a hash of each thing's state when it was last read."""

    def __init__(self, database: Database, cursor: bytes) -> None:
        self._database = database
        self._states = msgspec.msgpack.decode(cursor, type=dict[int, int]) if cursor else {}

    def changed(self, things: Iterable[tuple[object, object, _T]]) -> Iterator[_T]:
        """Of (name, state, thing), those in a new state. One counts as read when the next is asked for."""
        for name, state, thing in things:
            key, digest = _hashed(name), _hashed(state)
            if self._states.get(key) != digest:
                yield thing
                self._states[key] = digest

    def is_due(self) -> bool:
        return self._database.bytes_read >= _CHECKPOINT_BYTES

    def checkpoint(self) -> Checkpoint:
        self._database.bytes_read = 0
        return Checkpoint(msgspec.msgpack.encode(self._states))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def bounded(column: str) -> str:
    """SQL for a column's bytes, which are null if there are too many."""
    size = f"octet_length({column}) > {LARGEST_RECORD}"
    return f"CASE WHEN {size} THEN NULL ELSE CAST(coalesce({column}, '') AS BLOB) END"


def _hashed(thing: object) -> int:
    return int.from_bytes(blake2b(repr(thing).encode(), digest_size=8).digest())
