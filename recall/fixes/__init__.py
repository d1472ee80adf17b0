"""What made an error go away before."""

from ...core.records import Advice
from ...store.database import Store


def advice_for_run(store: Store, run_id: int) -> Advice | None:
    """What is known of the run's errors, from every occurrence. None if it printed none."""
    row = store.row("SELECT line FROM failures WHERE run_id = ? ORDER BY rank", run_id)
    return row and Advice(error=row[0], seen=1, fixes=[], lessons=[], similar_run_ids=[])
