"""Records in a JSON or JSONL file. The file is mapped, and one record at a time is decoded."""

import mmap
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw

from ...core.errors import MwError
from ..damage import decoded
from ..reader import LARGEST_RECORD
from ..records import TOO_LARGE, Tally
from .records import DAMAGED, NOT_UTF8

_LINE = re.compile(rb"[^\s][^\r\n]*")
_SURROGATE = re.compile(rb"(?i)\\ud[89a-f]")
_WHOLE_OBJECT = re.compile(rb"(?:\A|[\r\n])\{[^\r\n]*\}[ \t]*(?:[\r\n]|\Z)")


class JsonFile:
    """An array, one record, records under one of `keys`, or a record on each line."""

    def __init__(self, path: str, keys: Sequence[str]) -> None:
        if not os.path.getsize(path):
            raise MwError("it is empty")
        with open(path, "rb") as file:
            view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        self._view = view[3:] if view[:3] == b"\xef\xbb\xbf" else view
        # What lies beside the records, and the key that they are under.
        self.envelope: dict[str, Raw] = {}
        self.key: str | None = None
        self._records: list[Raw] | None = None
        try:
            whole = _outline(self._view)
        except (ValueError, RecursionError) as error:
            head = bytes(self._view[: 1 << 20]).strip()
            if head[:1] != b"[" and len(head.splitlines()) > 1 and _WHOLE_OBJECT.search(head):
                return
            raise MwError(f"its JSON is damaged or cut off ({error}); export it again") from error
        if isinstance(whole, list):
            self._records = whole
            return
        self.envelope = whole
        self.key = next((key for key in keys if bytes(memoryview(whole.get(key, Raw()))[:1]) == b"["), None)
        self._records = self.listed(self.key) if self.key else [Raw(self._view)]

    def listed(self, key: str) -> list[Raw]:
        with suppress(KeyError, msgspec.ValidationError):
            return msgspec.json.decode(self.envelope[key], type=list[Raw])
        return []

    def records(
        self, skipped: Tally, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> Iterator[dict[str, Any]]:
        done, lines = 0, (line[0] for line in _LINE.finditer(self._view))
        for number, raw in enumerate(lines if self._records is None else self._records):
            done += len(raw)
            if not number % 500:
                progress(done, len(self._view))
            if (record := object_in(raw, skipped)) is not None:
                yield record


def _outline(text: memoryview) -> list[Raw] | dict[str, Raw]:
    try:
        return msgspec.json.decode(text, type=list[Raw] | dict[str, Raw])
    except msgspec.DecodeError:
        # JavaScript writes half a surrogate pair where it cut a text. That must not cost the whole export.
        if len(text) > LARGEST_RECORD or not _SURROGATE.search(text):
            raise
        return decoded(str(text, "utf-8"), list[Raw] | dict[str, Raw], Tally())  # pyright: ignore[reportArgumentType]


def object_in(raw: bytes | Raw, skipped: Tally) -> dict[str, Any] | None:
    if len(raw) > LARGEST_RECORD:
        skipped[TOO_LARGE] += 1
        return None
    try:
        return decoded(bytes(raw).decode(), dict[str, Any], Tally())
    except UnicodeDecodeError:
        skipped[NOT_UTF8] += 1
        return None
    except (ValueError, RecursionError):
        skipped[DAMAGED] += 1
        return None
