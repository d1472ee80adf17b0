"""Moving a note on: approved or rejected, then stale or superseded."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import MwError, UsageError
from ..core.ids import Ref
from ..core.records import now_ms
from ..recall import removal
from ..store.database import Store
from . import versions
from .facts import conflicts
from .notes import Note, note
from .writing import writing


def approve(store: Store, note_ids: list[int]) -> list[Note]:
    """All of them or, if one is unknown, none. The same goes for `reject` and `retire`."""
    with writing(store) as writer:
        for note_id in sorted(note_ids):
            if (found := note(store, note_id)).review == "pending":
                store.update("notes", note_id, review="approved")
                if found.kind == "fact":
                    conflicts.reconcile(store, writer, note_id)
        approved = [note(store, note_id) for note_id in note_ids]
    if any(each.kind == "profile" for each in approved):
        from .profile.updating import file_approved

        file_approved(store)
    return approved


def reject(store: Store, note_ids: list[int]) -> None:
    """Removes them from every file."""
    for note_id in note_ids:
        if note(store, note_id).review != "pending":
            raise MwError(f"n:{note_id} is not pending; `mw rm n:{note_id}` removes it")
    removal.remove(store, [Ref("note", note_id) for note_id in note_ids])


def retire(store: Store, note_ids: list[int]) -> list[Note]:
    """Mark them stale. The rows stay."""
    with _leaving_profile(store, note_ids), store.writing():
        for note_id in note_ids:
            if (state := note(store, note_id).state) not in ("stale", "superseded"):
                ending = {} if state == "ended" else {"valid_to": now_ms()}
                store.update("notes", note_id, status="stale", **ending)
        return [note(store, note_id) for note_id in note_ids]


def supersede(store: Store, old_id: int, new_id: int) -> Note:
    """Returns the old note. The new one must be active, which also rules out circles."""
    if old_id == new_id:
        raise UsageError(f"n:{old_id} cannot supersede itself")
    with _leaving_profile(store, [old_id]), store.writing():
        return mark_superseded(store, old_id, new_id)


def mark_superseded(store: Store, old_id: int, new_id: int) -> Note:
    """Call this inside a write transaction."""
    old, new = note(store, old_id), note(store, new_id)
    if old.superseded_by == new_id:
        return old
    if old.superseded_by:
        raise MwError(f"n:{old_id} has been superseded already, by n:{old.superseded_by}")
    if new.state != "active":
        raise MwError(f"n:{new_id} is {new.state}, so it cannot take the place of n:{old_id}")
    versions.replace(store, old_id, new_id)
    return note(store, old_id)


@contextmanager
def _leaving_profile(store: Store, note_ids: list[int]) -> Iterator[None]:
    """A proposal that no longer holds takes its entry along."""
    if all(note(store, note_id).kind != "profile" for note_id in note_ids):
        yield
        return
    from .profile import updating

    entries = updating.entries_of(store, note_ids)
    yield
    if warnings := updating.withdraw(store, entries):
        raise MwError(f"the note is marked, but {'; '.join(warnings)}")
