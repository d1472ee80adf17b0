"""The commands of `mw why` that only read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import UsageError
from ...core.wording import counted, harmless
from ...recall.display import Display
from ..call import Call, ForwardedCall, json_option
from ..options import limit_option, options
from . import printing

if TYPE_CHECKING:
    from ...knowledge.decisions.listing import Filter

_RECORD_BYTES = 2000
# The daemon has few threads, and hints need them.
_SECONDS_IN_DAEMON = 1.0
_NONE_YET = "no decisions; `mw why save` adds one"


filter_options = options(
    click.option("--repo", is_flag=True, help="Only the current repository's."),
    click.option("--file", "files", multiple=True, metavar="FILE", help="Only about this file, by any name."),
    click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only with this tag. Can be repeated."),
    click.option("--since", metavar="DATE", help="Only from this day on."),
    click.option("--before", metavar="DATE", help="Only up to this day, which is included."),
)


def wanted_by(
    call: Call,
    repo: bool,
    files: tuple[str, ...],
    tags: tuple[str, ...],
    since: str | None,
    before: str | None,
) -> "Filter":
    from ...knowledge.decisions import finding
    from ...knowledge.decisions.checkout import Checkout

    caller = call.caller
    with _patience(call) as seconds:
        checkout = (
            Checkout(caller.cwd, seconds) if repo else Checkout.around(caller.cwd, seconds) if files else None
        )
        zone = call.zone
        wanted = finding.filter_for(checkout.repo_ids if checkout else (), tags, since, before, zone)
        return finding.with_files(wanted, files, checkout, caller.cwd)


@contextmanager
def _patience(call: Call) -> Iterator[float]:
    """What git cannot do quickly for the daemon, or at all, is left to the caller's own process."""
    from ...ingest.git import OutOfReachError
    from ...knowledge.decisions.checkout import PATIENCE_SECONDS

    try:
        yield _SECONDS_IN_DAEMON if isinstance(call, ForwardedCall) else PATIENCE_SECONDS
    except OutOfReachError:
        call.stay_here()
        raise


def _mention_pending(call: Call, as_json: bool) -> None:
    """Or it would seem that the agent had saved nothing."""
    from ...knowledge.decisions.listing import count_pending

    if not as_json and (count := count_pending(call.store())):
        call.warn(
            f"this leaves out {counted(count, 'pending decision')}; `mw memory pending` is for reviewing"
        )


@click.command("FILE", hidden=True, epilog="Example: mw why src/app.py:42")
@click.argument("place", metavar="FILE[:LINE]")
@limit_option(5, help="At most this many commits.")
@json_option
@click.pass_obj
def trace(call: Call, place: str, limit: int, as_json: bool) -> None:
    """Show the commits behind a file or its lines, with their decisions, failures and conversations."""
    from ...knowledge.decisions import tracing

    with _patience(call) as seconds:
        found = tracing.trace(call.current_store(), place, call.caller.cwd, limit=limit, seconds=seconds)
    _mention_pending(call, as_json)
    return call.print_json(found) if as_json else printing.print_trace(call, found)


@click.command(epilog="Example: mw why search 'refresh token' --file src/auth.py --since 2026-01-01")
@click.argument("words", nargs=-1, metavar="[QUERY]")
@filter_options
@limit_option(10)
@json_option
@click.pass_obj
def search(call: Call, words: tuple[str, ...], limit: int, as_json: bool, **filters: Any) -> None:
    """Search every field of the decisions."""
    from ...knowledge.decisions import finding

    call.expect(limit * _RECORD_BYTES)
    wanted = wanted_by(call, **filters)
    found = finding.matching(call.current_store(), " ".join(words), wanted, limit)
    _mention_pending(call, as_json)
    if as_json:
        return call.print_json(found)
    for number, decision in enumerate(found):
        call.write(b"\n" * (number > 0))
        printing.print_decision(call, decision)
    return None if found else call.warn("no decision matches")


@click.command("list", epilog="Example: mw why list --repo --limit 5")
@filter_options
@limit_option(50)
@json_option
@click.pass_obj
def list_decisions(call: Call, limit: int, as_json: bool, **filters: Any) -> None:
    """List decisions, newest first."""
    from ...knowledge.decisions import finding

    call.expect(limit * _RECORD_BYTES)
    wanted = wanted_by(call, **filters)
    found = finding.recent(call.current_store(), wanted, limit + 1)
    _mention_pending(call, as_json)
    if found[limit:] and not as_json:
        call.warn(f"these are the newest {limit}; --limit N shows more")
    return call.print_json(found[:limit]) if as_json else printing.print_list(call, found[:limit], _NONE_YET)


@click.command(epilog="Examples: mw why show n:5, mw why show --commit HEAD")
@click.argument("name", required=False, metavar="[ID]")
@click.option("--commit", metavar="REF", help="The decisions for this commit.")
@json_option
@click.pass_obj
def show(call: Call, name: str | None, commit: str | None, as_json: bool) -> None:
    """Print one decision, or those of a commit."""
    from ...knowledge.decisions import finding, listing
    from ...knowledge.decisions.checkout import Checkout
    from ...knowledge.decisions.records import decision_of

    if (name is None) == (commit is None):
        raise UsageError("show takes either an id, like n:5, or --commit REF")
    if commit is None:
        decision = decision_of(listing.named(call.current_store(), name or ""))
        return call.print_json(decision) if as_json else printing.print_decision(call, decision)
    with _patience(call) as seconds:
        found = finding.for_commit(call.current_store(), commit, Checkout.around(call.caller.cwd, seconds))
    _mention_pending(call, as_json)
    if as_json:
        return call.print_json(found)
    for decision in found:
        printing.print_decision(call, decision)
    return None if found else call.warn("no decision was saved for that commit")


@click.command(epilog="Example: mw why stats")
@json_option
@click.pass_obj
def stats(call: Call, as_json: bool) -> None:
    """Count the decisions, and name the files and tags with most."""
    from ...knowledge.decisions import listing

    found, time = listing.stats(call.current_store()), Display(call.caller).time
    if as_json:
        return call.print_json(found)
    call.print(
        f"decisions     {found.decisions:,}" + f", and {found.pending:,} pending" * bool(found.pending)
    )
    call.print(f"repositories  {found.repositories:,}")
    if found.oldest and found.newest:
        call.print(f"oldest        {time(found.oldest)}\nnewest        {time(found.newest)}")
    for title, counts in (("files", found.files), ("tags", found.tags)):
        if rows := "".join(f"\n{count:>6,}  {harmless(name)}" for name, count in counts.items()):
            call.print(f"\n{title} with most decisions:{rows}")
    return None


COMMANDS = (trace, search, list_decisions, show, stats)
