"""Rows as records. Call these inside a transaction."""

from collections.abc import Collection
from functools import cache
from typing import Any

import msgspec

from ...store import texts
from ...store.database import LISTED, Store, listed
from ...store.passages import COMPACTED
from ...store.sources import source_of
from .records import NO_OUTPUT, Edit, Error, Passage, Run, Turn, Usage
from .tables import EDIT_REFERENCES, ENDS, JSON_FIELDS, Reference, Table

# Half of what a message may hold. A larger output stays where it is.
_LARGEST_OUTPUT = 128 << 20
_FLAGS = ("full_screen", "binary", "reads_memory", "reported_failure")
_OF_CONVERSATION = "(SELECT {} FROM conversations WHERE id = own.conversation_id)"
_DERIVED = {
    Run: {"repository": "repository_id"},
    Turn: {"native_id": _OF_CONVERSATION.format("native_id")},
    Usage: {name: _OF_CONVERSATION.format(name) for name in ("native_id", "engine", "project")},
}


def read(store: Store, table: Table, ids: Collection[int], *, text: bool = True) -> dict[int, Any]:
    """By row id."""
    sql, names = _query(table)
    as_json, ends = [name for name in JSON_FIELDS if name in names], ENDS.get(table.shape, ())
    flags = [name for name in _FLAGS if name in names]
    found = {}
    for row_id, *values in store.rows(sql, listed(ids)):
        fields = dict(zip(names, values, strict=True))
        for name in as_json:
            fields[name] = fields[name] and msgspec.json.decode(fields[name])
        for name in flags:
            fields[name] = bool(fields[name])
        for name in ends:
            fields[name], fields["project"] = _memory(store, fields[name])
        found[row_id] = table.shape(**fields)
    if table.first_id and text:
        _add_passages(store, table, found)
    if table.shape is Run:
        _complete_runs(store, found)
    return found


def _memory(store: Store, memory_id: int) -> tuple[str, str | None]:
    """Its uid and project."""
    source = source_of(memory_id)
    return store.row(f"SELECT uid, project FROM {source.table} WHERE id = ?", memory_id - source.first_id)


def has_expired(passages: list[Passage]) -> bool:
    return any(each.position for each in passages) and not any(each.size for each in passages)


@cache
def _query(table: Table) -> tuple[str, list[str]]:
    selected = {name: name for name in table.columns}
    selected |= {each.field: _uid_of(table.name, each) for each in table.references}
    selected |= _DERIVED.get(table.shape, {}) | ENDS.get(table.shape, {})
    sql = f"SELECT id, {', '.join(selected.values())} FROM {table.name} AS own WHERE id {LISTED}"
    return sql, list(selected)


def _uid_of(holder: str, reference: Reference) -> str:
    return (
        f"coalesce((SELECT target FROM awaited_targets WHERE holder = '{holder}' AND row_id = own.id"
        f" AND field = '{reference.column}'),"
        f" (SELECT uid FROM {reference.table} WHERE id = own.{reference.column}))"
    )


def _add_passages(store: Store, table: Table, records: dict[int, Any]) -> None:
    for row_id, body, *fields, indexing in store.rows(
        "SELECT value, body, title, stream, position, size, first_line, times, indexing FROM json_each(?)"
        f" CROSS JOIN passages ON memory_id = value + {table.first_id} CROSS JOIN texts ON texts.id = text_id"
        " ORDER BY value, stream, position, passages.id",
        listed(records),
    ):
        passage = Passage(texts.unpack(body).decode(errors="replace"), *fields)
        passage.is_searchable = bool(indexing)
        records[row_id].passages.append(passage)


def _complete_runs(store: Store, runs: dict[int, Any]) -> None:
    ids = listed(runs)
    found = store.rows(
        f"SELECT id, identity, name, worktree_root FROM repositories WHERE id {LISTED}",
        listed({run.repository for run in runs.values()}),
    )
    repositories = {row[0]: row[1:] for row in found}
    for run in runs.values():
        run.repository, run.errors = repositories.get(run.repository), []
        if sum(len(each.text) for each in run.passages) > _LARGEST_OUTPUT:
            run.passages = without_output(run, [])
        if run.output_version == COMPACTED or has_expired(run.passages):
            run.output_version = NO_OUTPUT
    for run_id, gist, line, specific, retry in store.rows(
        "SELECT run_id, gist, line, specific, (SELECT uid FROM runs WHERE id = retry_id) FROM failures"
        f" WHERE run_id {LISTED} ORDER BY run_id, rank",
        ids,
    ):
        runs[run_id].errors.append(Error(gist, line, bool(specific), retry))
    for (run_id,) in store.rows(f"SELECT retry_id FROM failures WHERE retry_id {LISTED}", ids):
        runs[run_id].is_retry = True
    for (run_id,) in store.rows(f"SELECT run_id FROM unexamined WHERE run_id {LISTED}", ids):
        runs[run_id].errors = None
    failed, turn = (_uid_of("edits", each) for each in EDIT_REFERENCES)
    for retry_id, run, path, is_named, *rest in store.rows(
        f"SELECT retry_id, {failed}, path, is_named, changed_at, diff, {turn} FROM edits AS own"
        f" WHERE retry_id {LISTED} ORDER BY 2, id",
        ids,
    ):
        runs[retry_id].edits.append(Edit(run, path, bool(is_named), *rest))


def without_output(run: Run, lines: list[str]) -> list[Passage]:
    """Makes it a run that travels without its output, and returns what stands in for that."""
    run.output_version = NO_OUTPUT
    text = "".join(f"{line}\n" for line in [*lines, "[OMITTED: the output was not shared]"])
    return [Passage(text, title_of(run), size=len(text.encode()), is_searchable=not run.reads_memory)]


def title_of(run: Run) -> str:
    return f"{run.command}\n{run.notes}".rstrip()
