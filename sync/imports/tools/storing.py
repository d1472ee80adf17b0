"""Handing each record to its writer."""

from collections.abc import Iterable
from typing import Any

from ....chats import preparing, writing
from ....chats.entries import Batch
from ....chats.preparing import Preparer
from ....chats.rules import Rules
from ....core.errors import MwError
from ....core.uids import uid_of
from ....knowledge.writing import LONGEST_TEXT
from ....sources import records as dialogue
from ....sources.memories import records
from ..job import EXCLUDED, REMOVED
from . import attachments, notes
from .arrivals import Arrivals

_WRITERS: dict[type, Any] = {
    records.Note: notes.add_note,
    records.Succession: notes.add_succession,
    records.Link: attachments.add_link,
    records.Feedback: attachments.add_feedback,
    records.Flag: attachments.add_flag,
    records.Case: attachments.add_case,
    records.Recipe: attachments.add_recipe,
}


def store_records(arrivals: Arrivals, engine: str, found: Iterable[records.Record]) -> None:
    def write(record: records.Record) -> None:
        if not isinstance(record, records.Note):
            arrivals.writer.flush()
        if isinstance(record, records.Note) and _is_document(record):
            document = records.Document(record.uid, "a long note", record.text, record.created_at, record.cwd)
            _add_document(arrivals, engine, document)
        elif isinstance(record, records.Document):
            _add_document(arrivals, engine, record)
        else:
            _WRITERS[type(record)](arrivals, record)

    arrivals.write_each(found, write)


def store_turns(
    arrivals: Arrivals, engine: str, turns: Iterable[tuple[dialogue.Header, dialogue.Turn]]
) -> None:
    """They take the path of agents' history, so its rules apply."""
    job, tally, added = arrivals.job, dialogue.Tally(), dialogue.Tally()
    rules, given = Rules(job.store.data), 0
    for batch in Preparer(rules, engine, "", 1, tally).batches(each for pair in turns for each in pair):
        given += sum(len(part.turns) for part in batch.parts)
        with job.writing():
            if not rules.is_current():
                raise MwError("the capture or redaction rules changed meanwhile; import it again")
            _write(arrivals, rules, batch, added, tally)
    job.report.added["turns"] += added["turns"]
    job.report.known["turns"] += given - added["turns"] - tally[writing.REMOVED]
    _count_skipped(arrivals, tally)


def _is_document(note: records.Note) -> bool:
    """Too long for a note. A document has no state, so this is only for what holds and may be shown."""
    is_shown = (note.review, note.status, note.is_private, note.valid_to, note.expires_at) == (
        "approved",
        "active",
        False,
        None,
        None,
    )
    return is_shown and not note.asset and len(note.text.encode(errors="replace")) > LONGEST_TEXT


def _add_document(arrivals: Arrivals, engine: str, document: records.Document) -> None:
    if not arrivals.job.is_new("documents", uid_of(engine, "document", document.key), "documents"):
        return
    rules, tally = arrivals.rules, dialogue.Tally()
    # A title stands where a file's name would.
    title = rules.text(document.title).decode().replace("/", " ")
    preparer = Preparer(rules, engine, title, document.created_at, tally)
    for batch in preparer.batches([dialogue.Document(document.key, document.text, document.cwd)]):
        _write(arrivals, rules, batch, arrivals.report.added, tally)
    _count_skipped(arrivals, tally)


def _write(
    arrivals: Arrivals, rules: Rules, batch: Batch, added: dialogue.Tally, tally: dialogue.Tally
) -> None:
    writer = writing.Writer(arrivals.store, rules.policy.machine, added, tally)
    writer.write(batch)
    writer.finish()


def _count_skipped(arrivals: Arrivals, tally: dialogue.Tally) -> None:
    """The others that it counts were stored."""
    reasons = {writing.REMOVED: REMOVED, preparing.EXCLUDED: EXCLUDED}
    for reason, number in (+tally).items():
        if reason.startswith("records "):
            arrivals.report.skipped[
                reasons.get(reason, reason.removeprefix("records ").removesuffix(", skipped"))
            ] += number
