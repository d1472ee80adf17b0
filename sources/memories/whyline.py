"""Whyline's database, as the records of its JSON export."""

from collections.abc import Iterator
from typing import Any

from .tables import Tables

_FIELDS = {
    "id": "id",
    "created_at": "createdAt",
    "updated_at": "updatedAt",
    "repo_id": "repoId",
    "repo_path": "repoPath",
    "repo_name": "repoName",
    "branch": "branch",
    "commit_sha": "commitSha",
    "raw_transcript_path": "rawTranscriptPath",
} | {name: name for name in ("task", "intent", "summary", "decision", "why", "source")}
_LISTS = {
    "memory_files": ("files", "file_path"),
    "memory_tags": ("tags", "tag"),
    "memory_alternatives": ("alternativesRejected", "value"),
    "memory_risks": ("risks", "value"),
    "memory_followups": ("followUps", "value"),
}
TABLES = {"memories", *_LISTS}


def records_in(tables: Tables) -> Iterator[dict[str, Any]]:
    tables.expect("memories")
    present = [(table, *names) for table, names in _LISTS.items() if names[1] in tables.columns(table)]
    # A list's order is only in its rowids.
    sql = " UNION ALL ".join(
        f"SELECT '{field}', CAST({column} AS BLOB), rowid FROM {table} WHERE memory_id = ?1"
        for table, field, column in present
    )
    for row in tables.dicts("memories", _FIELDS):
        record: dict[str, Any] = {_FIELDS[name]: value for name, value in row.items()}
        for field, value, _ in tables.database.rows(f"{sql} ORDER BY 3", row.get("id")) if present else ():
            record.setdefault(field, []).append((value or b"").decode(errors="replace"))
        yield record
    tables.count_homeless(TABLES, ("migrations",))
