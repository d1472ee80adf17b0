"""Bringing this store's feed into line with what the user shares."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from ...core.batches import batches
from ...ingest.events import Settings
from ...ingest.policy import Policy
from ...store.database import Store
from ..changes import Record, Tombstone, combined, encode, outgoing
from ..changes.records import NO_OUTPUT, Run
from . import bodies
from .membership import membership
from .progress import Progress, place_name, selection_of
from .reports import Synced
from .tables import LARGEST_BODY, PAGE_BYTES, PAGE_RECORDS, Copy, Entry, Tables

_Packed = tuple[Record, bytes]


class Sender:
    def __init__(self, store: Store, tables: Tables, progress: Progress, outcome: Synced) -> None:
        self._store, self._tables, self._progress, self._outcome = store, tables, progress, outcome
        self._machine = Policy(store.data, Settings()).machine
        self.has_written = False

    def withdraw(self, wanted: dict[str, bool], *, left_behind: bool) -> None:
        """What an earlier membership has `left_behind` stays, unless that is set or the project is named."""
        shares = self._progress.shares()
        if left_behind or wanted.keys() - shares.keys():
            named = {project.encode().lower() for project in wanted}
            for project, with_output in self._tables.projects(self._progress.feed).items():
                if left_behind or project.encode().lower() in named:
                    shares[project] = with_output
        for project, before in shares.items():
            if not (now := wanted.get(project)) and before not in (None, now):
                feed, only_output = self._progress.feed, now is not None
                # The feed moves on, so that a restore which brings them back is noticed.
                with self._advancing(1):
                    self._outcome.withdrawn += self._tables.withdraw(feed, project, only_output=only_output)
                    self._progress.size = self._tables.size_of(feed)
                with self._store.writing():
                    self._progress.note_share(project, now, "")

    def send_deletions(self) -> None:
        while uids := self._progress.owed_deletions(PAGE_RECORDS):
            self._put([(each, encode(each)) for each in (Tombstone(uid=uid) for uid in uids)], None, False)
            bodies.erase(self._tables, uids)
            with self._store.writing():
                self._progress.note_deletions(uids)

    def send_project(self, project: str, with_output: bool) -> None:
        store, progress = self._store, self._progress
        since = progress.since(project, with_output)
        for batch in outgoing(store, since, selection_of(project, with_output)):
            records: dict[str, Record] = {
                each.uid: each for each in batch.records if not isinstance(each, Tombstone)
            }
            if records:
                # First, so that deleting or unsharing reaches them even if the answer to our commit is lost.
                with store.writing():
                    progress.note_share(project, with_output, since.cursor)
                    progress.note_rows(bodies.uids_in(records.values()))
            if with_output:
                self._keep_dropped_output(records)
            packed = self._packed(records.values())
            for page in batches(packed, lambda each: len(each[1]), PAGE_BYTES, PAGE_RECORDS):
                # A first sync can be long, and the user may think better of it.
                if not (joined := membership(store.data)) or joined.projects.get(project) != with_output:
                    return
                self._put(page, project, with_output)
            since.cursor = batch.cursor
            with store.writing():
                progress.note_share(project, with_output, batch.cursor)

    def _keep_dropped_output(self, records: dict[str, Record]) -> None:
        """Others have it still, and only the hub's copy can bring them what `mw forget` masks in it."""
        runs = (each for each in records.values() if isinstance(each, Run))
        bare = [run.uid for run in runs if run.output_version == NO_OUTPUT]
        for copy in self._tables.own_copies(self._progress.feed, bare) if bare else ():
            sent = bodies.record_in(copy.uid, copy.body)
            if isinstance(sent, Run) and sent.output_version != NO_OUTPUT:
                records[copy.uid] = combined(sent, records[copy.uid])

    def _packed(self, records: Iterable[Record]) -> Iterator[_Packed]:
        for record in records:
            if len(body := encode(record)) > LARGEST_BODY:
                self._outcome.too_large += 1
            else:
                yield record, body

    def _put(self, page: Sequence[_Packed], project: str | None, with_output: bool) -> None:
        tables, progress = self._tables, self._progress
        present, outdated = self._compare(page)
        entries = [
            Entry(each.uid, bodies.needs_of(each), None if each.uid in present else body)
            for each, body in page
        ]
        with self._advancing(len(page)) as first:
            self._outcome.sent += tables.put(progress.feed, first, entries, project, with_output)
        # They may hold a text that has been forgotten since.
        tables.rewrite(outdated, [None] * len(outdated))

    @contextmanager
    def _advancing(self, count: int) -> Iterator[int]:
        """One transaction in the hub. Yields the first of its positions."""
        tables, progress = self._tables, self._progress
        place = progress.places().get(name := place_name(tables.role, progress.feed), 0)
        with tables.advancing(progress.feed, self._machine, place, count) as (old, first):
            yield first
        self.has_written, progress.position = True, first + count - 1
        with self._store.writing():
            progress.save()
            # Otherwise a copy of this store has written in between, and that is still to be read.
            if place >= old:
                progress.reach(name, progress.position)

    def _compare(self, page: Sequence[_Packed]) -> tuple[set[str], list[Copy]]:
        """The uids that the user's other stores have sent just so, and their copies that ours replace."""
        ours, present, outdated = {record.uid: record for record, _ in page}, set(), []
        for copy in self._tables.copies(list(ours), besides=self._progress.feed):
            record, theirs = ours[copy.uid], bodies.record_in(copy.uid, copy.body)
            if theirs == record:
                present.add(copy.uid)
            elif theirs and combined(theirs, record) == record:
                outdated.append(copy)
        # Two stores that each left a record to the other would lose it.
        present -= self._tables.held(self._progress.feed, list(present)) if present else set()
        return present, outdated
