"""Watching agents' directories, within a share of the watches that the user's editor needs too."""

import os
import queue
from contextlib import suppress
from itertools import islice

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from .log import log

# Linux gives a user 8192 watches or more, one for each directory, and 128 instances, one for each root.
_MOST_DIRECTORIES, _MOST_ROOTS = 2000, 12
_CHANGES: list[type[events.FileSystemEvent]] = [
    *(events.FileModifiedEvent, events.FileCreatedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent),
]


class Trees(events.FileSystemEventHandler):
    def __init__(self) -> None:
        # Readable when there are paths to take.
        self.woken, self._wake = os.pipe()
        os.set_blocking(self.woken, False)
        os.set_blocking(self._wake, False)
        self._paths: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._observer = Observer()
        self._observer.start()
        # By root: its inode, and unless it had to go without, its watch and how many directories that has.
        self._roots: dict[str, tuple[int, ObservedWatch | None, int]] = {}

    def watch(self, roots: list[str]) -> list[str]:
        """These and no others. Returns those that are new, or have been replaced."""
        inodes = {root: os.stat(root).st_ino for root in roots}
        for root, (inode, watch, _) in list(self._roots.items()):
            if inodes.get(root) != inode:
                del self._roots[root]
                if watch:
                    self._observer.unschedule(watch)
        new = [root for root in roots if root not in self._roots]
        for root in new:
            self._roots[root] = inodes[root], *self._schedule(root)
        return new

    def is_watched(self, root: str) -> bool:
        return self._roots[root][1] is not None

    def take_paths(self) -> set[str]:
        with suppress(BlockingIOError):
            os.read(self.woken, 1 << 16)
        return {self._paths.get() for _ in range(self._paths.qsize())}

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._paths.put(os.fsdecode(event.dest_path or event.src_path))
        with suppress(BlockingIOError):
            os.write(self._wake, b"\0")

    def _schedule(self, root: str) -> tuple[ObservedWatch | None, int]:
        sizes = [size for _, watch, size in self._roots.values() if watch]
        room = _MOST_DIRECTORIES - sum(sizes)
        size = sum(1 for _ in islice(os.walk(root), room + 1))
        # Watches do not follow links, and report a root that is one under another name.
        if size > room or len(sizes) >= _MOST_ROOTS or os.path.realpath(root) != root:
            return None, 0
        try:
            return self._observer.schedule(self, root, recursive=True, event_filter=_CHANGES), size
        except OSError as error:
            log.warning("not watching an agent's files (%s); checking them in turn instead", error.strerror)
            return None, 0
