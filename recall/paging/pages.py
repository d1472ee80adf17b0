"""A page as text for a language model, fenced as a digest is."""

from ...core.ids import Ref
from ...store.database import Store
from ..evidence import digest
from ..evidence.digest import Draft, Section
from ..evidence.sections import outcome, when
from .reading import Page, Part, Stretch

# A page is bounded already, and its cursor counts on every line being shown.
_NO_LIMIT = 1_000_000


def page_text(store: Store, page: Page) -> str:
    draft = Draft(store.data, _NO_LIMIT)
    if page.note is not None:
        draft.quote(draft.section(str(page.subject)), "", page.note, 0)
        return draft.finish(f"Note {page.subject}").text
    for part in page.parts:
        _add_part(draft, part, with_cursor=page.subject is None and part.run.status == "running")
    if page.subject is None:
        return draft.finish("Running and latest commands", _overview_opening(page)).text
    return draft.finish(f"Output of {page.subject}", _opening(page)).text


def _overview_opening(page: Page) -> str:
    if not page.parts:
        return "Nothing is recorded yet. The user can record a terminal by running `mw` in it."
    running = sum(part.run.status == "running" for part in page.parts) + len(page.others)
    others = ", ".join(str(Ref("command", each)) for each in page.others)
    return (
        f"Running in recorded terminals: {running or 'none'}."
        + f" Not shown: {others}." * bool(others)
        + " Pass an id for more lines, or later a cursor for only what is new."
    )


def _opening(page: Page) -> str:
    if page.has_more:
        return f"There is more. Read on with cursor `{page.cursor}`."
    nothing = "" if any(part.stretches for part in page.parts) else "There are no further lines. "
    if page.cursor:
        return f"{nothing}It is still running. For only what is new, call again with cursor `{page.cursor}`."
    return f"{nothing}It has ended."


def _add_part(draft: Draft, part: Part, *, with_cursor: bool) -> None:
    run = part.run
    facts = [str(Ref("command", run.id)), outcome(run.exit_code, run.status)]
    facts.append(f"started {when(run.started_at)}")
    if run.session_id:
        facts.append(f"in {Ref('session', run.session_id)}")
    if run.capture_kind == "commands-only" or (run.original_bytes and not run.stored_bytes):
        facts.append("output not kept")
    elif run.full_screen:
        facts.append("its full-screen display is not kept")
    named = any(each.stream == "stderr" for each in part.stretches)
    for each in part.stretches:
        span = f"lines {each.lines[0].number}-{each.lines[-1].number} of {each.last}"
        facts.append(f"{each.stream} {span}" if named else span)
    if with_cursor:
        facts.append(f"cursor `{part.cursor}`")
    section = draft.section(", ".join(facts))
    draft.quote(section, "command", part.command.strip() or "(none)", 0, command=True)
    draft.quote(section, "directory", part.cwd, 0)
    draft.quote(section, "from another machine", run.machine if run.from_elsewhere else None, 0)
    draft.quote(section, "host", run.host, 0)
    draft.quote(section, "agent", None if run.agent == "terminal" else run.agent, 0)
    for each in part.stretches:
        _add_lines(section, each)


def _add_lines(section: Section, stretch: Stretch) -> None:
    rows, prefix = [], "stderr " * (stretch.stream == "stderr")
    for line in stretch.lines:
        if line.lost_bytes:
            rows.append(("gap", f"{line.lost_bytes} bytes were not kept"))
        rows.append((f"{prefix}{line.number}", line.text))
    section.extend((digest.Line(0, at, text, label) for at, (label, text) in enumerate(rows)), len(rows))
