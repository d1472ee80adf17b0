"""How decisions and traces look on a terminal."""

from typing import TYPE_CHECKING

from ...core.wording import counted, harmless
from ...recall.display import Display
from ..call import Call
from ..printing import print_rows

if TYPE_CHECKING:
    from ...knowledge.decisions.records import Decision
    from ...knowledge.decisions.tracing import Change, Trace

_MOST_FILES = 20


def print_list(call: Call, decisions: "list[Decision]", when_empty: str) -> None:
    from ...knowledge.decisions.summary import headline

    day = Display(call.caller).time
    rows = [
        (each.ref, day(each.created_at)[:10], each.repo_name or "", (each.commit or "")[:8], headline(each))
        for each in decisions
    ]
    print_rows(call, rows, when_empty)


def print_decision(call: Call, decision: "Decision", *, within_commit: bool = False) -> None:
    from ...knowledge.decisions.summary import HEADINGS, sections

    display, indent = Display(call.caller), "  " * within_commit
    state = f"{decision.state} by n:{decision.superseded_by}" if decision.superseded_by else decision.state
    facts = [decision.ref, state != "active" and state, display.time(decision.created_at)]
    if not within_commit:
        facts += [decision.repo_name, decision.branch, (decision.commit or "")[:8], decision.key]
    facts += [decision.author_name and f"by {decision.author_name}", decision.reason]
    call.print(indent + display.paint(harmless(" · ".join(fact for fact in facts if fact)), "dim"))
    shown = {HEADINGS[name]: value for name, value in sections(decision).items()}
    if decision.tags:
        shown["Tags"] = ", ".join(decision.tags)
    if decision.files and not within_commit:
        more = len(decision.files) - _MOST_FILES
        shown["Files"] = ", ".join(decision.files[:_MOST_FILES]) + f" and {more} more" * (more > 0)
    for heading, value in shown.items():
        text = f" {value}" if isinstance(value, str) else "".join(f"\n- {item}" for item in value)
        text = harmless(text, newline=f"\n{indent}    ")
        call.print(f"{indent}  {display.paint(f'{heading}:', 'bold')}{text}")


def print_trace(call: Call, trace: "Trace") -> None:
    lines = "-".join(str(line) for line in dict.fromkeys((trace.first_line, trace.last_line)) if line)
    call.print(Display(call.caller).paint(harmless(trace.path) + f":{lines}" * bool(lines), "bold"))
    if trace.uncommitted_lines:
        call.print(f"{counted(trace.uncommitted_lines, 'line')} changed here and not committed yet")
    for caveat in trace.caveats:
        call.print(caveat)
    for change in trace.changes:
        _print_change(call, change, trace.path)
    if trace.more_changes:
        call.print(f"\nand {counted(trace.more_changes, 'more commit')}; --limit N shows more")
    if trace.other_decisions:
        call.print("\nother decisions about this file:")
        print_list(call, trace.other_decisions, "")


def _print_change(call: Call, change: "Change", path: str) -> None:
    display, sha = Display(call.caller), change.commit[:8]
    facts = [display.time(change.authored_at), change.author, change.lines and counted(change.lines, "line")]
    facts.append(change.path != path and f"then {change.path}")
    about = display.paint(harmless(" · ".join(fact for fact in facts if fact)), "dim")
    call.print(f"\n{display.paint(sha, 'yellow')} {harmless(change.subject)}  {about}")
    for decision in change.decisions:
        print_decision(call, decision, within_commit=True)
    if not change.decisions:
        call.print(display.paint("  no decision was saved for it", "dim"))
    for failure in change.failures:
        label = "fixes" if failure.link == "edit" else "shortly before it"
        call.print(f"  {label}: c:{failure.run_id} $ {display.fit(failure.command, 34)}")
        call.print(f"    {display.paint(display.fit(failure.error, 4), 'red')}")
        if failure.fix:
            call.print(f"    gone after: {display.fit(failure.fix, 16)}")
    for chat in change.conversations:
        label = "written" if chat.link == "edit" else "committed"
        title = f", {harmless(chat.title)}" if chat.title else ""
        call.print(f"  {label} with {harmless(chat.engine)}{title}: mw chat {chat.turn_id}")
        if chat.request:
            call.print(f"    asked: {display.fit(chat.request, 11)}")
