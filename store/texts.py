"""Styled texts, compressed. Identical ones are stored once."""

import threading
from collections.abc import Callable, Iterator
from hashlib import sha256
from itertools import islice
from typing import Any

import zstandard

from ..core import styled
from .database import Store

_SIFTED_AT_ONCE = 64
_of_thread = threading.local()


def keep(store: Store, text: bytes) -> int:
    digest = digest_of(text)
    known = store.value("SELECT id FROM texts WHERE digest = ?", digest)
    return known or store.insert("texts", {"digest": digest, "body": pack(text)})


def digest_of(text: bytes) -> bytes:
    return sha256(text).digest()[:16]


def pack(text: bytes) -> bytes:
    # Setting a compressor up takes longer than a short text does.
    if not hasattr(_of_thread, "compressor"):
        _of_thread.compressor = zstandard.ZstdCompressor()
    return _of_thread.compressor.compress(text)


def text(store: Store, text_id: int) -> bytes:
    return unpack(packed(store, text_id))


def packed(store: Store, text_id: int) -> bytes:
    return store.value("SELECT body FROM texts WHERE id = ?", text_id)


def unpack(body: bytes) -> bytes:
    """SQLite does not notice damage inside a value, and one bad passage is no reason to give up the rest."""
    if not hasattr(_of_thread, "decompressor"):
        _of_thread.decompressor = zstandard.ZstdDecompressor()
    try:
        return _of_thread.decompressor.decompress(body)
    except (zstandard.ZstdError, MemoryError):
        return b"[DAMAGED: some output cannot be read]\n"


def sifted(rows: Iterator[Any], passes: Callable[[list[bytes]], bool]) -> Iterator[Any]:
    """Of rows that begin with a title in bytes and a packed text, those that pass as plain text.

    Many are tried together, so whatever includes pieces that pass must pass too.
    """
    while batch := list(islice(rows, _SIFTED_AT_ONCE)):
        titles, bodies = [row[0] for row in batch], [styled.plain(unpack(row[1])) for row in batch]
        if passes(titles + bodies):
            yield from (row for row, *pieces in zip(batch, titles, bodies, strict=True) if passes(pieces))
