"""`mw forget` in the hub, also for rows that this store does not share, or has dropped."""

from ...core.uids import uid_of
from ...ingest.redaction.forgotten import Forgotten
from ...store.database import Store
from ..changes import encode
from ..changes.cleaning import Cleaner
from .bodies import record_in
from .tables import Tables


def mask_forgotten(store: Store, tables: Tables) -> int:
    """Reads all of the role's records, once after each `mw forget`. Returns how many were masked."""
    traces = Forgotten.load(store.data.forgotten).traces
    told, count = uid_of("forgotten", *(each.digest.hex() for each in traces)), 0
    if not traces or told == store.value("SELECT masked FROM hub_state"):
        return 0
    cleaner = Cleaner(store.data)
    for feed in (each for each in tables.feeds() if each.author == tables.role):
        place = 0
        while place < feed.position:
            rows, place = tables.page(feed, place)
            found = ((uid, body, record_in(uid, body)) for uid, body in rows)
            changed = [
                (uid, body, encode(masked))
                for uid, body, record in found
                if record and (masked := cleaner.without_forgotten(record)) is not record
            ]
            count += tables.reissue(feed, changed) if changed else 0
    with store.writing():
        store.execute("UPDATE hub_state SET masked = ?", told)
    return count
