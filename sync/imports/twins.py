"""A command that comes with its output, and that a shell's history has told of before."""

from ...ingest.attempts import failures
from ...store.database import Store
from ...store.history_marks import HISTORY
from ..changes.twins import erase_bare, is_referred_to

# A shell's file has whole seconds, and one clock may be read just before a second turns.
_IN_A_HISTORY = f"""
    SELECT id FROM runs INDEXED BY runs_by_start WHERE started_at BETWEEN ?1 / 1000 * 1000 - 1000
    AND ?1 / 1000 * 1000 + 1999 AND command = ?2 AND capture_kind = '{HISTORY}'
    AND coalesce(cwd = ?3, 1) ORDER BY abs(started_at / 1000 - ?1 / 1000)
"""


def bare_twins(store: Store, command: str, started_at: int, cwd: str | None = None) -> list[int]:
    """The likeliest first."""
    return [row for (row,) in store.rows(_IN_A_HISTORY, started_at, command, cwd)] if started_at else []


def absorb_bare_twin(store: Store, run_id: int, twin_id: int | None = None) -> None:
    """For a recording's run that has just been stored. atuin knows more of how and where it ran.

    `twin_id` is given for a run without a time, which then takes that too.
    """
    own = store.row("SELECT command, started_at FROM runs WHERE id = ?", run_id)
    twins = [twin_id] if twin_id else bare_twins(store, *own)
    if not twins or is_referred_to(store, twins[0]):
        return
    names = "exit_code", "cwd", "project", "repository_id", "started_at"
    columns = f"{', '.join(names[:-1])}, iif(? AND started_at, started_at, NULL)"
    if not (known := store.row(f"SELECT {columns} FROM runs WHERE id = ?", bool(twin_id), twins[0])):
        return
    if told := {name: value for name, value in zip(names, known, strict=True) if value is not None}:
        store.update("runs", run_id, **told)
        failures.examine_past(store, {run_id: None})
    erase_bare(store, twins[:1])
