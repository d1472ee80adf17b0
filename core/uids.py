"""Random names for recordings, sessions and runs, the same on every machine."""

import os

_UID_LENGTH = 24


def new_uid() -> str:
    return os.urandom(_UID_LENGTH // 2).hex()


def is_uid(text: str) -> bool:
    return len(text) == _UID_LENGTH and not text.strip("0123456789abcdef")


def hash_of(text: str) -> int:
    """64 bits, as SQLite's integers hold them."""
    from hashlib import blake2b

    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def uid_of(*parts: str) -> str:
    """For what has a name elsewhere, so that every machine arrives at the same uid."""
    from hashlib import sha256  # launchers import this module

    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:_UID_LENGTH]
