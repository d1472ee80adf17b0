"""Notices at once that a recorder has died or our socket has been deleted."""

import os
import queue

from watchdog.events import FileClosedEvent, FileDeletedEvent, FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer

from ..core.paths import DataDir
from ..core.uids import is_uid
from ..ipc.address import socket_directory
from .log import log


class Watcher(FileSystemEventHandler):
    """Events only make things quicker. The daemon also checks for itself, every second or two."""

    def __init__(self, data: DataDir, wake: int) -> None:
        self._wake = wake
        self._closed: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._observer = Observer()
        try:
            # A lock file is closed for writing when its recorder ends, however it ends.
            self._observer.schedule(self, data.journal, event_filter=[FileClosedEvent])
            self._observer.schedule(self, socket_directory(data), event_filter=[FileDeletedEvent])
            self._observer.start()
        except OSError as error:
            log.warning("not watching files (%s); checking every two seconds instead", error.strerror)

    def on_any_event(self, event: FileSystemEvent) -> None:
        self._closed.put(os.path.basename(os.fsdecode(event.src_path)).removesuffix(".lock"))
        os.write(self._wake, b"\0")

    def ended_recordings(self) -> list[str]:
        names = [self._closed.get() for _ in range(self._closed.qsize())]
        return [name for name in names if is_uid(name)]
