"""Screenshots' files. Each belongs to a note, and is named by that note's uid."""

import os
import re
from collections.abc import Collection
from contextlib import suppress

from ..core.ids import Ref
from ..core.paths import DataDir, remove_if_present
from .database import LISTED, Store, listed

# Of the link from a run to its screenshot's note.
RELATION = "screenshot"
# The Rust tool keeps its own in the same directory, under names without a uid.
_NAME = re.compile(r"screenshot-[0-9-]+-([0-9a-f]{24})\.png")


def path_for(data: DataDir, stamp: str, uid: str) -> str:
    return f"{data.screenshots}/screenshot-{stamp}-{uid}.png"


def files(data: DataDir) -> dict[str, str]:
    """Paths, by uid."""
    names = os.listdir(data.screenshots) if os.path.isdir(data.screenshots) else []
    return {found[1]: f"{data.screenshots}/{name}" for name in names if (found := _NAME.fullmatch(name))}


def notes_of(store: Store, run_ids: Collection[int]) -> set[int]:
    """Of the screenshots that are attached to these runs."""
    rows = store.rows(
        f"SELECT notes.id FROM links CROSS JOIN notes ON notes.id = to_id - {Ref('note', 0).memory_id}"
        f" WHERE from_id {LISTED} AND relation = '{RELATION}' AND details ->> 'screenshot'",
        listed(Ref("command", run_id).memory_id for run_id in run_ids),
    )
    return {note_id for (note_id,) in rows}


def delete_removed(store: Store) -> None:
    for uid, path in files(store.data).items():
        if store.row("SELECT 1 FROM tombstones WHERE uid = ?", uid):
            remove_if_present(path)
            with suppress(OSError):
                os.rmdir(store.data.screenshots)
