"""One sync with the hub. It can be cut at any point, and run again."""

from contextlib import suppress

from ...core.errors import MwError, describe
from ...store.database import Store
from .link import Link
from .masking import mask_forgotten
from .membership import Membership, note_sync, required_membership, turn
from .progress import Progress
from .receiving import receive
from .reports import Synced
from .sending import Sender
from .tables import Feed, Tables


def sync(store: Store, *, withdraw_all: bool = False) -> Synced:
    with turn(store.data):
        return _noted_sync(store, withdraw_all)


def sync_unless_busy(store: Store) -> Synced | None:
    with turn(store.data, wait=False) as is_ours:
        return _noted_sync(store) if is_ours else None


def _noted_sync(store: Store, withdraw_all: bool = False) -> Synced:
    joined = required_membership(store.data)
    try:
        with Link(joined.address) as link:
            outcome = _exchange(store, joined, Tables(link), withdraw_all)
    except (MwError, OSError) as error:
        with suppress(OSError):
            note_sync(store.data, describe(error))
        raise
    note_sync(store.data, None)
    return outcome


def _exchange(store: Store, joined: Membership, tables: Tables, withdraw_all: bool) -> Synced:
    progress, feeds = Progress(store, joined), tables.feeds()
    outcome = Synced(read_only=not tables.may_write)
    if tables.may_write and _has_lost_some(tables, progress, feeds):
        outcome.was_refilled = True
        progress.position, progress.size = _position_of(tables, progress, feeds), 0
        with store.writing():
            progress.start_over()
    # First, so that what has been deleted elsewhere is not sent again.
    receive(store, tables, progress, feeds, outcome)
    if tables.may_write:
        _send(store, joined, tables, progress, outcome, withdraw_all)
    outcome.pending_notes = store.value("SELECT count(*) FROM notes WHERE review = 'pending'")
    return outcome


def _send(
    store: Store, joined: Membership, tables: Tables, progress: Progress, outcome: Synced, withdraw_all: bool
) -> None:
    sender = Sender(store, tables, progress, outcome)
    sender.withdraw(joined.projects, left_behind=withdraw_all)
    sender.send_deletions()
    for project, with_output in joined.projects.items():
        sender.send_project(project, with_output)
    sender.send_deletions()
    outcome.sent += mask_forgotten(store, tables)
    if sender.has_written:
        progress.size = tables.size_of(progress.feed)
        with store.writing():
            progress.save()


def _position_of(tables: Tables, progress: Progress, feeds: list[Feed]) -> int:
    return next(
        (each.position for each in feeds if (each.id, each.author) == (progress.feed, tables.role)), 0
    )


def _has_lost_some(tables: Tables, progress: Progress, feeds: list[Feed]) -> bool:
    is_behind = _position_of(tables, progress, feeds) < progress.position
    return is_behind or tables.size_of(progress.feed) < progress.size
