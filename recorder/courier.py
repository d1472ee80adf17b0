"""Everything about a journal that may wait: sealing, receipts, syncing, finding a daemon.

It has its own thread, so that neither a slow disk nor a silent daemon reaches the terminal.
"""

import os
import threading
import time
from collections.abc import Callable

from ..core.errors import WAITING, safe_description
from ..core.filesystems import NEARLY_FULL
from ..core.settings import daemon_allowed
from ..core.version import installed_build
from ..ipc import client
from ..ipc.starter import start_daemon
from .writer import JournalWriter

_SEAL_AFTER = 0.25
# Most segments are saved and removed before this, so their raw bytes never reach the disk.
_SYNC_AFTER_NS = 600_000_000
_LONGEST_PAUSE = 30.0
_LOADED_BUILD = installed_build()
_FULL_DISK = ("no space left", "quota exceeded", "disk is full")


class Courier:
    def __init__(self, writer: JournalWriter) -> None:
        self._writer = writer
        self._wanted = daemon_allowed()
        self._work = threading.Event()
        self._has_ended = threading.Event()
        self._synced = 0
        self._next_start, self._start_pause = 0.0, 1.0
        self._is_starting = False
        self._daemon_problem = ""
        # What is said only once, and so has to be kept for the next prompt.
        self._notices: list[str] = []
        self._told: set[str] = set()

    def start(self, after_output: Callable[[], None] | None = None) -> None:
        """Call this after the last fork."""
        self._writer.on_new_segment = self._work.set
        self._work.set()
        threading.Thread(target=self._run, args=(after_output,), daemon=True).start()

    def hurry(self) -> None:
        """A command has ended whose save should not wait for more output."""
        self._has_ended.set()
        self._work.set()

    def news(self) -> list[str]:
        """Problems that the user has not been told of yet."""
        fresh = []
        for problem in (self._writer.problem, self._daemon_problem, *self._notices):
            if problem and _cause(problem) not in self._told:
                self._told.add(_cause(problem))
                fresh.append(problem)
        return fresh

    def finish(self, *, wait: bool = False, linger: bool = False) -> None:
        """Hand the closed journal over, or save it here if no daemon will. With `wait`, see it saved.

        With `linger`, give a running daemon a moment to save it and to look at the files as they are now.
        """
        self._writer.release()
        data = self._writer.data
        if os.path.exists(self._writer.journal.purge_flag):
            self._leave_nothing()
            return
        if self._wanted and self._send_receipt(closed=True, wait=wait or linger, briefly=not wait):
            return
        # Our other thread may have left the stamp of a start that will die with us.
        if not wait and self._wanted and start_daemon(data, at_once=self._is_starting):
            self._sync(time.monotonic_ns())
            return
        self._save_here()
        if wait and self._wanted:
            start_daemon(data)

    def _run(self, after_output: Callable[[], None] | None) -> None:
        pause = None
        while True:
            self._work.wait(pause)
            self._has_ended.wait(_SEAL_AFTER / 2)
            before = self._writer.printed
            if not self._has_ended.wait(_SEAL_AFTER / 2) and self._writer.printed != before:
                # Output is still flowing. Saving it in larger pieces costs less work and less disk.
                self._sync(time.monotonic_ns() - _SYNC_AFTER_NS)
                self._has_ended.wait(_SEAL_AFTER)
            has_ended = self._has_ended.is_set()
            self._has_ended.clear()
            self._work.clear()
            self._writer.seal()
            if after_output:
                after_output()
            segments = self._writer.journal.segments()
            self._sync(time.monotonic_ns() - _SYNC_AFTER_NS)
            if segments and self._wanted and not self._send_receipt(closed=has_ended):
                self._find_daemon()
            if segments and segments[-1] > self._synced:
                pause = 0
            else:
                pause = 1 if (segments and self._wanted) or self._writer.is_behind else None

    def _send_receipt(self, *, closed: bool = False, wait: bool = False, briefly: bool = False) -> bool:
        writer, patience = self._writer, 0 if briefly else client.LONGEST_WAIT
        try:
            self._hear(
                client.send_receipt(
                    writer.data, writer.journal.uid, closed=closed, wait=wait, patience=patience
                )
            )
        except OSError:
            return False
        self._next_start, self._start_pause = 0.0, 1.0
        return True

    def _hear(self, news: str) -> None:
        self._daemon_problem = news
        if news and not news.endswith(WAITING) and news not in self._notices:
            self._notices.append(news)

    def _find_daemon(self) -> None:
        # A purge may have taken the segments, and stopped the daemon, since they were listed.
        if time.monotonic() >= self._next_start and not os.path.exists(self._writer.journal.purge_flag):
            self._is_starting = True
            start_daemon(self._writer.data)
            self._is_starting = False
            self._next_start = time.monotonic() + self._start_pause
            self._start_pause = min(self._start_pause * 2, _LONGEST_PAUSE)

    def _sync(self, begun_before: int) -> None:
        journal = self._writer.journal
        due = [number for number in journal.segments() if self._synced < number <= begun_before]
        if due:
            for path in (*map(journal.segment_path, due), journal.directory, self._writer.data.journal):
                _sync_path(path)
            self._synced = due[-1]

    def _leave_nothing(self) -> None:
        """After `mw uninstall --purge`, the last terminal to close takes the empty directories with it."""
        data = self._writer.data
        self._writer.journal.remove()
        # `run` is there only if mw has been used again since.
        for directory in () if os.path.isdir(data.run) else (data.journal, data.local, data.root):
            try:
                os.rmdir(directory)
            except OSError:
                pass

    def _save_here(self) -> None:
        if installed_build() != _LOADED_BUILD:
            # Importing now would mix two versions. The next mw command saves it.
            self._sync(time.monotonic_ns())
            return
        try:
            from ..ingest import saving
            from ..store.database import Store

            store = Store(self._writer.data)
            self._hear(next(iter(saving.catch_up(store)), ""))
            store.close()
        except Exception as error:
            self._sync(time.monotonic_ns())
            self._daemon_problem = safe_description(error) + WAITING


def _cause(problem: str) -> str:
    """The same failure names another file each time, and a full disk has several names."""
    cause = problem.removesuffix(WAITING).rpartition(": ")[2]
    return NEARLY_FULL if any(words in cause.lower() for words in _FULL_DISK) else cause


def _sync_path(path: str) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        pass  # saved and removed already
