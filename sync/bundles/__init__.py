"""Bundles: the records of sync/changes as files, which `mw export` writes and `mw import` reads."""

import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

import apsw
import msgspec

from ...core.errors import MwError
from ...core.paths import open_private, remove_if_present
from ...store.database import Store
from ..changes import Record, Selection, cursors, kind_of
from ..changes.sending import snapshot
from .json_file import JsonWriter
from .sqlite_file import SqliteWriter

MARKDOWN, JSON, SQLITE = "memory.md", "memory.json", "memory.sqlite3"
_DRAFT = ".partial"


class Bundle(msgspec.Struct):
    path: str
    project: str | None
    files: list[str]
    # By kind.
    records: dict[str, int]


def default_name(project: str | None) -> str:
    scope = "".join(each if each.isalnum() or each in "._" else "-" for each in project or "all")[:60]
    return f"memorywhale-{scope}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"


def export(
    store: Store,
    directory: str,
    project: str | None,
    as_markdown: Callable[[list[Record]], str],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Bundle:
    """The directory must be new or empty. A failure leaves nothing behind."""
    selection = Selection((project,) if project else None)
    if project and not _has_project(store, project):
        raise MwError(f"nothing is stored under the project {project!r}")
    is_new = not os.path.lexists(directory)
    if not is_new and os.listdir(directory):
        raise MwError(f"{directory} is not empty; name a new directory")
    os.makedirs(directory, 0o700, exist_ok=True)
    paths, drafts = [os.path.join(directory, name) for name in (MARKDOWN, JSON, SQLITE)], []
    try:
        for path in paths:
            os.close(open_private(path + _DRAFT, os.O_WRONLY | os.O_EXCL))
            drafts.append(path + _DRAFT)
        counts = _write(store, selection, drafts, as_markdown, progress)
        for draft, path in zip(drafts, paths, strict=True):
            with open(draft, "rb") as file:
                os.fsync(file.fileno())
            os.rename(draft, path)
    except BaseException as error:
        for draft in drafts:
            remove_if_present(draft)
        with suppress(OSError):
            if is_new:
                os.rmdir(directory)
        if isinstance(error, apsw.FullError | apsw.IOError):
            raise MwError(f"{paths[2]}: {error}") from error
        raise
    return Bundle(os.path.abspath(directory), project, [MARKDOWN, JSON, SQLITE], dict(counts))


def _write(
    store: Store,
    selection: Selection,
    paths: list[str],
    as_markdown: Callable[[list[Record]], str],
    progress: Callable[[int, int], None],
) -> Counter[str]:
    counts, total = Counter[str](), cursors.current_mark(store).through
    with ExitStack() as files:
        markdown = files.enter_context(open(paths[0], "w", encoding="utf-8", newline=""))
        json = JsonWriter(files.enter_context(open(paths[1], "wb")), selection.projects)
        sqlite = files.enter_context(closing(SqliteWriter(paths[2])))
        markdown.write("# MemoryWhale export\n")
        for records, reached in snapshot(store, selection):
            markdown.write(as_markdown(records))
            json.add(records)
            sqlite.add(records)
            counts.update(map(kind_of, records))
            progress(min(reached, total), total)
        json.finish()
        sqlite.finish()
    return counts


def _has_project(store: Store, project: str) -> bool:
    return any(
        store.row(f"SELECT 1 FROM {table} WHERE project = ? COLLATE NOCASE LIMIT 1", project)
        for table in ("runs", "notes", "sessions", "conversations", "documents", "turns")
    )
