"""The errors that keep coming back."""

from typing import Literal

import msgspec

from ...core.records import Advice, Run
from ...ingest.attempts.attempt import attempt
from ...store.database import Store
from .. import history
from .advice import Known, advice_on, with_fixes_of_kin

Order = Literal["frequent", "recent"]
_ORDERS = {"frequent": "AND count(*) > 1 ORDER BY count(*) DESC,", "recent": "ORDER BY"}


class Recurring(msgspec.Struct):
    latest: Run
    advice: Advice


def recurring_errors(
    store: Store, order: Order = "frequent", *, limit: int, skip: int = 0
) -> list[Recurring]:
    """Those that have been a run's main error. One that was seen only once is recent, but not frequent."""
    with store.reading():
        found = store.rows(
            "SELECT fingerprint FROM failures GROUP BY fingerprint HAVING min(rank) = 0"
            f" {_ORDERS[order]} max(started_at) DESC, fingerprint LIMIT ? OFFSET ?",
            *(limit, skip),
        )
        return [_recurring(store, fingerprint) for (fingerprint,) in found]


def _recurring(store: Store, fingerprint: int) -> Recurring:
    run_id, *known = store.row(
        "SELECT run_id, fingerprint, gist, line, specific FROM failures WHERE fingerprint = ?"
        " ORDER BY started_at DESC LIMIT 1",
        fingerprint,
    )
    error, run = Known(*known), attempt(store, run_id)
    advice = advice_on(store, error, run.place, besides=run_id)
    return Recurring(history.run(store, run_id), with_fixes_of_kin(store, advice, error, run))
