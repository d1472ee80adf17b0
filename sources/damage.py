"""Getting JSON records out of damaged text."""

import json
import re
from itertools import islice
from typing import TypeVar

import msgspec

from .records import BAD_TEXT, DAMAGED, MISSHAPEN, SURROGATES, Tally

_T = TypeVar("_T")
_SURROGATE = re.compile("[\ud800-\udfff]")
_OBJECT_START = re.compile(rb'\{"')
_MOST_STARTS_TRIED = 64


def repaired(text: bytes, tally: Tally | None = None) -> bytes:
    """A BOM, invalid UTF-8, half a surrogate pair and bare controls are all refused by msgspec.

    Raises ValueError if it is no JSON even so.
    """
    lenient = json.loads(text.decode("utf-8-sig", "replace").strip("\0 \r\n"), strict=False)
    clean, halves = _SURROGATE.subn("\ufffd", json.dumps(lenient, ensure_ascii=False))
    if tally is not None and not (text.startswith(b"\xef\xbb\xbf") and not halves):
        tally[SURROGATES if halves else BAD_TEXT] += 1
    return clean.encode()


def decoded(text: bytes | str, kind: type[_T], tally: Tally) -> _T:
    """For a whole file or a database's value. Raises ValueError."""
    raw = text.encode(errors="replace") if isinstance(text, str) else text
    try:
        try:
            return msgspec.json.decode(raw, type=kind)
        except msgspec.ValidationError:
            raise
        except ValueError:
            return msgspec.json.decode(repaired(raw, tally), type=kind)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def survived(raw: bytes, kind: type[_T], tally: Tally) -> _T | None:
    """None, and counted, if it is no such JSON record."""
    try:
        return decoded(raw, kind, tally)
    except msgspec.ValidationError:
        tally[MISSHAPEN] += 1
    except ValueError:
        tally[DAMAGED] += 1
    return None


def glued_at(line: bytes) -> int | None:
    """Where a whole record begins that follows another, perhaps cut off, on the same line."""
    for start in islice(_OBJECT_START.finditer(line, 1), _MOST_STARTS_TRIED):
        try:
            msgspec.json.decode(memoryview(line)[start.start() :], type=msgspec.Raw)
        except (ValueError, RecursionError):
            continue
        # A line that is merely cut off may end with one of its inner objects.
        if (
            line[start.start() - 2 : start.start()] not in (b'":', b":[", b"},")
            or start.start() < len(line) // 2
        ):
            return start.start()
    return None
