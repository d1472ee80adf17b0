"""Changing several files together: all are drafted before one is written, and a failure undoes the rest."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from ...core.errors import MwError
from ...core.files import is_writable, replace_file
from ...core.locks import locked
from ...core.paths import DataDir
from .drafts import Draft, read_if_present
from .ledger import ledger_path, read_ledger

_Result = TypeVar("_Result")
_ATTEMPTS = 5
# After this long, Claude Code takes its lock for an abandoned one.
_STALE_LOCK_SECONDS = 10


class _ChangedMeanwhileError(MwError):
    pass


class Workspace:
    def __init__(self, data: DataDir) -> None:
        self.data, self.ledger = data, read_ledger(data)
        self._drafts: dict[str, Draft] = {}

    def draft(self, path: Path) -> Draft:
        real = os.path.realpath(path)
        if real not in self._drafts:
            self._drafts[real] = Draft(path, self.ledger.files.get(real))
        return self._drafts[real]

    def changed(self) -> list[Draft]:
        drafts = [draft for draft in self._drafts.values() if draft.content != draft.original]
        for draft in drafts:
            if not is_writable(draft.path):
                raise MwError(f"cannot write to {draft.path}")
        return drafts

    def commit(self) -> None:
        drafts, in_use = self.changed(), {os.path.realpath(each.path) for each in self.ledger.placements}
        records = self.ledger.files | {real: draft.record for real, draft in self._drafts.items()}
        self.ledger.files = {real: record for real, record in records.items() if real in in_use}
        book = Draft(ledger_path(self.data), None)
        with ExitStack() as undo:
            undo.callback(self._remove_empty_directories)
            for draft in (*drafts, *([book] if in_use else [])):
                if draft is book or draft.text is not None:
                    self._make_directories(draft.path.resolve().parent)
            book.text = msgspec.json.encode(self.ledger).decode() if in_use else None
            # A crash must not leave an entry that the ledger does not know.
            for draft in (book, *drafts):
                if draft.content != draft.original:
                    _write(draft.path, draft.original, draft.content)
                    undo.callback(_restore, draft)
            undo.pop_all()
        self._remove_empty_directories()

    def _make_directories(self, directory: Path) -> None:
        for each in reversed((directory, *directory.parents)):
            if not each.exists():
                each.mkdir(0o700)
                self.ledger.directories = sorted({*self.ledger.directories, str(each)})

    def _remove_empty_directories(self) -> None:
        for directory in reversed(self.ledger.directories):
            with suppress(OSError):
                os.rmdir(directory)


def transact(data: DataDir, paths: list[Path], plan: Callable[[Workspace], _Result]) -> _Result:
    """Plans again if a client writes one of the files meanwhile."""
    attempts = 0
    with locked(str(Path.home())), ExitStack() as locks:
        for path in {path for path in paths if path.name == ".claude.json" and path.exists()}:
            locks.enter_context(_claudes_lock(path))
        while True:
            result = plan(workspace := Workspace(data))
            try:
                workspace.commit()
                return result
            except _ChangedMeanwhileError:
                if (attempts := attempts + 1) == _ATTEMPTS:
                    raise


@contextmanager
def _claudes_lock(path: Path) -> Iterator[None]:
    """Claude Code makes this directory, then reads, changes and replaces the file."""
    lock, deadline = Path(f"{path}.lock"), time.monotonic() + _STALE_LOCK_SECONDS + 1
    while True:
        with suppress(FileExistsError):
            lock.mkdir()
            break
        with suppress(OSError):
            if time.time() - lock.stat().st_mtime > _STALE_LOCK_SECONDS:
                lock.rmdir()
        if time.monotonic() > deadline:
            raise MwError(f"Claude Code is holding {lock}; try again")
        time.sleep(0.05)
    taken_at = lock.stat().st_mtime_ns
    try:
        yield
    finally:
        with suppress(OSError):
            # If we were slow, the lock may be Claude's by now.
            if lock.stat().st_mtime_ns == taken_at:
                lock.rmdir()


def _write(path: Path, expected: bytes | None, content: bytes | None) -> None:
    def require_unchanged() -> None:
        if read_if_present(path) != expected:
            raise _ChangedMeanwhileError(f"another program keeps changing {path}; close it and try again")

    if content is None:
        require_unchanged()
        path.resolve().unlink()
    else:
        mode = path.stat().st_mode & 0o7777 if path.exists() else 0o600
        replace_file(str(path), content, mode, last_check=require_unchanged)


def _restore(draft: Draft) -> None:
    with suppress(MwError, OSError):
        _write(draft.path, draft.content, draft.original)
