"""A stored graph, and finding symbols in it."""

import os
import re
from typing import Any

import msgspec

from ...core.errors import MwError, UsageError
from ...core.odd_paths import require_utf8
from ...store.database import Store
from . import files
from .outline import FILE_SHIFT

_COLUMNS = "s.id, s.name, s.qualified, s.kind, f.path, s.line, s.end_line, f.version"
SYMBOLS = f"code_symbols AS s CROSS JOIN code_files AS f ON f.id = s.id >> {FILE_SHIFT}"


class Symbol(msgspec.Struct, frozen=True):
    id: int
    name: str
    qualified: str
    kind: str
    # Below the root.
    path: str
    line: int
    end_line: int
    language: str
    # Whether the file has changed or gone since it was indexed.
    stale: bool


class Answer(msgspec.Struct, kw_only=True):
    root: str
    commit: str | None
    # Those that the question named.
    symbols: list[Symbol]
    # Whether the limit left some results out.
    truncated: bool = False


def in_file(column: str, file_id: str) -> str:
    return f"{column} BETWEEN {file_id} << {FILE_SHIFT} AND (({file_id} + 1) << {FILE_SHIFT}) - 1"


class Graph:
    """The innermost one that covers a directory. Use it inside `store.reading()`."""

    def __init__(self, store: Store, directory: str) -> None:
        row = store.row(
            "SELECT id, path, head, is_linked FROM code_roots WHERE instr(? || '/', path || '/') = 1"
            " ORDER BY length(path) DESC",
            os.path.realpath(directory),
        )
        if not row:
            raise MwError(
                f"{require_utf8(directory)} has no code graph; run `mw code index` there, or pass --root"
            )
        self.store, self._directory = store, directory
        self.id, self.root, self.commit, is_linked = row
        if not is_linked:
            raise MwError(f"the graph of {self.root} is not finished; `mw code index` finishes it")
        self._versions: dict[str, int | None] = {}
        self._symbols: dict[int, Symbol] = {}

    def where(self, clause: str, *values: Any) -> list[Symbol]:
        """The values are numbered from 2."""
        rows = self.store.rows(
            f"SELECT {_COLUMNS} FROM {SYMBOLS} WHERE root_id = ?1 AND {clause}", self.id, *values
        )
        return list(map(self._symbol, rows))

    def symbol(self, symbol_id: int) -> Symbol:
        if symbol_id not in self._symbols:
            self._symbols[symbol_id] = self.where("s.id = ?2", symbol_id)[0]
        return self._symbols[symbol_id]

    def named(self, words: str) -> tuple[str, list[Symbol]]:
        """The bare name and the symbols of NAME, Class.NAME, module.NAME, FILE:NAME or FILE:LINE."""
        file, _, dotted = words.strip().removesuffix("()").replace("::", ".").rpartition(":")
        if not (name := dotted.rpartition(".")[2]):
            raise UsageError("name a symbol, as NAME, Class.NAME, FILE:NAME or FILE:LINE")
        whole = os.path.relpath(os.path.realpath(os.path.join(self._directory, file)), self.root)
        paths = self.store.rows(
            "SELECT id FROM code_files WHERE root_id = ?1 AND ?3 != ''"
            " AND (path = ?2 OR substr('/' || path, -length(?3) - 1) = '/' || ?3) ORDER BY path != ?2",
            *(self.id, whole, file),
        )
        if file and re.fullmatch(r"[0-9]{1,9}", dotted):
            around = f"{in_file('s.id', '?2')} AND ?3 BETWEEN line AND end_line ORDER BY s.id DESC LIMIT 1"
            return name, [each for (file_id,) in paths for each in self.where(around, file_id, int(dotted))]
        rows = self.store.rows(
            f"SELECT {_COLUMNS} FROM {SYMBOLS} WHERE root_id = ? AND name = ? ORDER BY path, line",
            self.id,
            name,
        )
        file_ids = {file_id for (file_id,) in paths}
        rows = [row for row in rows if not file or row[0] >> FILE_SHIFT in file_ids]
        return name, [
            self._symbol(row) for row in rows if name == dotted or _is_spelt(row[4], row[2], dotted)
        ]

    def _symbol(self, row: Any) -> Symbol:
        *fields, version = row
        if (path := fields[4]) not in self._versions:
            self._versions[path] = files.version_of(f"{self.root}/{path}")
        return Symbol(*fields, language=files.language_of(path), stale=self._versions[path] != version)


def search(store: Store, directory: str, text: str, limit: int) -> Answer:
    """Symbols with this in their qualified name or their path, in any letter case. Exact names first."""
    if not (text := text.strip().replace("::", ".")):
        raise UsageError("the text to search for is empty")
    pattern = re.sub(r"[%_\\]", r"\\\g<0>", text[:500])
    with store.reading():
        graph = Graph(store, directory)
        like = r"LIKE '%' || ?3 || '%' ESCAPE '\'"
        found = graph.where(
            f"qualified {like} AND s.kind != 'file'"
            f" ORDER BY name != ?2 AND qualified != ?2, name NOT {like}, length(name), path, line LIMIT ?4",
            *(text, pattern, limit + 1),
        )
        if len(found) <= limit:
            found += graph.where(
                "s.id IN (SELECT x.id FROM code_files AS y CROSS JOIN code_symbols AS x"
                f" ON {in_file('x.id', 'y.id')}"
                f" WHERE root_id = ?1 AND path {like} AND qualified NOT {like} AND x.kind != 'file'"
                " ORDER BY path LIMIT ?4) ORDER BY path, line",
                *(text, pattern, limit + 1 - len(found)),
            )
    return Answer(root=graph.root, commit=graph.commit, symbols=found[:limit], truncated=len(found) > limit)


def _is_spelt(path: str, qualified: str, dotted: str) -> bool:
    """By its file, or by its package's directory."""
    modules = (os.path.splitext(path)[0], os.path.dirname(path))
    return any(f".{module.replace('/', '.')}.{qualified}".endswith(f".{dotted}") for module in modules)
