"""Joining and leaving a hub, and naming what goes to it."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from msgspec.structs import replace

from ...core.errors import MwError, UsageError, describe
from ...core.paths import DataDir, remove_if_present
from ...core.uids import new_uid
from ...store.database import Store
from ..changes import Since, summary
from ..changes.records import Note, Run
from ..changes.sending import snapshot
from .link import Link
from .masking import owed_masking
from .membership import Address, Membership, membership, required_membership, save, turn
from .progress import Progress, selection_of
from .reports import Preview
from .syncing import sync
from .tables import Tables, create

_EXAMPLES = 4
_LONGEST_NAME, _LONGEST_EXAMPLE = 255, 200


def set_up(address: Address) -> str:
    with Link(address) as link:
        create(link)
        return link.label


def join(store: Store, address: Address) -> Membership:
    """Joining the same hub again keeps the projects. They were not named for any other."""
    with Link(address) as link:
        address, role = replace(address, label=link.label), Tables(link).role
    old = membership(store.data)
    if old and (old.address.label, old.role) != (address.label, role):
        raise MwError(f"this machine has joined {old.address.label} as {old.role}; run `mw hub leave` first")
    # The feed of an earlier membership is taken up again, so that what it holds can still be withdrawn.
    feed = old.feed if old else store.value("SELECT feed FROM hub_state") or new_uid()
    joined = Membership(address, role, feed, old.projects if old else {})
    save(store.data, joined)
    return joined


def preview(store: Store, names: Sequence[str], with_output: bool) -> list[Preview]:
    shared = joined.projects if (joined := membership(store.data)) else {}
    previews = []
    for name in _projects_named(names, shared):
        counts = summary(store, Since(), selection_of(name, with_output)).by_kind
        is_more = name not in shared or with_output > shared[name]
        found = Preview(name, with_output, is_more, counts.get("note", 0), counts.get("run", 0))
        previews.append(replace(found, examples=_examples(store, found)))
    return previews


def share(data: DataDir, previews: Sequence[Preview]) -> None:
    joined = required_membership(data)
    save(
        data,
        replace(joined, projects=joined.projects | {each.project: each.with_output for each in previews}),
    )


def unshare(data: DataDir, names: Sequence[str]) -> list[str]:
    """The next sync takes them out of the hub."""
    joined = required_membership(data)
    dropped = _projects_named(names, joined.projects)
    for name in dropped:
        if joined.projects.pop(name, None) is None:
            raise MwError(f"{name} is not shared; `mw hub status` lists what is")
    save(data, joined)
    return dropped


def leave(store: Store, *, withdraw: bool) -> tuple[str, int, str]:
    """Returns the hub, how many records were withdrawn, and why some that should have gone have not."""
    data, withdrawn, problem = store.data, 0, ""
    joined = required_membership(data)
    if withdraw:
        save(data, joined := replace(joined, projects={}))
    if _owes_removals(store, joined) or (withdraw and Progress(store, joined).size):
        try:
            withdrawn = sync(store, withdraw_all=withdraw).withdrawn
            problem = "this role may only read" if _owes_removals(store, joined) else ""
        except MwError as error:
            problem = describe(error)
    if problem and withdraw:
        raise MwError(f"sharing has stopped, but nothing was withdrawn, so the hub was not left; {problem}")
    # First, which makes a sync that is under way stop sending.
    remove_if_present(data.hub)
    with turn(data), store.writing():
        store.execute("DELETE FROM hub_shares")
        remove_if_present(data.last_sync)
    return joined.address.label, withdrawn, problem


def _owes_removals(store: Store, joined: Membership) -> bool:
    progress = Progress(store, joined)
    sent = {
        project: with_output for project, with_output in progress.shares().items() if with_output is not None
    }
    is_unmasked = owed_masking(store) and store.row("SELECT 1 FROM hub_rows")
    return bool(is_unmasked or progress.owed_deletions(1)) or any(
        project not in joined.projects or with_output > joined.projects[project]
        for project, with_output in sent.items()
    )


def _projects_named(names: Sequence[str], shared: dict[str, bool]) -> list[str]:
    """As in search, the case of ASCII letters does not count, and `project:` may stand before a name."""
    known, found = {name.encode().lower(): name for name in shared}, {}
    for given in names:
        name = given.strip().removeprefix("project:")
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            raise UsageError(f"a project's name has 1 to {_LONGEST_NAME} printable characters")
        found[known.setdefault(name.encode().lower(), name)] = None
    return list(found)


def _examples(store: Store, found: Preview) -> list[str]:
    notes, commands = [], []
    batches: Any = snapshot(store, selection_of(found.project, found.with_output))
    with closing(batches):
        for records, _ in batches if found.notes or found.commands else ():
            notes += (f"{each.kind}: {each.text}" for each in records if isinstance(each, Note))
            commands += (f"$ {each.command}" for each in records if isinstance(each, Run))
            if len(notes) + len(commands) >= min(2 * _EXAMPLES, found.notes + found.commands):
                break
    return [each[:_LONGEST_EXAMPLE] for each in notes[:_EXAMPLES] + commands[:_EXAMPLES]]
