"""The part of `mw rm` that is about conversations, turns and documents."""

from collections.abc import Collection

from ..core.errors import NotFoundError
from ..core.uids import uid_of
from ..store import conversations, deletion, passages
from ..store.database import Store, listed
from ..store.sources import DOCUMENTS, TURNS

# Unlike `LISTED`, it can stand several times for one parameter.
_LISTED = "IN (SELECT value FROM json_each(?1))"
_WITH_SUB_AGENTS = f"""
    WITH RECURSIVE family (id, engine, native_id) AS (
        SELECT id, engine, native_id FROM conversations WHERE id {_LISTED}
        UNION SELECT child.id, child.engine, child.native_id FROM conversations AS child JOIN family
        ON child.engine = family.engine AND parent = family.native_id AND kind != 'fork'
    ) SELECT id FROM family
"""
_WITH_COPIES = f"""
    SELECT copy.id FROM turns AS own JOIN turns AS copy USING (created_at, engine, role, digest)
    WHERE own.id {_LISTED}
    AND (copy.id = own.id OR (own.digest AND copy.conversation_id != own.conversation_id))
"""
# With those that only a hook told of, and without those that a fork still shows.
_OWN_RUNS = f"""
    SELECT run_id FROM (
        SELECT run_id FROM turns WHERE conversation_id {_LISTED} AND run_id IS NOT NULL
        UNION SELECT runs.id FROM conversations JOIN runs ON agent_session = native_id AND agent = engine
        WHERE conversations.id {_LISTED}
    ) AS own
    WHERE NOT EXISTS (SELECT 1 FROM turns WHERE run_id = own.run_id AND conversation_id NOT {_LISTED})
"""


class ChatRemoval:
    """Made and used inside one write transaction."""

    def __init__(
        self,
        store: Store,
        conversation_ids: Collection[int],
        turn_ids: Collection[int],
        document_ids: Collection[int],
    ) -> None:
        self._store, self._documents = store, list(document_ids)
        for source, ids, noun in ((TURNS, turn_ids, "turn"), (DOCUMENTS, document_ids, "document")):
            for row in ids:
                if not store.row(f"SELECT 1 FROM {source.table} WHERE id = ?", row):
                    raise NotFoundError(f"there is no {noun} {source.first_id + row}")
        self._conversations, self._turns = (
            self._ids(_WITH_SUB_AGENTS, conversation_ids),
            self._ids(_WITH_COPIES, turn_ids),
        )
        # The caller removes these.
        self.run_ids = {
            *runs_of(store, self._conversations),
            *self._ids(f"SELECT run_id FROM turns WHERE id {_LISTED} AND run_id IS NOT NULL", self._turns),
        }

    def delete(self) -> None:
        store = self._store
        named = f"SELECT uid, engine, created_at, digest FROM turns WHERE id {_LISTED}"
        for uid, engine, at, digest in store.rows(named, listed(self._turns)):
            deletion.bury(store, uid)
            if digest:
                # For the copy in a fork that is still to be read.
                deletion.bury(store, uid_of(engine, str(at), str(digest)))
        turns = list({*self._turns, *conversations.turns_of(store, self._conversations)})
        for uid in erase_chats(store, self._conversations, turns, self._documents):
            deletion.bury(store, uid)

    def _ids(self, sql: str, given: Collection[int]) -> list[int]:
        return [row for (row,) in self._store.rows(sql, listed(given))] if given else []


def runs_of(store: Store, conversation_ids: Collection[int]) -> list[int]:
    """Those that go with these conversations."""
    return [row for (row,) in store.rows(_OWN_RUNS, listed(conversation_ids))] if conversation_ids else []


def assets_of(store: Store, conversation_ids: Collection[int]) -> set[int]:
    """The notes that are versions of these conversations' entries in the catalogue."""
    sql = (
        "SELECT id FROM notes INDEXED BY asset_versions WHERE kind IN ('skill', 'asset') AND owner IS NULL"
        " AND details ->> 'content_ref' IN"
        f" (SELECT 'chat:' || engine || '/' || native_id FROM conversations WHERE id {_LISTED})"
    )
    return {row for (row,) in store.rows(sql, listed(conversation_ids))} if conversation_ids else set()


def erase_chats(
    store: Store, conversation_ids: list[int], turn_ids: list[int], document_ids: list[int]
) -> list[str]:
    """Leaves no tombstones. Returns the uids of the conversations and documents."""
    documents = [DOCUMENTS.first_id + row for row in document_ids]
    passages.erase(store, [TURNS.first_id + row for row in turn_ids] + documents)
    deletion.detach(store, documents)
    conversations.delete_turn_rows(store, turn_ids)
    return [
        uid
        for table, ids in (("conversations", conversation_ids), ("documents", document_ids))
        for (uid,) in store.rows(f"DELETE FROM {table} WHERE id {_LISTED} RETURNING uid", listed(ids))
    ]
