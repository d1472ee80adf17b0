"""The store, for a process that lives long and answers now and then."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ..core.paths import DataDir
from ..core.settings import daemon_allowed
from ..ingest import saving
from ..ipc import client, fields
from ..ipc.journal import journal_of, recordings
from ..ipc.starter import start_daemon
from ..recall.search.unindexed import is_behind
from ..store import passages
from ..store.database import Store, StoreReplacedError

# Terminals in a flood always have more to save.
_LONGEST_WAIT = 2.0
_BEHIND = "the store is still being indexed, so a search may miss some matches"

Result = TypeVar("Result")


class Memory:
    """Nothing is opened or created before the first use."""

    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._store: Store | None = None
        self._lock = threading.Lock()

    def use(self, work: Callable[[Store], Result]) -> tuple[Result, list[str]]:
        """Works on a store that has all that the journals hold. Also returns what may be missing, and why."""
        with self._lock:
            try:
                return self._attempt(work)
            except StoreReplacedError:
                return self._attempt(work)

    def _attempt(self, work: Callable[[Store], Result]) -> tuple[Result, list[str]]:
        if self._store is None or self._store.was_replaced():
            self._store = Store(self._data)
        store = self._store
        problems = self._have_saved(store)
        result = work(store)
        problems += (store.take_notice(), _BEHIND * is_behind(store))
        return result, list(dict.fromkeys(filter(None, problems)))

    def _have_saved(self, store: Store) -> list[str]:
        if daemon_allowed():
            try:
                return self._await_daemon()
            except OSError:
                start_daemon(self._data)
        if not is_behind(store):
            return saving.catch_up(store)
        # Catching up could take minutes.
        passages.index_briefly(store)
        return saving.save_all(store).problems

    def _await_daemon(self) -> list[str]:
        data, problems, deadline = self._data, [], time.monotonic() + _LONGEST_WAIT
        client.request(data, b"ping", {})
        for uid in recordings(data):
            if journal_of(data, uid).has_backlog() and (left := deadline - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    reply = client.request(data, b"receipt", {"recording": uid, "wait": 1}, patience=left)
                    problems.append(fields.unpack(reply[1]).get("problem", ""))
        return problems
