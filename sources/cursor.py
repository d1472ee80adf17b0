"""Cursor: `projects/<directory>/agent-transcripts/`, and the editor's databases for usage."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from . import records
from .cursor_usage import read_usage
from .jsonl import Translator, read_lines
from .reader import DatabaseReader, homes
from .records import Header, Record, Tally, Turn
from .tool_arguments import tool_turn

_QUERY = re.compile(r"(?s)<user_query>\s*+(.*)</user_query>")
# Context that the client adds has tags such as <timestamp> and <attached_files>.
_ADDED = re.compile(r"(?s)\s*<(timestamp|rules|[a-z]+(?:_[a-z]+)+)>.*?</\1>\s*")
_PUNCTUATION = re.compile(r"[^A-Za-z0-9]+")


class Cursor(DatabaseReader):
    engine = "cursor"
    patterns = ("*/agent-transcripts/**/*.jsonl", "*/agent-transcripts/*.txt", "state.vscdb", "*/state.vscdb")

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        settings = (
            environment.get("XDG_CONFIG_HOME") or f"{home}/.config",
            f"{home}/Library/Application Support",
        )
        stores = [
            f"{path}/Cursor/User/{kind}Storage" for path in settings for kind in ("global", "workspace")
        ]
        return [
            *(f"{path}/projects" for path in homes(environment, "CURSOR_DATA_DIR", f"{home}/.cursor")),
            *stores,
        ]

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        if path.endswith(".vscdb"):
            yield from read_usage(path, cursor, tally)
        elif path.endswith(".txt"):
            # Nothing in them marks where reasoning ends.
            tally["transcripts in Cursor's older text format, skipped"] += 1
        else:
            yield from read_lines(_Transcript(path, tally), cursor)


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    name: str = ""
    input: Any = None


class _Message(msgspec.Struct, gc=False):
    content: str | list[_Block] = ""


class _Line(msgspec.Struct, gc=False):
    type: str = ""
    role: str = ""
    message: _Message | None = None


class _Transcript(Translator):
    def translate(self, line: bytes) -> Iterable[Record]:
        record = msgspec.json.decode(line, type=_Line)
        if record.role not in ("user", "assistant") or not record.message:
            self.tally[records.BOOKKEEPING if record.type == "turn_ended" else records.UNKNOWN] += 1
            return
        if not self.kept:
            self.keep("header")
            yield _header(self.path)
        content = record.message.content
        for number, block in enumerate([_Block("text", content)] if isinstance(content, str) else content):
            key = f"{os.path.basename(self.path)} {self.span[0]} {number}"
            if block.type == "tool_use":
                # No run: with no id it would double the hook's, and with no result it may never have run.
                yield tool_turn(key, block.name, block.input, None)
            elif block.type == "thinking":
                yield Turn(key, "reasoning", block.thinking or block.text)
            elif block.type != "text":
                self.tally[records.UNKNOWN] += 1
            elif text := (_typed if record.role == "user" else _answer)(block.text).strip():
                yield Turn(key, record.role, text)
            else:
                self.tally[records.BOOKKEEPING] += 1


def _typed(text: str) -> str:
    start = 0
    while not text.startswith("<user_query>", start) and (added := _ADDED.match(text, start)):
        start = added.end()
    query = _QUERY.search(text, start) or _QUERY.search(text)
    return query[1] if query else text[start:]


def _answer(text: str) -> str:
    """The mark stands in for reasoning."""
    return text.rstrip().removesuffix("[REDACTED]")


def _header(path: str) -> Header:
    project, _, rest = path.rpartition("/agent-transcripts/")
    *folders, name = rest.removesuffix(".jsonl").split("/")
    parent = folders[0] if "subagents" in folders[1:] else ""
    cwd, unmatched = _directory("/", _PUNCTUATION.sub("-", os.path.basename(project)).strip("-"))
    # If the directory is gone, the rules for what is left of its path still apply.
    cwd = "" if cwd == "/" else os.path.join(cwd, unmatched).rstrip("/")
    return Header(name, cwd, kind="subagent" if parent else "main", parent=parent)


def _directory(start: str, name: str) -> tuple[str, str]:
    """The folder's name is a path with hyphens for punctuation. The best real match, and what is left."""
    best = start, name
    with suppress(OSError):
        for child in sorted(os.listdir(start), key=lambda child: (len(child), child)) if name else ():
            spelled, path = _PUNCTUATION.sub("-", child).strip("-"), os.path.join(start, child)
            if spelled and f"{name}-".startswith(f"{spelled}-") and os.path.isdir(path):
                best = min(best, _directory(path, name[len(spelled) + 1 :]), key=lambda found: len(found[1]))
    return best
