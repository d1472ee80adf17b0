"""The process that syncs with the hub, at low priority. It ends when its input does."""

import os
import random
import select
import time

from ..core.errors import safe_description
from ..core.paths import DataDir
from ..store.database import Store
from ..sync.hub import require_extra
from .child import begin_as
from .log import log

_NICENESS = 15
_TICK = 1.0
# Between syncs: when the store has changed, when it has not, and at most while the hub is out of reach.
_SOON, _USUALLY, _LONGEST_PAUSE = 5.0, 30.0, 300.0


class Schedule:
    def __init__(self) -> None:
        self._earliest = self._latest = self._pause = 0.0
        self._seen: object = None

    def is_due(self, now: float, news: object) -> bool:
        """`news` is anything that differs when there may be something to send."""
        return now >= (self._earliest if news != self._seen else self._latest)

    def succeeded(self, now: float, news: object) -> None:
        self._earliest, self._latest, self._pause, self._seen = now + _SOON, now + _USUALLY, 0.0, news

    def failed(self, now: float) -> None:
        self._pause = min(2 * self._pause or _SOON, _LONGEST_PAUSE)
        # A team must not come back all at once when its hub does.
        self._earliest = self._latest = now + self._pause * random.uniform(0.75, 1.0)


class Syncer:
    def __init__(self, data: DataDir) -> None:
        self._data, self._store, self._schedule = data, Store(data), Schedule()
        self._joined_at, self._problem = 0, ""

    def run(self) -> None:
        while os.path.isdir(self._data.run):
            try:
                self._step()
            except Exception as error:
                self._schedule.failed(time.monotonic())
                self._report(safe_description(error))
            if select.select([0], (), (), _TICK)[0]:
                return

    def _step(self) -> None:
        if not os.path.exists(self._data.hub):
            return
        if (joined_at := os.stat(self._data.hub).st_mtime_ns) != self._joined_at:
            self._joined_at, self._schedule = joined_at, Schedule()
        if self._store.was_replaced():
            self._store = Store(self._data)
        news = self._store.last_change()
        if self._schedule.is_due(time.monotonic(), news):
            require_extra()
            from ..sync.hub.syncing import sync_unless_busy

            if sync_unless_busy(self._store):
                self._schedule.succeeded(time.monotonic(), news)
                self._report("")

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            log.warning(f"not synced: {problem}" if problem else "syncing with the hub again")
        self._problem = problem


def main() -> None:
    data = begin_as("mw-sync", _NICENESS)
    Syncer(data).run()


if __name__ == "__main__":
    main()
