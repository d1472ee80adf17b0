"""A command that one store recorded, and that another imported from the same machine's history.

Every store keeps the recorded run and leaves the bare line out, with no tombstone, as `mw import` does.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...core.ids import Ref
from ...store import deletion, passages
from ...store.database import Store
from ...store.history_marks import HISTORY
from .records import Run

# The shell reads the clock a moment before or after the recorder does, and may get the next second.
# Each pair is judged alone, or a store's choice would depend on which other lines it has.
_LEEWAY_MS = 500
_SAME_LINE = f"""
    SELECT id, uid, machine, cwd, exit_code FROM runs INDEXED BY runs_by_start
    WHERE started_at BETWEEN ? AND ? AND rtrim(command) = rtrim(?)
    AND (capture_kind = '{HISTORY}') = ? AND agent = 'terminal' AND owner IS NULL
"""
_IS_REFERRED_TO = """
    SELECT 1 FROM notes WHERE run_id = ?1 UNION ALL SELECT 1 FROM case_runs WHERE run_id = ?1
    UNION ALL SELECT 1 FROM recipe_runs WHERE run_id = ?1
    UNION ALL SELECT 1 FROM feedback WHERE memory_id = ?2
    UNION ALL SELECT 1 FROM links WHERE from_id = ?2 OR to_id = ?2
    UNION ALL SELECT 1 FROM contradictions WHERE left_id = ?2 OR right_id = ?2
"""


class _Side(NamedTuple):
    uid: str
    machine: str
    cwd: str | None
    code: int | None

    @property
    def host(self) -> str:
        return host_of(self.machine)


def host_of(machine: str) -> str:
    return machine.partition(".")[0].lower()


def known_in_full(store: Store, arriving: Iterable[Run]) -> set[str]:
    """The uids of the bare lines among these whose recorded runs are here."""
    bare = [run for run in arriving if run.capture_kind == HISTORY]
    return {line for _, line in _pairs(store, bare, are_bare=True)}


def absorb_bare(store: Store, arrived: Iterable[Run]) -> None:
    """Removes the bare lines of these runs, which have just been stored."""
    if passages.history_count(store):
        recorded = [run for run in arrived if run.capture_kind != HISTORY]
        found = {row for row, _ in _pairs(store, recorded, are_bare=False)}
        erase_bare(store, [row for row in found if not is_referred_to(store, row)])


def is_referred_to(store: Store, run_id: int) -> bool:
    return bool(store.row(_IS_REFERRED_TO, run_id, Ref("command", run_id).memory_id))


def erase_bare(store: Store, run_ids: list[int]) -> None:
    if run_ids:
        passages.erase(store, [Ref("command", row).memory_id for row in run_ids])
        deletion.delete_run_rows(store, run_ids)


def _pairs(store: Store, runs: Iterable[Run], *, are_bare: bool) -> Iterator[tuple[int, str]]:
    """The row here, and the bare line's uid."""
    for run in (each for each in runs if each.started_at and each.agent == "terminal" and not each.owner):
        given = _Side(run.uid, run.machine, run.cwd, run.exit_code)
        for row_id, *here in store.rows(_SAME_LINE, *_starts(run), run.command, not are_bare):
            bare, full = (given, _Side(*here)) if are_bare else (_Side(*here), given)
            # The same line in the same second on another machine is another command.
            if bare.host == full.host and bare.cwd in (None, full.cwd) and bare.code in (None, full.code):
                yield row_id, bare.uid


def _starts(run: Run) -> tuple[int, int]:
    """The earliest and the latest that its twin may have. Only the second of a bare line counts."""
    if run.capture_kind == HISTORY:
        second = run.started_at // 1000 * 1000
        return second - _LEEWAY_MS, second + 999 + _LEEWAY_MS
    return (run.started_at - _LEEWAY_MS) // 1000 * 1000, (run.started_at + _LEEWAY_MS) // 1000 * 1000 + 999
