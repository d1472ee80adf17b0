"""How far a peer has got.

A mark is a random name for this store's changes up to a number. A copy of the store has a mark exactly if
it has those changes, so a cursor that names one stays true through backups, restores and clones.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

from ...core.uids import new_uid, uid_of
from ...store.database import LISTED, Store, listed
from .records import Batch, Selection, Since

# A peer whose mark has gone gets everything once more.
_MARKS_KEPT, _MARKS_TOLD = 100_000, 500


class Mark(NamedTuple):
    uid: str
    through: int


def identity(store: Store) -> str:
    seed, path = store.value("SELECT uid FROM store_seed"), os.path.realpath(store.data.store)
    return uid_of(seed, os.uname().nodename, path, str(os.stat(path).st_ino))


def source_name(sender: str, selection: Selection) -> str:
    return f"{sender}/{selection.key}"


def receiver_state(store: Store, sender: str, selection: Selection) -> Since:
    """`sender` is that store's `identity`."""
    cursor = store.value("SELECT cursor FROM peer_cursors WHERE source = ?", source_name(sender, selection))
    marks = store.rows("SELECT uid FROM change_marks ORDER BY id DESC LIMIT ?", _MARKS_TOLD)
    return Since(cursor or "", [uid for (uid,) in marks])


def position_of(store: Store, cursor: str) -> int:
    uid, _, number = cursor.partition(":")
    through = store.value("SELECT through FROM change_marks WHERE uid = ?", uid)
    return min(int(number[:19]), through) if through and number.isdecimal() else 0


def current_mark(store: Store) -> Mark:
    latest = store.row("SELECT uid, through FROM change_marks ORDER BY id DESC LIMIT 1")
    if latest and latest[1] == store.last_change():
        return Mark(*latest)
    with store.writing():
        mark = Mark(new_uid(), store.last_change())
        row = store.insert("change_marks", mark._asdict())
        store.execute("DELETE FROM change_marks WHERE id <= ?", row - _MARKS_KEPT)
    return mark


def unseen(store: Store, since: Since, through: int) -> Iterator[tuple[int, int]]:
    """The ranges of change numbers that the peer lacks, each as the one before it and its last."""
    after = position_of(store, since.cursor)
    for first, last in store.rows(
        "SELECT first, last FROM received_changes WHERE last > ? AND first <= ?"
        f" AND CAST(mark AS TEXT) {LISTED} ORDER BY last",
        *(after, through, listed(since.holds)),
    ):
        if first - 1 > after:
            yield after, first - 1
        after = last
    if after < through:
        yield after, through


def note_received(store: Store, mark: str, first: int, last: int) -> None:
    if mark and first <= last:
        sql = "DELETE FROM received_changes WHERE last = ? AND mark = ? RETURNING first"
        first = store.value(sql, first - 1, mark.encode()) or first
        store.insert("received_changes", {"first": first, "last": last, "mark": mark.encode()})


def note_cursor(store: Store, batch: Batch) -> None:
    if batch.source:
        store.execute("INSERT OR REPLACE INTO peer_cursors VALUES (?, ?)", batch.source, batch.cursor)
