"""`mw push` and `mw pull`, at the end where they were typed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import msgspec

from ...core.errors import MwError
from ...store.database import Store
from .. import changes
from ..changes import Report, Selection, Summary
from ..changes.overlap import Lacking, Receiver, receiver_of
from . import exchange
from .connection import Warn, connected
from .exchange import Opening
from .machines import Machine, note_host
from .wire import CutError, Wire, tame


class Outcome(msgspec.Struct):
    host: str
    # The name that it gives its own rows.
    machine: str
    dry_run: bool
    # What was new to the receiver, as far as the sender could tell.
    sent: Summary
    # What the receiver made of it.
    merged: Report = msgspec.field(default_factory=Report)


class Audience(msgspec.Struct, frozen=True):
    """Whoever typed the command."""

    warn: Warn
    # A bar that takes how much is done, and of how much.
    bar: Callable[[], AbstractContextManager[Callable[[int, int], None]]]
    # Whether ssh can ask them for a password.
    may_ask: bool = False


def push(
    store: Store,
    machine: Machine,
    selection: Selection,
    audience: Audience,
    *,
    agrees: Callable[[Summary], bool],
    dry_run: bool = False,
) -> Outcome:
    """`agrees` is asked unless the user has agreed to this much for this host before."""
    with _opened(store, machine, "push", selection, audience) as wire:
        theirs, state = wire.receive("opening", tuple[Opening, Receiver])
        label = _label(store, machine, theirs)
        lacking = Lacking(store, state, selection)
        summary = exchange.summarise(store, lacking, audience.warn)
        outcome = Outcome(machine.name, label, dry_run, summary)
        if dry_run:
            return outcome
        if not _is_agreed(store, machine, label, selection):
            if not agrees(outcome.sent):
                return outcome
            with store.writing():
                rows = [(machine.destination, label, project) for project in selection.projects or [""]]
                store.execute_many("INSERT OR IGNORE INTO ssh_consents VALUES (?, ?, ?)", rows)
        note_host(store, machine, label)
        exchange.note_selection(store, selection)
        with _progress(audience, outcome.sent) as progress:
            outcome.merged = exchange.send(store, wire, lacking, progress)
        return outcome


def pull(
    store: Store, machine: Machine, selection: Selection, audience: Audience, *, dry_run: bool = False
) -> Outcome:
    with _opened(store, machine, "pull", selection, audience) as wire:
        theirs = wire.receive("opening", Opening)
        label = _label(store, machine, theirs)
        earlier = exchange.opening(store, selection).earlier
        wire.send("state", receiver_of(store, theirs.identity, selection, earlier))
        outcome = Outcome(machine.name, label, dry_run, wire.receive("summary", Summary))
        if not dry_run:
            note_host(store, machine, label)
            exchange.note_selection(store, selection)
            wire.send("go")
            with _progress(audience, outcome.sent) as progress:
                outcome.merged = exchange.receive(store, wire, progress)
        return outcome


@contextmanager
def _opened(
    store: Store, machine: Machine, verb: str, selection: Selection, audience: Audience
) -> Iterator[Wire]:
    is_reached = False
    try:
        with connected(machine, audience.warn, may_ask=audience.may_ask) as wire:
            is_reached = True
            wire.send(verb, exchange.opening(store, selection))
            yield wire
    except CutError as error:
        if is_reached:
            raise MwError(
                f"{error}; what has arrived is kept, and the next {verb} goes on from there"
            ) from error
        raise


@contextmanager
def _progress(audience: Audience, summary: Summary) -> Iterator[exchange.Progress]:
    if not summary.total:
        yield bool
        return
    with audience.bar() as bar:
        yield lambda done: bar(min(done, summary.total), summary.total)


def _label(store: Store, machine: Machine, theirs: Opening) -> str:
    if theirs.identity == changes.identity(store):
        raise MwError(f"{machine.name} leads to this very store, so there is nothing to sync")
    return tame(theirs.machine)


def _is_agreed(store: Store, machine: Machine, label: str, selection: Selection) -> bool:
    sql = "SELECT 1 FROM ssh_consents WHERE host = ? AND machine = ? AND project IN ('', ?)"
    return all(store.row(sql, machine.destination, label, each) for each in selection.projects or [""])
