"""What fixed an error, in words for a terminal."""

from collections.abc import Iterator

from ..core.records import Advice, Fix
from ..core.wording import counted, harmless
from .display import Display, shortened

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "dim"}
_LONGEST_MACHINE = 60


def how_often(fix: Fix) -> str:
    return ("once" if fix.tried == 1 else f"{fix.worked} of {fix.tried} times") + on_machine(fix)


def on_machine(fix: Fix) -> str:
    # A colon could read as the marker before a command.
    return f" on {shortened(fix.machine, _LONGEST_MACHINE).replace(':', ' ')}" if fix.machine else ""


def advice_lines(display: Display, advice: Advice) -> Iterator[str]:
    yield f"  {display.paint(harmless(advice.error), 'red')}"
    others = ", ".join(f"c:{each}" for each in advice.similar_run_ids)
    facts = [f"seen {advice.seen} times, also in {others}" if others else "seen once"]
    facts += [f"went away by itself {counted(advice.flaky, 'time')}, so it may be flaky"] * bool(advice.flaky)
    yield display.paint("  " + "; ".join(facts + ["muted"] * advice.muted), "dim")
    for lesson in advice.lessons:
        yield (
            f"\n{display.paint(f'Lesson n:{lesson.id}', 'bold')}\n  " + harmless(lesson.text, newline="\n  ")
        )
    for each in advice.fixes:
        yield from _fix_lines(display, each)
    if not advice.fixes:
        yield "\nNo fix recorded yet."


def _fix_lines(display: Display, fix: Fix) -> Iterator[str]:
    title = "Doubtful fix" if fix.standing == "historical" else f"{fix.standing.capitalize()} fix"
    by = f" by {harmless(fix.agent)}" if fix.agent != "terminal" else ""
    when = f"last on {display.time(fix.last_worked_at)}{by} in {display.path(fix.cwd)}"
    yield f"\n{display.paint(title, 'bold')}: worked {how_often(fix)}, {when}"
    if fix.similar_error:
        yield f"  for a similar error: {harmless(fix.similar_error)}"
    for command in fix.commands:
        yield "  $ " + harmless(command, newline="\n    ")
    for edit in fix.edits:
        for line in (
            edit.diff.removesuffix("\n").split("\n")
            if edit.diff
            else [f"{edit.path} was edited; no diff was kept"]
        ):
            colour = _DIFF_COLOURS.get(line[:1])
            shown = harmless(line.expandtabs(4))
            yield f"  {display.paint(shown, colour) if colour else shown}"
    steps = "".join(f", c:{each}" for each in fix.step_run_ids if each != fix.retry_run_id)
    yield (
        display.paint(
            f"  evidence: c:{fix.failed_run_id} failed{steps}, c:{fix.retry_run_id} got past it", "dim"
        )
    )
