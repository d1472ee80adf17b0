"""A bundle's Markdown. Headings hold only our own words and times, and all the rest is inside fences."""

import time
from typing import Any

from ..core import styled
from ..sync.changes.records import Conversation, Document, Note, Record, Run, Session, Turn
from .notes.markdown import fenced

_HEADINGS = {
    Session: "Session",
    Run: "Command",
    Note: "Note",
    Conversation: "Conversation",
    Turn: "Turn",
    Document: "Document",
}
_FACTS = ("kind", "title", "role", "tool", "engine", "path", "project", "machine", "host", "cwd", "shell")
_FACTS += ("status", "review", "exit_code", "author_name", "notes")


def as_markdown(records: list[Record]) -> str:
    shown = [record for record in records if type(record) in _HEADINGS]
    return "".join(map(_section, sorted(shown, key=_seconds)))


def _seconds(record: Any) -> float:
    return (record.started_at if hasattr(record, "started_at") else record.created_at) / 1000


def _section(record: Any) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(_seconds(record)))
    facts = (
        f"{name}: {value}" for name in _FACTS if (value := getattr(record, name, None)) not in (None, "")
    )
    blocks = ["\n".join(facts), _text(record)]
    blocks += (f"{edit.path}\n{edit.diff}" for edit in getattr(record, "edits", ()) if edit.diff)
    return (
        f"\n## {_HEADINGS[type(record)]}, {when} UTC\n\n"
        + "\n\n".join(map(fenced, filter(None, blocks)))
        + "\n"
    )


def _text(record: Any) -> str:
    if isinstance(record, Note):
        return record.text
    pieces, stream, end = [f"$ {record.command}\n"] if isinstance(record, Run) else [], 0, 0
    for passage in getattr(record, "passages", ()):
        if passage.stream != stream:
            stream, end = passage.stream, 0
            pieces.append("" if "".join(pieces[-2:]).endswith("\n") else "\n")
        if passage.position > end:
            pieces.append(f"[{passage.position - end} bytes are not stored]\n")
        pieces.append(styled.plain(passage.text.encode()).decode())
        end = passage.position + passage.size
    return "".join(pieces)
