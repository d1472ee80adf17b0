"""A log without times, and the shell's history of the same minutes.

All that is known of the log's commands is their order, so equal lines are paired in order.
"""

from collections import defaultdict, deque

from ...store import history_marks
from ...store.database import Store
from ...store.history_marks import HISTORY, IS_UNTIMED, UID, digest
from ..changes.twins import host_of

_LINES = f"""
    SELECT started_at / 1000, command, id, machine FROM runs INDEXED BY runs_by_start
    WHERE started_at BETWEEN ? AND ? AND capture_kind = '{HISTORY}' AND agent = 'terminal' AND owner IS NULL
"""
_RUNS = f"""
    SELECT sessions.machine, command, sessions.started_at / 1000, ended_at / 1000, runs.id
    FROM sessions CROSS JOIN runs INDEXED BY runs_by_start ON {IS_UNTIMED}
    WHERE sessions.started_at <= ? AND ended_at >= ? ORDER BY runs.id
"""


class SessionLines:
    """What the histories that have been imported say of one session."""

    def __init__(self, store: Store, machine: str, started_at: int, ended_at: int | None) -> None:
        self._store, self._host = store, host_of(machine)
        # By digest, oldest first: the run of each line, or None where one has been removed.
        self._lines: dict[str, deque[int | None]] = defaultdict(deque)
        self._removed_last: set[str] = set()
        if started_at and ended_at and ended_at > started_at:
            rows = store.rows(_LINES, started_at // 1000 * 1000, ended_at + 999)
            found = [
                (second, digest(command.encode()), run_id)
                for second, command, run_id, its_machine in rows
                if host_of(its_machine) == self._host
            ]
            # The first second's marks are those of the log's own runs.
            marks = history_marks.between(store, started_at // 1000 + 1, ended_at // 1000)
            for _, line, run_id in sorted([*found, *((*mark, None) for mark in marks)], key=lambda x: x[0]):
                self._lines[line].append(run_id)

    def take(self, command: str) -> tuple[int | None, bool]:
        """The bare run of the log's next command, and whether its line has been removed."""
        line = digest(command.rstrip().encode())
        if self._lines.get(line):
            run_id = self._lines[line].popleft()
            (self._removed_last.discard if run_id else self._removed_last.add)(line)
            return run_id, run_id is None
        # A shell may keep one line for several repeats, as an import does of lines without a time.
        store, timeless = self._store, UID % (0, line)
        is_removed = line in self._removed_last or store.row(
            "SELECT 1 FROM tombstones WHERE uid = ?", timeless
        )
        sql = f"SELECT id, machine FROM runs WHERE uid = ? AND capture_kind = '{HISTORY}' AND owner IS NULL"
        run_id, machine = store.row(sql, timeless) or (None, "")
        return run_id if host_of(machine) == self._host else None, bool(is_removed)

    def pass_over(self, command: str) -> None:
        """For a command that an earlier import has dealt with. Of those, only removals are still listed."""
        if None in (lines := self._lines.get(digest(command.rstrip().encode()), deque())):
            lines.remove(None)


class UntimedRuns:
    """Those of the logs that were open at some time between two seconds."""

    def __init__(self, store: Store, first: int, last: int, claimed: set[int]) -> None:
        self._runs: dict[tuple[str, str], dict[tuple[int, int], deque[int]]] = {}
        for machine, command, start, end, run_id in store.rows(_RUNS, last * 1000 + 999, first * 1000):
            if run_id not in claimed:
                spans = self._runs.setdefault((host_of(machine), command.rstrip()), {})
                spans.setdefault((start, end), deque()).append(run_id)

    def __bool__(self) -> bool:
        return bool(self._runs)

    def take(self, machine: str, command: str, second: int) -> int | None:
        for (start, end), run_ids in self._runs.get((host_of(machine), command), {}).items():
            if run_ids and start <= second <= end:
                return run_ids.popleft()
        return None
