"""Deciding what becomes of each incoming record. Nothing here writes."""

from typing import Any

from msgspec.structs import replace

from ...store.database import LISTED, Store, listed
from ...store.history_marks import HISTORY, is_kept_out
from ...store.sources import RUNS
from . import report
from .burying import Graves
from .joining import combined, output_version, rank, with_output_of
from .masks import MASK, is_reworded, masked_ahead, texts_of
from .placing import Placed, ids_of
from .reading import has_expired, read
from .records import NO_OUTPUT, Conversation, Note, Run, Session, Turn, Usage, kind_of
from .report import Report
from .tables import ENDS, NAMED, Table
from .twins import known_in_full

_EXPIRED = "SELECT 1 FROM passages WHERE memory_id = ? AND size = 0 AND position > 0"


class Admission:
    """For the records of one table."""

    def __init__(
        self, store: Store, table: Table, records: list[Any], outcome: Report, *, restore: bool
    ) -> None:
        self._store, self._table, self._records, self._report = store, table, records, outcome
        self._targets = [each.field for each in table.references if each.cascades]
        self._targets += ENDS.get(table.shape, ())
        uids = {record.uid for record in records}
        self._local = ids_of(store, table.name, uids)
        # A uid names one thing, or a tombstone for it would take two.
        self._taken = {uid for name in NAMED if name != table.name for uid in ids_of(store, name, uids)}
        for field in {*self._targets, *(each.field for each in table.references)}:
            uids.update(getattr(record, field) for record in records)
        if table.shape is Run:
            uids.update(run.call_uid for run in records)
            uids.update(uid for run in records for edit in run.edits for uid in (edit.run, edit.turn))
        self._graves = Graves(store).among(uids)
        self._restore, sql = restore, f"SELECT uid, through FROM dropped WHERE uid {LISTED}"
        self._dropped = {} if restore else dict(store.rows(sql, listed(uids)))
        # What is to be written as it came, and what differs from the sender's, and so has to go back.
        self.taken: list[Placed] = []
        self.altered: list[Placed] = []
        # Parts of what has been removed, by owner. Their own parts may still come.
        self.orphans: list[tuple[str, str | None]] = []

    def decide(self, ours: set[str]) -> None:
        """`ours` are the uids of the records that forgetting has changed on their way in."""
        store, table = self._store, self._table
        rows = read(store, table, [row_id for row_id, _ in self._local.values()], text=False)
        new = [record for record in self._records if record.uid not in self._local]
        twins = known_in_full(store, new) if table.shape is Run else ()
        for record in self._records:
            row_id = self._local.get(record.uid, (None,))[0]
            if reason := self._refusal(record, row_id and rows[row_id]):
                self._report.count("skipped", reason)
                continue
            if record.uid in twins:
                self._report.count("known", kind_of(record))
                continue
            record = self._without_the_gone(record)
            kept = self._joined(row_id, rows[row_id], record) if row_id else record
            if kept is not None:
                is_as_sent = record.uid not in ours and (kept is record or _content(kept) == _content(record))
                (self.taken if is_as_sent else self.altered).append((row_id, kept))

    def _refusal(self, record: Any, local: Any) -> str | None:
        if record.uid in self._taken or (local and record.owner not in (None, local.owner)):
            return report.NOT_THEIRS
        if self._is_buried(record.uid, record):
            return report.REMOVED
        if not local and self._is_line_of_a_gone_run(record):
            return report.REMOVED if self._restore else report.DROPPED
        if not (self._graves or self._dropped):
            return None
        targets = [getattr(record, field) for field in self._targets]
        if not local and any(
            self._is_buried(uid, record) for uid in [*targets, getattr(record, "call_uid", None)]
        ):
            self.orphans += [(record.uid, record.owner)] if isinstance(record, Run | Turn) else []
            return report.REMOVED
        if local:
            return None
        if isinstance(record, Conversation):
            is_dropped = self._is_dropped(record.uid, record.updated_at)
        elif isinstance(record, Run | Session):
            is_dropped = record.uid in self._dropped
        else:
            is_dropped = any(self._is_dropped(uid, record.created_at) for uid in targets)
        return report.DROPPED if is_dropped else None

    def _is_line_of_a_gone_run(self, record: Any) -> bool:
        is_line = isinstance(record, Run) and record.capture_kind == HISTORY and not record.owner
        return is_line and is_kept_out(self._store, record.command, record.started_at, for_good=self._restore)

    def _is_buried(self, uid: str | None, record: Any) -> bool:
        return (uid, None) in self._graves or (uid, record.owner) in self._graves

    def _is_dropped(self, uid: str | None, at: int) -> bool:
        return uid in self._dropped and (self._dropped[uid] is None or at <= self._dropped[uid])

    def _without_the_gone(self, record: Any) -> Any:
        if isinstance(record, Note):
            fields = [each.field for each in self._table.references]
            return replace(
                record, **{it: None for it in fields if self._is_buried(getattr(record, it), record)}
            )
        if isinstance(record, Run) and record.edits:
            edits = [
                edit
                for edit in record.edits
                if not any(
                    self._is_buried(uid, record) or uid in self._dropped for uid in (edit.run, edit.turn)
                )
            ]
            return replace(record, edits=edits)
        return record

    def _joined(self, row_id: int, local: Any, record: Any) -> Any:
        """None if the row stays as it is."""
        store, is_news = self._store, rank(record) > rank(local)
        if self._table.shape is Run:
            is_news = is_news or bool(record.edits) or output_version(record) > output_version(local)
            is_news = is_news or (self._restore and bool(store.row(_EXPIRED, RUNS.first_id + row_id)))
            is_news = is_news or bool(record.owner and any(MASK in each for each in texts_of(record)))
        elif self._table.shape not in (Session, Turn, Usage):
            is_news = True
        if not is_news or _is_being_recorded(store, row_id, local):
            return self._report.count("known", kind_of(record))
        local = read(store, self._table, [row_id])[row_id]
        is_theirs = record.owner and self._table.shape in (Note, Run)
        kept: Any = combined(*masked_ahead(local, record)) if is_theirs else combined(local, record)
        is_restored = self._restore and isinstance(kept, Run) and output_version(kept) != NO_OUTPUT
        if isinstance(kept, Run) and local.output_version == NO_OUTPUT and not is_restored:
            own = store.value("SELECT output_version FROM runs WHERE id = ?", row_id)
            # What was dropped here stays so. What is left of a compacted one may have been masked since.
            if own != NO_OUTPUT and (has_expired(local.passages) or output_version(record) <= local.version):
                local = replace(local, output_version=own)
                kept = replace(
                    with_output_of(kept, local), output_version=own, errors=kept.errors or local.errors
                )
        if (
            isinstance(kept, Note)
            and record.owner
            and local.review == "approved"
            and is_reworded(local, kept)
        ):
            return self._report.count("skipped", report.REWORDED)
        if _content(kept) == _content(local):
            return self._report.count("known", kind_of(record))
        return kept


def _content(record: Any) -> Any:
    """Without what each store works out for itself."""
    if isinstance(record, Run):
        return replace(record, errors=None, is_retry=False)
    return replace(record, project=None) if type(record) in (*ENDS, Usage) else record


def _is_being_recorded(store: Store, row_id: int, local: Any) -> bool:
    if isinstance(local, Run):
        return bool(store.row("SELECT 1 FROM live_streams WHERE run_id = ?", row_id))
    return isinstance(local, Session) and bool(store.row("SELECT 1 FROM recordings WHERE uid = ?", local.uid))
