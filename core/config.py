"""config.toml."""

import os
import tomllib
from typing import Any

import msgspec

from .errors import MwError


class Redaction(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is refused, since ignoring it would store what the user meant to mask."""

    patterns: tuple[str, ...] = ()


class Config(msgspec.Struct, frozen=True):
    machine: str = ""
    redact: Redaction = Redaction()

    @property
    def machine_name(self) -> str:
        return self.machine or os.uname().nodename.partition(".")[0] or "unknown"


# The file may be shared with the Rust MemoryWhale, which has these keys as well.
_FOREIGN_PREFIXES = ("review_agent_memories", "engine", "mempalace_", "capture")


def load_config(path: str) -> Config:
    try:
        with open(path, encoding="utf-8-sig") as file:
            table = _lower_keys(tomllib.loads(file.read()))
        for key in table:
            if key not in Config.__struct_fields__ and not key.startswith(_FOREIGN_PREFIXES):
                raise ValueError(f"unknown setting {key!r}")
        return msgspec.convert(table, Config)
    except FileNotFoundError:
        return Config()
    except OSError as error:
        raise MwError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise MwError(f"{path} is not saved as UTF-8") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise MwError(f"{path}: {error}") from error


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.lower(): _lower_keys(v) if isinstance(v, dict) else v for key, v in table.items()}
    if len(lowered) < len(table):
        raise ValueError("a setting is given twice, in different letter case")
    return lowered
