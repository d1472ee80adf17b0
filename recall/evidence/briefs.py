"""The digests of the store: recent failures, one failure, a session, and a prompt for a chat."""

from ...core.errors import MwError
from ...core.ids import Ref
from ...core.records import moment
from ...store.database import Store
from ...store.visibility import VISIBLE_LESSON
from .. import history
from .digest import Digest, Draft, visible
from .failures import EVERYWHERE, Failure, Scope, failure_of, recent_errors
from .sections import MORE, add_run, add_session, when

_LINES_AROUND_A_LISTED_ERROR = 3
_MOST_SIMILAR_RUNS = 3
_USUAL_QUESTION = "Why did this fail, and how do I fix it?"


def context(store: Store, scope: Scope = EVERYWHERE, *, limit: int = 8, budget: int) -> Digest:
    """Recent failures with their fixes, then lessons and sessions: up to `limit` of each."""
    draft = Draft(store.data, budget)
    with store.reading():
        failures = recent_errors(store, scope, limit=limit)
        _list_failures(draft, store, failures)
        quoted = {lesson.text for each in failures if each.advice for lesson in each.advice.lessons}
        _list_notes(draft, store, scope, limit, quoted)
        _list_sessions(draft, store, scope, limit)
    return draft.finish("Recent terminal memory", "" if failures else "No failures are recorded.", more=MORE)


def failures_digest(store: Store, failures: list[Failure], *, title: str, budget: int) -> Digest:
    """For what `recent_errors` or `similar_failures` found. The title must not hold captured text."""
    draft = Draft(store.data, budget)
    with store.reading():
        _list_failures(draft, store, failures)
    return draft.finish(title, "" if failures else "None are recorded.", more=MORE)


def failure_digest(store: Store, failure: Failure | None, *, budget: int) -> Digest:
    """One failure in depth, with its fixes, lessons and earlier occurrences."""
    draft = Draft(store.data, budget)
    if failure:
        with store.reading():
            _add_failure(draft, store, failure)
    return draft.finish("The last failure", "" if failure else "No failures are recorded.", more=MORE)


def transcript(store: Store, ref: Ref, *, budget: int) -> Digest:
    """A session, or one command."""
    draft = Draft(store.data, budget)
    with store.reading():
        add_memory(draft, store, ref)
    return draft.finish(f"Terminal {ref.source} {ref}", more=MORE)


def prompt(
    store: Store, question: str, failure: Failure | None, session_id: int | None, *, budget: int
) -> Digest:
    """A question for a chat, with the evidence for it."""
    draft = Draft(store.data, budget)
    with store.reading():
        if failure:
            _add_failure(draft, store, failure)
        if session_id is not None:
            add_session(draft, store, history.session(store, session_id), rank=4 if failure else 0)
    asked = "\n".join(map(visible, draft.redacted(question).strip().splitlines()))
    usual = _USUAL_QUESTION if failure else "What happened in this session, and what should I do next?"
    return draft.finish("Help me with this, from my terminal", asked or usual)


def add_memory(draft: Draft, store: Store, ref: Ref) -> None:
    if ref.source == "session":
        add_session(draft, store, history.session(store, ref.row))
    elif ref.source == "command":
        failure = failure_of(store, ref.row)
        add_run(draft, store, failure.run, failure.advice)
    else:
        raise MwError(f"{ref} is a {ref.source}; this takes a session or a command")


def _add_failure(draft: Draft, store: Store, failure: Failure) -> None:
    add_run(draft, store, failure.run, failure.advice)
    similar = failure.advice.similar_run_ids if failure.advice else []
    for order, run_id in enumerate(similar[:_MOST_SIMILAR_RUNS]):
        section = add_run(draft, store, history.run(store, run_id), rank=8 + 2 * order, reach=0)
        section.heading = f"The same error in {section.heading}"


def _list_failures(draft: Draft, store: Store, failures: list[Failure]) -> None:
    for order, each in enumerate(failures):
        add_run(draft, store, each.run, each.advice, rank=order / 4, reach=_LINES_AROUND_A_LISTED_ERROR)


def _list_notes(draft: Draft, store: Store, scope: Scope, limit: int, quoted: set[str]) -> None:
    """A note of no project holds in all of them, and comes after a project's own."""
    in_project, values = Scope(project=scope.project).sql("notes")
    newest = f"SELECT id, text FROM notes WHERE {VISIBLE_LESSON} AND {{}}"
    newest += " ORDER BY created_at DESC, id DESC LIMIT ?"
    rows = store.rows(newest.format(in_project), *values, limit)
    if scope.project is not None:
        rows += store.rows(newest.format("project COLLATE NOCASE IS NULL"), limit - len(rows))
    if rows := [(note_id, text) for note_id, text in rows if text not in quoted]:
        section = draft.section("Lessons, newest first")
        for order, (note_id, text) in enumerate(rows):
            draft.quote(section, str(Ref("note", note_id)), text, 1 + order / 4)


def _list_sessions(draft: Draft, store: Store, scope: Scope, limit: int) -> None:
    where, values = Scope(scope.project, scope.machine).sql("sessions")
    rows = store.rows(
        f"SELECT id, started_at, notes, cwd, machine IN other_machines FROM sessions"
        f" WHERE {where} ORDER BY started_at DESC LIMIT ?",
        *(*values, limit),
    )
    if rows and (scope.agent or "terminal").lower() == "terminal":
        section = draft.section("Sessions, newest first")
        for order, (session_id, started_at, notes, cwd, is_far) in enumerate(rows):
            label = f"{Ref('session', session_id)}, {when(moment(started_at))}"
            label += ", on another machine" * is_far
            draft.quote(section, label, notes or cwd or "no notes", 4 + order / 2)
