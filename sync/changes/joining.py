"""One record from two copies of it. The order of the two does not matter, nor does joining one again."""

from typing import Any

from msgspec.structs import replace

from .reading import title_of
from .records import NO_OUTPUT, Feedback, Note, Record, Run, Session, Tombstone, Usage

# A note only moves on through these.
STATUSES = ("active", "stale", "superseded")


def combined(old: Record, new: Record) -> Record:
    if isinstance(old, Tombstone) or isinstance(new, Tombstone):
        return old if isinstance(old, Tombstone) else new
    if type(old) is not type(new):
        return old
    pair: tuple[Any, Any] = (new, old) if rank(new) > rank(old) else (old, new)
    later, earlier = pair
    match later:
        case Run():
            return _run(later, earlier)
        case Note():
            return _note(later, earlier)
        case Feedback():
            return replace(later, undone_at=_first(later.undone_at, earlier.undone_at))
    return later


def rank(record: Any) -> tuple[int, int, str]:
    """The machine decides between two that made a row by themselves, as from one transcript."""
    progress = 0
    if isinstance(record, Run | Session):
        progress = record.status not in ("running", "recording")
    elif isinstance(record, Usage):
        progress = record.input + record.output + record.cache_read
        progress += record.cache_write_5m + record.cache_write_1h
    return progress, record.version, record.machine


def output_version(run: Run) -> int:
    return run.version if run.output_version is None else run.output_version


def with_output_of(run: Run, other: Run) -> Run:
    passages = [replace(each, title=title_of(run)) if each.title else each for each in other.passages]
    version = None if output_version(other) == run.version else output_version(other)
    return replace(run, passages=passages, errors=other.errors, output_version=version)


def _run(later: Run, earlier: Run) -> Run:
    """What one store has dropped, or never got, is not taken from the other."""
    if output_version(earlier) > output_version(later):
        if rank(later) == rank(earlier):
            later, earlier = earlier, later
        else:
            if later.output_version == NO_OUTPUT:
                # As a part of a fix it has left these behind, and may have been given the fix's project.
                left = {
                    name: getattr(later, name) or getattr(earlier, name)
                    for name in ("notes", "agent_session")
                }
                later = replace(later, project=earlier.project and later.project, **left)
            if later.output_version is not None:
                # A fix's error lines may have been masked since, and must not go round again unmasked.
                errors = later.errors if later.output_version == NO_OUTPUT else None
                later = replace(with_output_of(later, earlier), errors=errors or earlier.errors)
    known = {edit.run for edit in later.edits}
    if more := [edit for edit in earlier.edits if edit.run not in known]:
        return replace(later, edits=sorted(later.edits + more, key=lambda edit: edit.run))
    return later


def _note(later: Note, earlier: Note) -> Note:
    both = later, earlier
    successions = [(each.superseded_at, not each.superseded_by, each.superseded_by) for each in both]
    at, _, by = min((each for each in successions if each[0] is not None), default=(None, True, None))
    return replace(
        later,
        review="approved" if "approved" in (later.review, earlier.review) else "pending",
        status=max((each.status for each in both), key=STATUSES.index),
        valid_to=_first(later.valid_to, earlier.valid_to),
        superseded_at=at,
        superseded_by=by,
        run=later.run or earlier.run,
        session=later.session or earlier.session,
    )


def _first(*times: int | None) -> int | None:
    return min((each for each in times if each is not None), default=None)
