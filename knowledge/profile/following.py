"""Entries whose proposals were removed, retired or masked on another machine.

The folder may be away during a merge. So the merge leaves a mark, which holds a hash and no text.
"""

from collections.abc import Collection

from ...core.uids import uid_of
from ...store.database import LISTED, Store, listed
from ...store.visibility import VISIBLE_NOTE
from .document import Document, gist_of
from .edits import Edit, as_entry

_PREFIX = "profile "
_MARKS = f"FROM dropped WHERE uid > '{_PREFIX}' AND uid < '{_PREFIX}~'"


def filed(store: Store, note_ids: Collection[int]) -> dict[int, str]:
    """What those of the notes that are filed proposals have put in the file."""
    rows = store.rows(
        f"SELECT id, details ->> 'text' FROM notes WHERE id {LISTED} AND kind = 'profile' AND {VISIBLE_NOTE}"
        " AND owner IS NULL AND id NOT IN (SELECT note_id FROM profile_unfiled)",
        listed(note_ids),
    )
    return {note_id: as_entry(text) for note_id, text in rows if isinstance(text, str) and text.strip()}


def mark_changed(store: Store, before: dict[int, str]) -> bool:
    """`before` is what `filed` gave earlier in this transaction. Returns whether any has changed."""
    now = filed(store, before)
    marks = [(_mark(entry), note_id) for note_id, entry in before.items() if now.get(note_id) != entry]
    store.execute_many("INSERT OR REPLACE INTO dropped VALUES (?, ?)", marks)
    return bool(marks)


def marks(store: Store) -> dict[str, int]:
    return dict(store.rows(f"SELECT uid, through {_MARKS}"))


def edits_for(store: Store, marked: dict[str, int], profile: str) -> list[Edit]:
    now = filed(store, marked.values())
    return [
        Edit(section.title, now.get(marked[mark], ""), entry)
        for section, entry in Document(profile).walk()
        if not section.is_protected and (mark := _mark(entry)) in marked
    ]


def clear(store: Store, marked: Collection[str]) -> None:
    store.execute(f"DELETE FROM dropped WHERE uid {LISTED}", listed(marked))


def _mark(entry: str) -> str:
    return _PREFIX + uid_of(gist_of(entry))
