"""mw timeline."""

import click

from ...core.errors import UsageError
from ...recall.display import Display, marked
from ..call import Call, json_option
from ..options import limit_option

_KINDS = ("session", "command", "note")
# Roughly what one event takes to print.
_EVENT_BYTES = 300


@click.command(epilog="Example: mw timeline --project demo --after 2026-01-01 --type command")
@click.option("--project", metavar="NAME", help="Only this project.")
@click.option("--after", metavar="YYYY-MM-DD", help="From this day on.")
@click.option("--before", metavar="YYYY-MM-DD", help="Up to and including this day.")
@click.option(
    "--type", "kinds", type=click.Choice(_KINDS, case_sensitive=False), multiple=True, help="Only this kind."
)
@limit_option(100)
@click.option("--latest", is_flag=True, help="If there are more, show the last ones and not the first.")
@json_option
@click.pass_obj
def timeline(
    call: Call,
    project: str | None,
    after: str | None,
    before: str | None,
    kinds: tuple[str, ...],
    limit: int,
    latest: bool,
    as_json: bool,
) -> None:
    """List sessions, commands and notes, oldest first."""
    from ...recall.evidence import timeline as memory

    start = None if after is None else _day(call, after)[0]
    end = None if before is None else _day(call, before)[1]
    if start is not None and end is not None and start >= end:
        raise UsageError("--after is later than --before")
    call.expect(limit * _EVENT_BYTES)
    store, display = call.current_store(), Display(call.caller)
    events, has_more = memory.timeline(
        store, project=project, start_ms=start, end_ms=end, kinds=kinds or _KINDS, limit=limit, latest=latest
    )
    if as_json:
        return call.print_json(events)
    for event in events:
        state = display.outcome(event.status, event.exit_code) if event.kind == "command" else ""
        place = event.machine if event.from_elsewhere else None
        about = display.fit(marked(place, event.detail or display.path(event.cwd)), 46 + len(event.ref))
        detail = " ".join(filter(None, (event.ref, state, about)))
        call.print(f"{display.paint(display.time(event.time), 'dim')}\t{event.kind}\t{detail}")
    if not events:
        call.warn("no events match")
    elif has_more and not latest:
        call.warn(f"these are the first {limit}; --latest, --after or --limit shows others")
    return None


def _day(call: Call, day: str) -> tuple[int, int]:
    """Its start and end in the caller's zone, read as search reads a date."""
    from ...recall.search.query import span_of

    if span := span_of(day.strip().lower(), call.zone):
        return span
    raise UsageError(f"{day[:20]!r} is not a date like 2026-01-31")
