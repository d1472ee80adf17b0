"""A bundle's SQLite file: a table for each kind of record, and a column for each field."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import apsw
import msgspec

from ...sources.databases import Database
from ..changes import Record, Tombstone
from ..changes.tables import TABLES
from ..changes.wire import FORMAT, refuse_newer

# "MWbn"
APPLICATION_ID = 0x4D57626E
_NAMES: dict[Any, str] = {Tombstone: "tombstones"} | {shape: table.name for shape, table in TABLES.items()}
_AS_JSON = {"passages", "argv", "stage_exit_codes", "errors", "edits", "details"}
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 1000, 4 << 20


class SqliteWriter:
    def __init__(self, path: str) -> None:
        self._database = apsw.Connection(path)
        # A draft that fails is deleted, so it needs no journal.
        self._database.execute(
            f"PRAGMA journal_mode = OFF; PRAGMA application_id = {APPLICATION_ID};"
            f" PRAGMA user_version = {FORMAT}; BEGIN"
        ).fetchall()
        for shape, name in _NAMES.items():
            self._database.execute(f"CREATE TABLE {name} ({_columns(shape)})")

    def add(self, records: list[Record]) -> None:
        by_shape = defaultdict(list)
        for record in records:
            by_shape[type(record)].append(list(msgspec.structs.astuple(record)))
        for shape, rows in by_shape.items():
            for at in _json_places(shape):
                for row in rows:
                    row[at] = None if row[at] is None else msgspec.json.encode(row[at]).decode()
            slots = ", ".join("?" * len(shape.__struct_fields__))
            self._database.executemany(f"INSERT INTO {_NAMES[shape]} VALUES ({slots})", rows)

    def finish(self) -> None:
        self._database.execute("COMMIT")

    def close(self) -> None:
        self._database.close(force=True)


def read_sqlite(database: Database, progress: Callable[[int, int], None]) -> Iterator[Record | None]:
    """None stands for a damaged record."""
    refuse_newer(database.rows("PRAGMA user_version")[0][0])
    total = sum(database.rows(f"SELECT count(*) FROM {name}")[0][0] for name in _NAMES.values())
    done = 0
    for shape, name in _NAMES.items():
        size, after = "octet_length(passages)" if "passages" in shape.__struct_fields__ else "0", 0
        sizes = f"SELECT rowid, {size} FROM {name} WHERE rowid > ? ORDER BY rowid LIMIT {_ROWS_AT_ONCE}"
        places = _json_places(shape)
        while found := database.rows(sizes, after):
            last = _last_that_fits(found)
            rows = database.rows(
                f"SELECT {_columns(shape)} FROM {name} WHERE rowid > ? AND rowid <= ?", after, last
            )
            yield from (_record(shape, places, list(row)) for row in rows)
            after, done = last, done + len(rows)
            progress(done, total)


def _last_that_fits(sizes: list[tuple[int, int | None]]) -> int:
    room = _BYTES_AT_ONCE
    return next((row for row, size in sizes if (room := room - (size or 0)) <= 0), sizes[-1][0])


def _record(shape: Any, json_places: list[int], row: list[Any]) -> Record | None:
    try:
        for at in json_places:
            row[at] = row[at] and msgspec.json.decode(row[at])
        # Not strictly, since SQLite has numbers for true and false.
        return msgspec.convert(dict(zip(shape.__struct_fields__, row, strict=True)), shape, strict=False)
    except (ValueError, TypeError, RecursionError):
        return None


def _columns(shape: Any) -> str:
    return ", ".join(f"[{name}]" for name in shape.__struct_fields__)


def _json_places(shape: Any) -> list[int]:
    names = _AS_JSON | {"repository"} if _NAMES[shape] == "runs" else _AS_JSON
    return [at for at, name in enumerate(shape.__struct_fields__) if name in names]
