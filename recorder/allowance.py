"""How much more a recording may put into its journal. Asked for every write, so it mostly only counts."""

import os

from ..core.filesystems import NEARLY_FULL, spare_bytes

# The disk is looked at again after this much.
_MOST_UNCHECKED_BYTES = 256 << 10
LARGEST_BACKLOG = 256 << 20
_BLOCK_BYTES = 4096


class Allowance:
    def __init__(self, directory: str, output_cap: int) -> None:
        self._directory = directory
        self._largest_backlog = max(LARGEST_BACKLOG, 4 * output_cap)
        self._unchecked = 0
        # The sealed segments that may not have been saved yet, oldest first, and their sizes.
        self._sealed: dict[str, int] = {}
        self._backlog = 0

    def refusal(self, size: int) -> str:
        """Why this much output may not be written. Empty if it may."""
        if size > self._unchecked:
            self._forget_saved()
            if self._backlog > self._largest_backlog:
                return "too much is waiting to be saved"
            if size > (spare := spare_bytes(self._directory)):
                return NEARLY_FULL
            self._unchecked = min(spare // 4, _MOST_UNCHECKED_BYTES)
        self._unchecked -= size
        return ""

    def refusal_of_events(self) -> str:
        """Commands and exit codes are small and worth most, so they go on for longer than output."""
        return NEARLY_FULL if spare_bytes(self._directory, urgent=True) <= 0 else ""

    def sealed(self, path: str, size: int) -> None:
        self._forget_saved()
        self._sealed[path] = max(size, _BLOCK_BYTES)
        self._backlog += self._sealed[path]
        self._unchecked = 0

    def removed(self, path: str) -> None:
        self._backlog -= self._sealed.pop(path, 0)

    def _forget_saved(self) -> None:
        while self._sealed and not os.path.exists(oldest := next(iter(self._sealed))):
            self.removed(oldest)
