"""What the list is asked to hold, and finding it."""

import asyncio
from datetime import tzinfo

from ..core.paths import DataDir
from ..store.database import Store
from .entries import Entries, Entry, entry_of_hit, entry_of_note
from .filters import Filters
from .lanes import ReadingLane

# More are asked for as the user nears the end of the list.
_FIRST_ENTRIES, _MOST_ENTRIES, _NEAR_END = 20, 2560, 5


class Listing:
    def __init__(self, data: DataDir, entries: Entries, query: str, zone: tzinfo | None) -> None:
        self.lane, self._entries, self._zone = ReadingLane(data), entries, zone
        self.query, self.filters, self.is_reviewing, self.limit = query, Filters(), False, _FIRST_ENTRIES
        # How many notes wait for review.
        self.pending = 0
        # Whether the list answers the query, and whether that is another query than the last list's.
        self.is_settled, self._is_new = asyncio.Event(), True
        # Arrow keys that came before the list that they were meant for.
        self._early_moves, self._project = 0, None

    def start(self, query: str) -> None:
        self.query, self.limit, self._is_new, self._early_moves = query, _FIRST_ENTRIES, True, 0

    def turn_filter(self, name: str, cwd: str) -> None:
        if not self.filters.cwd and (chosen := self._entries.chosen) and chosen.hit:
            self._project = chosen.hit.project
        self.filters, self.is_reviewing = self.filters.turned(name, cwd, self._project), False

    def move(self, down: int) -> None:
        if self._is_new and not self.is_settled.is_set():
            self._early_moves += down
        else:
            self._entries.move(down)

    def grow(self) -> bool:
        """Returns whether there is more to ask for."""
        count = len(self._entries.entries)
        if self._entries.index < count - _NEAR_END or not self.limit <= count < _MOST_ENTRIES:
            return False
        self.limit *= 2
        return True

    async def search(self) -> bool:
        """Fills the list. Returns whether the preview has something else to show."""
        text, filters, limit, is_reviewing = self.query, self.filters, self.limit, self.is_reviewing

        def find(store: Store) -> tuple[list[Entry], int]:
            from ..knowledge import notes
            from ..recall.search.browsing import browse

            if is_reviewing:
                return (found := list(map(entry_of_note, notes.pending(store)))), len(found)
            hits = browse(store, text, filters.scope(), limit, self._zone)
            return list(map(entry_of_hit, hits)), notes.count_pending(store)

        found, self.pending = await self.lane.read(find)
        entries, was_new = self._entries, self._is_new
        before, refs, index = entries.chosen, [entry.ref for entry in found], self._early_moves
        if before and not was_new:
            index = refs.index(before.ref) if before.ref in refs else entries.index
        entries.fill(found, index)
        self._is_new, self._early_moves, chosen = False, 0, entries.chosen
        return was_new or (chosen and chosen.ref) != (before and before.ref)
