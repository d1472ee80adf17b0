"""Which table each kind of record is a row of, and how its fields become columns."""

from functools import cached_property
from typing import Any, NamedTuple

from ...store import sources
from .records import Conversation, Document, Feedback, Link, Note, Run, Session, Turn, Usage

JSON_FIELDS = ("argv", "stage_exit_codes", "details")


class Reference(NamedTuple):
    field: str
    column: str
    table: str
    # Whether the row goes when its target is removed.
    cascades: bool = False


class Table:
    def __init__(
        self,
        shape: Any,
        name: str,
        source: sources.Source | None = None,
        references: tuple[Reference, ...] = (),
        *,
        elsewhere: tuple[str, ...] = (),
    ) -> None:
        """`elsewhere` names the fields that other tables hold."""
        self.shape, self.name, self.references = shape, name, references
        # What makes a row's id a memory id.
        self.first_id = source.first_id if source else 0
        self._elsewhere = {"passages", *elsewhere, *(each.field for each in references)}

    @cached_property
    def columns(self) -> list[str]:
        """Those that have a field of the same name."""
        return [name for name in self.shape.__struct_fields__ if name not in self._elsewhere]


_IN_CONVERSATION = Reference("conversation", "conversation_id", "conversations", True)
# Targets come before what refers to them.
_ALL = (
    Table(Session, "sessions", sources.SESSIONS),
    Table(
        Run,
        "runs",
        sources.RUNS,
        (
            Reference("session", "session_id", "sessions", True),
            Reference("parent", "parent_id", "runs", True),
        ),
        elsewhere=("repository", "errors", "is_retry", "edits"),
    ),
    Table(Conversation, "conversations"),
    Table(
        Turn,
        "turns",
        sources.TURNS,
        (_IN_CONVERSATION, Reference("run", "run_id", "runs", True)),
        elsewhere=("native_id",),
    ),
    Table(Usage, "usage", None, (_IN_CONVERSATION,), elsewhere=("native_id", "engine", "project")),
    Table(Document, "documents", sources.DOCUMENTS),
    Table(
        Note,
        "notes",
        sources.NOTES,
        (
            Reference("run", "run_id", "runs"),
            Reference("session", "session_id", "sessions"),
            Reference("superseded_by", "superseded_by", "notes"),
        ),
    ),
    Table(Link, "links", elsewhere=("start", "end", "project")),
    Table(Feedback, "feedback", elsewhere=("memory", "project")),
)
TABLES: dict[type, Table] = {table.shape: table for table in _ALL}
NAMED = {table.name: table for table in _ALL}
MEMORIES = [table for table in _ALL if table.first_id]
EDIT_REFERENCES = (Reference("run", "run_id", "runs", True), Reference("turn", "turn_id", "turns", True))
# The fields of links and feedback that are memory ids in their row.
ENDS: dict[type, dict[str, str]] = {
    Link: {"start": "from_id", "end": "to_id"},
    Feedback: {"memory": "memory_id"},
}
