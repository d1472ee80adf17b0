"""mw git-fix."""

import click

from ...core.ids import Ref
from ...core.wording import counted, harmless, some_of
from ...recall.advice_text import on_machine
from ...recall.display import Display
from ..arguments import row
from ..call import Call, json_option


@click.command("git-fix", epilog="Example: mw git-fix")
@click.argument("run_id", required=False, metavar="[ID]")
@json_option
@click.pass_obj
def git_fix(call: Call, run_id: str | None, as_json: bool) -> None:
    """Explain the last failed git command, and print the fix. Nothing is run."""
    from ...recall.evidence.git_fix import diagnose

    chosen = None if run_id is None else row(run_id, "command")
    found = diagnose(call.current_store(), chosen, terminal=call.caller.session)
    display = Display(call.caller)
    if as_json:
        return call.print_json(found)
    if not found:
        return call.warn("no failed git commands")
    run, earlier = found.run, found.earlier_run_ids
    call.print(display.command(run))
    if found.error:
        call.print(display.paint(harmless(found.error), "red"))
    call.print(
        display.ending(run)
        + display.paint(f" · {display.time(run.started_at)} · {display.path(run.cwd)}", "dim")
    )
    if found.recognized:
        call.print(f"\nWhat: {found.what}\nWhy:  {found.why}\nFix:")
        call.print("".join(f"  {step}\n" for step in found.steps))
    elif run.stored_bytes:
        call.print(f"\nmw didn't recognize this failure. `mw ask --run {run.id}` makes a prompt of it.")
    else:
        call.print("\nmw didn't recognize this failure, since no output of it is stored.")
    if earlier:
        call.print(
            f"Seen before: {counted(len(earlier), 'time')}{some_of([f'c:{each}' for each in earlier])}"
        )
    elif found.recognized or found.error:
        call.print("Not seen before.")
    for fix in found.fixes[:3]:
        call.print(f"Worked {fix.worked} of {fix.tried} times{on_machine(fix)}: {harmless(fix.summary)}")
    for lesson in found.lessons:
        call.print(f"Lesson {Ref('note', lesson.id)}: {harmless(lesson.text)}")
    return None
