"""The interface to one engine's history. A reader only translates, and only ever reads."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from .files import open_regular
from .records import TOO_LARGE, Document, Record, Tally

LARGEST_RECORD = 64 << 20
LATEST_MS = 32_503_680_000_000


class Reader:
    # As the engine's hook names its agent.
    engine: str = ""
    # Globs below a root, for the files that `read` takes.
    patterns: tuple[str, ...] = ()

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        """The directories to look in and to watch, whether or not they exist. As narrow as can be."""
        raise NotImplementedError

    def files(self, root: str) -> Iterable[str]:
        return files_matching(root, self.patterns)

    def version(self, path: str) -> str:
        """Changes whenever there may be more to read. It must be quick."""
        return stamp(path)

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        """What is new since the `Checkpoint` that gave `cursor`, which is empty at first.

        Records may come again, so a file that is rewritten whole needs no checkpoint. A long read
        needs one every few megabytes. OSError, ValueError and apsw.Error leave the file for later.
        """
        raise NotImplementedError


class DatabaseReader(Reader):
    """For SQLite stores, whose changes lie in the log at first."""

    def version(self, path: str) -> str:
        log = f"{path}-wal"
        return f"{stamp(path)} {stamp(log) if os.path.exists(log) and os.path.getsize(log) else ''}"


def files_matching(root: str, patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        yield from glob.iglob(f"{glob.escape(root)}/{pattern}", recursive=True)


def stamp(path: str) -> str:
    found = os.stat(path)
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"


def homes(environment: Mapping[str, str], variable: str, *usual: str) -> list[str]:
    """The directories that a variable lists, with commas between, or else the usual ones."""
    listed = [part.strip() for part in environment.get(variable, "").split(",") if part.strip()]
    return [os.path.abspath(os.path.expanduser(path)) for path in listed] or list(usual)


def whole_file(path: str, tally: Tally) -> bytes:
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size <= LARGEST_RECORD:
            return file.read()
    tally[TOO_LARGE] += 1
    return b""


def document(path: str, key: str, tally: Tally, cwd: str = "") -> Document:
    return Document(key, whole_file(path, tally).decode("utf-8-sig", "replace"), cwd)


def epoch_ms(time: str | float | None) -> int | None:
    """From ISO 8601, or from seconds, milliseconds or microseconds. None if it is no plausible time."""
    if isinstance(time, str):
        try:
            moment = datetime.fromisoformat(time)
            time = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except ValueError:
            return None
    if not time or not 0 < time < 1000 * LATEST_MS:
        return None
    return round(time * 1000 if time < 1e10 else time / 1000 if time > LATEST_MS else time)


def text_named(given: Any, *names: str) -> str:
    """The first of these fields that is a text, if `given` is an object."""
    if not isinstance(given, dict):
        return ""
    return next((given[name] for name in names if isinstance(given.get(name), str)), "")


def from_json(value: Any, kind: Any = Any) -> Any:
    """What a text spells, if that is JSON of this kind. Anything else stays as it is."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(value, type=kind) if isinstance(value, str) else value
    return value


def arguments_text(arguments: object) -> str:
    """A tool's input as lines, with its strings unescaped so that search and redaction see them."""
    if not isinstance(arguments, dict):
        return arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
    return "\n".join(f"{name}: {_value_text(value)}" for name, value in arguments.items())


def unescaped(output: str) -> str:
    """A tool's answer that is JSON, as lines if an escape in it would run into the word that follows."""
    if output.startswith(("{", "[")) and "\\" in output:
        with suppress(ValueError, RecursionError):
            return _value_text(msgspec.json.decode(output))
    return output


def _value_text(value: object) -> str:
    return "\n".join(map(arguments_text, value)) if isinstance(value, list) else arguments_text(value)
