"""What has been captured since the last look, for `mw tail`."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..core.records import Run
from ..store.database import Store
from . import history


class Update(NamedTuple):
    event: Literal["started", "output", "ended"]
    run: Run
    # Styled text, in whole lines.
    text: bytes = b""


class Follower:
    def __init__(self, store: Store, own_session: str) -> None:
        """The follower's own terminal is left out, or it would follow itself for ever."""
        self._store, self._own_session = store, own_session
        # For each run in progress, the lines passed on so far from each stream.
        self._lines: dict[int, list[int]] = {}
        with store.reading():
            self._seen = store.last_change()
            live = [run_id for (run_id,) in store.rows("SELECT DISTINCT run_id FROM live_streams")]
            self._joined_at = {
                run_id: [max(0, history.line_count(store, run_id, n) - 10) for n in (0, 1)] for run_id in live
            }

    def updates(self) -> list[Update]:
        store = self._store
        with store.reading():
            joining = ", ".join(map(str, self._joined_at))
            changed = history.runs_where(
                store,
                f"WHERE (change > ? OR runs.id IN ({joining})) AND NOT reads_memory"
                " AND machine NOT IN other_machines ORDER BY +runs.id",
                self._seen,
            )
            self._seen = store.last_change()
            own = history.session_id_of(store, self._own_session)
            found = [
                update for run in changed if not own or run.session_id != own for update in self._of(run)
            ]
        self._joined_at = {}
        return found

    def _of(self, run: Run) -> Iterator[Update]:
        if run.id not in self._lines:
            self._lines[run.id] = self._joined_at.get(run.id, [0, 0])
            yield Update("started", run)
        for number, line in enumerate(self._lines[run.id]):
            text = b"".join(history.stream(self._store, run.id, number, from_line=line))
            if run.status == "running":
                text = text[: text.rfind(b"\n") + 1]
            if text:
                self._lines[run.id][number] = history.line_count(self._store, run.id, number)
                yield Update("output", run, text if text.endswith(b"\n") else text + b"\n")
        if run.status != "running":
            del self._lines[run.id]
            yield Update("ended", run)
