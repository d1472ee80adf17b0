"""Any memory in one shape, and the other lists that the JSON API gives."""

from collections.abc import Iterator
from typing import NamedTuple

from ..core import styled
from ..core.config import Resume
from ..core.errors import NotFoundError
from ..core.ids import Ref
from ..core.records import Repository
from ..store import passages
from ..store.database import Store
from ..store.sources import NOTES, RUNS, SESSIONS, SOURCES
from . import history
from .search import Hit, Scope, explain, search

_LONGEST_TEXT = 16 << 10
_TITLE = "SELECT max(title) FROM (SELECT title FROM passages WHERE memory_id = ? AND position = 0)"
_USUAL_AGENTS = {"terminal", "rho", "codewhale", "delphin", *Resume.__struct_fields__}


class Outline(NamedTuple):
    # The start of it. If there is more, it ends with an ellipsis.
    text: str
    importance: float
    tags: list[str]


def require_memory(store: Store, ref: Ref) -> None:
    if ref.source == SESSIONS.name:
        history.session(store, ref.row)
    elif not store.row(f"SELECT 1 FROM {SOURCES[ref.source].table} WHERE id = ?", ref.row):
        raise NotFoundError(f"there is no {ref.source} {ref}")


def visible_memory(store: Store, memory_id: int) -> Hit | None:
    for source in SOURCES.values():
        visible, row = source.visible if source is NOTES else "1", memory_id - source.first_id
        sql = f"SELECT 1 FROM {source.table} WHERE id = ? AND {visible}"
        if source.first_id <= memory_id <= source.last_id and store.row(sql, row):
            return explain(store, Ref.of(memory_id))
    return None


def outline(store: Store, hit: Hit) -> Outline:
    """`hit` has its explanation."""
    # A search with no words weighs nothing but age.
    weighed = hit if _importance(hit) else explain(store, Ref.of(hit.id))
    text = bytearray()
    for piece in _pieces(store, hit.id):
        text += piece
        if len(text) > _LONGEST_TEXT:
            text[_LONGEST_TEXT:] = "…".encode()
            break
    tags = [hit.source, *filter(None, [hit.role])]
    if hit.source == RUNS.name:
        tags.append("ok" if hit.exit_code == 0 else "error")
    return Outline(text.decode(errors="ignore").strip(), _importance(weighed), tags)


def is_agent(store: Store, name: str) -> bool:
    """Whether it is one that we know, or has left anything."""
    return name in _USUAL_AGENTS or bool(search(store, "", limit=1, scope=Scope(agents=(name,))))


def session_bytes(store: Store, session_id: int) -> int:
    sql = "SELECT total(size) FROM runs CROSS JOIN passages ON memory_id = runs.id + ? WHERE session_id = ?"
    return int(store.value(sql, RUNS.first_id, session_id))


def repositories(store: Store) -> list[Repository]:
    """One for each worktree."""
    rows = store.rows("SELECT identity, name, worktree_root FROM repositories ORDER BY name, worktree_root")
    return [Repository(*row) for row in rows]


def _importance(hit: Hit) -> float:
    signals = hit.explanation.signals if hit.explanation else []
    return next((signal.value for signal in signals if signal.name == "importance"), 0)


def _pieces(store: Store, memory_id: int) -> Iterator[bytes]:
    if title := store.value(_TITLE, memory_id):
        yield styled.plain(title.strip().encode()) + b"\n"
    for number in (0, 1):
        piece = b""
        for piece in passages.read(store, memory_id, number):
            yield styled.plain(piece)
        if piece and not piece.endswith(b"\n"):
            yield b"\n"
    if (ref := Ref.of(memory_id)).source == SESSIONS.name:
        for (run_id,) in store.rows("SELECT id FROM runs WHERE session_id = ? ORDER BY id", ref.row):
            yield from _pieces(store, RUNS.first_id + run_id)
