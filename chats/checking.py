"""What there is to index, and whether all of it is in the store."""

import os
from collections.abc import Callable
from contextlib import suppress

import msgspec

from ..sources.records import Tally
from ..store.database import Store
from ..store.sources import TURNS
from . import indexing
from .roots import Roots, files_in, recorded_roots
from .rules import Rules
from .writing import gone_among

_STORED = f"""
    SELECT 1 FROM turns WHERE uid = ?1
    AND (NOT ?2 OR run_id OR EXISTS (SELECT 1 FROM passages WHERE memory_id = turns.id + {TURNS.first_id}))
"""


class Found(msgspec.Struct):
    source: str
    root: str
    files: int
    bytes: int
    is_on: bool


class Verdict(msgspec.Struct):
    ok: bool = True
    files: int = 0
    turns: int = 0
    missing: int = 0
    problems: list[str] = []


def detect(store: Store, roots: Roots) -> list[Found]:
    recorded, found = recorded_roots(store.data), []
    for root in roots:
        sizes = []
        for _, path in files_in([root]):
            with suppress(OSError):
                sizes.append(os.path.getsize(path))
        if sizes:
            found.append(Found(*root, len(sizes), sum(sizes), root in recorded))
    return found


def verify(store: Store, roots: Roots, progress: Callable[[int, int], object]) -> Verdict:
    """Reads every file, and looks for each turn that the rules allow and that has not been removed."""
    rules, verdict = Rules(store.data), Verdict()
    files = indexing.unread(store, rules, files_in(roots), Tally(), anew=True)
    for batch in indexing.batches_of(rules, files):
        for part in batch.parts:
            for turn in part.turns.values():
                calls = [turn.run.uid, turn.run.call_key.hex()[: len(part.uid)]] if turn.run else []
                verdict.turns += 1
                if not store.row(_STORED, turn.uid, len(turn.passages)):
                    gone = gone_among(store, [part.uid, part.parent_uid, turn.uid, turn.copy_uid, *calls])
                    verdict.missing += not any(
                        through is None or turn.at <= through for through in gone.values()
                    )
        verdict.problems += filter(None, [batch.problem])
        verdict.files += batch.is_last
        progress(verdict.files, len(files))
    verdict.ok = not (verdict.missing or verdict.problems)
    return verdict
