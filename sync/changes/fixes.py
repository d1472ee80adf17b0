"""Fixes without their output: the failure with its error lines, the commands that mended it, the retry."""

from ...recall.fixes.credit import Credit, Episode
from ...store.database import LISTED, Store, listed
from ...store.sources import RUNS
from .reading import read, without_output
from .records import Run
from .selecting import RUNS_MW
from .tables import TABLES


def runs_of_fixes(store: Store, run_ids: list[int], link_ids: list[int], wanted: str) -> dict[int, Run]:
    """Those of the fixes that these runs begin or end, and the failures that these links tie to lessons.

    `wanted` is SQL on the project and the owner.
    """
    changed = listed(run_ids)
    sql = f"SELECT run_id, project FROM (SELECT *, NULL AS owner FROM shared_runs) WHERE run_id {LISTED}"
    projects = dict(store.rows(f"{sql} AND {wanted}", changed))
    projects |= store.rows(
        f"SELECT runs.id, project FROM links JOIN runs ON runs.id = from_id - {RUNS.first_id}"
        f" WHERE links.id {LISTED}",
        listed(link_ids),
    )
    # A step may have been typed outside any project, but one of another project is not ours to send.
    stays = f"(project IS NOT NULL AND NOT ({wanted})) OR {RUNS_MW}"
    for failed_id, retry_id, line, project in store.rows(
        "SELECT run_id, retry_id, line, project FROM failures CROSS JOIN runs ON runs.id = run_id"
        f" WHERE (run_id {LISTED} OR retry_id {LISTED}) AND retry_id IS NOT NULL AND outcome != 'same'"
        f" AND {wanted}",
        *(changed, changed),
    ):
        credit = Episode(store, failed_id, retry_id, line).credit()
        if credit is None or credit == Credit():
            continue
        members = [failed_id, *credit.run_ids, retry_id]
        if not store.row(f"SELECT 1 FROM runs WHERE id {LISTED} AND ({stays})", listed(members)):
            projects |= dict.fromkeys(members, project)
    runs = read(store, TABLES[Run], projects, text=False)
    for run_id, run in runs.items():
        run.project, run.notes, run.agent_session = run.project or projects[run_id], "", None
        run.errors = run.errors or []
        run.passages = without_output(run, [error.line for error in run.errors])
    return runs
