"""Walking a foreign database's tables, a few megabytes at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import apsw
import msgspec

from ...core.errors import MwError
from ..databases import Database, quoted
from ..reader import LARGEST_RECORD
from ..records import TOO_LARGE, Tally
from .records import DAMAGED

_Row = TypeVar("_Row", bound=msgspec.Struct)
_PAGE_ROWS, _PAGE_BYTES = 500, 4 << 20


class Tables:
    """Tables and columns are probed by name. One that is absent or null gives the field's default."""

    def __init__(self, database: Database, progress: Callable[[int, int], None]) -> None:
        self.database, self.skipped, self.columns = database, database.tally, cache(database.columns)
        self._progress, self._done, self._total = progress, 0, 0

    def again(self) -> "Tables":
        """For a second reading, which counts nothing."""
        other = Tables(self.database, lambda done, total: None)
        other.skipped = Tally()
        return other

    def expect(self, *tables: str) -> None:
        self._total += sum(map(self.count, tables))

    def count(self, table: str) -> int:
        return self.database.rows(f"SELECT count(*) FROM {quoted(table)}")[0][0] if self.columns(table) else 0

    def each(self, table: str, kind: type[_Row]) -> Iterator[_Row]:
        return self._converted(self.dicts(table, kind.__struct_fields__), kind, counted=True)

    def where(self, table: str, kind: type[_Row], clause: str, *values: Any) -> list[_Row]:
        """For a few rows. What is wrong with one is counted when `each` comes to it."""
        found = self._select(table, kind.__struct_fields__, clause, *values)
        return list(self._converted(found, kind, counted=False))

    def dicts(self, table: str, names: Iterable[str]) -> Iterator[dict[str, Any]]:
        present = [name for name in names if name in self.columns(table)]
        size = " + ".join(f"coalesce(octet_length({quoted(name)}), 0)" for name in present)
        sql = f"SELECT rowid, {size} FROM {quoted(table)} WHERE rowid > ? ORDER BY rowid LIMIT {_PAGE_ROWS}"
        last = -(1 << 63)
        while present and (sizes := self._rows(table, sql, last)):
            page, room = [], _PAGE_BYTES
            for last, row_bytes in sizes:
                self._done += 1
                if row_bytes > LARGEST_RECORD:
                    self.skipped[TOO_LARGE] += 1
                    continue
                page.append(last)
                if (room := room - row_bytes) < 0:
                    break
            clause = "rowid IN (SELECT value FROM json_each(?)) ORDER BY rowid"
            yield from self._select(table, present, clause, str(page))
            self._progress(self._done, max(self._total, self._done))

    def count_homeless(self, read: Collection[str], derived: tuple[str, ...]) -> None:
        """Names every other table that has rows, less those whose names start as one of `derived`."""
        sql = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' ORDER BY name"
        for (table,) in self.database.rows(sql):
            if (
                table not in read
                and not table.startswith(("sqlite_", *derived))
                and (rows := self.count(table))
            ):
                self.skipped[f"in the table {table}, which has no place here"] += rows

    def _select(self, table: str, names: Iterable[str], clause: str, *values: Any) -> list[dict[str, Any]]:
        present = [name for name in names if name in self.columns(table)]
        with _layout_of(table):
            return self.database.fields(table, present, clause, *values)

    def _rows(self, table: str, sql: str, *values: Any) -> list[Any]:
        with _layout_of(table):
            return self.database.rows(sql, *values)

    def _converted(
        self, rows: Iterable[dict[str, Any]], kind: type[_Row], *, counted: bool
    ) -> Iterator[_Row]:
        for row in rows:
            try:
                yield msgspec.convert(row, kind, strict=False)
            except msgspec.ValidationError:
                if counted:
                    self.skipped[DAMAGED] += 1


@contextmanager
def _layout_of(table: str) -> Iterator[None]:
    try:
        yield
    except apsw.SQLError as error:
        raise MwError(f"its table {table} has a layout that mw does not know ({error})") from error
