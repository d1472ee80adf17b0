"""OpenCode: `opencode*.db`, and the tree of JSON files that it kept before."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

import apsw
import msgspec

from .damage import survived
from .databases import Database, Seen
from .opencode_messages import Message, Part, Session
from .opencode_tables import changed_sessions, header
from .reader import DatabaseReader, homes, stamp, whole_file
from .records import Record, Tally

_T = TypeVar("_T")


class _SessionFile(msgspec.Struct):
    directory: str = ""
    title: str = ""
    parent: str | None = msgspec.field(default=None, name="parentID")


class OpenCode(DatabaseReader):
    engine = "opencode"
    patterns = ("opencode*.db", "storage/session/*/*.json")

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        data = environment.get("XDG_DATA_HOME") or f"{home}/.local/share"
        return homes(environment, "OPENCODE_DATA_DIR", f"{data}/opencode")

    def version(self, path: str) -> str:
        if path.endswith(".db"):
            return super().version(path)
        # Only the last message is still written to.
        storage, name = _storage(path), _stem(path)
        messages = _listed(f"{storage}/message/{name}")
        parts = _listed(f"{storage}/part/{_stem(messages[-1])}") if messages else []
        return f"{len(messages)} {len(parts)} {' '.join(map(stamp, [path, *messages[-1:], *parts[-2:]]))}"

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        if path.endswith(".db"):
            with Database(path, tally) as database:
                seen = Seen(database, cursor)
                yield from changed_sessions(self.engine, database, seen)
                yield seen.checkpoint()
        elif _has_moved(path):
            tally["older copies of conversations, skipped"] += 1
        elif known := _file(path, _SessionFile, tally):
            storage, name = _storage(path), _stem(path)
            session = Session(
                self.engine, header(name, known.directory, known.title, known.parent or ""), tally
            )
            yield session.header
            for file in _listed(f"{storage}/message/{name}"):
                if message := _file(file, Message, tally):
                    parts = (_file(part, Part, tally) for part in _listed(f"{storage}/part/{_stem(file)}"))
                    yield from session.said(_stem(file), message, filter(None, parts))


def _has_moved(session_file: str) -> bool:
    for path in glob.iglob(f"{glob.escape(os.path.dirname(_storage(session_file)))}/opencode*.db"):
        with suppress(OSError, apsw.Error), Database(path, Tally()) as database:
            if database.rows("SELECT 1 FROM session WHERE id = ?", _stem(session_file)):
                return True
    return False


def _file(path: str, kind: type[_T], tally: Tally) -> _T | None:
    return survived(whole_file(path, tally), kind, tally)


def _listed(directory: str) -> list[str]:
    """Ids rise with time."""
    try:
        return [f"{directory}/{name}" for name in sorted(os.listdir(directory)) if name.endswith(".json")]
    except FileNotFoundError:
        return []


def _storage(session_file: str) -> str:
    return session_file.rsplit("/", 3)[0]


def _stem(path: str) -> str:
    return os.path.basename(path).removesuffix(".json")
