"""Our own files: a bundle or one of its parts, and another machine's store.db."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing

import apsw
import msgspec

from ...core.errors import MwError
from ...core.paths import DataDir
from ...store import schema
from ...store.database import MIGRATIONS, Store
from ..bundles import JSON, SQLITE, json_file, sqlite_file
from ..changes import Batch, Record, Selection, merge, report
from ..changes.sending import snapshot
from .job import DAMAGED, REMOVED, Format, Job
from .probe import Probe

_BATCH_RECORDS, _BATCH_BYTES = 2000, 4 << 20
_NOUNS = {
    "run": "commands",
    "tombstone": "removals",
    "usage": "usage records",
    "feedback": "feedback records",
}
_REASONS = {report.REMOVED: REMOVED, report.MALFORMED: DAMAGED}


def _within(probe: Probe, *names: str) -> Probe:
    """The file itself, or the first of these in a directory."""
    paths = (os.path.join(probe.path, name) for name in names if probe.is_directory)
    return next((Probe(path) for path in paths if os.path.isfile(path)), probe)


def _application_id(probe: Probe) -> int:
    if not probe.tables:
        return 0
    with probe.database() as database:
        return database.rows("PRAGMA application_id")[0][0]


def _is_bundle(probe: Probe) -> bool:
    file = _within(probe, SQLITE, JSON)
    return (
        json_file.is_json_bundle(file.path, file.head) or _application_id(file) == sqlite_file.APPLICATION_ID
    )


def _is_store(probe: Probe) -> bool:
    return _application_id(_within(probe, "store.db")) == schema.APPLICATION_ID


def _read_bundle(probe: Probe, job: Job) -> None:
    file = _within(probe, SQLITE, JSON)
    if not file.tables:
        _merge_all(job, json_file.read_json(file.path, file.size, job.progress))
        return
    with file.database() as database:
        try:
            _merge_all(job, sqlite_file.read_sqlite(database, job.progress))
        except (apsw.SQLError, UnicodeError) as error:
            raise MwError(f"it is a damaged bundle: {error}") from error


def _read_store(probe: Probe, job: Job) -> None:
    """From a copy, which can be brought to today's format."""
    with tempfile.TemporaryDirectory(prefix="mw-import-") as directory:
        data = DataDir(directory)
        data.create()
        try:
            with _within(probe, "store.db").database() as database:
                if database.rows("PRAGMA user_version")[0][0] > len(schema.scripts_in(MIGRATIONS)):
                    raise MwError("it is the store of a newer mw; upgrade this one")
                database.rows("VACUUM INTO ?", data.store)
            with closing(Store(data)) as copy:
                _merge_all(job, _records_of(copy, job))
        except (apsw.FullError, apsw.IOError) as error:
            raise MwError(f"it cannot be copied to {os.path.dirname(directory)}: {error}") from error
        except (apsw.SQLError, msgspec.DecodeError) as error:
            raise MwError(f"it is a damaged store: {error}") from error


def _records_of(store: Store, job: Job) -> Iterator[Record | None]:
    total, decoder = store.last_change(), msgspec.msgpack.Decoder(Record)
    for records, reached in snapshot(store, Selection()):
        for record in records:
            try:
                yield decoder.decode(msgspec.msgpack.encode(record))  # which checks every field
            except msgspec.ValidationError:
                yield None
        job.progress(reached, total)


def _merge_all(job: Job, records: Iterable[Record | str | None]) -> None:
    batch, size = [], 0
    try:
        for record in records:
            if record is None or isinstance(record, str):
                job.report.skipped[record or DAMAGED] += 1
                continue
            batch.append(record)
            size += sum(len(each.text) for each in getattr(record, "passages", ()))
            if len(batch) >= _BATCH_RECORDS or size >= _BATCH_BYTES:
                full, batch, size = batch, [], 0
                _merge(job, full)
    except MwError:
        _merge(job, batch)
        raise
    _merge(job, batch)


def _merge(job: Job, records: list[Record]) -> None:
    outcome, told = merge(job.store, Batch(records), dry_run=job.dry_run, restore=True), job.report
    for counts, into in (
        (outcome.added, told.added),
        (outcome.waiting, told.added),
        (outcome.updated, told.updated),
        (outcome.removed, told.removed),
        (outcome.known, told.known),
    ):
        into.update({_NOUNS.get(kind, f"{kind}s"): number for kind, number in counts.items()})
    told.skipped.update({_REASONS.get(reason, reason): number for reason, number in outcome.skipped.items()})
    told.redacted += outcome.redacted


FORMATS = (
    Format("bundle", "a bundle from `mw export`", _is_bundle, _read_bundle),
    Format("store", "a store of mw", _is_store, _read_store),
)
