"""A memory as search reads it."""

from typing import Any, NamedTuple

from ...core import styled
from ...store import facets, texts
from ...store.database import Store
from ...store.history_marks import HISTORY
from ...store.index import Indexing
from ...store.sources import RUNS, Source
from .scoping import Part
from .terms import Text

# Of a larger memory, only the passages that are known to match are read.
_LARGEST_READ_WHOLE = 48 << 10


class Row(NamedTuple):
    memory_id: int
    created_at: int
    status: str
    cwd: str | None
    project: str | None
    machine: str
    agent: str
    command: str | None
    exit_code: int | None
    session_id: int | None
    main_error: int | None
    conversation_id: int | None

    @property
    def has_failed(self) -> bool:
        return bool(self.exit_code) or self.main_error is not None


class Error(NamedTuple):
    fingerprint: int
    rank: int
    line: Text
    gist: Text


class Memory(NamedTuple):
    row: Row
    title: Text
    body: Text
    errors: list[Error]
    # The same for runs with the same command, output and ending.
    likeness: bytes
    is_indexed: bool
    # A line of imported shell history.
    is_bare: bool = False

    @property
    def texts(self) -> tuple[Text, ...]:
        return self.body, self.title, *(error.line for error in self.errors)


def columns(source: Source) -> str:
    """Those of a `Row`."""
    plain = ", ".join(f"{source.table}.{name}" for name in ("status", "cwd", "project", "machine"))
    return (
        f"{source.table}.id + {source.first_id}, {source.created_at}, {plain}, {source.agent},"
        f" {source.command}, {source.exit_code}, {source.session_id}, {source.main_error},"
        f" {source.conversation_id}"
    )


def joined(part: Part) -> str:
    """Joins each row of `passages` to its memory's, if that is in the part."""
    source = part.source
    return (
        f"CROSS JOIN {source.table} ON {source.table}.id = memory_id - {source.first_id} AND {part.condition}"
    )


def row_in(store: Store, part: Part, memory_id: int) -> Row | None:
    source = part.source
    sql = f"SELECT {columns(source)} FROM {source.table} WHERE id = ? AND {part.condition}"
    found = store.row(sql, memory_id - source.first_id, *part.values)
    return found and Row(*found)


def read(store: Store, row: Row, passage_ids: set[int]) -> Memory:
    passages: list[Any] = store.rows(
        "SELECT id, size, title, text_id, indexing FROM passages"
        f" WHERE memory_id = ? AND indexing != {Indexing.NEVER} ORDER BY stream, position",
        row.memory_id,
    )
    _, sizes, titles, text_ids, states = zip(*passages, strict=True) if passages else ((),) * 5
    if sum(sizes) > _LARGEST_READ_WHOLE:
        passages = [passage for passage in passages if passage[0] in passage_ids]
    pieces = [styled.plain(texts.text(store, text_id)) for _, size, _, text_id, _ in passages if size]
    body = b"\n".join(piece.removesuffix(b"\n") for piece in pieces).decode(errors="replace")
    title = max(titles, default="")
    errors = [] if row.main_error is None else _errors(store, row.memory_id - RUNS.first_id)
    likeness = facets.likeness(title, text_ids, row.exit_code)
    kind = f"SELECT 1 FROM runs WHERE id = ? AND capture_kind = '{HISTORY}'"
    is_bare = bool(row.command and not body and store.row(kind, row.memory_id - RUNS.first_id))
    return Memory(row, Text(title), Text(body), errors, likeness, Indexing.DONE in states, is_bare)


def read_whole(store: Store, row: Row) -> Memory:
    ids = store.rows("SELECT id FROM passages WHERE memory_id = ?", row.memory_id)
    return read(store, row, {passage_id for (passage_id,) in ids})


def read_opening(store: Store, row: Row) -> Memory:
    first = "SELECT id FROM passages WHERE memory_id = ? ORDER BY stream, position LIMIT 1"
    return read(store, row, {store.value(first, row.memory_id)})


def _errors(store: Store, run_id: int) -> list[Error]:
    found = store.rows(
        "SELECT fingerprint, rank, line, gist FROM failures WHERE run_id = ? ORDER BY rank", run_id
    )
    return [Error(fingerprint, rank, Text(line), Text(gist)) for fingerprint, rank, line, gist in found]
