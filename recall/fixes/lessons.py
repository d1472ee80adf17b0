"""The lessons that are about an error: those tied to it, and those that quote it."""

import re
from weakref import WeakKeyDictionary

from ...core.ids import Ref
from ...core.records import Lesson
from ...ingest.errors import SEPARATOR, gist_of
from ...store.database import Store, listed
from ...store.visibility import VISIBLE_LESSON
from ..search import notes_holding
from .credit import subjects_in

_MOST_LESSONS, _MOST_CANDIDATES = 3, 20
_LEAST_SHARE_QUOTED = 0.66
_WORD = re.compile(r"[^\W_]+")
# What a tool puts before its message, and people leave out when they quote it.
_LABELS = re.compile(r"^(?:.*?(?:error|exception|fatal|panic)\S*(?: \w+\d)?: )+")
_FILLER = {"a", "an", "error", "for", "in", "is", "n", "of", "or", "the", "to", "was"}
_COMMANDS, _NOTES = Ref("command", 0).memory_id, Ref("note", 0).memory_id
_IS_A_NOTE = f"BETWEEN {_NOTES} AND {_NOTES + _COMMANDS - 1}"
_TIES = f"""
    SELECT fingerprint, note - {_NOTES} FROM (
        SELECT from_id AS run, to_id AS note FROM links WHERE to_id {_IS_A_NOTE} AND relation LIKE '%fix%'
        UNION ALL
        SELECT to_id, from_id FROM links WHERE from_id {_IS_A_NOTE} AND relation LIKE '%fix%'
    )
    CROSS JOIN failures ON failures.run_id = run - {_COMMANDS} AND rank = 0
"""
_VISIBLE = (
    f"SELECT notes.id, text FROM json_each(?) CROSS JOIN notes ON notes.id = value WHERE {VISIBLE_LESSON}"
    f" ORDER BY notes.id DESC LIMIT {_MOST_LESSONS}"
)
# Until the store changes. A digest asks about many errors.
_known_ties: WeakKeyDictionary[Store, tuple[object, dict[int, list[int]]]] = WeakKeyDictionary()


def lessons_about(store: Store, fingerprint: int, gist: str, line: str) -> list[Lesson]:
    if not store.row("SELECT 1 FROM notes LIMIT 1"):
        return []
    tied = store.rows(_VISIBLE, listed(_ties(store).get(fingerprint, ())))
    found = [Lesson(*row) for row in tied] + _quoting(store, gist, line)
    return list(dict.fromkeys(found))[:_MOST_LESSONS]


def _ties(store: Store) -> dict[int, list[int]]:
    """For each error, the notes that are linked as its fix."""
    state, ties = _known_ties.get(store, (None, {}))
    if state != (now := store.state()):
        ties = {}
        for fingerprint, note_id in store.rows(_TIES):
            ties.setdefault(fingerprint, []).append(note_id)
        _known_ties[store] = now, ties
    return ties


def _quoting(store: Store, gist: str, line: str) -> list[Lesson]:
    """They must name all that the error is about: a lesson on one missing module is no help with another."""
    message = gist.partition(SEPARATOR)[0]
    message = _LABELS.sub("", message) or message
    words = _words(message) - _FILLER
    named = words & _words(" ".join(subject.rpartition("/")[2] for subject in subjects_in(line)))
    needed = named or words
    if len(words) < 2:
        return []
    lessons = []
    for note_id in notes_holding(
        store, sorted(needed & _words(line.lower()), key=len)[-4:], _MOST_CANDIDATES
    ):
        text = store.value("SELECT text FROM notes WHERE id = ? AND kind = 'lesson'", note_id) or ""
        quoted = _words(f"{gist_of(text)} {text.lower()}")
        if needed <= quoted and len(words & quoted) >= max(2, _LEAST_SHARE_QUOTED * len(words)):
            lessons.append(Lesson(note_id, text))
    return lessons


def _words(text: str) -> set[str]:
    return set(_WORD.findall(re.sub(r"<\w+>", " ", text)))
