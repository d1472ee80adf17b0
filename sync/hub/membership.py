"""Which hub this machine has joined, and what it shares. The file is 0600, and outlives a damaged store."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import msgspec

from ...core.errors import MwError
from ...core.files import replace_file
from ...core.locks import locked
from ...core.paths import DataDir, private_directory


class Address(msgspec.Struct):
    # libpq's, from the DSN.
    parameters: dict[str, str]
    # The PG* variables at the time of joining. The daemon has none, and a later shell may have others.
    environment: dict[str, str]
    # For people to read. It has no password.
    label: str = ""

    def __repr__(self) -> str:
        return f"Address({self.label!r})"


class Membership(msgspec.Struct):
    address: Address
    role: str
    feed: str
    # Each with whether its output goes too.
    projects: dict[str, bool] = {}


class LastSync(msgspec.Struct):
    # The last that succeeded.
    at: datetime | None = None
    # Why the latest one failed, if it did.
    problem: str | None = None


def membership(data: DataDir) -> Membership | None:
    try:
        with open(data.hub, "rb") as file:
            return msgspec.json.decode(file.read(), type=Membership)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise MwError(f"{data.hub} is damaged; remove it, and run `mw hub join` again") from None


def required_membership(data: DataDir) -> Membership:
    if found := membership(data):
        return found
    raise MwError("this machine has joined no hub; `mw hub join DSN` joins one")


def save(data: DataDir, joined: Membership) -> None:
    replace_file(data.hub, msgspec.json.format(msgspec.json.encode(joined)) + b"\n")


def last_sync(data: DataDir) -> LastSync:
    """Kept outside the store, so that a sync with nothing new never takes the store's lock."""
    try:
        with open(data.last_sync, "rb") as file:
            return msgspec.json.decode(file.read(), type=LastSync)
    except (FileNotFoundError, ValueError):
        return LastSync()


def note_sync(data: DataDir, problem: str | None) -> None:
    at = last_sync(data).at if problem else datetime.now(UTC)
    replace_file(data.last_sync, msgspec.json.encode(LastSync(at, problem)))


@contextmanager
def turn(data: DataDir, *, wait: bool = True) -> Iterator[bool]:
    """One process at a time syncs. Yields whether this one may."""
    private_directory(data.syncing)
    with locked(data.syncing, wait=wait) as is_ours:
        yield is_ours
