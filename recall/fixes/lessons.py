"""The lessons that are about an error: those tied to it, and those that quote it."""

import re

from ...core.ids import Ref
from ...core.records import Lesson
from ...ingest.errors import SEPARATOR, gist_of
from ...store.database import Store
from ...store.visibility import VISIBLE_LESSON
from ..search import notes_holding
from .subjects import subjects_in

_MOST_LESSONS, _MOST_CANDIDATES = 3, 20
_LEAST_SHARE_QUOTED = 0.66
_WORD = re.compile(r"[^\W_]+")
# What a tool puts before its message, and people leave out when they quote it.
_LABELS = re.compile(r"^(?:.*?(?:error|exception|fatal|panic)\S*(?: \w+\d)?: )+")
_FILLER = {"a", "an", "error", "for", "in", "is", "n", "of", "or", "the", "to", "was"}
_COMMANDS, _NOTES = Ref("command", 0).memory_id, Ref("note", 0).memory_id
_TIED = f"""
    SELECT notes.id, text FROM failures INDEXED BY linked_failures
    CROSS JOIN links ON from_id = failures.run_id + {_COMMANDS} OR to_id = failures.run_id + {_COMMANDS}
    CROSS JOIN notes ON notes.id = max(from_id, to_id) - {_NOTES}
    WHERE was_linked = 1 AND fingerprint = ? AND rank = 0 AND relation LIKE '%fix%' AND {VISIBLE_LESSON}
    ORDER BY notes.id DESC LIMIT {_MOST_LESSONS}
"""


def lessons_about(store: Store, fingerprint: int, gist: str, line: str) -> list[Lesson]:
    if not store.row("SELECT 1 FROM notes LIMIT 1"):
        return []
    found = [Lesson(*row) for row in store.rows(_TIED, fingerprint)] + _quoting(store, gist, line)
    return list(dict.fromkeys(found))[:_MOST_LESSONS]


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
