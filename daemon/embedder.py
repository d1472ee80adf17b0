"""A process of low priority that gives new text its vectors and ends, so the daemon never holds the model."""

import os
import subprocess
import sys
import time

from ..core.errors import safe_description
from ..core.process import python_command
from ..store.database import Store
from .child import begin_as
from .log import log

# Loading the model costs as much as fifty turns do.
_PAUSE, _PAUSE_AFTER_FAILURE = 10.0, 3600.0
_NEWEST = "SELECT digest, (SELECT max(id) FROM stretches) FROM embedding_model"


class Embedder:
    """The worker's handle on that process."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._not_before, self._seen = 0.0, None

    def tend(self, store: Store) -> None:
        if self._process:
            if (code := self._process.poll()) is None:
                return
            self._process = None
            self._not_before = time.monotonic() + (_PAUSE_AFTER_FAILURE if code else _PAUSE)
        if time.monotonic() < self._not_before or not (newest := store.row(_NEWEST)):
            return
        if (news := (*newest, store.last_change())) == self._seen:
            return
        from ..recall.search.meaning import has_extra, vectors

        self._seen = news
        if has_extra() and vectors.waiting(store):
            command = python_command("daemon.embedder")
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def main() -> None:
    from ..recall.search.meaning import vectors

    data, worker = begin_as("mw-embed", niceness=19), os.getppid()
    try:
        vectors.embed_waiting(Store(data), lambda *_: os.getppid() == worker or sys.exit(), threads=1)
    except Exception as error:
        log.error("vectors were not made: %s", safe_description(error))
        sys.exit(1)


if __name__ == "__main__":
    main()
