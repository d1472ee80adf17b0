"""Which staged entries are not to be added. An entry's `twin` is the run that it is known as."""

from functools import cached_property

from ...store.database import Store
from ...store.history_marks import NEARBY_SECONDS, SPAN, UID
from .job import EXCLUDED, REMOVED
from .staging import REPEATS
from .untimed import UntimedRuns

KNOWN = "known"
_KNOWN_AS = f"UPDATE entries SET fate = '{KNOWN}', twin = ? WHERE id = ?"
_IN_A_SPAN = f"""EXISTS (
    SELECT 1 FROM dropped WHERE through >= started_at / 1000
    AND dropped.uid BETWEEN format('{SPAN}', digest, 0) AND format('{SPAN}', digest, started_at / 1000)
)"""
_MARKS = ", ".join(f"format('{UID}', started_at / 1000 + {step}, digest)" for step in NEARBY_SECONDS)
_UNCLAIMED_RUNS_NEARBY = """
    SELECT DISTINCT runs.id, command, started_at / 1000
    FROM (SELECT DISTINCT started_at / 1000 * 1000 AS second FROM entries WHERE fate IS NULL AND started_at)
    CROSS JOIN runs INDEXED BY runs_by_start ON started_at BETWEEN second - 1000 AND second + 1999
    WHERE runs.id <= ? AND owner IS NULL AND runs.id NOT IN (SELECT twin FROM entries WHERE twin IS NOT NULL)
"""


class Fates:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._last_earlier_run = store.value("SELECT coalesce(max(id), 0) FROM runs")
        # Of the last batch: the runs of logs without times that it has lines of, each with that line's time.
        self.times: dict[int, int] = {}

    def settle(self) -> dict[str, int]:
        """Returns how many entries have each fate. That of the new ones stays null."""
        store = self._store
        store.execute(
            "UPDATE entries SET twin = runs.id, fate = iif(runs.id > ?, ?, ?)"
            " FROM runs WHERE runs.uid = entries.uid",
            *(self._last_earlier_run, REPEATS, KNOWN),
        )
        if self._last_earlier_run:
            self._find_twins()
            self._find_untimed_twins()
        self._find_removed()
        return dict(store.rows("SELECT fate, count(*) FROM entries WHERE fate IS NOT NULL GROUP BY 1"))

    def _find_twins(self) -> None:
        """Runs that were recorded live, or came from another history, under another uid."""
        store, twins = self._store, []
        nearby = store.rows(_UNCLAIMED_RUNS_NEARBY, self._last_earlier_run)
        unclaimed = {(command.rstrip(), second): run_id for run_id, command, second in nearby}
        sql = "SELECT id, command, started_at / 1000 FROM entries WHERE fate IS NULL"
        for entry_id, command, second in store.rows(sql if nearby else f"{sql} AND NOT started_at"):
            if not second and hash(command) in self._earlier_lines:
                twins.append((None, entry_id))
            for key in ((command, second + step) for step in NEARBY_SECONDS if second):
                if key in unclaimed:
                    twins.append((unclaimed.pop(key), entry_id))
                    break
        store.execute_many(_KNOWN_AS, twins)

    def _find_untimed_twins(self) -> None:
        store, new, twins = self._store, "FROM entries WHERE fate IS NULL AND started_at", []
        first, last = store.row(f"SELECT min(started_at) / 1000, max(started_at) / 1000 {new}")
        claimed = {run_id for (run_id,) in store.rows("SELECT twin FROM entries WHERE twin IS NOT NULL")}
        self.times = {}
        if last is not None and (runs := UntimedRuns(store, first, last, claimed)):
            sql = f"SELECT id, command, started_at, (SELECT machine FROM places WHERE id = place) {new}"
            for entry_id, command, at, machine in store.rows(f"{sql} ORDER BY 3"):
                if run_id := runs.take(machine, command, at // 1000):
                    twins.append((run_id, entry_id))
                    self.times[run_id] = at
        store.execute_many(_KNOWN_AS, twins)

    @cached_property
    def _earlier_lines(self) -> set[int]:
        """A line without a time adds nothing to a run of the same line."""
        rows = self._store.stream("SELECT command FROM runs WHERE id <= ?", self._last_earlier_run)
        return {hash(command.rstrip()) for (command,) in rows}

    def prepare(self) -> None:
        """Reads every run if it has to, so call this outside a transaction."""
        if self._store.row("SELECT 1 FROM entries WHERE NOT started_at LIMIT 1"):
            _ = self._earlier_lines

    def _find_removed(self) -> None:
        store, remove = self._store, "UPDATE entries SET fate = ? WHERE fate IS NULL AND"
        for table in ("tombstones", "dropped"):
            gone = f"SELECT id FROM places WHERE session IN (SELECT uid FROM {table})"
            if store.row(f"{gone} LIMIT 1"):
                store.execute(f"{remove} place IN ({gone})", REMOVED)
        if self._has_marks("tombstones"):
            store.execute(f"{remove} uid IN (SELECT uid FROM tombstones)", REMOVED)
        if store.row("SELECT 1 FROM dropped WHERE uid > ? LIMIT 1", SPAN[0]):
            store.execute(f"{remove} {_IN_A_SPAN}", REMOVED)
        # A mark with a `through` is for a command that atuin saw in an excluded directory.
        if self._has_marks("dropped"):
            store.execute(
                "UPDATE entries SET fate = (SELECT iif(through IS NULL, ?, ?) FROM dropped"
                f" WHERE dropped.uid IN (entries.uid, {_MARKS}) AND (through IS NULL"
                " OR (SELECT cwd IS NULL FROM places WHERE id = place))) WHERE fate IS NULL",
                *(REMOVED, EXCLUDED),
            )

    def _has_marks(self, table: str) -> bool:
        return bool(self._store.row(f"SELECT 1 FROM {table} WHERE uid BETWEEN '00' AND '01' LIMIT 1"))
