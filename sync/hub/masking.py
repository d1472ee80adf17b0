"""`mw forget` in the hub, also for rows that this store does not share, or has dropped."""

from ...core.uids import uid_of
from ...ingest.redaction.forgotten import Forgotten
from ...store.database import Store
from ..changes import encode
from ..changes.cleaning import Cleaner
from .bodies import record_in
from .tables import Feed, Tables


def owed_masking(store: Store) -> str | None:
    """A name for the forgotten texts, unless the hub has been searched for them."""
    traces = Forgotten.load(store.data.forgotten).traces
    told = uid_of("forgotten", *(each.digest.hex() for each in traces))
    return told if traces and told != store.value("SELECT masked FROM hub_state") else None


def mask_forgotten(store: Store, tables: Tables) -> int:
    """Reads all of the role's records, once after each `mw forget`. Returns how many were masked."""
    if not (told := owed_masking(store)):
        return 0
    cleaner, count = Cleaner(store.data), 0
    for feed in (each for each in tables.feeds() if each.author == tables.role):
        place = 0
        while place < feed.position:
            rows, place = tables.page(feed, place)
            count += _mask(cleaner, tables, feed, rows)
    with store.writing():
        store.execute("UPDATE hub_state SET masked = ?", told)
    return count


def mask_latecomers(store: Store, tables: Tables, feed: Feed, rows: list[tuple[str, bytes]]) -> int:
    """The user's other machines have not been told the texts, and may send them at any time."""
    if not Forgotten.load(store.data.forgotten).traces or owed_masking(store):
        return 0
    return _mask(Cleaner(store.data), tables, feed, rows)


def _mask(cleaner: Cleaner, tables: Tables, feed: Feed, rows: list[tuple[str, bytes]]) -> int:
    found = ((uid, body, record_in(uid, body)) for uid, body in rows)
    changed = [
        (uid, body, encode(masked))
        for uid, body, record in found
        if record and (masked := cleaner.without_forgotten(record)) is not record
    ]
    return tables.reissue(feed, changed) if changed else 0
