"""Changes going one way over a wire. Either end of a connection can be the sender."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from ...core.errors import MwError
from ...store.database import Store
from .. import changes
from ..changes import Report, Selection, Summary
from ..changes.overlap import Lacking, Receiver, receiver_of
from .machines import own_machine
from .wire import CutError, GarbledError, Wire, decoded, tame

# Batches on their way and not yet acknowledged, so that both machines work at once.
_WINDOW = 2
# How many records are done.
Progress = Callable[[int], object]


class Opening(msgspec.Struct, frozen=True):
    identity: str
    machine: str
    selection: Selection
    earlier: list[Selection]


def opening(store: Store, selection: Selection) -> Opening:
    earlier = [
        msgspec.json.decode(each, type=Selection) for (each,) in store.rows("SELECT * FROM ssh_selections")
    ]
    return Opening(changes.identity(store), own_machine(store.data), selection, earlier)


def note_selection(store: Store, selection: Selection) -> None:
    with store.writing():
        store.execute(
            "INSERT OR IGNORE INTO ssh_selections VALUES (?)", msgspec.json.encode(selection).decode()
        )


def send(store: Store, wire: Wire, lacking: Lacking, progress: Progress) -> Report:
    """The receiver's account of it."""
    report, sizes, done = Report(), [], 0

    def await_one() -> None:
        nonlocal done
        report.add(wire.receive("merged", Report))
        progress(done := done + sizes.pop(0))

    try:
        for batch in map(lacking.of, changes.outgoing(store, lacking.since, lacking.selection)):
            wire.send("batch", changes.encode(batch))
            sizes.append(len(batch.records))
            if len(sizes) >= _WINDOW:
                await_one()
        while sizes:
            await_one()
        wire.send("end")
    except CutError:
        # A receiver that gave up has said why, behind the acknowledgements that are still unread.
        with suppress(CutError):
            while True:
                wire.receive_any()
        raise
    return report


def receive(store: Store, wire: Wire, progress: Progress) -> Report:
    """A batch is acknowledged once it is on the disk, with the cursor that the next exchange starts from."""
    report, done = Report(), 0
    while (frame := wire.receive_any())[0] != "end":
        try:
            batch = changes.decode(decoded(frame[1], bytes))
        except MwError as error:
            raise GarbledError(tame(str(error))) from error
        merged = changes.merge(store, batch)
        wire.send("merged", merged)
        report.add(merged)
        progress(done := done + len(batch.records))
    return report


def answer_push(store: Store, wire: Wire, theirs: Opening) -> None:
    state = receiver_of(store, theirs.identity, theirs.selection, theirs.earlier)
    wire.send("opening", (opening(store, theirs.selection), state))
    receive(store, wire, bool)


def answer_pull(store: Store, wire: Wire, theirs: Opening) -> None:
    wire.send("opening", opening(store, theirs.selection))
    lacking = Lacking(store, wire.receive("state", Receiver), theirs.selection)
    wire.send("summary", summarise(store, lacking, lambda text: wire.send("warning", text)))
    wire.receive("go", None)
    send(store, wire, lacking, bool)


def summarise(store: Store, lacking: Lacking, warn: Callable[[str], object]) -> Summary:
    """A misspelt project would otherwise pass for one with nothing new."""
    found = lacking.summary()
    named = {project.lower() for project in found.by_project}
    for project in lacking.selection.projects or ():
        if project.lower() not in named and not _has_project(store, project):
            warn(f"there is no project {project!r}")
    return found


def _has_project(store: Store, project: str) -> bool:
    from ...recall.search import Scope, search

    return bool(search(store, "", limit=1, scope=Scope(project=project)))
