"""The recorded work that led to a commit: the errors that were fixed, and the conversations.

Being close in time is not enough for an edit. The lines that it changed must be among the commit's.
"""

from datetime import datetime
from typing import Any, Literal

import msgspec

from ...core.ids import Ref
from ...core.records import moment
from ...recall.fixes.advice import summary_of
from ...recall.fixes.credit import Episode
from ...store import passages
from ...store.database import LISTED, Store, listed
from .checkout import Checkout
from .rewrites import Marked, line_hashes

_DAY = 86_400_000
# How long before a commit an edit may have been made, and an error fixed in some other way.
_EDIT_REACH, _OTHER_REACH = 30 * _DAY, _DAY // 2
_MOST_READ, _MOST_SHOWN, _LONGEST_REQUEST = 200, 5, 300
_FIXED = (
    "SELECT failures.run_id, failures.retry_id, line, fingerprint, runs.command, runs.started_at {}"
    " AND rank = 0 AND outcome != 'same'"
    " AND repository_id IN (SELECT id FROM repositories WHERE identity = ?)"
    f" ORDER BY runs.started_at DESC LIMIT {_MOST_READ}"
)


class Failure(msgspec.Struct):
    run_id: int
    retry_id: int
    command: str
    error: str
    fix: str | None
    started_at: datetime
    # `edit`: the commit has the lines that fixed it. `time`: it was only fixed since the commit before.
    link: Literal["edit", "time"]


class Conversation(msgspec.Struct):
    engine: str
    # Its id in the tool that it came from.
    conversation: str
    title: str | None
    # The memory id of the turn, and what the user had last asked for.
    turn_id: int
    request: str | None
    created_at: datetime
    # It wrote lines of the commit, or else only ran `git commit`.
    link: Literal["edit", "commit"]


