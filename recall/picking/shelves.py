"""The distinct commands of the store, packed so that a million can be searched between two keys.

Run ids only grow, so a full shelf changes only when one of its runs does, and then a trigger drops it.
Adding runs costs nothing here.
"""

from array import array
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import msgspec

from ...store.database import Store

# The triggers have this number too.
RUNS_PER_SHELF = 2048
SEARCHED_CHARACTERS = 4096
# The fields of a Place.
PLACE = "machine, host NOT NULL, agent != 'terminal', cwd, repository_id"
_ON_SHELF = f"id BETWEEN ?1 * {RUNS_PER_SHELF} AND (?1 + 1) * {RUNS_PER_SHELF} - 1"
_LATEST_SECOND = (1 << 32) - 1


class Place(NamedTuple):
    machine: str
    is_over_ssh: int
    is_agents: int
    cwd: str | None
    repository_id: int | None


class _Packed(msgspec.Struct, array_like=True):
    # The commands, last used first, with a NUL before and after each.
    text: bytes
    # Arrays with an item for each command: where its NUL is, and the first of its uses. One more ends each.
    starts: bytes
    firsts: bytes
    # Arrays with an item for each use, newest first within a command.
    offsets: bytes
    seconds: bytes
    place_numbers: bytes
    places: msgspec.Raw
    first_id: int


class Shelf:
    def __init__(self, packed: _Packed) -> None:
        self.text, self.first_id, self._places = packed.text, packed.first_id, packed.places.copy()
        self.starts, self.firsts, self.offsets, self.seconds, self._place_numbers = (
            memoryview(each).cast("I")
            for each in (packed.starts, packed.firsts, packed.offsets, packed.seconds, packed.place_numbers)
        )
        self.newest = self.seconds[0] if self.seconds else 0
        self._masks: dict[object, bytes] = {}

    @cached_property
    def lowered(self) -> bytes:
        lowered = self.text.lower()
        return self.text if lowered == self.text else lowered

    def mask(self, admits: Callable[[Place], bool]) -> bytes:
        """A byte for each use: 1 if it is admitted. Equal filters must give equal answers."""
        if (found := self._masks.get(admits)) is None:
            verdicts = list(map(admits, msgspec.msgpack.decode(self._places, type=list[Place])))
            found = bytes(map(verdicts.__getitem__, self._place_numbers)) if any(verdicts) else b""
            self._masks = dict([*self._masks.items()][-3:]) | {admits: found}
        return found


class Listed(NamedTuple):
    newest: int
    number: int
    load: Callable[[], Shelf]


# The shelves of the store that was last asked about, by their stamps.
_in_memory: dict[object, Shelf] = {}


def listing(store: Store, most_unpacked: int | None) -> tuple[list[Listed], bool]:
    """The shelves, and whether those are all. Of the ones that must be read from the runs, the last few."""
    global _in_memory
    stored = store.rows("SELECT newest, number, stamp FROM shelves")
    known = _in_memory
    kept = {stamp: known[stamp] for _, _, stamp in stored if stamp in known}

    def loader(number: int, stamp: int) -> Callable[[], Shelf]:
        def load() -> Shelf:
            if stamp not in kept:
                body = store.value("SELECT body FROM shelves WHERE number = ?", number)
                kept[stamp] = Shelf(msgspec.msgpack.decode(body, type=_Packed))
            return kept[stamp]

        return load

    found = [Listed(newest, number, loader(number, stamp)) for newest, number, stamp in stored]
    missing = _missing(store, _open_number(store) + 1)
    seed = store.value("SELECT uid FROM store_seed")
    for number in missing[:most_unpacked]:
        stamp = seed, number, _state(store, number)
        kept[stamp] = known.get(stamp) or Shelf(_pack(store, _ON_SHELF, number))
        found.append(_ready(kept[stamp], number))
    _in_memory = kept
    return found, len(missing[:most_unpacked]) == len(missing)


def of_session(store: Store, session_id: int | None) -> Listed:
    return _ready(Shelf(_pack(store, "session_id = ?", session_id)), 0)


def _ready(shelf: Shelf, number: int) -> Listed:
    return Listed(shelf.newest, number, lambda: shelf)


def fill(store: Store) -> Iterator[None]:
    """Store the full shelves that are missing, pausing after each."""
    for number in _missing(store, _open_number(store)):
        with store.reading():
            state, packed = _state(store, number), _pack(store, _ON_SHELF, number)
        with store.writing():
            if _state(store, number) == state:
                values = number, Shelf(packed).newest, msgspec.msgpack.encode(packed)
                store.execute("INSERT OR IGNORE INTO shelves VALUES (?, random(), ?, ?)", *values)
        yield


def _open_number(store: Store) -> int:
    """Of the shelf that the next run goes on."""
    return ((store.value("SELECT seq FROM sqlite_sequence WHERE name = 'runs'") or 0) + 1) // RUNS_PER_SHELF


def _missing(store: Store, end: int) -> list[int]:
    stored = {number for (number,) in store.rows("SELECT number FROM shelves")}
    return [number for number in reversed(range(end)) if number not in stored]


def _state(store: Store, number: int) -> tuple[int, int]:
    return store.row(f"SELECT count(*), max(change) FROM runs WHERE {_ON_SHELF}", number)


def _pack(store: Store, condition: str, value: int | None) -> _Packed:
    rows = store.rows(
        f"SELECT started_at, id, command, {PLACE} FROM runs WHERE {condition} AND owner IS NULL", value
    )
    rows.sort(reverse=True)
    by_command: dict[str, list[tuple]] = {}
    for row in rows:
        by_command.setdefault(row[2].strip(), []).append(row)
    by_command.pop("", None)
    commands = [command[:SEARCHED_CHARACTERS].replace("\0", " ").encode() for command in by_command]
    uses = [row for its_rows in by_command.values() for row in its_rows]
    first_id, places = min((row[1] for row in uses), default=0), {}
    columns = (
        accumulate((len(command) + 1 for command in commands), initial=0),
        accumulate(map(len, by_command.values()), initial=0),
        [row[1] - first_id for row in uses],
        [row[0] // 1000 if 0 <= row[0] // 1000 <= _LATEST_SECOND else 0 for row in uses],
        [places.setdefault(row[3:], len(places)) for row in uses],
    )
    starts, firsts, offsets, seconds, place_numbers = (array("I", column).tobytes() for column in columns)
    text, packed_places = b"\0".join([b"", *commands, b""]), msgspec.Raw(msgspec.msgpack.encode(list(places)))
    return _Packed(text, starts, firsts, offsets, seconds, place_numbers, packed_places, first_id)
