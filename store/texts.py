"""Styled texts, compressed. Identical ones are stored once."""

from hashlib import sha256

import zstandard

from .database import Store


def keep(store: Store, text: bytes) -> int:
    digest = sha256(text).digest()[:16]
    known = store.value("SELECT id FROM texts WHERE digest = ?", digest)
    return known or store.insert("texts", {"digest": digest, "body": zstandard.compress(text)})


def text(store: Store, text_id: int) -> bytes:
    return unpack(packed(store, text_id))


def packed(store: Store, text_id: int) -> bytes:
    return store.value("SELECT body FROM texts WHERE id = ?", text_id)


def unpack(body: bytes) -> bytes:
    """SQLite does not notice damage inside a value, and one bad passage is no reason to give up the rest."""
    try:
        return zstandard.decompress(body)
    except (zstandard.ZstdError, MemoryError):
        return b"[DAMAGED: some output cannot be read]\n"
