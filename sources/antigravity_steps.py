"""Antigravity's databases. A step is protobuf with no published schema, so fields go by their numbers."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from . import records
from .databases import FOREIGN, Database, Seen, bounded
from .reader import epoch_ms, from_json
from .records import Header, Record, Role, Tally, Turn
from .tool_arguments import tool_turn

_USER, _BOOKKEEPING = 14, 90
# By a step's type: who speaks, what ends the key, and where the text is.
_TEXTS: dict[int, tuple[Role, str, tuple[int, ...]]] = {
    _USER: ("user", "", (19, 2)),
    23: ("assistant", "", (30, 4)),
    15: ("reasoning", " reasoning", (20, 3)),
}
_TOOLS = (5, 7, 8, 9, 17, 21, 101, 132)
_SECONDS, _WORKSPACE, _TOOL_NAME, _ARGUMENTS = (5, 1, 1), (19, 4, 2, 13), (5, 4, 2), (5, 4, 3)
_FIXED_SIZES = {1: 8, 5: 4}


def read_steps(path: str, name: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
    with Database(path, tally) as database:
        if not {"idx", "step_type", "status", "step_payload"} <= database.columns("steps"):
            tally[FOREIGN] += 1
            return
        payload, seen = bounded("step_payload"), Seen(database, cursor)
        yield Header(name, workspace_in(database))
        listed = database.rows(
            "SELECT idx, step_type, status, octet_length(step_payload) FROM steps ORDER BY idx"
        )
        for number, kind, *_ in seen.changed((row[0], row, row) for row in listed):
            for (raw,) in database.rows(f"SELECT {payload} FROM steps WHERE idx = ?", number):
                try:
                    yield from _step(number, kind, raw, tally)
                except ValueError:
                    tally[records.DAMAGED] += 1
        yield seen.checkpoint()


def workspace_in(database: Database) -> str:
    sql = f"SELECT {bounded('step_payload')} FROM steps WHERE step_type = {_USER} ORDER BY idx LIMIT 8"
    for (raw,) in database.rows(sql):
        with suppress(ValueError):
            if address := _text(raw, _WORKSPACE):
                return unquote(address.removeprefix("file://"))
    return ""


def plain_arguments(given: Any) -> Any:
    """Values may have been written as JSON a second time."""
    if not isinstance(given, dict):
        return given
    return {
        name: from_json(value, str | list if name == "ReplacementChunks" else str)
        for name, value in given.items()
    }


def _step(number: int, kind: int, raw: bytes | None, tally: Tally) -> Iterator[Record]:
    if raw is None:
        tally[records.TOO_LARGE] += 1
        return
    at = epoch_ms(seconds) if isinstance(seconds := _field(raw, _SECONDS), int) else None
    if kind in _TEXTS and (text := _text(raw, _TEXTS[kind][2])):
        yield Turn(f"{number}{_TEXTS[kind][1]}", _TEXTS[kind][0], text, at)
    elif kind in _TOOLS and (tool := _text(raw, _TOOL_NAME)):
        yield tool_turn(str(number), tool, plain_arguments(from_json(_text(raw, _ARGUMENTS), dict)), at)
    else:
        tally[records.BOOKKEEPING if kind in (_BOOKKEEPING, *_TEXTS, *_TOOLS) else records.UNKNOWN] += 1


def _text(message: bytes | None, numbers: tuple[int, ...]) -> str:
    found = _field(message, numbers)
    return found.decode(errors="replace") if isinstance(found, bytes) else ""


def _field(found: bytes | int | None, numbers: tuple[int, ...]) -> bytes | int | None:
    for wanted in numbers:
        if not isinstance(found, bytes):
            return None
        found = next((value for number, value in _fields(found) if number == wanted), None)
    return found


def _fields(message: bytes) -> Iterator[tuple[int, bytes | int]]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        number, encoding = divmod(tag, 8)
        value, at = (_FIXED_SIZES[encoding], at) if encoding in _FIXED_SIZES else _varint(message, at)
        if encoding == 0:
            yield number, value
        elif encoding in (2, *_FIXED_SIZES) and at + value <= len(message):
            yield number, message[at : at + value]
            at += value
        else:
            raise ValueError("it is not protobuf")


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, at + count + 1
    raise ValueError("it is not protobuf")
