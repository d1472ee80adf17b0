"""What differs between the sources of memories, as SQL on a row of the source's table."""

from typing import NamedTuple

from ..core.ids import Ref
from .visibility import VISIBLE_NOTE


class Source(NamedTuple):
    """Every table also has `id`, `status`, `cwd`, `project` and `machine`."""

    name: str
    table: str
    text_index: str
    created_at: str
    # What a person wrote, where tags are looked for.
    written: str
    agent: str = "'terminal'"
    command: str = "NULL"
    exit_code: str = "NULL"
    session_id: str = "NULL"
    main_error: str = "NULL"
    conversation_id: str = "NULL"
    # Apart from having an error in its output.
    ended_badly: str = "0"
    visible: str = "1"

    @property
    def first_id(self) -> int:
        return Ref(self.name, 0).memory_id

    @property
    def last_id(self) -> int:
        return self.first_id + RUNS.first_id - 1

    @property
    def failed(self) -> str:
        return f"({self.ended_badly} OR {self.main_error} IS NOT NULL)"


RUNS = Source(
    "command",
    "runs",
    "passage_index",
    created_at="runs.started_at",
    written="runs.notes",
    agent="runs.agent",
    command="runs.command",
    exit_code="runs.exit_code",
    session_id="runs.session_id",
    main_error="(SELECT fingerprint FROM failures AS own WHERE own.run_id = runs.id AND own.rank = 0)",
    ended_badly="(runs.exit_code != 0 OR runs.reported_failure)",
    visible="NOT runs.reads_memory",
)
NOTES = Source(
    "note",
    "notes",
    "note_index",
    created_at="notes.created_at",
    written="notes.text",
    agent="iif(notes.author_kind = 'agent', coalesce(notes.author_name, 'agent'), 'terminal')",
    session_id="notes.session_id",
    visible=VISIBLE_NOTE,
)
SESSIONS = Source(
    "session",
    "sessions",
    "note_index",
    created_at="sessions.started_at",
    written="sessions.notes",
    session_id="sessions.id",
)
TURNS = Source(
    "conversation",
    "turns",
    "chat_index",
    created_at="turns.created_at",
    written="''",
    agent="turns.engine",
    conversation_id="turns.conversation_id",
)
DOCUMENTS = Source(
    "document",
    "documents",
    "chat_index",
    created_at="documents.created_at",
    written="''",
    agent="documents.engine",
)
SOURCES = {source.name: source for source in (RUNS, NOTES, SESSIONS, TURNS, DOCUMENTS)}


def source_of(memory_id: int) -> Source:
    return SOURCES[Ref.of(memory_id).source]
