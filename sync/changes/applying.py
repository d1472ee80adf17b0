"""One transaction of a merge."""

from collections import defaultdict
from typing import Any

import msgspec

from ...ingest.attempts import failures
from ...ingest.errors import FoundError
from ...ingest.redaction.shapes import REDACTED
from ...knowledge.writing import Writer
from ...store.database import LISTED, Store, listed
from . import cursors, placing
from .admitting import Admission
from .burying import Graves
from .placing import Placed
from .records import Conversation, Feedback, Link, Note, Run, Tombstone, Turn, Usage, kind_of
from .report import NOT_THEIRS, Report
from .tables import ENDS, NAMED, TABLES, Table
from .twins import absorb_bare

# Row ids follow these, since the order of ids counts as the order of events here and there.
_ORDER = ("position", "started_at", "created_at")


class Application:
    def __init__(self, store: Store, mark: str, ours: set[str], *, restore: bool) -> None:
        self._store, self._mark, self._ours, self._restore = store, mark, ours, restore
        self.report, self.graves = Report(), Graves(store)
        self.written: set[str] = set()
        self._has_masked = self.has_outdated_profile = False

    @property
    def has_erased(self) -> bool:
        return self._has_masked or self.graves.has_deleted

    def apply(self, by_shape: dict[type, list[Any]]) -> None:
        uids = [each.uid for shape in (Tombstone, Note) for each in by_shape.get(shape, ())]
        sql = f"SELECT id FROM notes WHERE uid {LISTED} AND kind = 'profile'"
        if not (proposals := [note_id for (note_id,) in self._store.rows(sql, listed(uids))]):
            return self._apply(by_shape)
        from ...knowledge.profile import following, updating

        before = following.filed(self._store, proposals)
        self._apply(by_shape)
        if updating.settings(self._store.data).sync_root:
            self.has_outdated_profile = following.mark_changed(self._store, before)
        return None

    def _apply(self, by_shape: dict[type, list[Any]]) -> None:
        self._bury([(each.uid, each.owner) for each in by_shape.get(Tombstone, ())], as_sent=True)
        placed = {
            shape: self._merge(table, by_shape[shape], self.report)
            for shape, table in TABLES.items()
            if by_shape.get(shape)
        }
        if self._restore:
            self._store.execute(f"DELETE FROM dropped WHERE uid {LISTED}", listed(self.written))
        self._wake([record.uid for records in by_shape.values() for record in records])
        if names := {record.machine for rows in placed.values() for record in rows.values()}:
            for name in names - {Writer(self._store).policy.machine}:
                self._store.execute("INSERT OR IGNORE INTO other_machines VALUES (?)", name)
        self._learn(placed.get(Run, {}), placed.get(Note, {}))
        # Last, since a run is indexed with its errors.
        placing.index_small(self._store, placed.get(Run, {}))
        absorb_bare(self._store, placed.get(Run, {}).values())

    def _bury(self, graves: list[tuple[str, str | None]], *, as_sent: bool) -> None:
        by_owner, known = defaultdict(list), self.graves.among([uid for uid, _ in graves])
        for uid, owner in graves:
            if (uid, owner) in known:
                self.report.count("known", "tombstone", as_sent)
            else:
                by_owner[owner].append(uid)
        for owner, uids in by_owner.items():
            before = self._store.last_change()
            self.graves.mark(uids, owner)
            if as_sent:
                self._note_received(before)
            deleted, spared = self.graves.delete(uids, owner)
            self.report.count("skipped", NOT_THEIRS, spared)
            for name, _ in deleted:
                self.report.count("removed", NAMED[name].shape.__name__.lower())

    def _merge(self, table: Table, records: list[Any], outcome: Report) -> dict[int, Any]:
        store = self._store
        if order := next((name for name in _ORDER if name in table.columns), None):
            records = sorted(records, key=lambda record: getattr(record, order))
        admission = Admission(store, table, records, outcome, restore=self._restore)
        admission.decide(self._ours)
        placed = {}
        for entries in (admission.taken, admission.altered):
            as_sent = entries is admission.taken and outcome is self.report
            if table.shape in ENDS:
                entries = self._unparked(table, entries, outcome)
            elif table.shape in (Turn, Usage):
                entries = self._in_conversations(entries)
            if not entries:
                continue
            before = store.last_change()
            placed |= (rows := placing.place(store, table, entries))
            if as_sent:
                self._note_received(before)
            known = [row_id for row_id, _ in entries if row_id]
            self.written.update(record.uid for _, record in entries)
            outcome.count("added", kind_of(entries[0][1]), len(entries) - len(known))
            outcome.count("updated", kind_of(entries[0][1]), len(known))
            self._has_masked |= any(
                row_id and REDACTED in msgspec.msgpack.encode(it) for row_id, it in entries
            )
            if table.first_id:
                placing.place_passages(store, table, rows, known)
            if table.shape is Run:
                placing.place_edits(store, rows)
                self._drop_unused_repositories(known)
        if admission.orphans:
            self._bury(admission.orphans, as_sent=False)
        return placed

    def _note_received(self, before: int) -> None:
        cursors.note_received(self._store, self._mark, before + 1, self._store.last_change())

    def _drop_unused_repositories(self, updated: list[int]) -> None:
        if updated:
            unused = "NOT EXISTS (SELECT 1 FROM runs WHERE repository_id = repositories.id)"
            self._store.execute(f"DELETE FROM repositories WHERE {unused}")

    def _in_conversations(self, entries: list[Placed]) -> list[Placed]:
        """A conversation that has not arrived gets a stand-in, which does not travel."""
        known = placing.ids_of(self._store, "conversations", {each.conversation for _, each in entries})
        owners, stand_ins = {uid: owner for uid, (_, owner) in known.items()}, []
        for _, each in entries:
            if each.conversation not in owners:
                owners[each.conversation] = each.owner
                shared = {name: getattr(each, name) for name in ("machine", "owner", "engine", "native_id")}
                shared |= {
                    "project": each.project,
                    "started_at": each.created_at,
                    "updated_at": each.created_at,
                }
                stand_ins.append(
                    (None, Conversation(uid=each.conversation, version=-1, kind="main", **shared))
                )
        if stand_ins:
            placing.place(self._store, TABLES[Conversation], stand_ins)
        allowed = [entry for entry in entries if owners[entry[1].conversation] == entry[1].owner]
        self.report.count("skipped", NOT_THEIRS, len(entries) - len(allowed))
        return allowed

    def _unparked(self, table: Table, entries: list[Placed], outcome: Report) -> list[Placed]:
        """Parks the links and feedback that cannot be rows yet, and returns the others."""
        store, fields, ready, made = self._store, ENDS[table.shape], [], {}
        here = placing.memory_ids(store, {getattr(each, field) for _, each in entries for field in fields})
        for row_id, record in entries:
            target = next((uid for field in fields if (uid := getattr(record, field)) not in here), None)
            if not target and isinstance(record, Link):
                # The same link, made again after a removal that has yet to arrive.
                link = here[record.start], here[record.end], record.relation
                sql = "SELECT uid FROM links WHERE from_id = ? AND to_id = ? AND relation = ?"
                rival = store.value(sql, *link) or made.setdefault(link, record.uid)
                target = rival if rival != record.uid else None
            if not target:
                ready.append((row_id, record))
                continue
            details = msgspec.json.encode(record).decode()
            if store.row("SELECT 1 FROM parked WHERE uid = ? AND details = ?", record.uid, details):
                outcome.count("known", kind_of(record))
            else:
                row = {"uid": record.uid, "change": store.next_change(), "target": target.encode()}
                store.insert("parked", row | {"details": details})
                outcome.count("waiting", kind_of(record))
        return ready

    def _wake(self, arrived: list[str]) -> None:
        if not self._store.row("SELECT 1 FROM parked"):
            return
        woken = self._store.rows(
            "DELETE FROM parked WHERE target IN (SELECT CAST(value AS BLOB) FROM json_each(?))"
            " RETURNING details",
            listed(arrived),
        )
        for (details,) in woken:
            record = msgspec.json.decode(details, type=Link | Feedback)
            self._merge(TABLES[type(record)], [record], Report())  # it was counted when it came

    def _learn(self, runs: dict[int, Run], notes: dict[int, Note]) -> None:
        store = self._store
        if runs:
            errors = {
                run_id: _errors_of(run) for run_id, run in runs.items() if run.errors != [] or run.is_retry
            }
            told = [
                (run_id, each.retry)
                for run_id, run in runs.items()
                for each in run.errors or ()
                if each.retry
            ]
            retries = placing.ids_of(store, "runs", {uid for _, uid in told})
            pairs = {(run_id, retries[uid][0]) for run_id, uid in told if uid in retries}
            # A later state may have no errors, where an earlier had some.
            store.execute(f"DELETE FROM failures WHERE run_id {LISTED}", listed(runs.keys() - errors))
            failures.examine_merged(store, errors, pairs)
        if facts := [note_id for note_id, note in notes.items() if note.kind == "fact"]:
            from ...knowledge.facts import conflicts

            writer = Writer(store)
            sql = f"SELECT id FROM notes WHERE id {LISTED} AND review = 'approved' ORDER BY valid_from, id"
            for (note_id,) in store.rows(sql, listed(facts)):
                conflicts.reconcile(store, writer, note_id, is_merged=True)


def _errors_of(run: Run) -> list[FoundError] | None:
    if run.errors is None:
        return None
    return [FoundError(each.gist, each.line, each.specific) for each in run.errors]
