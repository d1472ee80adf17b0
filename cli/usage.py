"""mw usage."""

from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import click

from ..core.amounts import parse_age
from ..core.errors import UsageError
from ..core.records import now_ms
from ..core.wording import counted, harmless, some_of
from ..recall.display import Display
from .call import Call, json_option

if TYPE_CHECKING:
    from ..chats.usage import Report, Spending

_HEADINGS = ("requests", "input", "output", "cache read", "cache write", "tokens", "cost")


@click.command(epilog="Example: mw usage --by model --source codex --since 2026-09-01")
@click.option(
    "--by",
    type=click.Choice(["day", "model", "project", "source"], case_sensitive=False),
    default="day",
    show_default=True,
    help="What each row stands for.",
)
@click.option("--source", "sources", metavar="ENGINE", multiple=True, help="Only this engine. Repeatable.")
@click.option("--project", metavar="NAME", help="Only this project.")
@click.option("--since", metavar="WHEN", help="From this day or time, or an age such as 7d.")
@click.option("--until", metavar="WHEN", help="Through this day, or up to this time or age.")
@json_option
@click.pass_obj
def usage(
    call: Call,
    by: Any,
    sources: tuple[str, ...],
    project: str | None,
    since: str | None,
    until: str | None,
    as_json: bool,
) -> None:
    """Count agents' tokens and what they cost, from what `mw index` has read.

    A cost is the one that the tool recorded, or else the API's list price. It is no subscription's charge.
    """
    from ..chats.usage import usage as count

    zone = call.zone
    start = None if since is None else _span("--since", since, zone)[0]
    end = None if until is None else _span("--until", until, zone)[1]
    if start is not None and end is not None and start >= end:
        raise UsageError("--since must be before --until")
    engines = []
    if sources:
        from ..chats.roots import engines_named  # it loads every reader

        engines = engines_named(sources)
    report = count(
        call.current_store(), by, zone=zone, engines=engines, project=project, since=start, until=end
    )
    if as_json:
        return call.print_json(report)
    if report.rows:
        return _print(call, report)
    is_narrowed = sources or project or since or until
    return call.warn(
        "no such requests" if is_narrowed else "no requests yet; `mw index` reads agents' history"
    )


def _span(option: str, text: str, zone: tzinfo | None) -> tuple[int, int]:
    from ..recall.search.query import span_of

    if span := span_of("t".join(text.lower().split()), zone):
        return span
    try:
        moment = now_ms() - parse_age(text)
    except ValueError:
        raise UsageError(
            f"{option} takes a date like 2026-01-31, today, yesterday or an age like 7d, not {text[:30]!r}"
        ) from None
    return moment, moment


def _print(call: Call, report: "Report") -> None:
    display, total = Display(call.caller), report.total
    rows = [_cells(harmless(row.name or "(none)"), row) for row in report.rows]
    table = [(report.by, *_HEADINGS), *rows, _cells("total", total)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, (name, *cells) in enumerate(table):
        line = "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        call.print(line if 0 < number <= len(rows) else display.paint(line, "bold"))
    if total.unpriced_requests:
        left_out = (
            f"{counted(total.unpriced_requests, 'request')} ({counted(total.unpriced_tokens, 'token')})"
        )
        models = harmless(some_of(total.unpriced_models).strip()[1:-1])
        call.print(f"\nThe costs leave out {left_out} with no known price: {models}")


def _cells(name: str, row: "Spending") -> tuple[str, ...]:
    written = row.cache_write_5m + row.cache_write_1h
    counts = row.requests, row.input, row.output, row.cache_read, written, row.tokens
    if row.cost is None:
        cost = "unpriced"
    else:
        cost = f"${row.cost:,.2f}" if not 0 < row.cost < 0.005 else "<$0.01"
        cost += " + unpriced" * bool(row.unpriced_requests)
    return name, *(f"{count:,}" for count in counts), cost