class Groundwork:
    def __init__(self, store: Store, marked: Marked, path: str) -> None:
        """`path` is the file's name in that commit."""
        self._store, self._marked, self._path = store, marked, path
        self._checkout: Checkout = marked.checkout
        # Git's times are whole seconds. An amend takes in later work, and moves only the second of them.
        self._authored = marked.commit.authored_at * 1000 + 1000
        self._end = min(
            max(self._authored, marked.commit.committed_at * 1000 + 1000), self._authored + _EDIT_REACH
        )
        self._starts: dict[tuple[str, ...], int] = {}

    def failures(self) -> list[Failure]:
        store, identity, found = self._store, self._checkout.identity, {}
        edited = store.rows(
            _FIXED.format(
                ", diff, changed_at FROM edits CROSS JOIN failures USING (run_id, retry_id) CROSS JOIN runs"
                " ON runs.id = edits.run_id WHERE path = ? AND changed_at BETWEEN ? AND ?"
            ),
            *(self._path, self._authored - _EDIT_REACH, self._end, identity),
        )
        for *row, diff, changed_at in edited:
            if self._is_in_commit(diff.encode(), changed_at):
                found.setdefault(row[3], (row, "edit"))
        nearby = store.rows(
            _FIXED.format(
                "FROM runs INDEXED BY runs_by_start CROSS JOIN failures ON run_id = runs.id"
                " WHERE runs.started_at BETWEEN ? AND ?"
                " AND (SELECT started_at FROM runs AS retry WHERE retry.id = retry_id) < ?"
                # One that an edit fixed belongs to the commit and the file that have the edit.
                " AND NOT EXISTS (SELECT 1 FROM edits WHERE edits.run_id = runs.id AND diff != '')"
            ),
            *(self._authored - _OTHER_REACH, self._authored, self._authored, identity),
        )
        if (nearby := [row for row in nearby if row[5] >= self._start()]) and self._may_be_ours():
            for row in nearby:
                found.setdefault(row[3], (row, "time"))
        return [self._failure(row, link) for row, link in list(found.values())[:_MOST_SHOWN]]

    def conversations(self) -> list[Conversation]:
        store, checkout, found = self._store, self._checkout, {}
        roots = store.rows("SELECT worktree_root FROM repositories WHERE identity = ?", checkout.identity)
        paths = [f"{root}/{self._path}" for root in {checkout.root, *(root for (root,) in roots)}]
        edits = store.rows(
            f"SELECT conversation_id, id, position, created_at FROM turns WHERE edited {LISTED}"
            f" AND created_at BETWEEN ? AND ? ORDER BY created_at DESC LIMIT {_MOST_READ}",
            *(listed(paths), self._authored - _EDIT_REACH, self._end),
        )
        for row in edits:
            if row[0] not in found and self._is_in_commit(self._text(row[1]), row[3]):
                found[row[0]] = row, "edit"
        committers = store.rows(
            "SELECT conversation_id, turns.id, position, created_at, command"
            " FROM runs INDEXED BY runs_by_start CROSS JOIN turns ON run_id = runs.id"
            " WHERE started_at BETWEEN ?1 - 600000 AND ?1"
            " AND command GLOB '*git*commit*' AND coalesce(exit_code, 0) = 0"
            " AND repository_id IN (SELECT id FROM repositories WHERE identity = ?2)",
            *(self._authored, checkout.identity),
        )
        for *row, command in committers:
            if (subject := self._marked.commit.subject) and subject in command:
                found.setdefault(row[0], (row, "commit"))
        return [self._conversation(row, link) for row, link in list(found.values())[:_MOST_SHOWN]]

    def _is_in_commit(self, diff: bytes, made_at: int) -> bool:
        if made_at < self._start(self._path):
            return False
        its_lines = (
            line for line in diff.split(b"\n") if line[:1] in b"+-" and line[:4] not in (b"+++ ", b"--- ")
        )
        sides = [line_hashes(lines) for lines in (its_lines, self._marked.changes.get(self._path, []))]
        # An attempt that was given up removed the same lines as the one that was kept.
        edit, commit = ({line for line in side if line & 1} or side for side in sides)
        return len(edit & commit) * 2 >= max(min(len(edit), len(commit)), 1)

    def _start(self, *path: str) -> int:
        """When the commit before was written, of all or of those that changed the file."""
        if path not in self._starts:
            parent = self._marked.commit.parents[:1]
            if parent and path:
                before = self._checkout.log("-1", *parent, "--", *path)
            else:
                before = self._checkout.commits(parent)
            start = before[0].authored_at * 1000 if before else 0
            # After a rebase, it may be the later one.
            self._starts[path] = start if start < self._authored else 0
        return self._starts[path]

    def _may_be_ours(self) -> bool:
        """A colleague's commit owes nothing to what happened here at the time."""
        return self._checkout.own_email in ("", self._marked.commit.email.lower())

    def _failure(self, row: Any, link: Any) -> Failure:
        run_id, retry_id, line, _, command, started_at = row
        credit = Episode(self._store, run_id, retry_id, line).credit()
        fix = summary_of(credit) if credit and (credit.key or credit.edits) else None
        return Failure(run_id, retry_id, command, line, fix, moment(started_at), link)

    def _conversation(self, row: Any, link: Any) -> Conversation:
        conversation_id, turn_id, position, created_at = row
        engine, native_id, title = self._store.row(
            "SELECT engine, native_id, title FROM conversations WHERE id = ?", conversation_id
        )
        asking = self._store.value(
            "SELECT id FROM turns WHERE conversation_id = ? AND position < ? AND role = 'user'"
            " ORDER BY position DESC LIMIT 1",
            *(conversation_id, position),
        )
        request = (
            " ".join(self._text(asking).decode(errors="replace").split())[:_LONGEST_REQUEST]
            if asking
            else None
        )
        turn = Ref("conversation", turn_id).memory_id
        return Conversation(engine, native_id, title, turn, request, moment(created_at), link)

    def _text(self, turn_id: int) -> bytes:
        return passages.plain_text(self._store, Ref("conversation", turn_id).memory_id)
