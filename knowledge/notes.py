"""Reading notes of every kind."""

from datetime import datetime
from typing import Any, Literal

import msgspec

from ..core.errors import NotFoundError
from ..core.ids import Ref
from ..core.projects import project_name
from ..core.records import moment
from ..store.database import Store
from ..store.visibility import NOTE_STATE, PENDING_NOTE, VISIBLE_NOTE


class Note(msgspec.Struct, kw_only=True):
    id: int
    memory_id: int
    kind: str
    text: str
    details: dict[str, Any]
    # Only an active note is retrieved.
    state: Literal["active", "pending", "stale", "superseded", "expired", "upcoming", "ended"]
    review: Literal["pending", "approved"]
    author_kind: Literal["human", "agent"]
    author_name: str | None
    cwd: str | None
    project: str | None
    repository: str | None
    machine: str
    run_id: int | None
    session_id: int | None
    superseded_by: int | None
    created_at: datetime
    superseded_at: datetime | None
    valid_from: datetime | None
    valid_to: datetime | None
    expires_at: datetime | None
    # The teammate whose note it is.
    owner: str | None = None


_COMPUTED = {"memory_id": f"id + {Ref('note', 0).memory_id}", "state": NOTE_STATE}
_COLUMNS = ", ".join(_COMPUTED.get(name, name) for name in Note.__struct_fields__)
_TIMES = ("created_at", "superseded_at", "valid_from", "valid_to", "expires_at")


def note(store: Store, note_id: int) -> Note:
    for found in notes_where(store, "WHERE id = ?", note_id):
        return found
    raise NotFoundError(f"there is no note n:{note_id}; `mw memory list --all` lists them")


def newest(store: Store, *, limit: int, project: str | None = None, hidden_too: bool = False) -> list[Note]:
    """Lessons and marks. Each other kind has a list of its own."""
    return notes_where(
        store,
        f"INDEXED BY lessons_and_marks WHERE (kind = 'lesson' OR kind = 'mark') AND (?1 OR {VISIBLE_NOTE})"
        " AND (?2 IS NULL OR project = ?2 COLLATE NOCASE) ORDER BY created_at DESC, id DESC LIMIT ?3",
        hidden_too,
        project and project_name(project),
        limit,
    )


def pending(store: Store, *, limit: int = -1, skip: int = 0) -> list[Note]:
    """The review queue, oldest first."""
    return notes_where(store, f"WHERE {PENDING_NOTE} ORDER BY created_at, id LIMIT ? OFFSET ?", limit, skip)


def count_pending(store: Store) -> int:
    return store.value(f"SELECT count(*) FROM notes WHERE {PENDING_NOTE}")


def notes_where(store: Store, clause: str, *values: Any) -> list[Note]:
    return [_note(row) for row in store.rows(f"SELECT {_COLUMNS} FROM notes {clause}", *values)]


def _note(row: tuple[Any, ...]) -> Note:
    fields = dict(zip(Note.__struct_fields__, row, strict=True))
    fields.update((name, moment(fields[name])) for name in _TIMES if fields[name] is not None)
    fields["details"] = msgspec.json.decode(fields["details"])
    return Note(**fields)
