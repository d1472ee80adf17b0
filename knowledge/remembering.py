"""Adding a note. Every interface does it through `add_note`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import msgspec

from ..core.errors import MwError, UsageError
from ..core.ids import Ref
from ..core.records import Run
from ..ingest import saving
from ..ingest.policy import configured, project_in
from ..ingest.repository import find_repository
from ..recall import history
from ..store import passages
from ..store.database import Store
from . import duplicates, links, notes
from .notes import Note
from .writing import Writer, require_short, writing

_LONGEST_TTL_MS = 100 * 365 * 86_400_000


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """Who writes a note, and where."""

    cwd: str = ""
    # The uid of the recorded terminal.
    session: str | None = None
    # The agent's name; None for a person.
    agent: str | None = None
    # An agent that may run commands could approve its own note, so there is no use in holding it back.
    in_shell: bool = False


class DuplicateError(MwError):
    def __init__(self, existing: Note) -> None:
        start = existing.text[:80] + "…" * (len(existing.text) > 80)
        super().__init__(f'not saved, since n:{existing.id} says nearly the same: "{start}"')
        self.existing = existing


def add_note(
    store: Store,
    text: str,
    origin: Origin,
    *,
    kind: str = "lesson",
    details: Mapping[str, Any] | None = None,
    ttl_ms: int | None = None,
    for_run: int | None = None,
    force: bool = False,
) -> Note:
    """`for_run` is a failed run that the note fixes. `force` saves a near-duplicate too."""
    if ttl_ms is not None and not 0 < ttl_ms <= _LONGEST_TTL_MS:
        raise UsageError("a ttl must be above zero and at most 100y")
    with writing_notes(store, origin) as writer:
        text = writer.text(text, "the text", required=True)
        failed = None if for_run is None else _failed_run(store, for_run)
        if not force and (twin := duplicates.near_duplicate(store, text)):
            raise DuplicateError(notes.note(store, twin))
        expires_at = ttl_ms and writer.now + ttl_ms
        note_id = insert_note(store, writer, text, origin, kind, details, failed, expires_at=expires_at)
        if failed:
            links.add_link(store, writer, Ref("command", failed.id), Ref("note", note_id), links.FIXED_BY)
        return notes.note(store, note_id)


@contextmanager
def writing_notes(store: Store, origin: Origin) -> Iterator[Writer]:
    """One transaction, for a kind of note that has more to write than `add_note` does."""
    with writing(store) as writer:
        writer.require_capture(origin.cwd)
        yield writer
    # They are saved and can be found even if this fails.
    with suppress(MwError, OSError):
        passages.index_waiting(store, saving.INDEX_BYTES)


def insert_note(
    store: Store,
    writer: Writer,
    text: str,
    origin: Origin,
    kind: str,
    details: Mapping[str, Any] | None = None,
    failed: Run | None = None,
    **columns: Any,
) -> int:
    """The text has been through `writer.text`. `columns` take the place of the usual values."""
    require_short(encoded := msgspec.json.encode(details or {}), "the details")
    writer.foresee(texts := texts_in(details))
    if any(writer.text(each, "a detail") != each for each in texts):
        encoded = msgspec.json.encode(_redacted(writer, details))
    usual = {
        "kind": kind,
        "text": text,
        "details": encoded.decode(),
        "author_kind": "human" if origin.agent is None else "agent",
        "author_name": writer.text(origin.agent or "", "the agent's name") or None,
        "review": "pending" if needs_review(store, origin) else "approved",
        "status": "active",
        "valid_from": writer.now,
    }
    is_from_nowhere = not (origin.cwd or origin.session or failed)
    place = {"project": project_in(text)} if is_from_nowhere else _place(store, writer, text, origin, failed)
    return writer.add_note(usual | place | columns)


def project_of(store: Store, origin: Origin) -> str | None:
    """The session's project, or else the repository's name. It is not redacted."""
    session_id = history.session_id_of(store, origin.session or "")
    chosen = project_in(history.session(store, session_id).notes) if session_id else None
    return chosen or ((found := find_repository(origin.cwd)) and found.name)


def needs_review(store: Store, origin: Origin) -> bool:
    if origin.agent is None or origin.in_shell:
        return False
    chosen = os.environ.get("MEMORYWHALE_REVIEW_AGENT_MEMORIES", "").strip().lower()
    if not chosen:
        return configured(store.data)[0].review_agent_memories
    # Only a clear no turns review off.
    return chosen not in ("0", "false", "no", "off")


def _failed_run(store: Store, run_id: int) -> Run:
    run = history.run(store, run_id)
    if run.exit_code == 0 and not store.row("SELECT 1 FROM failures WHERE run_id = ?", run_id):
        raise MwError(f"c:{run_id} did not fail; `mw history --failed` lists the commands that did")
    return run


def _place(store: Store, writer: Writer, text: str, origin: Origin, failed: Run | None) -> dict[str, Any]:
    """The columns that say where a note came from. One about a failure belongs where that happened."""
    session_id = history.session_id_of(store, origin.session or "")
    if failed:
        run_id, cwd, project = failed.id, failed.cwd, failed.project
        repository = failed.repository and failed.repository.id
    else:
        run_id = store.value(
            "SELECT id FROM runs WHERE session_id = ? AND status != 'running' AND NOT reads_memory"
            " ORDER BY id DESC LIMIT 1",
            session_id,
        )
        redacted, found = writer.policy.field, find_repository(origin.cwd)
        cwd, repository = redacted(origin.cwd) or None, found and redacted(found.id)
        project = redacted(project_of(store, origin) or "") or None
    place = {"cwd": cwd, "project": project_in(text) or project, "repository": repository}
    return place | {"run_id": run_id, "session_id": session_id}


def texts_in(value: Any) -> list[str]:
    """At any depth, without the keys."""
    found, values = [], [value]
    for each in values:
        if isinstance(each, str):
            found.append(each)
        elif isinstance(each, (list, tuple)):
            values += each
        elif each and not isinstance(each, int) and isinstance(each, Mapping):
            values += each.values()
    return found


def _redacted(writer: Writer, value: Any) -> Any:
    """The keys are the kind's own field names, and stay as they are."""
    match value:
        case str():
            return writer.text(value, "a detail")
        case Mapping():
            return {key: _redacted(writer, each) for key, each in value.items()}
        case list() | tuple():
            return [_redacted(writer, each) for each in value]
    return value
