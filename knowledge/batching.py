"""Writing many notes at once."""

from typing import Any

from ..core.ids import Ref
from ..store import bulk, index
from ..store.database import Store
from .writing import Writer

# A statement that has triggers keeps a journal of its own, which these rows share.
_ROWS_AT_ONCE = 50


class BatchWriter(Writer):
    """For one transaction. A note has its id at once, and is in the store only after `flush`."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._waiting: dict[str, dict[str, Any]] = {}
        self._last_id = 0

    def add_note(self, columns: dict[str, Any]) -> int:
        """The columns must have a uid."""
        if not self._waiting:
            self._last_id = self._store.value("SELECT seq FROM sqlite_sequence WHERE name = 'notes'") or 0
        self._last_id += 1
        own = {"id": self._last_id, "machine": self.policy.machine, "created_at": self.now}
        self._waiting[columns["uid"]] = own | columns
        return self._last_id

    def is_waiting(self, uid: str) -> bool:
        return uid in self._waiting

    def flush(self) -> None:
        store, notes, self._waiting = self._store, list(self._waiting.values()), {}
        if not notes:
            return
        names = list({name: None for note in notes for name in note})
        slots, first_change = f"({'?, ' * len(names)}?)", store.next_changes(len(notes))
        rows = [(*map(note.get, names), change) for change, note in enumerate(notes, first_change)]
        sql, odd = f"INSERT INTO notes ({', '.join(names)}, change) VALUES", len(rows) % _ROWS_AT_ONCE
        store.execute_many(f"{sql} {slots}", rows[:odd])
        store.execute_many(
            f"{sql} {', '.join([slots] * _ROWS_AT_ONCE)}",
            [
                [value for row in rows[start : start + _ROWS_AT_ONCE] for value in row]
                for start in range(odd, len(rows), _ROWS_AT_ONCE)
            ],
        )
        memories = [
            bulk.NewMemory(Ref("note", note["id"]).memory_id, bulk.ready([note["text"].encode()]))
            for note in notes
        ]
        index.add_new(store, bulk.add(store, memories))
