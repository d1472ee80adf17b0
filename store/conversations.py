"""Finding conversations, and taking them out. Tombstones and runs are the caller's business."""

from collections.abc import Collection, Sequence

from . import deletion, passages
from .database import LISTED, Store, listed
from .deletion import Steps
from .sources import TURNS

_STEP_TURNS = 500


def has_conversation(store: Store, start_of_id: str = "") -> bool:
    """Whether any has an id, in its own tool, that starts so."""
    return bool(store.row("SELECT 1 FROM conversations WHERE instr(native_id, ?) = 1 LIMIT 1", start_of_id))


def has_engine(store: Store, engine: str) -> bool:
    return bool(store.row("SELECT 1 FROM conversations WHERE engine = ? LIMIT 1", engine))


def turns_of(store: Store, conversation_ids: Collection[int]) -> list[int]:
    sql = f"SELECT id FROM turns WHERE conversation_id {LISTED}"
    return [turn_id for (turn_id,) in store.rows(sql, listed(conversation_ids))]


def delete_turn_rows(store: Store, turn_ids: Collection[int]) -> None:
    """Their passages must go separately."""
    deletion.detach(store, [TURNS.first_id + turn_id for turn_id in turn_ids])
    store.execute(f"DELETE FROM turns WHERE id {LISTED}", listed(turn_ids))


def drop(store: Store, conversation_ids: Sequence[int]) -> Steps:
    """For retention. What is said in them from now on is still indexed."""
    for conversation_id in conversation_ids:
        is_left = True
        while is_left:
            with store.writing():
                store.execute(
                    "INSERT OR REPLACE INTO dropped SELECT uid, max(updated_at,"
                    " (SELECT coalesce(max(created_at), 0) FROM usage WHERE conversation_id = ?1))"
                    " FROM conversations WHERE id = ?1",
                    conversation_id,
                )
                turn_ids = turns_of(store, [conversation_id])
                batch, is_left = turn_ids[:_STEP_TURNS], len(turn_ids) > _STEP_TURNS
                passages.drop(store, passages.of_memories(store, [TURNS.first_id + each for each in batch]))
                delete_turn_rows(store, batch)
                if not is_left:
                    store.execute("DELETE FROM conversations WHERE id = ?", conversation_id)
            yield
