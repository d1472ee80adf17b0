"""Looks up notes by their words, quickly enough for the hint at the prompt."""

from collections.abc import Iterable

from ...store.database import Store
from ...store.sources import NOTES
from ...store.words import spaced
from .terms import TOKEN, Term, all_of
from .unindexed import Unindexed


def notes_holding(store: Store, words: Iterable[str], limit: int) -> list[int]:
    """The ids of visible notes that hold every one of these words, newest first. Punctuation is ignored."""
    terms = [Term(word) for word in words if TOKEN.search(word)]
    if not terms:
        return []
    visible = f"CROSS JOIN notes ON notes.id = memory_id - {NOTES.first_id} AND {NOTES.visible}"
    with store.reading():
        found = store.rows(
            "SELECT DISTINCT notes.created_at, notes.id FROM note_index CROSS JOIN passages"
            f" ON passages.id = note_index.rowid {visible} WHERE note_index MATCH ?"
            " ORDER BY note_index.rowid DESC LIMIT ?",
            all_of(terms),
            limit,
        )
        for memory_id, tokens in Unindexed(store, NOTES).tokens():
            if all(f" {' '.join(TOKEN.findall(spaced(term.text)))} " in tokens for term in terms):
                found += store.rows(
                    f"SELECT created_at, id FROM (SELECT ? AS memory_id) {visible}", memory_id
                )
    return [note_id for _, note_id in sorted(set(found), reverse=True)[:limit]]
