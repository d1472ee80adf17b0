"""A memory as the drawer that stands for it."""

from collections.abc import Iterator
from typing import NamedTuple

from ...core import styled
from ...core.ids import Ref
from ...core.records import moment
from ...core.uids import hash_of
from ...ingest.redaction import Redactor
from ...store import passages
from ...store.database import Store
from ...store.sources import DOCUMENTS, NOTES, RUNS, SESSIONS, TURNS

# The server embeds every 800 characters by themselves, so a long log would take it minutes.
_OUTPUT_BYTES, _CONTENT_BYTES = 4 << 10, 40 << 10
# The server's previews have 200.
_OPENING_CHARACTERS = 120
_AT_ONCE = 1000
# Which rows leave, the most valuable source first.
_SENT = {
    NOTES: NOTES.visible,
    DOCUMENTS: "1",
    RUNS: f"{RUNS.visible} AND status != 'running'",
    SESSIONS: "notes != ''",
    TURNS: "role IN ('user', 'assistant')",
}
_BY_NAME = {source.name: source for source in _SENT}


class Drawer(NamedTuple):
    room: str
    content: str
    added_by: str

    @property
    def digest(self) -> int:
        return hash_of(self.content)


def opening_of(content: str) -> int:
    return hash_of(content[:_OPENING_CHARACTERS])


def unsent(store: Store, wing: str) -> Iterator[int]:
    """The memories that the wing has no drawer for, newest first within each source."""
    for source, condition in _SENT.items():
        below = source.last_id
        while found := store.rows(
            f"SELECT id FROM {source.table} WHERE id < ? AND {condition} AND NOT EXISTS (SELECT 1"
            f" FROM mempalace_drawers WHERE memory_id = id + {source.first_id} AND wing = ?)"
            f" ORDER BY id DESC LIMIT {_AT_ONCE}",
            *(below, wing),
        ):
            yield from (source.first_id + row for (row,) in found)
            below = found[-1][0]


def drawer_of(store: Store, memory_id: int, redactor: Redactor) -> Drawer | None:
    """None if the memory is gone, or is one that stays here."""
    ref = Ref.of(memory_id)
    source = _BY_NAME[ref.source]
    with store.reading():
        if not store.row(f"SELECT 1 FROM {source.table} WHERE id = ? AND {_SENT[source]}", ref.row):
            return None
        lines, author = _lines(store, ref)
    text = "\n".join(filter(None, (f"[memorywhale {ref.source} #{ref.row}]", *lines)))
    # Again, since the patterns may have grown since it was stored.
    content, added_by = (redactor.field(each.replace("\0", "").encode()) for each in (text, author))
    return Drawer(ref.source, styled.capped(content, _CONTENT_BYTES).decode().rstrip(), added_by.decode())


def _lines(store: Store, ref: Ref) -> tuple[list[str], str]:
    """With its author."""
    if ref.source == "note":
        sql = "SELECT text, coalesce(author_name, author_kind), created_at FROM notes WHERE id = ?"
        text, author, created_at = store.row(sql, ref.row)
        return [text, f"(remembered by {author} on {moment(created_at).date()})"], author
    if ref.source == "command":
        sql = "SELECT command, exit_code, cwd, notes FROM runs WHERE id = ?"
        command, exit_code, cwd, notes = store.row(sql, ref.row)
        ending = (f"exit {exit_code} " * (exit_code is not None) + f"in {cwd}" * bool(cwd)).strip()
        outputs = (passages.plain_text(store, ref.memory_id, stream).rstrip() for stream in (0, 1))
        outputs = (styled.capped(each, _OUTPUT_BYTES) for each in outputs)
        return [command, ending, notes, *(each.decode(errors="replace") for each in outputs)], "memorywhale"
    if ref.source == "session":
        return [store.value("SELECT notes FROM sessions WHERE id = ?", ref.row)], "memorywhale"
    heading = "path FROM documents" if ref.source == "document" else "engine || ', ' || role FROM turns"
    text = passages.plain_text(store, ref.memory_id).rstrip().decode(errors="replace")
    return [store.value(f"SELECT {heading} WHERE id = ?", ref.row), text], "memorywhale"
