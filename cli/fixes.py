"""mw fix and hint."""

import click
import msgspec

from ..core.errors import MwError, UsageError
from ..core.ids import Ref
from ..core.records import Advice, Fix
from .call import Call, json_option
from .consent import counted
from .display import Display, harmless
from .hints import contract_line, how_often

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "dim"}


@click.command(
    epilog="Examples: mw fix, mw fix c:12 --mute. `mw config set fixes.hints false` ends all hints."
)
@click.argument("name", required=False, metavar="[ID]")
@click.option("--mute/--unmute", default=None, help="Give no more hints for its errors, or give them again.")
@json_option
@click.pass_obj
def fix(call: Call, name: str | None, mute: bool | None, as_json: bool) -> None:
    """Show what fixed the latest error before, or a given command's. Nothing is run."""
    from ..recall import history
    from ..recall.fixes import advice_for_run, lookup

    ref, store = name and Ref.parse(name, "command"), call.current_store()
    if ref and ref.source != "command":
        raise UsageError(f"{ref} is a {ref.source}; this takes a command's id, like c:12")
    run = history.run(
        store, ref.row if ref else lookup.latest_failure(store, call.caller.session, call.caller.cwd)
    )
    if mute is not None:
        lines = lookup.set_muted(store, run.id, muted=mute)
        if as_json:
            return call.print_json({"muted": mute, "errors": lines})
        return call.print("\n".join(f"{'muted' if mute else 'unmuted'}: {harmless(line)}" for line in lines))
    advice = advice_for_run(store, run.id)
    if advice is None:
        raise MwError(f"no error was found in c:{run.id}")
    if as_json:
        return call.print_json({"run_id": run.id} | msgspec.structs.asdict(advice))
    display = Display(call.caller)
    call.print(f"{display.command(run)}  {display.paint(f'c:{run.id} · {display.path(run.cwd)}', 'dim')}")
    _print_advice(call, advice)
    return None


@click.command(
    context_settings={"ignore_unknown_options": True}, epilog="Example: mw hint -- \"No module named 'yaml'\""
)
@click.argument("words", nargs=-1, metavar="LINE")
@json_option
@click.pass_obj
def hint(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Say in one line whether an error has been seen, and what fixed it. Prints nothing for a new one."""
    from ..recall.fixes.lookup import advice_for_text

    if not (line := " ".join(words).strip()):
        raise MwError("hint needs a line of the error")
    advice = advice_for_text(call.current_store(), line, call.caller.cwd)
    if as_json:
        call.print_json(advice)
    elif advice and advice.seen:
        call.print(contract_line(advice))


def _print_advice(call: Call, advice: Advice) -> None:
    display = Display(call.caller)
    call.print(f"  {display.paint(harmless(advice.error), 'red')}")
    others = ", ".join(f"c:{each}" for each in advice.similar_run_ids)
    facts = [f"seen {advice.seen} times, also in {others}" if others else "seen once"]
    facts += [f"went away by itself {counted(advice.flaky, 'time')}, so it may be flaky"] * bool(advice.flaky)
    call.print(display.paint("  " + "; ".join(facts + ["muted"] * advice.muted), "dim"))
    for lesson in advice.lessons:
        call.print(
            f"\n{display.paint(f'Lesson n:{lesson.id}', 'bold')}\n  " + harmless(lesson.text, newline="\n  ")
        )
    for each in advice.fixes:
        _print_fix(call, each)
    if not advice.fixes:
        call.print("\nNo fix recorded yet.")


def _print_fix(call: Call, fix: Fix) -> None:
    display = Display(call.caller)
    title = "Doubtful fix" if fix.standing == "historical" else f"{fix.standing.capitalize()} fix"
    by = f" by {harmless(fix.agent)}" if fix.agent != "terminal" else ""
    when = f"last on {display.time(fix.last_worked_at)}{by} in {display.path(fix.cwd)}"
    call.print(f"\n{display.paint(title, 'bold')}: worked {how_often(fix)}, {when}")
    if fix.similar_error:
        call.print(f"  for a similar error: {harmless(fix.similar_error)}")
    for command in fix.commands:
        call.print("  $ " + harmless(command, newline="\n    "))
    for edit in fix.edits:
        for line in (
            edit.diff.removesuffix("\n").split("\n")
            if edit.diff
            else [f"{edit.path} was edited; no diff was kept"]
        ):
            colour = _DIFF_COLOURS.get(line[:1])
            shown = harmless(line.expandtabs(4))
            call.print(f"  {display.paint(shown, colour) if colour else shown}")
    steps = "".join(f", c:{each}" for each in fix.step_run_ids if each != fix.retry_run_id)
    call.print(
        display.paint(
            f"  evidence: c:{fix.failed_run_id} failed{steps}, c:{fix.retry_run_id} got past it", "dim"
        )
    )
