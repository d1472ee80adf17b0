"""What a selection means, as SQL on a row that is called `own`."""

import apsw

from ...store.sources import NOTES, RUNS, SOURCES
from .records import Selection
from .tables import ENDS, NAMED

# Each with the column that tells whose it is.
TOMBSTONES = {"tombstones": "NULL", "teammates_tombstones": "owner"}
# A command that runs mw. What it says and prints may be of any project, wherever it was typed.
# Its arguments may have been masked.
RUNS_MW = """(reads_memory OR ' ' || command GLOB '*[ ;&|(/`"''\n]mw [[a-z]*')"""
_SHARED = {
    "everything": (*NAMED, *TOMBSTONES, "parked"),
    "output": ("sessions", "runs", "notes", "links", "feedback", "tombstones"),
    "knowledge": ("runs", "notes", "links", "feedback", "tombstones"),
}


def tables_of(selection: Selection) -> list[str]:
    # There is no telling which project a link belongs to before its ends are known.
    return [name for name in _SHARED[selection.share] if name != "parked" or selection.projects is None]


def chosen(selection: Selection) -> str:
    """On the columns `project` and `owner`."""
    names = ", ".join(map(apsw.format_sql_value, selection.projects or ()))
    in_projects = "1" if selection.projects is None else f"project COLLATE NOCASE IN ({names})"
    return in_projects if selection.share == "everything" else f"{in_projects} AND owner IS NULL"


def wanted(selection: Selection, name: str) -> str:
    table, is_chosen = NAMED.get(name), chosen(selection)
    if name == "tombstones":
        # See `deletion.bury`.
        return "NOT EXISTS (SELECT 1 FROM teammates_tombstones WHERE uid = own.uid AND change = own.change)"
    if table is None or (name == "runs" and selection.share == "knowledge"):
        return "1"
    if name == "usage":
        return f"EXISTS (SELECT 1 FROM conversations WHERE id = own.conversation_id AND {is_chosen})"
    if table.shape in ENDS:
        ends = [_end_is_wanted(selection, name, column) for column in ENDS[table.shape].values()]
        return " AND ".join(ends if selection.share == "everything" else [*ends, "owner IS NULL"])
    if name == "runs" and selection.projects is not None:
        return f"{is_chosen} AND NOT {RUNS_MW}"
    if name == "conversations":
        return f"{is_chosen} AND version >= 0"
    if name == "notes" and selection.share != "everything":
        return f"{is_chosen} AND review = 'approved'"
    return is_chosen


def _end_is_wanted(selection: Selection, name: str, column: str) -> str:
    tests = {
        source: chosen(Selection(selection.projects))
        for source in SOURCES.values()
        if source.table in _SHARED[selection.share]
    }
    if selection.share != "everything":
        tests[NOTES] += " AND review = 'approved'"
    if selection.share == "knowledge":
        # The failure that a lesson was saved for.
        is_tie = f"own.relation = 'fixed-by' AND own.to_id >= {NOTES.first_id}" if name == "links" else "0"
        tests[RUNS] = f"{chosen(selection)} AND {is_tie} AND {RUNS.main_error} IS NOT NULL"
    if selection.projects is not None:
        tests[RUNS] += f" AND NOT {RUNS_MW}"
    each_source = (
        f"EXISTS (SELECT 1 FROM {source.table} WHERE id = own.{column} - {source.first_id} AND {test})"
        for source, test in tests.items()
    )
    return f"({' OR '.join(each_source)})"


def project_of(name: str) -> str:
    table = NAMED.get(name)
    if name == "usage":
        return "(SELECT project FROM conversations WHERE id = own.conversation_id)"
    if table and table.shape in ENDS:
        column = [*ENDS[table.shape].values()][-1]
        of_each = (
            f"(SELECT project FROM {source.table} WHERE id = own.{column} - {source.first_id})"
            for source in SOURCES.values()
        )
        return f"coalesce({', '.join(of_each)})"
    return "project" if table else "NULL"


def size_of(name: str) -> str:
    if name not in NAMED or not NAMED[name].first_id:
        return "0"
    passages = f"passages WHERE memory_id = own.id + {NAMED[name].first_id}"
    edits = " + (SELECT total(length(diff)) FROM edits WHERE retry_id = own.id)" if name == "runs" else ""
    return f"(SELECT total(size + length(title)) FROM {passages}){edits}"
