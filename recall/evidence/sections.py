"""How runs, their fixes and sessions are drafted into a digest, and what of them matters most."""

from datetime import datetime
from itertools import pairwise

from ...core.ids import Ref
from ...core.records import Advice, Run, Session
from ...store.database import LISTED, Store, listed
from .. import history
from .digest import Draft, Section
from .excerpt import excerpt
from .failures import Scope, candidates, offered_fixes
from .tokens import MOST_BYTES_PER_TOKEN

MORE = "`mw show ID` prints the whole of one."
_MOST_FIXES, _MOST_LESSONS = 3, 5
# The least that a run's heading, fence and command take.
_TOKENS_OF_A_RUN = 50


def when(moment: datetime) -> str:
    return "time unknown" if moment.year == 1970 else f"{moment:%Y-%m-%d %H:%M} UTC"


def outcome(exit_code: int | None, status: str = "finished") -> str:
    return f"exit {'unknown' if exit_code is None else exit_code}" if status == "finished" else status


def add_run(
    draft: Draft,
    store: Store,
    run: Run,
    advice: Advice | None = None,
    *,
    rank: float = 0,
    reach: int | None = None,
    known_cwd: str | None = None,
) -> Section:
    """The command and its error come first, then the fix and lessons, then output within `reach` lines."""
    ref = Ref("command", run.id)
    facts = [str(ref), outcome(run.exit_code, run.status), when(run.started_at)]
    if advice and advice.seen > 1:
        facts.append(f"seen {advice.seen} times")
    if advice and advice.flaky:
        facts.append(f"{advice.flaky} went away with nothing changed")
    if run.capture_kind == "commands-only":
        facts.append("output not kept")
    section = draft.section(", ".join(facts), ref)
    draft.quote(section, "command", run.command, rank, command=True)
    if run.cwd != known_cwd:
        draft.quote(section, "directory", run.cwd, rank + 1)
    draft.quote(section, "from another machine", run.machine if run.from_elsewhere else None, rank)
    draft.quote(section, "host", run.host, rank)
    draft.quote(section, "agent", None if run.agent == "terminal" else run.agent, rank + 1)
    draft.quote(section, "notes", run.notes, rank + 2)
    error = store.value("SELECT line FROM failures WHERE run_id = ? AND rank = 0", run.id)
    draft.quote(section, "error", error, rank)
    if advice:
        # The advice may be about another of the run's errors than the main one.
        draft.quote(section, "known error", None if advice.error == error else advice.error, rank)
        _add_advice(draft, section, advice, rank, with_diffs=reach is None)
    reach = draft.budget // 2 if reach is None else reach
    if reach and run.original_bytes:
        lines, length = excerpt(store, run.id, rank + 2, reach, draft.redacted)
        # An error that was the whole output has been quoted already.
        if not (length == 1 and error and lines[0].text.strip() == error.strip()):
            section.extend(lines, length)
    return section


def _add_advice(draft: Draft, section: Section, advice: Advice, rank: float, *, with_diffs: bool) -> None:
    for order, fix in enumerate(offered_fixes(advice)[:_MOST_FIXES]):
        fix_rank = rank + 0.5 + 4 * order
        label = f"fix, worked {fix.worked} of {fix.tried} times{' in other projects' * fix.elsewhere}"
        label += " on another machine" * bool(fix.machine)
        draft.quote(section, label, fix.summary, fix_rank, command=True)
        for command in fix.commands if with_diffs else ():
            if command not in fix.summary:
                draft.quote(section, "fix ran", command, fix_rank + 1, command=True)
        for edit in fix.edits if with_diffs else ():
            draft.quote(section, "fix edited", edit.path, fix_rank + 3)
            draft.quote(section, "diff", edit.diff, fix_rank + 3)
    for order, lesson in enumerate(advice.lessons[:_MOST_LESSONS]):
        draft.quote(section, f"lesson {Ref('note', lesson.id)}", lesson.text, rank + 0.75 + 2 * order)


def add_session(draft: Draft, store: Store, session: Session, *, rank: float = 0) -> None:
    """Its runs in order. When they do not all fit, failures and the latest ones stay."""
    ref = Ref("session", session.id)
    facts = f"{ref}, {session.status}, {when(session.started_at)}, commands: {session.run_count}"
    section = draft.section(facts, ref)
    draft.quote(section, "directory", session.cwd or "unknown", rank)
    draft.quote(section, "from another machine", session.machine if session.from_elsewhere else None, rank)
    draft.quote(section, "notes", session.notes, rank)
    ranks, total = _ranked_runs(store, session.id, draft.budget // _TOKENS_OF_A_RUN)
    draft.skipped += total - len(ranks)
    runs = history.runs_where(store, f"WHERE runs.id {LISTED} ORDER BY runs.id", listed(ranks))
    may_all_fit = sum(run.stored_bytes for run in runs) <= draft.budget * MOST_BYTES_PER_TOKEN
    for run in runs:
        reach = draft.budget if may_all_fit else max(int(draft.budget / (2 + 4 * ranks[run.id])), 4)
        # It grows ever slower, so that old commands are worth more than ever longer logs of new ones.
        run_rank = rank + 0.5 + ranks[run.id] ** 0.5
        add_run(draft, store, run, rank=run_rank, reach=reach, known_cwd=session.cwd)


def _ranked_runs(store: Store, session_id: int, most: int) -> tuple[dict[int, float], int]:
    """The runs worth drafting, each with its place in line, and how many there are in all."""
    rows = store.rows(
        "SELECT id FROM runs WHERE session_id = ? AND NOT reads_memory ORDER BY id DESC", session_id
    )
    places = {run_id: float(age) for age, (run_id,) in enumerate(rows[:most])}
    # Each different error, at its latest, and the command after it, which is often the fix.
    latest: dict[object, int] = {}
    for each in candidates(store, Scope(session_id=session_id)):
        if each.has_failed:
            latest.setdefault(each.fingerprint or each.command, each.run_id)
    following = {earlier: later for (later,), (earlier,) in pairwise(rows)}
    for age, run_id in enumerate(latest.values()):
        for each, place in ((run_id, age / 2), (following.get(run_id, run_id), age / 2 + 4)):
            places[each] = min(places.get(each, place), place)
    return dict(sorted(places.items(), key=lambda entry: entry[1])[:most]), len(rows)
