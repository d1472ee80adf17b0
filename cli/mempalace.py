"""mw sync-mempalace."""

import os
from typing import TYPE_CHECKING

import click

from ..core.colour import can_redraw
from ..core.errors import MwError
from .call import Call, json_option
from .consent import dry_run_option

if TYPE_CHECKING:
    from ..sync.mempalace.syncing import Synced


@click.command(
    "sync-mempalace", epilog="Examples: mw sync-mempalace --dry-run, mw sync-mempalace --limit 500"
)
@click.option("--wing", default="memorywhale", show_default=True, metavar="NAME", help="Where drawers go.")
@click.option(
    "--limit", type=click.IntRange(0, 1 << 31), default=0, metavar="N", help="Add at most N. 0 means all."
)
@dry_run_option
@json_option
@click.pass_obj
def sync_mempalace(call: Call, wing: str, limit: int, dry_run: bool, as_json: bool) -> None:
    """Keep one drawer in MemPalace for each memory here."""
    from ..sync.mempalace.syncing import sync

    is_watched = can_redraw(2) and not dry_run

    def show(result: "Synced | None") -> None:
        if is_watched:
            os.write(2, f"\r{_summary(result) if result else ''}\x1b[K".encode())

    try:
        result = sync(call.current_store(), wing.strip(), limit=limit or None, dry_run=dry_run, progress=show)
    finally:
        show(None)
    if as_json:
        call.print_json(result)
    else:
        waiting = f"; {result.waiting:,} more are past the limit" * bool(result.waiting)
        call.print(f"wing {result.wing}: {_summary(result)}{waiting}")
    if result.problems:
        others = f", and {len(result.problems) - 1:,} more" * (len(result.problems) > 1)
        raise MwError(f"{result.problems[0]}{others}; the next sync tries again")


def warn_of_copies(call: Call) -> None:
    """After a removal, which starts no server and waits only briefly for the store's readers."""
    from ..recall.removal import copies_left

    for warning in copies_left(call.store()):
        call.warn(warning)


def _summary(result: "Synced") -> str:
    verbs = (
        ("would add", "update", "delete", "skip")
        if result.dry_run
        else ("added", "updated", "deleted", "skipped")
    )
    counts = (result.added, result.updated, result.deleted, result.unchanged)
    return ", ".join(f"{verb} {count:,}" for verb, count in zip(verbs, counts, strict=True)) + " unchanged"
