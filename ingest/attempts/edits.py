"""Learns which files were edited between a failure and its retry.

The directory is looked at a moment after each of the two, or much later if no daemon ran. So a file's
own time of change decides whether it counts, and the snapshot only supplies what it held before.
"""

import os
from difflib import unified_diff
from enum import IntEnum
from itertools import islice

from ...core import styled
from ...store.database import Store
from ..events import Settings
from ..policy import Policy, configured
from .attempt import Attempt, attempt
from .worktree import OutOfReachError, Worktree

_SECONDS_FOR_A_LOOK = 1.0
_MOST_FILES, _MOST_BYTES, _MOST_SNAPSHOTS = 100, 1 << 20, 50
_MOST_CANDIDATES = 2000
_MOST_EDITS, _LONGEST_DIFF, _MOST_LINES_COMPARED = 20, 16 << 10, 1000
# A file's time comes from a clock that lags by a tick, and a run's is taken when the recorder hears of it.
_SLACK_MS = 10


class _State(IntEnum):
    KEPT = 0
    ABSENT = 1
    # Too large, binary, or past the snapshot's limits.
    NOT_KEPT = 2
    # It had been changed again by the time of the look.
    MISSED = 3
    WRITTEN_BY_THE_RUN = 4


_Snapshot = dict[str, tuple[_State, str]]


def look_at_waiting(store: Store) -> bool:
    """Takes one look, outside any transaction since git may be slow. Returns whether there was one to take."""
    waiting = store.row("SELECT run_id, named_files FROM awaited_looks JOIN runs ON id = run_id ORDER BY started_at")
    if not waiting:
        return False
    with store.reading():
        run = attempt(store, waiting[0])
        earlier = store.rows("SELECT DISTINCT run_id FROM failures WHERE retry_id = ? ORDER BY id", run.id)
        look = _Look(store, run, waiting[1].split("\n"), [attempt(store, run_id) for (run_id,) in earlier[-3:]])
    try:
        if configured(store.data)[0].fixes.snapshots and os.path.isabs(run.root):
            look.take()
    except OutOfReachError:
        pass
    with store.writing():
        # Gone if the run has been removed meanwhile, or another process has looked.
        if store.row("DELETE FROM awaited_looks WHERE run_id = ? RETURNING 1", run.id):
            look.save()
    return True


