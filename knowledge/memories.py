"""What links, feedback and flags need to know of a memory, whatever its source."""

from ..core import styled
from ..core.errors import NotFoundError
from ..core.ids import Ref
from ..recall import history
from ..store import passages
from ..store.database import Store
from ..store.sources import SOURCES
from ..store.visibility import NOTE_STATE

_SUMMARY_LENGTH = 200
_MOST_OUTPUT = 1 << 20
# The words that stand for a row of each source.
_SUMMARIES = {
    "command": "command",
    "session": "iif(notes = '', coalesce(cwd, ''), notes)",
    "conversation": "engine || ', ' || coalesce(tool, role)",
    "document": "path",
    "note": f"iif({NOTE_STATE} = 'active', '', '(' || {NOTE_STATE} || ') ') || text",
}


def uid_of(store: Store, ref: Ref) -> str:
    """Raises if there is no such memory."""
    return _select(store, ref, "uid")


def summary(store: Store, ref: Ref) -> str:
    return _select(store, ref, f"substr({_SUMMARIES[ref.source]}, 1, {_SUMMARY_LENGTH})")


def text_of(store: Store, ref: Ref) -> str:
    """A note's text, a command with the start of its output, or a session's notes and commands."""
    if ref.source == "command":
        run, output = history.run(store, ref.row), bytearray()
        for piece in history.output(store, run.id):
            output += styled.plain(piece)
            if len(output) > _MOST_OUTPUT:
                break
        return "\n".join((run.command, run.notes, output.decode(errors="replace")))
    if ref.source == "session":
        commands = (run.command for run in history.runs_of(store, ref.row))
        return "\n".join((history.session(store, ref.row).notes, *commands))
    if ref.source == "note":
        return _select(store, ref, "text")
    return summary(store, ref) + "\n" + passages.plain_text(store, ref.memory_id).decode(errors="replace")


def _select(store: Store, ref: Ref, column: str) -> str:
    if row := store.row(f"SELECT {column} FROM {SOURCES[ref.source].table} WHERE id = ?", ref.row):
        return row[0]
    raise NotFoundError(f"there is no {ref.source} {ref}; `mw search` shows ids")
