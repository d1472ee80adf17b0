"""How this machine stands with its hub."""

from ...core.errors import MwError, describe
from ...store.database import Store
from ..changes import summary
from .link import Link
from .membership import last_sync, membership
from .progress import Progress, place_name, selection_of
from .reports import Machine, Project, Status
from .tables import Tables


def status_of(store: Store, *, ask_hub: bool) -> Status:
    if (joined := membership(store.data)) is None:
        return Status(joined=False)
    progress, last = Progress(store, joined), last_sync(store.data)
    status = Status(True, joined.address.label, joined.role, problem=last.problem, synced_at=last.at)
    status.waiting, status.skipped = len(progress.owed_deletions()), progress.skipped
    status.newer = progress.newer
    for name, with_output in joined.projects.items():
        status.projects.append(Project(name, with_output))
        unsent = summary(store, progress.since(name, with_output), selection_of(name, with_output))
        status.waiting += unsent.total - unsent.by_kind.get("tombstone", 0)
    if ask_hub:
        try:
            with Link(joined.address) as link:
                _ask(Tables(link), progress, status)
        except MwError as error:
            status.reachable, status.problem = False, describe(error)
    return status


def _ask(tables: Tables, progress: Progress, status: Status) -> None:
    status.reachable, status.read_only, places = True, not tables.may_write, progress.places()
    for feed in tables.feeds():
        is_this_one = (feed.id, feed.author) == (progress.feed, tables.role)
        has_news = feed.position > places.get(place_name(feed.author, feed.id), 0)
        status.machines.append(Machine(feed.author, feed.machine, feed.sent_at, is_this_one, has_news))
