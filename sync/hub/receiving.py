"""Reading the feeds, each from where this store left off."""

from collections.abc import Iterator

import msgspec

from ...core.batches import batches
from ...core.errors import MwError
from ...store.database import Store
from ..changes import Batch, Record, Report, Tombstone, merge
from ..changes.report import MALFORMED
from ..changes.wire import is_newer
from . import bodies
from .masking import mask_latecomers
from .progress import Progress, place_name
from .reports import Synced
from .tables import Feed, Tables

# A page is small only while it is compressed.
_MOST_UNPACKED = 8 << 20


def receive(store: Store, tables: Tables, progress: Progress, feeds: list[Feed], outcome: Synced) -> None:
    progress.retry_unread()
    places = progress.places()
    for feed in feeds:
        name, teammate = place_name(feed.author, feed.id), feed.author if feed.author != tables.role else None
        place = places.get(name, 0)
        while place < feed.position:
            start, (rows, place) = place, tables.page(feed, place)
            readable = [row for row in rows if not is_newer(row[1])]
            report, live, buried = Report(), [], []
            for records in batches(_unpacked(readable, report), _size_of, _MOST_UNPACKED):
                report.add(_merged(store, records, progress.mark, teammate))
                if not teammate:
                    buried += (each.uid for each in records if isinstance(each, Tombstone))
                    live += bodies.uids_in(each for each in records if not isinstance(each, Tombstone))
            if live and tables.may_write:
                outcome.sent += mask_latecomers(store, tables, feed, readable)
            if buried and tables.may_write:
                # This store may have sent one of them after the other had erased it.
                bodies.erase(tables, buried)
            outcome.received += sum(
                sum(each.values()) for each in (report.added, report.updated, report.removed)
            )
            outcome.skipped += (broken := report.skipped.get(MALFORMED, 0))
            progress.skipped += broken
            progress.newer += (newer := len(rows) - len(readable))
            with store.writing():
                progress.note_rows(live)
                progress.note_deletions(buried)
                progress.reach(name, place, start if broken or newer else None)
                progress.save()
    outcome.newer = progress.newer


def _unpacked(rows: list[tuple[str, bytes]], report: Report) -> Iterator[Record]:
    for uid, body in rows:
        if (record := bodies.record_in(uid, body)) is None:
            report.count("skipped", MALFORMED)
        else:
            yield record


def _size_of(record: Record) -> int:
    return len(msgspec.msgpack.encode(record))


def _merged(store: Store, records: list[Record], mark: str, teammate: str | None) -> Report:
    try:
        return merge(store, Batch(records, mark=mark), teammate=teammate)
    except (MwError, OSError, MemoryError):
        raise  # the trouble is this machine's, so the records have to come again
    except Exception:
        # Whatever a member has put into a record, it must not stop every machine at this place for good.
        if len(records) == 1:
            return Report(skipped={MALFORMED: 1})
    report = Report()
    for record in records:
        report.add(_merged(store, [record], mark, teammate))
    return report
