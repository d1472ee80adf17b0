"""The store's account of what it has exchanged with its hub."""

from collections.abc import Iterable

from ...core.uids import new_uid, uid_of
from ...core.version import VERSION
from ...store.database import Store, listed
from ..changes import Selection, Since, wire
from .membership import Membership


class Progress:
    def __init__(self, store: Store, joined: Membership) -> None:
        self._store, self.feed = store, joined.feed
        hub = uid_of(joined.address.label, joined.role)
        if not self._is_about(hub):
            with store.writing():
                if not self._is_about(hub):
                    store.execute("DELETE FROM hub_state; DELETE FROM hub_places; DELETE FROM hub_shares")
                    store.insert("hub_state", {"feed": joined.feed, "hub": hub, "mark": new_uid()})
        self.mark, self.position, self.size, self.skipped, self.newer = store.row(
            "SELECT mark, position, size, skipped, newer FROM hub_state"
        )

    def retry_unread(self) -> None:
        """Another version of mw may understand what was passed over."""
        store, reader = self._store, f"{VERSION} {wire.FORMAT}"
        if store.value("SELECT reader FROM hub_state") != reader:
            with store.writing():
                store.execute(
                    "UPDATE hub_places SET position = coalesce(unread_after, position), unread_after = NULL"
                )
                store.execute("UPDATE hub_state SET reader = ?", reader)
                self.skipped = self.newer = 0
                self.save()

    def _is_about(self, hub: str) -> bool:
        return bool(self._store.row("SELECT 1 FROM hub_state WHERE feed = ? AND hub = ?", self.feed, hub))

    def save(self) -> None:
        """This and the other changes belong inside a write transaction."""
        sql = "UPDATE hub_state SET mark = ?, position = ?, size = ?, skipped = ?, newer = ?"
        self._store.execute(sql, self.mark, self.position, self.size, self.skipped, self.newer)

    def start_over(self) -> None:
        """All is to be sent again, also what came from the user's other machines, which may be gone."""
        self.mark = new_uid()
        self.save()
        self._store.execute("UPDATE hub_state SET masked = ''")
        self._store.execute("UPDATE hub_rows SET deletion = 'owed' WHERE deletion = 'sent'")
        # A backup may hold all that was ever sent, so what has been withdrawn is to be withdrawn again.
        self._store.execute("UPDATE hub_shares SET cursor = '', with_output = 1")

    def places(self) -> dict[str, int]:
        return dict(self._store.rows("SELECT feed, position FROM hub_places"))

    def reach(self, feed: str, position: int, unread_after: int | None = None) -> None:
        self._store.execute(
            "INSERT INTO hub_places VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE"
            " SET position = ?2, unread_after = coalesce(unread_after, ?3)",
            *(feed, position, unread_after),
        )

    def shares(self) -> dict[str, bool | None]:
        """How each project has been sent so far. None for one that has been withdrawn."""
        rows = self._store.rows("SELECT project, with_output FROM hub_shares")
        return {project: None if with_output is None else bool(with_output) for project, with_output in rows}

    def since(self, project: str, with_output: bool) -> Since:
        sql = "SELECT cursor FROM hub_shares WHERE project = ? AND with_output = ?"
        return Since(self._store.value(sql, project, with_output) or "", [self.mark])

    def note_share(self, project: str, with_output: bool | None, cursor: str) -> None:
        self._store.execute(
            "INSERT OR REPLACE INTO hub_shares VALUES (?, ?, ?)", project, with_output, cursor
        )

    def note_rows(self, uids: Iterable[str]) -> None:
        """The hub has their text, or is about to."""
        self._store.execute(
            "INSERT OR REPLACE INTO hub_rows"
            " SELECT value, (SELECT 'owed' FROM tombstones WHERE uid = value) FROM json_each(?)",
            listed(uids),
        )

    def note_deletions(self, uids: Iterable[str]) -> None:
        self._store.execute(
            "INSERT OR REPLACE INTO hub_rows SELECT value, 'sent' FROM json_each(?)", listed(uids)
        )

    def owed_deletions(self, most: int = -1) -> list[str]:
        return [
            uid
            for (uid,) in self._store.rows("SELECT uid FROM hub_rows WHERE deletion = 'owed' LIMIT ?", most)
        ]


def selection_of(project: str, with_output: bool) -> Selection:
    return Selection((project,), "output" if with_output else "knowledge")


def place_name(author: str, feed: str) -> str:
    return f"{feed} {author}"
