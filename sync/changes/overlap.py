"""Leaving out what the receiver got under another selection. The merge keeps a cursor for each apart."""

from collections import Counter, defaultdict

import msgspec
from msgspec.structs import replace

from ...store.database import LISTED, Store, listed
from .cursors import position_of, receiver_state
from .records import Batch, Run, Selection, Since
from .selecting import RUNS_MW
from .sending import Summary, summary
from .tables import TABLES


class Receiver(msgspec.Struct, frozen=True):
    since: Since
    # Its cursors for the same sender's other selections.
    others: list[tuple[Selection, str]]


def receiver_of(store: Store, sender: str, selection: Selection, earlier: list[Selection]) -> Receiver:
    others = [(each, receiver_state(store, sender, each).cursor) for each in earlier if each != selection]
    return Receiver(receiver_state(store, sender, selection), others)


class Lacking:
    """The part of a selection that the receiver does not have."""

    def __init__(self, store: Store, receiver: Receiver, selection: Selection) -> None:
        self._store, self.selection = store, selection
        wanted, cursors, ahead = _folded(selection), [receiver.since.cursor], defaultdict(list)
        for other, cursor in receiver.others:
            names = _folded(other)
            if names is None or (wanted is not None and wanted <= names):
                cursors.append(cursor)
            else:
                for name in names if wanted is None else names & wanted:
                    ahead[name].append(cursor)
        self.since = replace(receiver.since, cursor=max(cursors, key=self._position))
        furthest = {name: max(some, key=self._position) for name, some in ahead.items()}
        start = self._position(self.since.cursor)
        # Projects that have got further than the rest.
        self._ahead = {name: cursor for name, cursor in furthest.items() if self._position(cursor) > start}

    def summary(self) -> Summary:
        with self._store.reading():
            whole = summary(self._store, self.since, self.selection)
            kinds, projects, size = Counter(whole.by_kind), Counter(whole.by_project), whole.bytes
            for name, cursor in self._ahead.items():
                for since, sign in ((self.since, -1), (replace(self.since, cursor=cursor), 1)):
                    part = summary(self._store, since, Selection((name,)))
                    kinds.update({kind: sign * n for kind, n in part.by_kind.items() if kind != "tombstone"})
                    projects.update({project: sign * n for project, n in part.by_project.items()})
                    size += sign * part.bytes
        return Summary(dict(+kinds), dict(+projects), size)

    def of(self, batch: Batch) -> Batch:
        """Links and their like have no project of their own. They are small, and go again."""
        held = set()
        for shape in {type(record) for record in batch.records} if self._ahead else ():
            if (table := TABLES.get(shape)) and "project" in table.columns:
                uids = listed(record.uid for record in batch.records if type(record) is shape)
                sql = f"SELECT uid FROM {table.name} WHERE uid {LISTED}"
                sql += " AND +project = ? COLLATE NOCASE AND +change <= ?"
                sql += f" AND NOT {RUNS_MW}" * (shape is Run)
                for name, cursor in self._ahead.items():
                    held |= {
                        (shape, uid) for (uid,) in self._store.rows(sql, uids, name, self._position(cursor))
                    }
        return replace(batch, records=[each for each in batch.records if (type(each), each.uid) not in held])

    def _position(self, cursor: str) -> int:
        return position_of(self._store, cursor)


def _folded(selection: Selection) -> set[str] | None:
    """In lower case as SQLite has it, which knows only ASCII."""
    return (
        None
        if selection.projects is None
        else {name.encode().lower().decode() for name in selection.projects}
    )
