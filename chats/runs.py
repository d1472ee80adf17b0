"""Shell calls as runs: one row for each call, whether its hook, its transcript or a fork told of it first."""

from ..ingest.attempts import failures
from ..ingest.attempts.agent_edits import note_agent_edits
from ..ingest.calls import has_imported, hooked_run, imported_run
from ..ingest.errors import FoundError
from ..ingest.run import repository_row
from ..sources.records import Tally
from ..store import passages
from ..store.bulk import NewMemory
from ..store.database import Store
from ..store.sources import RUNS
from .entries import RunEntry


class RunWriter:
    def __init__(self, store: Store, machine: str, added: Tally) -> None:
        self._store, self._machine, self._added = store, machine, added
        self._repositories: dict[tuple[str, str, str], int] = {}
        # The texts of the new runs, which the caller stores before `learn`.
        self.memories: list[NewMemory] = []
        # By run: its errors, or None if they have to be looked for again.
        self._unexamined: dict[int, list[FoundError] | None] = {}
        self._hooked: list[int] = []
        self._has_imported = has_imported(store)

    def place(self, run: RunEntry, known_id: int | None) -> int | None:
        """None if the run has been removed."""
        store, row = self._store, run.row
        same_call = "SELECT id FROM runs WHERE call_key = ? AND call_uid = ?"
        run_id = known_id or store.value(same_call, run.call_key, run.uid)
        if not run_id and (
            run_id := hooked_run(store, run.call_key, row["agent_session"], row["started_at"])
        ):
            store.update("runs", run_id, call_uid=run.uid)
            self._hooked.append(run_id)
        if not run_id and self._has_imported and (run_id := imported_run(store, row)):
            told = {name: row[name] for name in ("agent_session", "started_at", "cwd")}
            store.update("runs", run_id, call_uid=run.uid, call_key=run.call_key, **told)
            self._unexamined[run_id] = None
        if run_id:
            self._fill_in(run_id, run)
            return run_id
        if store.row(
            "SELECT 1 FROM dropped WHERE uid IN (?1, ?2)"
            " UNION ALL SELECT 1 FROM tombstones WHERE uid IN (?1, ?2)",
            *(run.uid, run.call_key.hex()[: len(run.uid)]),
        ):
            return None
        if run.repository and run.repository not in self._repositories:
            self._repositories[run.repository] = repository_row(store, *run.repository)
        own = {"uid": run.uid, "call_uid": run.uid, "call_key": run.call_key, "notes": ""}
        own |= {"machine": self._machine, "change": store.next_change()}
        own["repository_id"] = run.repository and self._repositories[run.repository]
        run_id = store.insert("runs", row | own)
        self._added["commands"] += 1
        self.memories.append(NewMemory(RUNS.first_id + run_id, run.streams, not row["reads_memory"]))
        self._unexamined[run_id] = run.errors
        return run_id

    def learn(self) -> None:
        """Once the runs' texts and the turns around them are stored."""
        failures.examine_past(self._store, self._unexamined)
        note_agent_edits(self._store, [*self._unexamined, *self._hooked])

    def _fill_in(self, run_id: int, run: RunEntry) -> None:
        store, row, memory_id = self._store, run.row, RUNS.first_id + run_id
        sql = "SELECT exit_code, duration_ms, capture_kind, status, command FROM runs WHERE id = ?"
        code, duration, kind, status, command = store.row(sql, run_id)
        if duration is None and row["duration_ms"] is not None:
            store.update("runs", run_id, duration_ms=row["duration_ms"])
        if code is not None or row["exit_code"] is None:
            return
        store.update(
            "runs",
            run_id,
            exit_code=row["exit_code"],
            status=status if status == "running" else row["status"],
        )
        self._unexamined[run_id] = None
        stored = passages.of_memories(store, [memory_id])
        has_more = sum(each.size for stream in run.streams for each in stream) > sum(
            each.end for each in stored
        )
        # A line differs once a removed note has been masked in it.
        if stored and has_more and kind == "full" and status != "running" and command == row["command"]:
            passages.erase(store, [memory_id])
            self.memories.append(NewMemory(memory_id, run.streams, not row["reads_memory"]))
