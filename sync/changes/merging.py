"""The one merge."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import apsw
import msgspec
from msgspec.structs import replace

from ...core.errors import MwError
from ...core.filesystems import require_room
from ...recall import removal
from ...store import passages
from ...store.database import Store
from . import cursors, report
from .applying import Application
from .cleaning import Cleaner
from .joining import combined
from .records import Batch, Note, Record, Tombstone
from .report import Report

# One transaction's work, which bounds how long a capture waits for the store.
_STEP_RECORDS, _STEP_BYTES = 1000, 1 << 20
_INDEX_STEP_BYTES = 1 << 20


class _RehearsedError(Exception):
    """Rolls a transaction back."""


def merge(
    store: Store, batch: Batch, *, teammate: str | None = None, dry_run: bool = False, restore: bool = False
) -> Report:
    """Merging it again changes nothing. `teammate` names the sender, unless that is the user.

    With `restore`, what retention, pruning or compaction dropped here comes back. What was removed does not.
    """
    outcome, records = Report(), batch.records
    if teammate:
        records = [_from_teammate(record, teammate) for record in records if record.owner is None]
        outcome.count("skipped", report.NOT_THEIRS, len(batch.records) - len(records))
    if not dry_run and not store.row("SELECT 1 FROM change_marks"):
        cursors.current_mark(store)  # from now on, the store remembers what it drops
    for step in _steps(records):
        outcome.add(_merge_step(store, step, batch.mark, dry_run, restore))
        if not dry_run:
            # On a full disk it can wait, and search reads what is not indexed.
            with suppress(OSError):
                while passages.index_waiting(store, _INDEX_STEP_BYTES):
                    time.sleep(0.002)
    if batch.source and not dry_run:
        with store.writing():
            cursors.note_cursor(store, batch)
    return outcome


def _from_teammate(record: Record, name: str) -> Record:
    if isinstance(record, Tombstone):
        return replace(record, owner=name)
    # Two people's laptops may well have one name.
    record = replace(record, owner=name, machine=f"{name}@{record.machine}")
    return replace(record, review="pending") if isinstance(record, Note) else record


def _steps(records: list[Record]) -> Iterator[list[Record]]:
    distinct: dict[tuple[type, str, str | None], Any] = {}
    for record in records:
        key = type(record), record.uid, record.owner
        distinct[key] = combined(distinct[key], record) if key in distinct else record
    step, uids, size = [], set(), 0
    # Tombstones first, so that nothing is written only to be erased.
    for record in sorted(distinct.values(), key=lambda each: not isinstance(each, Tombstone)):
        if len(step) >= _STEP_RECORDS or size >= _STEP_BYTES or record.uid in uids:
            yield step
            step, uids, size = [], set(), 0
        step.append(record)
        uids.add(record.uid)
        size += sum(len(each.text) for each in getattr(record, "passages", ()))
    if step:
        yield step


def _merge_step(store: Store, records: list[Record], mark: str, dry_run: bool, restore: bool) -> Report:
    try:
        return _apply(store, records, mark, dry_run, restore)
    except (apsw.ConstraintError, apsw.MismatchError, msgspec.MsgspecError, RecursionError):
        # Halving finds the record that the schema refuses, and lets the others in.
        if len(records) == 1:
            return Report(skipped={report.MALFORMED: 1})
        outcome = _merge_step(store, records[: len(records) // 2], mark, dry_run, restore)
        outcome.add(_merge_step(store, records[len(records) // 2 :], mark, dry_run, restore))
        return outcome


def _apply(store: Store, records: list[Record], mark: str, dry_run: bool, restore: bool) -> Report:
    require_room(store.data.local)
    for record in records:
        if getattr(record, "details", None) or isinstance(record, Note):
            _check_details(record)
    for _ in range(5):
        cleaner, by_shape, ours, masked = Cleaner(store.data), defaultdict(list), set(), set()
        for record in records:
            clean, is_ours = cleaner.clean(record)
            by_shape[type(record)].append(clean)
            if clean is not record:
                masked.add(record.uid)
            if is_ours:
                ours.add(record.uid)
        work = Application(store, mark, ours, restore=restore)
        with suppress(_RehearsedError), store.writing():
            # Asked inside, so that a text that is being forgotten cannot slip in.
            if not cleaner.is_current():
                continue
            work.apply(by_shape)
            if dry_run:
                raise _RehearsedError
        if work.has_erased and not dry_run:
            # Wiping the log waits for readers. What is merged stays merged if one of them holds on.
            with suppress(MwError):
                removal.wipe(store, work.graves.journals)
        if work.has_outdated_profile and not dry_run:
            from ...knowledge.profile import updating

            # If the folder is away, the next profile command does it.
            with suppress(MwError, OSError):
                updating.sync(store)
        time.sleep(0.002)  # lets the daemon have the store
        work.report.redacted = len(masked & work.written)
        return work.report
    raise MwError(f"{store.data.config} keeps changing; try again")


def _check_details(note: Any) -> None:
    """One note that its kind's code cannot read would break every list of that kind."""
    try:
        msgspec.json.encode(note.details)
    except TypeError as error:
        raise msgspec.EncodeError from error
    if not isinstance(note, Note):
        return
    if note.kind == "fact":
        from ...knowledge.facts.records import Details

        msgspec.convert(note.valid_from, int)
    elif note.kind == "decision":
        from ...knowledge.decisions.records import Details
    elif note.kind in ("asset", "skill"):
        from ...knowledge.assets.records import Fields as Details
    else:
        return
    # That code counts on the fields that have defaults, too.
    defaults = msgspec.to_builtins(msgspec.convert(note.details, Details))
    note.details |= {name: value for name, value in defaults.items() if name not in note.details}
