"""What we changed, as far as the files themselves cannot tell. It holds none of the user's settings."""

from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from ...core.errors import MwError
from ...core.paths import DataDir

Part = Literal["mcp", "hook", "skill"]


class Placement(msgspec.Struct, frozen=True):
    client: str
    part: Part
    path: str


class FileRecord(msgspec.Struct, omit_defaults=True):
    created: bool = False
    # The keys that we added only to hold our entries.
    made: list[tuple[str | int, ...]] = []
    # Digests of what has no other sign of being ours: a skill, or a server's URL.
    written: list[str] = []
    # Where taking an entry out does not give back the user's spacing: by the digest of the text that it
    # does give, the span to replace and the original.
    repairs: dict[str, tuple[int, int, str]] = {}


class Ledger(msgspec.Struct, omit_defaults=True):
    placements: list[Placement] = []
    files: dict[str, FileRecord] = {}
    directories: list[str] = []


def ledger_path(data: DataDir) -> Path:
    return Path(data.root, "integrations.json")


def read_ledger(data: DataDir) -> Ledger:
    try:
        return msgspec.json.decode(ledger_path(data).read_bytes(), type=Ledger)
    except (FileNotFoundError, NotADirectoryError):
        return Ledger()
    except msgspec.DecodeError as error:
        raise MwError(f"{ledger_path(data)} is damaged; delete it and try again") from error


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
