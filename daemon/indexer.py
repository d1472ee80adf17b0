"""The process that keeps agents' history indexed, at low priority. It ends when its input does."""

import os
import select
import time
from itertools import islice

from ..chats import indexing, roots
from ..chats.roots import Roots
from ..chats.rules import Rules
from ..core.errors import safe_description
from ..core.paths import DataDir
from ..sources.records import Tally
from ..store.database import Store
from .child import begin_as
from .log import log
from .trees import Trees

_NICENESS = 10
_TICK = 0.5
# Lets a burst of writes become one pass, and a call's hook come before its transcript.
_SETTLE = 0.15
# Events are hints. Every root is looked through this often, and one that is not watched at each chance.
_SWEEP_EVERY = 60.0
# A root is left alone this many times as long as looking through it took.
_REST = 20
_FILES_AT_ONCE = 16
_PAUSE_AFTER_TROUBLE = 5.0


class Indexer:
    def __init__(self, data: DataDir) -> None:
        self._data, self._store, self._trees = data, Store(data), Trees()
        self._roots: Roots = []
        # By directory, the files that are known, each with its engine.
        self._known: dict[str, dict[str, str]] = {}
        # By root: when it is to be looked through, and the earliest that an event can make that.
        self._due: dict[str, float] = {}
        self._rested: dict[str, float] = {}
        # Files that have changed, the most urgent last.
        self._waiting: dict[str, str] = {}
        self._logged: set[str] = set()

    def run(self) -> None:
        pause = 0.0
        while 0 not in (ready := select.select([0, self._trees.woken], (), (), pause)[0]):
            time.sleep(_SETTLE if ready else 0)
            if not os.path.isdir(self._data.run):
                return
            try:
                self._step()
            except Exception as error:
                self._log_once(f"agents' history was not indexed: {safe_description(error)}")
                self._due.clear()
                select.select([0], (), (), _PAUSE_AFTER_TROUBLE)
            pause = 0.01 if self._waiting else _TICK

    def _step(self) -> None:
        touched = self._trees.take_paths()
        if self._store.was_replaced():
            self._store, self._due = Store(self._data), {}
        if (recorded := roots.recorded_roots(self._data)) != self._roots:
            self._roots, self._known, self._due, self._waiting = recorded, {}, {}, {}
        present = [root for root in dict.fromkeys(path for _, path in recorded) if os.path.isdir(root)]
        for root in self._trees.watch(present):
            self._due[root] = 0
        self._hear(touched, present)
        for root in present:
            if time.monotonic() >= self._due.get(root, 0):
                self._look_through(root)
        if self._waiting:
            self._read_some()

    def _hear(self, touched: set[str], present: list[str]) -> None:
        changed = {}
        for path in touched:
            beside = self._known.get(os.path.dirname(path), {})
            if path in beside:
                changed[path] = beside[path]
                continue
            # It may be new, or the log or journal of a file beside it.
            changed |= beside
            if not path.endswith(("-wal", "-shm")):
                for root in (root for root in present if f"{path}/".startswith(f"{root}/")):
                    self._due[root] = min(self._due.get(root, 0), self._rested.get(root, 0))
        self._queue([(engine, path) for path, engine in changed.items()])

    def _look_through(self, root: str) -> None:
        began = time.thread_time()
        files = roots.files_in([each for each in self._roots if each[1] == root])
        for engine, path in files:
            self._known.setdefault(os.path.dirname(path), {})[path] = engine
        self._queue(files)
        took = time.thread_time() - began
        self._rested[root] = time.monotonic() + min(_REST * took, 1.0)
        rest = _SWEEP_EVERY if self._trees.is_watched(root) else max(_REST * took, 1.0)
        self._due[root] = time.monotonic() + rest

    def _queue(self, files: list[tuple[str, str]]) -> None:
        for file in indexing.unread(self._store, Rules(self._data), files, Tally()) if files else ():
            self._waiting.pop(file.path, None)
            self._waiting[file.path] = file.engine

    def _read_some(self) -> None:
        with roots.lock(self._data.indexing, wait=False) as is_ours:
            if not is_ours:
                time.sleep(_TICK)
                return
            paths = list(islice(reversed(self._waiting), _FILES_AT_ONCE))
            files = [(self._waiting.pop(path), path) for path in paths]
            for problem in indexing.index(self._store, files, gently=True).problems:
                # The log holds no names, which `mw rm` could not reach there.
                self._log_once(
                    f"an agent's file was not read ({problem.rpartition(': ')[2]}); see `mw index`"
                )

    def _log_once(self, problem: str) -> None:
        if problem not in self._logged and len(self._logged) < 100:
            self._logged.add(problem)
            log.warning(problem)


def main() -> None:
    data = begin_as("mw-index", _NICENESS)
    with roots.lock(data.watching):
        Indexer(data).run()


if __name__ == "__main__":
    main()
