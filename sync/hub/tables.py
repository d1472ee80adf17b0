"""The hub's tables, as one role sees them. Records are opaque here."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ...core.errors import MwError
from .link import Link, NoTablesError, RefusedError

_FORMAT = 1
_OF_OWN_FEED = "feed = %s AND author = current_user"
LARGEST_BODY = 64 << 20
PAGE_RECORDS, PAGE_BYTES = 500, 2 << 20


class Feed(NamedTuple):
    id: str
    author: str
    machine: str
    position: int
    sent_at: datetime


class Entry(NamedTuple):
    uid: str
    needs: list[str]
    # None if another of the role's feeds has the same.
    body: bytes | None


class Copy(NamedTuple):
    uid: str
    feed: str
    position: int
    body: bytes


class Tables:
    def __init__(self, link: Link) -> None:
        """Makes the tables if they are missing and the role may."""
        self._link = link
        try:
            self._greet()
        except NoTablesError as missing:
            try:
                create(link)
            except RefusedError:
                raise missing from None
            self._greet()

    def _greet(self) -> None:
        [(self.role, version, self.may_write)] = self._link.rows(
            "SELECT current_user::text, (SELECT max(version) FROM memorywhale.format),"
            " current_setting('transaction_read_only') = 'off'"
            " AND bool_and(has_table_privilege('memorywhale.' || name, privilege))"
            " FROM unnest(ARRAY['feeds', 'claims', 'records']) name,"
            " unnest(ARRAY['INSERT', 'UPDATE', 'DELETE']) privilege"
        )
        if (version or _FORMAT) > _FORMAT:
            raise MwError("the hub was set up by a newer mw; upgrade this one")

    def feeds(self) -> list[Feed]:
        # A time that Python cannot hold must not keep everyone from reading.
        rows = self._link.rows(
            "SELECT id, author, machine, position, greatest(least(sent_at, now()), 'epoch')"
            " FROM memorywhale.feeds ORDER BY author, machine, id"
        )
        return list(map(Feed._make, rows))

    def size_of(self, feed: str) -> int:
        return self._link.rows(f"SELECT count(*) FROM memorywhale.records WHERE {_OF_OWN_FEED}", feed)[0][0]

    def page(self, feed: Feed, after: int) -> tuple[list[tuple[str, bytes]], int]:
        """The uid and body of the next few records, and the position that they reach."""
        following = (
            "FROM memorywhale.records WHERE feed = %s AND author = %s AND position > %s AND position <= %s"
            " AND body IS NOT NULL ORDER BY position"
        )
        [(last, size)] = self._link.rows(
            "SELECT max(position), sum(size)::bigint FROM ("
            " SELECT position, size, sum(size) OVER (ORDER BY position) - size AS before"
            f" FROM (SELECT position, octet_length(body) AS size {following} LIMIT %s) next"
            ") sized WHERE before < %s",
            *(feed.id, feed.author, after, feed.position, PAGE_RECORDS, PAGE_BYTES),
        )
        if last is None:
            return [], feed.position
        return self._link.rows(
            f"SELECT uid, body {following}", feed.id, feed.author, after, last, size=size
        ), last

    @contextmanager
    def advancing(self, feed: str, machine: str, known: int, count: int) -> Iterator[tuple[int, int]]:
        """A transaction that moves a feed on by `count`. Yields where it was, and the first new position.

        The feed's row stays locked, so its positions commit in order. They also keep up with the clock and
        with `known`, so that none that a reader has passed is given out again after a restore.
        """
        with self._link.transaction():
            [(old,)] = self._link.rows(
                "INSERT INTO memorywhale.feeds (id, machine, position) VALUES (%s, left(%s, 255), 0)"
                " ON CONFLICT (id, author) DO UPDATE SET machine = excluded.machine, sent_at = now()"
                " RETURNING position",
                *(feed, machine),
            )
            first = max(old, known, time.time_ns() // 1000) + 1
            sql = "UPDATE memorywhale.feeds SET position = %s WHERE id = %s AND author = current_user"
            self._link.rows(sql, first + count - 1, feed)
            yield old, first

    def copies(self, uids: list[str], *, besides: str) -> list[Copy]:
        """The versions that the role's other stores have sent."""
        return self._copies("uid = ANY(%s) AND feed != %s", uids, besides)

    def own_copies(self, feed: str, uids: list[str]) -> list[Copy]:
        return self._copies("uid = ANY(%s) AND feed = %s", uids, feed)

    def projects(self, feed: str) -> dict[str, bool]:
        """Those that it has records of, and whether any was sent with output."""
        sql = f"SELECT project, bool_or(with_output) FROM memorywhale.records WHERE {_OF_OWN_FEED}"
        return dict(self._link.rows(f"{sql} AND project IS NOT NULL GROUP BY 1", feed))

    def held(self, feed: str, uids: list[str]) -> set[str]:
        sql = (
            f"SELECT uid FROM memorywhale.records WHERE {_OF_OWN_FEED} AND uid = ANY(%s) AND body IS NOT NULL"
        )
        return {uid for (uid,) in self._link.rows(sql, feed, uids)}

    def needing(self, uids: list[str]) -> list[Copy]:
        return self._copies("needs && %s::text[]", uids)

    def _copies(self, condition: str, *values: object) -> list[Copy]:
        sql = "SELECT uid, feed, position, body FROM memorywhale.records WHERE author = current_user"
        rows = self._link.rows(f"{sql} AND body IS NOT NULL AND {condition}", *values, size=PAGE_BYTES)
        return list(map(Copy._make, rows))

    def put(
        self, feed: str, first: int, entries: Sequence[Entry], project: str | None, with_output: bool
    ) -> int:
        """Call this while `advancing`. Returns how many had a body and were not another role's."""
        uids, needs, bodies = map(list, zip(*entries, strict=True))
        # In one order, so that two writers cannot wait for each other.
        self._link.rows(
            "INSERT INTO memorywhale.claims (uid) SELECT unnest(%s::text[]) ORDER BY 1"
            " ON CONFLICT DO NOTHING",
            uids,
        )
        taken = self._link.rows(
            "INSERT INTO memorywhale.records (feed, position, uid, project, with_output, needs, body)"
            " SELECT %s, %s + number - 1, uid, %s, %s, string_to_array(needs, ' '), body"
            " FROM unnest(%s::text[], %s::text[], %b::bytea[])"
            " WITH ORDINALITY AS new (uid, needs, body, number)"
            " JOIN memorywhale.claims USING (uid) WHERE author = current_user"
            " ON CONFLICT (uid, feed) DO UPDATE SET (position, project, with_output, needs, body) ="
            " (excluded.position, excluded.project, excluded.with_output, excluded.needs, excluded.body)"
            " RETURNING body IS NOT NULL",
            *(feed, first, project, with_output, uids, [" ".join(each) or None for each in needs], bodies),
            size=sum(len(body) for body in bodies if body),
        )
        return sum(has_body for (has_body,) in taken)

    def rewrite(self, copies: Sequence[Copy], bodies: Sequence[bytes | None]) -> None:
        """Those that have been replaced since they were read are left."""
        if copies:
            self._link.rows(
                "UPDATE memorywhale.records SET body = new.body"
                " FROM unnest(%s::text[], %s::bigint[], %b::bytea[]) AS new (feed, position, body)"
                " WHERE (records.feed, author, records.position) = (new.feed, current_user, new.position)"
                " AND records.body IS NOT NULL",
                *([each.feed for each in copies], [each.position for each in copies], list(bodies)),
                size=sum(len(body) for body in bodies if body),
            )

    def reissue(self, feed: Feed, changed: list[tuple[str, bytes, bytes]]) -> int:
        """Each is a uid, its body and a new one. They move to the feed's end, where its readers find them."""
        uids, old, new = map(list, zip(*changed, strict=True))
        with self.advancing(feed.id, feed.machine, 0, len(changed)) as (_, first):
            done = self._link.rows(
                "UPDATE memorywhale.records SET body = new.body, position = %s + number - 1"
                " FROM unnest(%s::text[], %b::bytea[], %b::bytea[])"
                " WITH ORDINALITY AS new (uid, old, body, number)"
                f" WHERE {_OF_OWN_FEED} AND (records.uid, records.body) = (new.uid, new.old) RETURNING 1",
                *(first, uids, old, new, feed.id),
                size=sum(map(len, old + new)),
            )
        return len(done)

    def erase(self, uids: list[str]) -> None:
        """The text of deleted records, in the feeds of all the role's stores."""
        self._link.rows(
            "UPDATE memorywhale.records SET body = NULL"
            " WHERE uid = ANY(%s) AND author = current_user AND project IS NOT NULL AND body IS NOT NULL",
            uids,
        )

    def withdraw(self, feed: str, project: str, *, only_output: bool) -> int:
        """A store that has left a record to this one loses its empty row, and so sends its own again."""
        return self._link.rows(
            f"WITH gone AS (DELETE FROM memorywhale.records WHERE {_OF_OWN_FEED} AND project = %s"
            " AND (with_output OR NOT %s) RETURNING uid, body IS NOT NULL AS had_body),"
            " stand_ins AS (DELETE FROM memorywhale.records WHERE author = current_user AND feed != %s"
            " AND body IS NULL AND uid IN (SELECT uid FROM gone WHERE had_body))"
            " SELECT count(*) FROM gone WHERE had_body",
            *(feed, project, only_output, feed),
            size=PAGE_BYTES,
        )[0][0]


def create(link: Link) -> None:
    """Can be run again, and by many at once."""
    script = Path(__file__).with_name("schema.sql").read_text()
    with link.transaction():
        link.rows("SELECT pg_advisory_xact_lock(hashtext('memorywhale'))")
        link.rows(script)
