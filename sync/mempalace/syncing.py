"""One sync. Each drawer's row is written before the drawer is sent, so a cut at any point loses no track."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import msgspec

from ...core.errors import MwError, UsageError, describe
from ...core.ids import Ref
from ...core.locks import locked
from ...core.paths import private_directory
from ...ingest.policy import configured
from ...store.database import Store
from .drawers import Drawer, drawer_of, opening_of, unsent
from .server import RefusedError, Server

# MemPalace's own rule.
_WING = re.compile(r"(?!.*\.\.)[^\W_](?:[\w .'-]{0,126}[^\W_])?")
_MOST_REFUSALS_IN_A_ROW = 3
_AT_ONCE = 1000


class Synced(msgspec.Struct):
    wing: str
    dry_run: bool
    added: int = 0
    updated: int = 0
    deleted: int = 0
    unchanged: int = 0
    # New ones that are past the limit.
    waiting: int = 0
    problems: list[str] = []


class _Row(NamedTuple):
    memory_id: int
    wing: str
    drawer_id: str | None
    digest: int
    opening: int


def sync(
    store: Store,
    wing: str,
    *,
    limit: int | None = None,
    dry_run: bool = False,
    progress: Callable[[Synced], object] = id,
) -> Synced:
    """`limit` bounds the new drawers. Those that exist, in any wing, are always brought up to date."""
    config, redactor = configured(store.data)
    if not _WING.fullmatch(wing) or redactor.field(wing.encode()) != wing.encode():
        raise UsageError("a wing's name has letters and digits, with spaces or . ' _ - inside, and no secret")
    private_directory(store.data.palace_sync)
    with locked(store.data.palace_sync, wait=False) as is_ours, Server(config) as server:
        if not is_ours:
            raise MwError("another `mw sync-mempalace` is running")
        syncer = _Syncer(store, server, Synced(wing, dry_run), progress)
        # First, so that nothing can keep what was removed here from going there too.
        for row in _rows(store):
            syncer.refresh(row)
        new = unsent(store, wing)
        for memory_id in islice(new, limit and max(0, limit - syncer.result.added)):
            syncer.add(memory_id)
        syncer.result.waiting = sum(1 for _ in new)
    return syncer.result


def _rows(store: Store) -> Iterator[_Row]:
    after = 0, ""
    sql = f"SELECT * FROM mempalace_drawers WHERE (memory_id, wing) > (?, ?) ORDER BY 1, 2 LIMIT {_AT_ONCE}"
    while found := store.rows(sql, *after):
        yield from map(_Row._make, found)
        after = found[-1][:2]


class _Syncer:
    def __init__(
        self, store: Store, server: Server, result: Synced, progress: Callable[[Synced], object]
    ) -> None:
        self._store, self._server, self.result, self._progress = store, server, result, progress
        self._refusals = 0

    def refresh(self, row: _Row) -> None:
        drawer, result = self._drawer(row.memory_id), self.result
        is_same = drawer is not None and drawer.digest == row.digest
        if is_same and row.drawer_id:
            result.unchanged += row.wing == result.wing
            return
        with self._step(row.memory_id):
            if not result.dry_run:
                # The server names a drawer by its content, so one in doubt can simply be sent again.
                if not is_same:
                    self._withdraw(row)
                if drawer:
                    self._send(row.memory_id, row.wing, drawer)
            result.added += is_same
            result.updated += bool(drawer) and not is_same
            result.deleted += not drawer

    def add(self, memory_id: int) -> None:
        if self._refusals >= _MOST_REFUSALS_IN_A_ROW:
            raise MwError(f"{self.result.problems[-1]}; what was sent so far is kept")
        if self.result.dry_run:
            self.result.added += 1
        elif drawer := self._drawer(memory_id):
            with self._step(memory_id):
                self._send(memory_id, self.result.wing, drawer)
                self.result.added += 1

    def _drawer(self, memory_id: int) -> Drawer | None:
        return drawer_of(self._store, memory_id, configured(self._store.data)[1])

    @contextmanager
    def _step(self, memory_id: int) -> Iterator[None]:
        """One drawer that the server will not take must not hold up the others."""
        try:
            yield
            self._refusals = 0
        except RefusedError as error:
            self._refusals += 1
            self.result.problems.append(f"MemPalace refused {Ref.of(memory_id)}: {describe(error)[:200]}")
        self._progress(self.result)

    def _send(self, memory_id: int, wing: str, drawer: Drawer) -> None:
        self._server.start()
        row = _Row(memory_id, wing, None, drawer.digest, opening_of(drawer.content))
        self._save(row)
        self._save(row._replace(drawer_id=self._server.add(wing, drawer)))

    def _withdraw(self, row: _Row) -> None:
        for drawer_id in [row.drawer_id] if row.drawer_id else self._look_for(row):
            self._server.delete(drawer_id)
        with self._store.writing():
            self._store.execute("DELETE FROM mempalace_drawers WHERE memory_id = ? AND wing = ?", *row[:2])

    def _look_for(self, row: _Row) -> list[str]:
        previews = self._server.previews(row.wing, Ref.of(row.memory_id).source)
        return [drawer_id for drawer_id, preview in previews if opening_of(preview) == row.opening]

    def _save(self, row: _Row) -> None:
        with self._store.writing():
            self._store.execute("INSERT OR REPLACE INTO mempalace_drawers VALUES (?, ?, ?, ?, ?)", *row)
