"""What a merge did."""

from collections import Counter

import msgspec

REMOVED = "removed here"
DROPPED = "dropped here by retention or prune"
NOT_THEIRS = "not the sender's to change"
REWORDED = "reworded after it was approved here"
MALFORMED = "malformed"


class Report(msgspec.Struct):
    """Counts by kind of record, but `skipped` by reason. Links and feedback are `waiting` for an end."""

    added: dict[str, int] = {}
    updated: dict[str, int] = {}
    known: dict[str, int] = {}
    removed: dict[str, int] = {}
    waiting: dict[str, int] = {}
    skipped: dict[str, int] = {}
    # Records that were written with something masked.
    redacted: int = 0

    def count(self, outcome: str, key: str, number: int = 1) -> None:
        if number:
            counts = getattr(self, outcome)
            counts[key] = counts.get(key, 0) + number

    def add(self, other: "Report") -> None:
        self.redacted += other.redacted
        for name in ("added", "updated", "known", "removed", "waiting", "skipped"):
            setattr(self, name, dict(Counter(getattr(self, name)) + Counter(getattr(other, name))))
