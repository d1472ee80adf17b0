"""Checking what is given for a field. Each complaint names the field and what it takes."""

import re
from collections.abc import Collection, Iterable
from datetime import tzinfo
from typing import Any, TypeVar

import msgspec

from ..core.errors import UsageError, did_you_mean
from ..core.records import now_ms
from ..recall.search.query import span_of
from .writing import LONGEST_TEXT

_T = TypeVar("_T")
_LONGEST_NAME = 200
# The years 1000 and 9000, well inside what a datetime holds in any zone.
_EARLIEST, _LATEST = -30_610_224_000_000, 221_845_392_000_000


def choice(value: str, field: str, choices: Collection[str]) -> str:
    spelled = re.sub("[- ]", "_", value.strip().lower())
    if spelled not in choices:
        raise UsageError(
            f"{field} is {value[:30]!r}; use one of {', '.join(choices)}" + did_you_mean(spelled, choices)
        )
    return spelled


def name(value: str, field: str) -> str:
    """One short line."""
    line = " ".join(value.split())
    if not line or len(line) > _LONGEST_NAME or min(line) < " ":
        raise UsageError(f"{field} needs a value of 1 to {_LONGEST_NAME} printable characters")
    return line


def names(values: Iterable[str], field: str) -> list[str]:
    """Each once, in any letter case. Blank ones are passed over."""
    return list({each.casefold(): each for each in (name(v, field) for v in values if v.strip())}.values())


def share(value: float, field: str) -> float:
    if not 0 <= value <= 1:
        raise UsageError(f"{field} is {value}; use a number from 0 to 1")
    return value


def instant(value: str | int, field: str, zone: tzinfo | None) -> int:
    """Milliseconds since 1970. A day stands for its start."""
    text = re.sub(r"(?<=\d) +(?=\d\d:)", "t", str(value).strip().lower(), count=1)
    if text == "now":
        return now_ms()
    if re.fullmatch("[0-9]{9,10}", text):
        raise UsageError(f"{field} looks like seconds; give milliseconds ({text}000) or a date")
    found = (int(text),) if re.fullmatch("0|[0-9]{11,16}", text) else span_of(text, zone)
    if not found or not _EARLIEST <= found[0] <= _LATEST:
        wanted = "a time like 2026-03-01 or 2026-03-01T09:30:00Z, or milliseconds since 1970"
        raise UsageError(f"{field} is {str(value)[:30]!r}; use {wanted}")
    return found[0]


def from_json(text: str, field: str, shape: type[_T], example: str) -> _T:
    encoded = text.removeprefix("\ufeff").encode(errors="replace")
    if len(encoded) > LONGEST_TEXT:
        raise UsageError(f"{field} is longer than the limit of {LONGEST_TEXT:,} bytes")
    try:
        return msgspec.json.decode(encoded, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{field}: {str(error)[:200]}; give JSON like {example}") from error


def converted(fields: Any, shape: type[_T]) -> _T:
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        raise UsageError(str(error)[:200].replace("`$.", "`")) from error