class _Look:
    def __init__(self, store: Store, run: Attempt, named: list[str], earlier: list[Attempt]) -> None:
        self._store, self._run, self._earlier = store, run, earlier
        # Redacted whatever the capture's settings: these files were never on screen.
        self._policy = Policy(store.data, Settings())
        directory, root = os.path.realpath(run.directory), os.path.realpath(run.root)
        paths = (os.path.relpath(os.path.join(directory, each), root) for each in named if each)
        self._named = {path for path in paths if not path.startswith("..") and os.path.isfile(f"{root}/{path}")}
        self._errors = self._errors_of(run)
        self._snapshots = {each.id: self._load(each) for each in earlier}
        # While the errors stay the same, the first snapshot is the one to compare the fix with.
        self._inherited = next(
            (each.id for each in earlier if self._errors_of(each) == self._errors and self._snapshots[each.id]), None
        )
        self._edits: list[tuple[int, str, int, str]] = []
        self._new: tuple[str | None, _Snapshot] | None = None

    def take(self) -> None:
        if self._inherited:
            return
        tree = Worktree(self._run.root, is_git=bool(self._run.worktree_root), seconds=_SECONDS_FOR_A_LOOK)
        if self._errors:
            self._new = tree.head, self._snapshot(tree)
        for failed in self._earlier:
            if self._errors_of(failed) - self._errors:
                self._edits += ((failed.id, *edit) for edit in self._edits_since(tree, failed))

    def save(self) -> None:
        store, run, redacted = self._store, self._run, Policy(self._store.data, Settings()).field
        for failed_id, path, changed_at, diff in self._edits:
            store.execute(
                "INSERT INTO edits (run_id, retry_id, path, changed_at, diff) SELECT id, ?, ?, ?, ? FROM runs WHERE id = ?",
                *(run.id, redacted(path), changed_at, redacted(diff), failed_id),
            )
        store.execute("DELETE FROM snapshots WHERE run_id = ?", run.id)
        store.execute("UPDATE snapshots SET run_id = ? WHERE run_id = ?", run.id, self._inherited)
        if self._new:
            store.insert("snapshots", {"run_id": run.id, "head": self._new[0]})
            for path, (state, content) in self._new[1].items():
                row = {"path": redacted(path), "state": int(state), "content": redacted(content)}
                store.insert("snapshot_files", row | {"run_id": run.id})
        store.execute(
            "DELETE FROM snapshots WHERE run_id NOT IN (SELECT run_id FROM snapshots WHERE EXISTS (SELECT 1 FROM"
            " failures WHERE run_id = snapshots.run_id AND (retry_id IS NULL OR retry_id IN (SELECT run_id FROM"
            " awaited_looks))) ORDER BY run_id DESC LIMIT ?)",
            _MOST_SNAPSHOTS,
        )

    def _errors_of(self, run: Attempt) -> set[int]:
        return {row[0] for row in self._store.rows("SELECT fingerprint FROM failures WHERE run_id = ?", run.id)}

    def _load(self, run: Attempt) -> tuple[str | None, _Snapshot] | None:
        head = self._store.row("SELECT head FROM snapshots WHERE run_id = ?", run.id)
        files = self._store.rows("SELECT path, state, content FROM snapshot_files WHERE run_id = ?", run.id)
        return head and (head[0], {path: (_State(state), content) for path, state, content in files})

    def _snapshot(self, tree: Worktree) -> _Snapshot:
        run, files, room = self._run, {}, _MOST_BYTES
        dirty = tree.changed | tree.untracked if run.worktree_root else self._named
        times = {path: tree.changed_at(path) for path in islice([*tree.changed, *dirty], _MOST_CANDIDATES)}
        # What the error points at comes first, then what is being worked on.
        order = sorted(times, key=lambda path: (path not in self._named, -(times[path] or 0)))
        for path in sorted(self._allowed(tree, order[: 5 * _MOST_FILES]), key=order.index):
            changed_at, is_source = times[path], path in tree.changed or path in self._named
            if changed_at is None:
                files[path] = _State.ABSENT, ""
            elif not is_source and run.started_at < changed_at <= run.ended_at:
                files[path] = _State.WRITTEN_BY_THE_RUN, ""
            elif changed_at > max(run.started_at, run.ended_at - _SLACK_MS):
                files[path] = _State.MISSED, ""
            elif len(files) < _MOST_FILES and (text := tree.content(path)) is not None and len(text) <= room:
                files[path], room = (_State.KEPT, self._clean(text)), room - len(text)
            else:
                files[path] = _State.NOT_KEPT, ""
        return files

    def _edits_since(self, tree: Worktree, failed: Attempt) -> list[tuple[str, int, str]]:
        retry, snapshot = self._run, self._snapshots[failed.id]
        head, files = snapshot or (tree.head, {})
        sources = tree.changed | tree.changed_since(head) | self._named | files.keys()
        times: dict[str, int] = {}
        for path in islice([*sources, *tree.untracked, *tree.listing()], _MOST_CANDIDATES):
            state, changed_at = files.get(path, (None,))[0], tree.changed_at(path)
            latest = retry.started_at - (0 if path in sources else _SLACK_MS)
            if changed_at is None and snapshot and state in (None, _State.KEPT) and path in sources:
                times[path] = retry.started_at  # deleted
            elif changed_at and max(failed.started_at, failed.ended_at - _SLACK_MS) <= changed_at <= latest:
                if state != _State.WRITTEN_BY_THE_RUN and (path in sources or changed_at > failed.ended_at):
                    times[path] = changed_at
        paths = sorted(self._allowed(tree, list(times)), key=lambda path: path not in self._named)[:_MOST_EDITS]
        committed = tree.committed(head, [path for path in paths if files.get(path, (None,))[0] != _State.KEPT])
        edits = []
        for path in paths:
            state, before = files.get(path, (None, ""))
            may_read = retry.worktree_root or path in self._named or state is not None
            after = b"" if tree.changed_at(path) is None else tree.content(path) if may_read else None
            is_certain = bool(snapshot) and state not in (_State.MISSED, _State.NOT_KEPT)
            if after is None and path not in sources and may_read:
                continue  # a build's product
            if state not in (_State.KEPT, _State.ABSENT):
                old = committed.get(path, b"" if is_certain and retry.worktree_root else None)
                before = None if old is None else self._clean(old)
            if before is None or after is None:
                edits.append((path, times[path], ""))
            elif diff := _diff(path, before, self._clean(after), is_certain):
                edits.append((path, times[path], diff))
            elif not is_certain:
                edits.append((path, times[path], ""))
        return edits

    def _allowed(self, tree: Worktree, paths: list[str]) -> list[str]:
        """A directory that is not to be recorded may lie inside one that is."""
        directories = {os.path.dirname(path) for path in paths}
        kept = {each for each in directories if self._policy.judge(f"{tree.root}/{each}").mode == "full"}
        return tree.allowed(path for path in paths if os.path.dirname(path) in kept)

    def _clean(self, content: bytes) -> str:
        return self._policy.field(content.decode(errors="replace"))


def _diff(path: str, before: str, after: str, is_certain: bool) -> str:
    old, new = before.splitlines(), after.splitlines()
    # difflib takes quadratic time, so it only sees the stretch that differs, and only if that is short.
    start = max(0, len(os.path.commonprefix([old, new])) - 3)
    end = max(0, len(os.path.commonprefix([old[start:][::-1], new[start:][::-1]])) - 3)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if old == new:
        return "" if before == after else f"--- a/{path}\n+++ b/{path}\n\\ Only line endings changed\n"
    if len(old) * len(new) > _MOST_LINES_COMPARED**2:
        return f"--- a/{path}\n+++ b/{path}\n\\ Too many lines changed to compare\n"
    note = "" if is_certain else "as last committed"
    lines = unified_diff(old, new, f"a/{path}", f"b/{path}", note, lineterm="")
    text = "".join(f"{_shifted(line, start) if line.startswith('@@') else line}\n" for line in lines)
    return styled.capped(text.encode(), _LONGEST_DIFF).decode()


def _shifted(header: str, lines: int) -> str:
    ranges = [(part[0], *part[1:].partition(",")) for part in header.split()[1:3]]
    return "@@ {} {} @@".format(*(f"{sign}{int(first) + lines}{comma}{count}" for sign, first, comma, count in ranges))
