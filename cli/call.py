"""One call of a command: who asked, the store, and where the answer goes."""

import os
import re
import threading
from collections.abc import Callable
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import click
import msgspec

from ..core.amounts import parse_age
from ..core.errors import MwError, UsageError, describe, warn
from ..core.paths import DataDir
from ..core.records import now_ms
from ..core.wording import harmless, harmless_json
from ..ipc.messages import Caller

if TYPE_CHECKING:
    from ..store.database import Store

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
POSITIVE = click.IntRange(1, 1 << 31)

# Larger answers are left to the client, which can stream them, so the daemon stays small.
_LARGEST_REPLY = 2 << 20


def start_of(since: str | None) -> int | None:
    """The time, in milliseconds, that the age given to --since goes back to."""
    try:
        return None if since is None else now_ms() - parse_age(since)
    except ValueError as error:
        raise UsageError(f"--since: {error}") from error


class TooLargeError(Exception):
    pass


class Call:
    """A call in the user's own process."""

    def __init__(self, program: str, data: DataDir, caller: Caller, write: Callable[[bytes], object]) -> None:
        self.program, self.data, self.caller, self.write = program, data, caller, write
        self._store: Store | None = None
        self._problems: list[str] = []

    def print(self, line: str = "") -> None:
        self.write(line.encode(errors="replace") + b"\n")

    def print_json(self, value: Any) -> None:
        try:
            document = msgspec.json.encode(value)
        except UnicodeEncodeError:
            document = _with_stray_bytes_replaced(value)
        if self.caller.width:
            document = harmless_json(document.decode()).encode()
        self.write(document + b"\n")

    def warn(self, message: str) -> None:
        self.write_warning(harmless(message))

    def write_warning(self, message: str) -> None:
        warn(self.program, message)

    @property
    def zone(self) -> tzinfo | None:
        from ..recall.display import zone_named

        return zone_named(self.caller.zone, self.caller.utc_offset)

    def path(self, given: str) -> str:
        """A path as the caller means it, made absolute."""
        is_in_own_home = self.caller.home and given.partition("/")[0] == "~"
        given = self.caller.home + given[1:] if is_in_own_home else os.path.expanduser(given)
        return os.path.normpath(os.path.join(self.caller.cwd, given))

    def has_reported(self, message: str) -> bool:
        """A broken config first keeps captures from being saved, and may then stop the command too."""
        return any(problem.startswith(message) for problem in self._problems)

    def _report(self, problem: str) -> None:
        if not self.has_reported(problem):
            self._problems.append(problem)
            self.warn(problem)

    def expect(self, size: int) -> None:
        """Says how large the answer will be, before it is built."""

    def stay_here(self) -> None:
        """Says that the work needs the user's own process: it writes, or uses their files or terminal."""
        self.expect(_LARGEST_REPLY + 1)

    def store(self) -> "Store":
        from ..store.database import Store

        if self._store is None:
            self._store = Store(self.data)
            if notice := self._store.take_notice():
                self.warn(notice)
        return self._store

    def current_store(self) -> "Store":
        """The store, with everything in it that the journals and agents' files hold."""
        from ..ingest import saving

        for problem in saving.catch_up(self.store()):
            self._report(problem)
        if os.path.exists(self.data.index_roots):
            from ..chats import indexing

            try:
                indexing.catch_up(self.store())
            except MwError as error:
                self._report(describe(error))
        return self.store()


class ForwardedCall(Call):
    """A call that the daemon answers. Its worker keeps the store current."""

    _of_thread = threading.local()

    def __init__(self, data: DataDir, caller: Caller, problem: str) -> None:
        super().__init__("mw", data, caller, self._collect)
        self.output, self.errors, self._problem = bytearray(), bytearray(), problem

    def write_warning(self, message: str) -> None:
        self.errors += f"mw: {message}\n".encode(errors="replace")

    def expect(self, size: int) -> None:
        if size > _LARGEST_REPLY:
            raise TooLargeError

    def store(self) -> "Store":
        kept: Store | None = getattr(self._of_thread, "store", None)
        if kept is None or kept.was_replaced():
            self._of_thread.store = kept = super().store()
        return kept

    def current_store(self) -> "Store":
        from ..ingest import saving

        store = self.store()
        if problem := saving.config_problem(self.data) or self._problem:
            self._report(problem)
        return store

    def _collect(self, data: bytes) -> None:
        self.expect(len(self.output) + len(data))
        self.output += data


def _with_stray_bytes_replaced(value: Any) -> bytes:
    """A path need not be UTF-8, and JSON must be."""
    import json

    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
    return re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
