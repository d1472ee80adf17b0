"""A bundle's JSON: one document, with each record on a line of its own so that it can be streamed."""

import os
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

import msgspec

from ...core.errors import MwError
from ...sources.memories.records import NOT_UTF8
from ..changes import LARGEST_MESSAGE, Record
from ..changes.wire import FORMAT, refuse_newer

_SIGNATURE = re.compile(rb'"format"\s*:\s*"memorywhale-bundle"')
_OUR_LAYOUT = re.compile(rb'\{"format":"memorywhale-bundle","version":.*"records":\[\s*').fullmatch
_CLOSING = b"]}"
_RECORD = msgspec.json.Decoder(Record)


class _Document(msgspec.Struct):
    format: str
    version: int
    projects: tuple[str, ...] | None = None
    records: list[msgspec.Raw] = []


class JsonWriter:
    def __init__(self, file: BinaryIO, projects: tuple[str, ...] | None) -> None:
        self._file, self._separator = file, b"\n"
        file.write(
            msgspec.json.encode(_Document("memorywhale-bundle", FORMAT, projects)).removesuffix(_CLOSING)
        )

    def add(self, records: list[Record]) -> None:
        if records:
            self._file.write(self._separator + b",\n".join(map(msgspec.json.encode, records)))
            self._separator = b",\n"

    def finish(self) -> None:
        self._file.write(b"\n%s\n" % _CLOSING)


def is_json_bundle(path: str, head: bytes) -> bool:
    """A program that has reordered the keys may have put the format after the records."""
    if not head.lstrip().startswith(b"{"):
        return False
    with open(path, "rb") as file:
        file.seek(-len(head), os.SEEK_END)
        return bool(_SIGNATURE.search(head) or _SIGNATURE.search(file.read()))


def read_json(path: str, size: int, progress: Callable[[int, int], None]) -> Iterator[Record | str | None]:
    """None stands for a damaged record, and a text for one that is skipped for that reason."""
    with open(path, "rb") as file:
        for number, raw in enumerate(_raw_records(file, size)):
            if number % 1000 == 0:
                progress(file.tell(), size)
            try:
                yield _RECORD.decode(raw)
            except (ValueError, RecursionError):
                yield None if bytes(raw).decode(errors="replace").encode() == bytes(raw) else NOT_UTF8


def _raw_records(file: BinaryIO, size: int) -> Iterator[bytes | msgspec.Raw]:
    first = file.readline(LARGEST_MESSAGE).removeprefix(b"\xef\xbb\xbf")
    if not _OUR_LAYOUT(first):
        # Another program has laid it out anew.
        if size > LARGEST_MESSAGE:
            raise MwError(
                f"reformatted JSON is read up to {LARGEST_MESSAGE >> 20} MiB; import the SQLite file"
            )
        yield from _document(first + file.read()).records
        return
    _document(first + _CLOSING)
    while line := file.readline(LARGEST_MESSAGE):
        if (line := line.strip().removesuffix(b",")) == _CLOSING:
            return
        if line:
            yield line
    raise MwError("it ends early; the records before that were read, and a whole copy adds the rest")


def _document(text: bytes) -> _Document:
    try:
        document = msgspec.json.decode(text, type=_Document)
    except (ValueError, RecursionError) as error:
        raise MwError(f"it is a damaged bundle: {error}") from error
    refuse_newer(document.version)
    return document
