"""Removals that were made elsewhere."""

from collections.abc import Collection

from ...recall import removal
from ...recall.chat_removal import erase_chats, runs_of
from ...recall.typed_lines import take_notes_from_lines
from ...store import conversations, deletion, screenshots
from ...store.database import LISTED, Store, listed
from .tables import NAMED

# The other store may know a call only by its transcript's uid, which is the start of its key.
_SAME_CALLS = """
    SELECT runs.id, uid FROM json_each(?) CROSS JOIN runs
    ON call_key BETWEEN unhex(value) AND unhex(value || 'ffffffff') WHERE call_uid = value
"""
_PREDECESSORS = """
    WITH RECURSIVE chain (id) AS (
        SELECT value FROM json_each(?) UNION SELECT notes.id FROM chain JOIN notes ON superseded_by = chain.id
    ) SELECT id FROM chain
"""


class Graves:
    """For one transaction. `removal.wipe` takes its `journals` afterwards."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.journals: dict[str, bool] = {}
        self.has_deleted = False

    def among(self, uids: Collection[str]) -> set[tuple[str, str | None]]:
        """Each uid that has a tombstone, with the teammate whose tombstone it is."""
        return set(
            self._store.rows(
                f"SELECT uid, NULL FROM tombstones WHERE uid {LISTED}"
                f" UNION ALL SELECT uid, owner FROM teammates_tombstones WHERE uid {LISTED}",
                *[listed(uids)] * 2,
            )
        )

    def mark(self, uids: Collection[str], owner: str | None) -> None:
        table, whose = ("teammates_tombstones", (owner,)) if owner else ("tombstones", ())
        changes = enumerate(uids, self._store.next_changes(len(uids)))
        self._store.execute_many(
            f"INSERT OR IGNORE INTO {table} VALUES (?, {'?, ' * len(whose)}?)",
            [(uid, *whose, change) for change, uid in changes],
        )

    def delete(self, uids: list[str], owner: str | None) -> tuple[list[tuple[str, str]], int]:
        """With all that goes along. Returns the table and uid of each row, and how many were another's."""
        store, deleted, spared = self._store, [], 0
        while uids:
            rows: dict[str, dict[int, str]] = {}
            for name in NAMED:
                found = store.rows(f"SELECT id, uid, owner FROM {name} WHERE uid {LISTED}", listed(uids))
                rows[name] = {row_id: uid for row_id, uid, whose in found if owner in (None, whose)}
                spared += len(found) - len(rows[name])
            self._add_dependants(rows, uids, owner)
            going = [(name, uid) for name, found in rows.items() for uid in found.values()]
            self._delete_rows({name: list(found) for name, found in rows.items()})
            store.execute(
                f"DELETE FROM parked WHERE uid {LISTED} AND (? IS NULL OR details ->> 'owner' = ?2)",
                *(listed(uids), owner),
            )
            deleted += going
            uids = list({uid for _, uid in going}.difference(uids))
            self.mark(uids, owner)
        return deleted, spared

    def _add_dependants(self, rows: dict[str, dict[int, str]], uids: list[str], owner: str | None) -> None:
        store, gone = self._store, listed(uids)
        awaiting = f"SELECT row_id FROM awaited_targets WHERE target {LISTED} AND holder ="
        own = "AND (?2 IS NULL OR owner = ?2)"
        for name in ("runs", "turns"):
            rows[name] |= store.rows(
                f"SELECT id, uid FROM {name} WHERE id IN ({awaiting} '{name}') {own}", gone, owner
            )
        rows["runs"] |= store.rows(f"{_SAME_CALLS} {own}", gone, owner)
        in_sessions = store.rows(f"SELECT id FROM runs WHERE session_id {LISTED}", listed(rows["sessions"]))
        going = [*rows["runs"], *(run_id for (run_id,) in in_sessions)]
        if not owner:
            # The other store may never have had these.
            rows["notes"] |= self._own_notes(self._earlier_versions(rows["notes"]))
            going += [*runs_of(store, rows["conversations"]), *take_notes_from_lines(store, rows["notes"])]
        family = deletion.with_children(store, going)
        rows["runs"] = dict(store.rows(f"SELECT id, uid FROM runs WHERE id {LISTED}", listed(family)))
        if not owner:
            rows["notes"] |= self._own_notes(screenshots.notes_of(store, family))
        diffs = store.rows(
            f"DELETE FROM edits WHERE id IN ({awaiting} 'edits')"
            f" AND EXISTS (SELECT 1 FROM runs WHERE runs.id = retry_id {own}) RETURNING id",
            *(gone, owner),
        )
        self.has_deleted |= bool(diffs)
        untied = store.rows(
            f"DELETE FROM awaited_targets WHERE target {LISTED} AND holder = 'notes'"
            f" AND EXISTS (SELECT 1 FROM notes WHERE id = row_id {own}) RETURNING row_id, field",
            *(gone, owner),
        )
        removal.lose_successors(store, [note_id for note_id, field in untied if field == "superseded_by"])

    def _earlier_versions(self, note_ids: Collection[int]) -> set[int]:
        """Only those that they have superseded: two machines may each have a skill of the same name."""
        chain = {note_id for (note_id,) in self._store.rows(_PREDECESSORS, listed(note_ids))} - {*note_ids}
        return chain and chain & removal.with_earlier_versions(self._store, note_ids)

    def _own_notes(self, note_ids: Collection[int]) -> dict[int, str]:
        sql = f"SELECT id, uid FROM notes WHERE id {LISTED} AND owner IS NULL"
        return dict(self._store.rows(sql, listed(note_ids)))

    def _delete_rows(self, ids: dict[str, list[int]]) -> None:
        store = self._store
        self.has_deleted |= any(ids.values())
        for name in ("links", "feedback", "usage"):
            store.execute(f"DELETE FROM {name} WHERE id {LISTED}", listed(ids[name]))
        removal.erase_notes(store, ids["notes"])
        turns = [*ids["turns"], *conversations.turns_of(store, ids["conversations"])]
        erase_chats(store, ids["conversations"], turns, ids["documents"])
        self.journals |= removal.erase_runs(store, ids["runs"], ids["sessions"])[0]
