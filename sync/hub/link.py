"""A connection to the hub, on which nothing waits for ever and every failure is one sentence."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors

from ...core.errors import MwError
from .address import libpq_variables
from .membership import Address

_CONNECT_SECONDS = 5
# For one statement, and more for each byte that it carries, as on a slow line.
ANSWER_SECONDS, _SLOWEST_BYTES_A_SECOND = 20.0, 20_000
# The server's side of the deadlines: a laptop that sleeps in mid-sync must not keep its locks.
_SETTINGS = (
    "SET LOCAL lock_timeout = '10s'; SET LOCAL idle_in_transaction_session_timeout = '60s';"
    " SET LOCAL search_path = pg_catalog; SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
)


class _NeedsPasswordError(MwError):
    pass


class NoTablesError(MwError):
    pass


class RefusedError(MwError):
    """The role lacks a privilege."""


class Link:
    def __init__(self, address: Address) -> None:
        defaults = {"fallback_application_name": "mw", "connect_timeout": _CONNECT_SECONDS}
        try:
            with _environment(address.environment):
                settings: dict[str, Any] = defaults | address.parameters | {"client_encoding": "UTF8"}
                # Prepared statements would not survive a pooler.
                self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        except psycopg.Error as error:
            kind = _NeedsPasswordError if error.pgconn and error.pgconn.needs_password else MwError
            raise kind(f"cannot connect to the hub: {_cause(error)}") from None
        self._is_overdue = False
        info = self._connection.info
        self.label = f"{info.dbname} on {info.host}:{info.port}"

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def rows(self, sql: Any, *values: Any, size: int = 0) -> list[Any]:
        """`size` is about how many bytes will travel."""
        watch = threading.Timer(ANSWER_SECONDS + size / _SLOWEST_BYTES_A_SECOND, self._cut)
        watch.daemon = True
        watch.start()
        try:
            cursor = self._connection.execute(sql, values or None, binary=bool(values))
            return cursor.fetchall() if cursor.description else []
        except (errors.UndefinedTable, errors.InvalidSchemaName):
            raise NoTablesError(
                "the hub's tables are missing; its administrator makes them with `mw hub init DSN`"
            ) from None
        except errors.InsufficientPrivilege as error:
            raise RefusedError(
                f"the hub refused: {_cause(error)}; its administrator can grant that (see docs/hub.md)"
            ) from None
        except psycopg.Error as error:
            raise MwError(
                "the hub did not answer in time" if self._is_overdue else f"the hub failed: {_cause(error)}"
            ) from None
        finally:
            watch.cancel()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            self.rows(f"BEGIN; {_SETTINGS}")
            yield
            self.rows("COMMIT")
        except MwError:
            with suppress(MwError):
                self.rows("ROLLBACK")
            raise

    def _cut(self) -> None:
        """A server that has frozen keeps its connections open, and enforces none of its own timeouts."""
        self._is_overdue = True
        with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(self._connection.fileno())) as end:
            end.shutdown(socket.SHUT_RDWR)


def needs_password(address: Address) -> bool:
    """Whether the hub asks for one, and neither the address nor ~/.pgpass has it."""
    try:
        with Link(address):
            return False
    except _NeedsPasswordError:
        return True


@contextmanager
def _environment(wanted: dict[str, str]) -> Iterator[None]:
    """libpq fills in what a DSN leaves out from the environment, and cannot be told not to."""
    present = libpq_variables()
    _swap(present, wanted)
    try:
        yield
    finally:
        _swap(wanted, present)


def _swap(old: dict[str, str], new: dict[str, str]) -> None:
    for name in old:
        del os.environ[name]
    os.environ.update(new)


def _cause(error: psycopg.Error) -> str:
    """The first line only: the details may quote a record."""
    line = error.diag.message_primary or str(error).partition("\n")[0]
    return " ".join(line.removeprefix("connection failed: ").removeprefix("connection is bad: ").split())
