"""`mw bench`."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..core.wording import harmless
from ..recall.display import Display
from .call import Call, json_option
from .options import Number

if TYPE_CHECKING:
    from ..bench.results import Figures, Results, Row

_VERDICTS = {True: ("met", "green"), False: ("NOT MET", "red"), None: ("not run", "dim")}
_TITLES = {"query": "Queries", "job": "Jobs", "sweep": "Sweeps, once each"}


@click.command(epilog="Examples: mw bench --scale 0.1, mw bench --keep stores --only 'mw search' --size full")
@click.option("--seed", type=click.IntRange(0, 1 << 31), metavar="N", help="The default is a new one.")
@click.option("--scale", type=Number(0.001, 10), metavar="X", help="1, the default, is a million runs.")
@click.option("--size", type=click.Choice(["tenth", "full"], case_sensitive=False), help="Only this store.")
@click.option(
    "--rounds", type=click.IntRange(0, 1000), default=20, metavar="N", help="20 by default; 0 only builds."
)
@click.option(
    "--only", multiple=True, metavar="TEXT", help="Only cases that have this text. Can be repeated."
)
@click.option(
    "--keep", type=click.Path(file_okay=False), metavar="DIR", help="Keep the stores here, or reuse them."
)
@click.option("--list", "listing", is_flag=True, help="Print the cases, and time nothing.")
@json_option
@click.pass_context
def bench(
    context: click.Context,
    seed: int | None,
    scale: float | None,
    size: str | None,
    rounds: int,
    only: tuple[str, ...],
    keep: str | None,
    listing: bool,
    as_json: bool,
) -> None:
    """Time every command, tool and route on large made-up stores. Your own memory is not touched."""
    from ..bench import running

    call: Call = context.obj
    if listing:
        lines = [case.line for case in running.chosen_cases(only)]
        return call.print_json(lines) if as_json else call.print("\n".join(lines))
    kept, sizes = Path(keep).expanduser() if keep else None, [size] if size else list(running.SIZES)
    for number in (signal.SIGTERM, signal.SIGHUP):
        # So that the daemon and the copy are cleaned up. Under nohup a hangup stays ignored.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        results = running.run(
            running.Plan(seed=seed, scale=scale, sizes=sizes, rounds=rounds, only=only, kept=kept), _tell
        )
    finally:
        _tell("")
    if as_json:
        call.print_json(results)
    else:
        _print_report(call, results)
    return context.exit(int(any(row.failure for row in results.cases)))


def _tell(progress: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{progress}", end="", file=sys.stderr, flush=True)


def _print_report(call: Call, results: "Results") -> None:
    display = Display(call.caller)
    call.print(f"Seed {results.seed}")
    for size in results.sizes:
        counts = ", ".join(f"{size.counts[name]:,} {name}" for name in ("runs", "sessions", "turns", "notes"))
        sizes = f"{size.store_bytes / 1e6:,.0f} MB for {size.distinct_bytes / 1e6:,.0f} MB of distinct text"
        python = f"; `python -c pass` took {size.bare_python.median} ms" if size.bare_python else ""
        call.print(f"{size.name:<7}{counts}\n{'':<7}{sizes}{python}")
    rows = sorted(results.cases, key=_shortfall, reverse=True)
    _print_table(call, "Misses, worst first", [row for row in rows if row.misses])
    for kind, title in _TITLES.items():
        timed = [row for row in results.cases if not (row.misses or row.failure or row.skipped)]
        _print_table(call, title, [row for row in timed if row.kind == kind])
    call.print()
    for row in results.cases:
        if row.failure or row.skipped:
            call.print(
                harmless(
                    f"{'failed' if row.failure else 'skipped':<9}{row.case}: {row.failure or row.skipped}"
                )
            )
    for verdict in results.verdicts:
        word, colour = _VERDICTS[verdict.met]
        call.print(
            f"{display.paint(word.ljust(9), colour)}{verdict.target}{verdict.detail and ': '}{verdict.detail}"
        )


def _print_table(call: Call, title: str, rows: "list[Row]") -> None:
    """The largest store's figures, after the smaller one's median."""
    if not rows:
        return
    *smaller, largest = rows[0].sizes
    call.print(
        f"\n{Display(call.caller).paint(title, 'bold')} (ms in the {largest} store; ! is past its target)"
    )
    heads = ["daemon", "p95", "cpu", "direct", "p95", "atuin", *(smaller and [*smaller, "growth"])]
    call.print("".join(f"{head:>6} " for head in heads).rstrip())
    for row in rows:
        found = row.sizes[largest]
        cells = [*_pair(found.daemon, "daemon" in row.misses), _cell(found.cpu)]
        cells += [*_pair(found.direct, "direct" in row.misses), _pair(found.atuin)[0]]
        for name in smaller:
            cells += [_pair(row.sizes[name].daemon)[0], _cell(row.growth, "growth" in row.misses, 1)]
        call.print(f"{''.join(cells)} {row.case}")


def _pair(figures: "Figures | None", is_miss: bool = False) -> list[str]:
    return [_cell(figures and figures.median), _cell(figures and figures.p95, is_miss)]


def _cell(value: float | None, is_miss: bool = False, decimals: int = 0) -> str:
    return " " * 7 if value is None else f"{value:6.{decimals}f}{'!' if is_miss else ' '}"


def _shortfall(row: "Row") -> float:
    """How many times its target a query takes, or else how much a job grows."""
    *_, largest = row.sizes.values()
    return largest.daemon.p95 / row.targets[0] if row.targets and largest.daemon else (row.growth or 0) / 3
