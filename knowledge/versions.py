"""One note taking the place of another, whatever their kind."""

from ..core.ids import Ref
from ..core.records import now_ms
from ..store.database import Store


def replace(store: Store, old_id: int, new_id: int, *, learned_at: int | None = None) -> None:
    """Call this inside a write transaction. The old note is kept, with both of its periods closed."""
    sql = "SELECT kind, status, valid_from, valid_to, created_at FROM notes WHERE id = ?"
    kind, status, valid_from, valid_to, created_at = store.row(sql, old_id)
    # A fact stopped being true when the next began, which may be long before we heard of it.
    start = store.row(sql, new_id)[2]
    end = max(valid_from, start) if kind == "fact" else now_ms()
    changes: dict[str, object] = {"valid_to": end if valid_to is None else min(valid_to, end)}
    # Until the next fact begins, this one holds.
    if status != "superseded" and (kind != "fact" or start <= now_ms()):
        learned_at = max(created_at, now_ms() if learned_at is None else learned_at)
        changes |= {"status": "superseded", "superseded_by": new_id, "superseded_at": learned_at}
    store.update("notes", old_id, **changes)
    store.execute(
        "UPDATE contradictions SET status = 'confirmed', reviewed_at = ?"
        " WHERE left_id = ? AND right_id = ? AND status = 'pending'",
        now_ms(),
        *sorted(Ref("note", each).memory_id for each in (old_id, new_id)),
    )
