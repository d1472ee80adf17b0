"""mw recall."""

from typing import TYPE_CHECKING

import click

from ..core.wording import harmless
from ..recall.display import Display
from .call import Call, json_option
from .options import limit_option

if TYPE_CHECKING:
    from ..recall.fixes.outcomes import GivenHint

_RECORD_BYTES = 1000
_LABEL_WIDTH = 10
_OUTCOMES = {"passed": "passed", "moved on": "got past the error", "same": "had the same error"}


@click.command(epilog="Example: mw recall --limit 5")
@limit_option(20)
@json_option
@click.pass_obj
def recall(call: Call, limit: int, as_json: bool) -> None:
    """List the hints given to agents and at prompts, newest first, and whether they helped."""
    from ..recall.fixes.outcomes import given_hints

    call.expect(limit * _RECORD_BYTES)
    hints, display = given_hints(call.current_store(), limit), Display(call.caller)
    if as_json:
        return call.print_json(hints)
    if not hints:
        return call.warn("no hints yet; one is given when an error with a fix or a lesson returns")
    return call.print("\n\n".join(_described(display, hint) for hint in hints))


def _described(display: Display, hint: "GivenHint") -> str:
    heading = f"c:{hint.run_id}  {display.time(hint.started_at)}  {harmless(hint.agent)}  "
    fix = hint.fix and f"{hint.fix}  (from c:{hint.evidence_run_id})"
    lesson = hint.lesson and f"n:{hint.lesson.id} {hint.lesson.text}"
    facts = {"error": hint.error, "fix": fix, "lesson": lesson}
    if not fix and not lesson:
        facts["hint"] = "what it offered has since been removed"
    lines = [display.paint(heading, "dim") + display.paint(display.fit(hint.command, len(heading)), "bold")]
    lines += (
        f"  {label}".ljust(_LABEL_WIDTH) + display.fit(text, _LABEL_WIDTH)
        for label, text in facts.items()
        if text
    )
    return "\n".join([*lines, "  result".ljust(_LABEL_WIDTH) + _result(display, hint)])


def _result(display: Display, hint: "GivenHint") -> str:
    if hint.outcome is None:
        return display.paint("not retried", "dim")
    retry = f"c:{hint.retry_run_id} {_OUTCOMES[hint.outcome]}"
    if hint.followed:
        verdict = display.paint("helped", "green") if hint.helped else display.paint("did not help", "red")
        return f"followed, and it {verdict}: {retry}"
    return retry if hint.followed is None else f"not followed: {retry}"
