"""Whyline's database, and its JSON export."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec

from ....core.errors import MwError, UsageError
from ....core.uids import uid_of
from ....ingest.redaction.shapes import REDACTED
from ....knowledge import versions
from ....knowledge.decisions import exchange, listing, saving
from ....knowledge.decisions.checkout import Checkout
from ....knowledge.remembering import texts_in
from ....sources.memories import whyline
from ....sources.memories.json_files import JsonFile
from ....sources.memories.tables import Tables
from ..job import REMOVED, Job
from ..probe import Probe
from .arrivals import Arrivals


def read(probe: Probe, job: Job) -> None:
    if probe.tables:
        with probe.database(job.report.skipped) as database:
            if "intent" not in database.columns("memories"):
                raise MwError("it is an SQLite database without Whyline's tables")
            _Decisions(job).add_all(whyline.records_in(Tables(database, job.progress)))
        return
    file = JsonFile(probe.path, ["memories"])
    if bytes(file.envelope.get("schemaVersion", b"1")) not in (b"1", b"1.0", b'"1"'):
        raise MwError("its schemaVersion is not 1, the only one that this version of mw reads")
    _Decisions(job).add_all(file.records(job.report.skipped, job.progress))


class _Decisions:
    def __init__(self, job: Job) -> None:
        self._arrivals, self._checkout_at = Arrivals(job), cache(Checkout.around)

    def add_all(self, items: Iterable[dict[str, Any]]) -> None:
        self._arrivals.write_each(items, self._add)

    def _add(self, item: dict[str, Any]) -> None:
        arrivals = self._arrivals
        store, writer, report = arrivals.store, arrivals.writer, arrivals.report
        try:
            record, given = exchange.read_record(item)
        except (MwError, msgspec.ValidationError) as error:
            raise UsageError(str(error)) from error
        writer.foresee(texts_in(item))
        key = writer.text(given.key, "the id", required=True)
        first_uid = uid_of("whyline", key)
        if has_come := arrivals.has_come(first_uid):
            writer.flush()  # it may be in this very file twice
        held = listing.versions(store, key)
        # Whyline edits in place, and here an edit is another version.
        is_edited = record.updated_at not in (None, record.created_at)
        uid = uid_of("whyline", key, str(given.updated_at)) if is_edited else first_uid
        if held and given.updated_at <= max(note.details["updated_at"] for note in held):
            report.known["decisions"] += 1
        elif not held and arrivals.is_buried(first_uid):
            report.skipped[REMOVED] += 1
        elif (
            (held or not (has_come and arrivals.has_gone(first_uid)))
            and arrivals.job.is_new("notes", uid, "decisions")
            and arrivals.may_store(given.repo_path or "")
        ):
            checkout = self._checkout_at(given.repo_path or "")
            text, details = saving.prepared(writer, exchange.placed(given, checkout))
            note_id = exchange.insert_record(store, writer, record, checkout, text, details, uid=uid)
            for note in (note for note in held if note.state != "superseded"):
                writer.flush()
                versions.replace(store, note.id, note_id)
            arrivals.note_arrival(first_uid)
            report.added["decisions"] += 1
            report.redacted += REDACTED.decode() in text and REDACTED not in msgspec.json.encode(item)
