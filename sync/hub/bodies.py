"""Records as the hub holds them."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ...core.errors import MwError
from ..changes import Record, decode, encode
from ..changes.records import Feedback, Link, Note, Run, Session, Tombstone
from .tables import Tables

_SHAPES = Session | Run | Note | Link | Feedback | Tombstone


def record_in(uid: str, body: bytes) -> Record | None:
    """None if it is broken, or is not the record that its row's author has a claim to."""
    try:
        record = decode(body, _SHAPES)
    except MwError:
        return None
    return record if record.uid == uid and record.owner is None else None


def needs_of(record: Record) -> list[str]:
    match record:
        case Link():
            return [record.start, record.end]
        case Feedback():
            return [record.memory]
        case Run():
            of_edits = (uid for edit in record.edits for uid in (edit.run, edit.turn))
            return sorted({uid for uid in (record.session, record.parent, *of_edits) if uid})
    return []


def uids_in(records: Iterable[Record]) -> Iterator[str]:
    """Those whose deletion the hub has to hear of. What a run needs may never have been sent itself."""
    for record in records:
        yield record.uid
        yield from needs_of(record) if isinstance(record, Run) else ()


def erase(tables: Tables, uids: list[str]) -> None:
    """With what goes along and has no tombstone: links, feedback, diffs, and runs that were pruned."""
    tables.erase(uids)
    copies, gone = tables.needing(uids), set(uids)
    tables.rewrite(copies, [_without(record_in(each.uid, each.body), gone) for each in copies])


def _without(record: Record | None, gone: set[str]) -> bytes | None:
    if not isinstance(record, Run) or gone & {record.session, record.parent}:
        return None
    return encode(replace(record, edits=[each for each in record.edits if not gone & {each.run, each.turn}]))
