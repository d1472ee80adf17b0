"""Saving, editing and removing a decision."""

import os
import textwrap
from collections.abc import Sequence
from itertools import accumulate

import msgspec
from msgspec.structs import asdict, replace

from ...core.errors import MwError
from ...core.ids import Ref
from ...core.records import now_ms
from ...recall import removal
from ...store.database import Store
from .. import notes, review
from ..duplicates import words_of
from ..notes import Note
from ..remembering import Origin, insert_note, writing_notes
from ..writing import LONGEST_TEXT, Writer, require_short
from . import listing, summary
from .checkout import Checkout
from .listing import Filter
from .records import KIND, Decision, Details, Reasoning, decision_of, details_of, reasoning_of
from .rewrites import Marked, notes_for

_THIN_BELOW, _FILLERS = 20, ("fixed", "misc", "wip", "stuff", "todo", "unspecified")
_LEAST_OVERLAP, _MOST_COMPARED = 0.4, 50
# For the headings and tags that a note's text has beside the fields.
_SPARE_BYTES = 1024


class Saved(msgspec.Struct):
    decision: Decision
    warnings: list[str]


def read_summary(store: Store, text: str) -> Reasoning:
    """Redacted whole first, since a secret can span several items of a list."""
    return summary.parse(Writer(store).text(textwrap.dedent(text.replace("\xa0", " ")), "the summary"))


def save(
    store: Store,
    reasoning: Reasoning,
    origin: Origin,
    checkout: Checkout | None,
    *,
    revision: str | None = None,
    files: Sequence[str] = (),
    source: str = "cli",
) -> Saved:
    """The files are the commit's, unless some are given. Saving the very same again adds nothing."""
    now, marked = now_ms(), None
    details = Details(
        **asdict(reasoning), key=f"mem_{now:x}{os.urandom(4).hex()}", updated_at=now, source=source
    )
    details.files = [checkout.path_of(path, origin.cwd) if checkout else path for path in files]
    if checkout:
        details.repo_id, details.repo_path, details.repo_name = (
            checkout.repo_ids[0],
            checkout.root,
            checkout.name,
        )
    if revision is not None:
        if not checkout:
            raise MwError(f"{origin.cwd} is not in a git repository, so it has no commit {revision[:60]!r}")
        marked = Marked(checkout, checkout.commit(revision))
        details.commit, details.marks = marked.commit.sha, marked.marks
        details.branch, details.files = (
            checkout.branch_of(marked.commit),
            details.files or list(marked.changes),
        )
    rivals = notes_for(store, marked) if marked else []
    with writing_notes(store, origin) as writer:
        text, ready = prepared(writer, details)
        for note in rivals:
            if (note.text, note.details["commit"]) == (text, ready.commit):
                return Saved(decision_of(note), [f"n:{note.id} says the very same, so nothing was added"])
        warnings = _warnings(store, ready, rivals)
        if left_out := len(set(details.files)) - len(ready.files):
            warnings.append(
                f"{left_out:,} of the files are not listed; `mw why FILE` still finds it by its commit"
            )
        return Saved(decision_of(notes.note(store, insert(store, writer, text, ready, origin))), warnings)


def editable(store: Store, name: str) -> Note:
    note = listing.named(store, name)
    if note.state not in ("active", "pending"):
        successor = f" by n:{note.superseded_by}; edit that" if note.superseded_by else ""
        raise MwError(f"n:{note.id} is {note.state}{successor}")
    return note


def edit(store: Store, name: str, reasoning: Reasoning, origin: Origin) -> Decision:
    """A new version, which keeps the commit and the date. With nothing changed, the old one."""
    with writing_notes(store, origin) as writer:
        old = editable(store, name)
        before = details_of(old)
        if summary.render(reasoning) == summary.render(before):
            return decision_of(old)
        text, ready = prepared(writer, replace(before, **asdict(reasoning), updated_at=writer.now))
        kept = {name: getattr(old, name) for name in ("cwd", "project", "repository", "run_id", "session_id")}
        created_at = store.value("SELECT created_at FROM notes WHERE id = ?", old.id)
        new_id = insert(store, writer, text, ready, origin, created_at=created_at, **kept)
        review.mark_superseded(store, old.id, new_id)
        return decision_of(notes.note(store, new_id))


def remove(store: Store, names: Sequence[str]) -> list[int]:
    """Every version of each, from every file. Returns their ids."""
    keys = dict.fromkeys(listing.named(store, name).details["key"] for name in names)
    note_ids = [note.id for key in keys for note in listing.versions(store, key)]
    removal.remove(store, [Ref("note", note_id) for note_id in note_ids])
    return note_ids


def prepared(writer: Writer, details: Details) -> tuple[str, Details]:
    """The note's text and details: redacted, and with as many of the files as there is room for."""
    clean = replace(
        details, tags=summary.tags_in(writer.text(tag, "a tag") for tag in details.tags), files=[]
    )
    for name, value in asdict(clean).items():
        if isinstance(value, str):
            setattr(clean, name, writer.text(value, name))
        elif isinstance(value, list):
            setattr(clean, name, list(filter(None, (writer.text(each, name) for each in value))))
    packed = msgspec.json.encode(clean)
    require_short(packed + b" " * _SPARE_BYTES, "the decision, with all its fields,")
    files = list(dict.fromkeys(filter(None, (writer.text(path, "a file's name") for path in details.files))))
    sizes = accumulate(len(msgspec.json.encode(path)) + 1 for path in files)
    room = LONGEST_TEXT - _SPARE_BYTES - len(packed)
    clean.files = [path for path, size in zip(files, sizes, strict=True) if size <= room]
    # The first tag lets the index pass over other kinds of note without reading their rows.
    tail = [clean.commit and f"Commit: {clean.commit}", clean.files and f"Files: {', '.join(clean.files)}"]
    tail.append(" ".join(f"#{tag}" for tag in dict.fromkeys((KIND, *clean.tags))))
    prose = summary.render(reasoning_of(clean), without="tags")
    return "\n".join((writer.text(prose, "the decision"), "", *filter(None, tail))).strip(), clean


def insert(
    store: Store, writer: Writer, text: str, details: Details, origin: Origin, **columns: object
) -> int:
    return insert_note(store, writer, text, origin, KIND, msgspec.to_builtins(details), None, **columns)


def _warnings(store: Store, details: Details, rivals: list[Note]) -> list[str]:
    found = []
    for name in ("intent", "decision", "why"):
        text = getattr(details, name).lower()
        if len(text.encode()) < _THIN_BELOW or text.split()[0].strip(".:,") in _FILLERS:
            found.append(f"{name} says little; a full sentence will help whoever reads it later")
    if rivals:
        found.append(f"this commit has a decision already, n:{rivals[0].id}")
    elif details.files and details.repo_id and details.intent != Reasoning().intent:
        near = Filter(repo_ids=[details.repo_id], files=dict.fromkeys(details.files[:_MOST_COMPARED]))
        words = _long_words(details.intent)
        for note in listing.newest(store, near, _MOST_COMPARED) if words else ():
            others = _long_words(note.details["intent"])
            if len(words & others) >= _LEAST_OVERLAP * len(words | others):
                return [*found, f"n:{note.id} has a file in common and nearly the same intent"]
    return found


def _long_words(text: str) -> set[str]:
    return {word for word in words_of(text) if len(word.encode()) > 2}
