"""Learns which files were edited between a failure and its retry.

The directory is looked at a moment after each of the two, or much later if no daemon ran. So a file's
own time of change decides whether it counts, and the snapshot only supplies what it held before.
"""

import os
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from ...store.database import Store
from ..events import Settings
from ..git import Git, OutOfReachError
from ..policy import Policy, configured
from .attempt import Attempt, attempt
from .diffs import diff_of
from .worktree import Worktree

_SECONDS_FOR_A_LOOK = 1.0
_MOST_FILES, _MOST_BYTES, _MOST_SNAPSHOTS = 100, 1 << 20, 50
_MOST_CANDIDATES = 2000
_MOST_EDITS = 20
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


class _Snapshot(NamedTuple):
    head: str | None
    named: set[str]
    files: dict[str, tuple[_State, str]]


class _Edit(NamedTuple):
    run_id: int
    path: str
    is_named: bool
    changed_at: int
    diff: str


def look_at_waiting(store: Store) -> bool:
    """Takes one look, outside any transaction since git may be slow. Returns whether there was one."""
    with store.reading():
        waiting = store.row(
            "SELECT run_id, named_files FROM awaited_looks CROSS JOIN runs ON id = run_id ORDER BY started_at"
        )
        if not waiting:
            return False
        run = attempt(store, waiting[0])
        earlier = store.rows("SELECT DISTINCT run_id FROM failures WHERE retry_id = ? ORDER BY id", run.id)
        look = _Look(
            store, run, waiting[1].split("\n"), [attempt(store, run_id) for (run_id,) in earlier[-3:]]
        )
    try:
        if look.is_wanted and os.path.isabs(run.root):
            look.take()
    except OutOfReachError:
        pass
    finally:
        # Whatever went wrong, the next run gets its turn.
        with store.writing():
            # Gone if the run has been removed meanwhile, or another process has looked.
            if store.row("DELETE FROM awaited_looks WHERE run_id = ? RETURNING 1", run.id):
                look.save()
    return True


class _Look:
    def __init__(self, store: Store, run: Attempt, named: list[str], earlier: list[Attempt]) -> None:
        self._store, self._run, self._earlier = store, run, earlier
        self.is_wanted = configured(store.data)[0].fixes.snapshots
        # Redacted whatever the capture's settings: these files were never on screen.
        self._policy = Policy(store.data, Settings())
        directory, root = os.path.realpath(run.directory), os.path.realpath(run.root)
        paths = (os.path.relpath(os.path.join(directory, each), root) for each in named if each)
        self._named = {
            path for path in paths if not path.startswith("..") and os.path.isfile(f"{root}/{path}")
        }
        self._errors = self._errors_of(run)
        self._snapshots = {each.id: self._load(each) for each in earlier}
        # While the errors stay the same, the first snapshot is the one to compare the fix with.
        self._inherited = next(
            (
                each.id
                for each in earlier
                if self._errors_of(each) == self._errors and self._snapshots[each.id]
            ),
            None,
        )
        self._edits: list[_Edit] = []
        self._new: _Snapshot | None = None
        self._saw_all = False

    def take(self) -> None:
        if self._inherited:
            self._saw_all = True
            return
        tree = Worktree(self._run.root, is_git=bool(self._run.worktree_root), seconds=_SECONDS_FOR_A_LOOK)
        if self._errors:
            self._new = self._snapshot(tree)
        for failed in self._earlier:
            if self._errors_of(failed) - self._errors:
                self._edits += self._edits_since(tree, failed)
        self._saw_all = bool(self._edits) or not (self._earlier and self._is_overtaken(tree))

    def save(self) -> None:
        store, run, redacted = self._store, self._run, Policy(self._store.data, Settings()).field
        for edit in self._edits:
            if store.row("SELECT 1 FROM runs WHERE id = ?", edit.run_id):
                texts = {"path": redacted(edit.path), "diff": redacted(edit.diff)}
                told = (
                    "DELETE FROM edits WHERE run_id = ? AND retry_id = ? AND path = ? AND turn_id IS NOT NULL"
                )
                store.execute(told, edit.run_id, run.id, texts["path"])
                store.insert("edits", edit._asdict() | texts | {"retry_id": run.id})
        store.execute("DELETE FROM edits WHERE run_id = ?1 AND retry_id = ?1", run.id)
        if self._earlier and not self._saw_all:
            # An edit between the retry and itself marks that one may have been missed.
            store.insert("edits", _Edit(run.id, "", False, run.ended_at, "")._asdict() | {"retry_id": run.id})
        if self._earlier:
            store.update("runs", run.id)  # edits travel inside their retry
        store.execute("DELETE FROM snapshots WHERE run_id = ?", run.id)
        store.execute("UPDATE snapshots SET run_id = ? WHERE run_id = ?", run.id, self._inherited)
        if self._new:
            named = redacted("\n".join(self._new.named))
            store.insert("snapshots", {"run_id": run.id, "head": self._new.head, "named_files": named})
            for path, (state, content) in self._new.files.items():
                row = {"path": redacted(path), "state": int(state), "content": redacted(content)}
                store.insert("snapshot_files", row | {"run_id": run.id})
        store.execute(
            "DELETE FROM snapshots WHERE run_id NOT IN (SELECT run_id FROM snapshots WHERE EXISTS"
            " (SELECT 1 FROM failures WHERE run_id = snapshots.run_id"
            " AND (retry_id IS NULL OR retry_id IN (SELECT run_id FROM awaited_looks)))"
            " ORDER BY run_id DESC LIMIT ?)",
            _MOST_SNAPSHOTS if self.is_wanted else 0,
        )

    def _is_overtaken(self, tree: Worktree) -> bool:
        """A file that has changed again since the retry may have been edited before it too."""
        sources = tree.changed | self._named
        for snapshot in filter(None, self._snapshots.values()):
            sources |= snapshot.named | {
                path for path, (state, _) in snapshot.files.items() if state != _State.WRITTEN_BY_THE_RUN
            }
        return bool(self._allowed(tree, self._changed_after(tree, sources)))

    def _changed_after(self, tree: Worktree, paths: set[str]) -> list[str]:
        ended_at = max(self._run.started_at, self._run.ended_at - _SLACK_MS)
        return [path for path in islice(paths, _MOST_CANDIDATES) if (tree.changed_at(path) or 0) > ended_at]

    def _committed_since(self, tree: Worktree) -> set[str]:
        if not tree.head:
            return set()
        since = f"--before=@{self._run.started_at // 1000 - 1} +0000"
        base = Git(tree.root, _SECONDS_FOR_A_LOOK)("rev-list", "-1", "--first-parent", since, tree.head)
        return tree.changed_since(base.decode().strip())

    def _errors_of(self, run: Attempt) -> set[int]:
        return {
            row[0] for row in self._store.rows("SELECT fingerprint FROM failures WHERE run_id = ?", run.id)
        }

    def _load(self, run: Attempt) -> _Snapshot | None:
        row = self._store.row("SELECT head, named_files FROM snapshots WHERE run_id = ?", run.id)
        rows = self._store.rows("SELECT path, state, content FROM snapshot_files WHERE run_id = ?", run.id)
        files = {path: (_State(state), content) for path, state, content in rows}
        return row and _Snapshot(row[0], set(row[1].splitlines()), files)

    def _snapshot(self, tree: Worktree) -> _Snapshot:
        run, files, room = self._run, {}, _MOST_BYTES
        dirty = tree.changed | tree.untracked if run.worktree_root else set(self._named)
        # What has been edited and committed since the run is clean, but was not like this then.
        dirty.update(self._changed_after(tree, self._named | self._committed_since(tree)))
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
        return _Snapshot(tree.head, self._named, files)

    def _edits_since(self, tree: Worktree, failed: Attempt) -> list[_Edit]:
        snapshot = self._snapshots[failed.id]
        head, named, files = snapshot or _Snapshot(tree.head, set(), {})
        named, in_git = named | self._named, bool(self._run.worktree_root)
        states = {path: state for path, (state, _) in files.items()}
        sources = tree.changed | tree.changed_since(head) | named | files.keys()
        times = self._changes_between(tree, failed, sources, states)
        paths = sorted(self._allowed(tree, list(times)), key=lambda path: path not in named)[:_MOST_EDITS]
        committed = tree.committed(head, [path for path in paths if states.get(path) != _State.KEPT])
        edits = []
        for path in paths:
            may_read, state = in_git or path in named, states.get(path)
            after = b"" if tree.changed_at(path) is None else tree.content(path) if may_read else None
            if after is None and may_read and path not in sources:
                continue  # a build's product
            is_certain = bool(snapshot) and state not in (_State.MISSED, _State.NOT_KEPT)
            if state in (_State.KEPT, _State.ABSENT):
                before = files[path][1]
            else:
                old = committed.get(path, b"" if is_certain and in_git else None)
                before = None if old is None else self._clean(old)
            is_comparable = before is not None and after is not None
            diff = diff_of(path, before or "", self._clean(after or b""), is_certain) if is_comparable else ""
            if diff or not (is_comparable and is_certain):
                edits.append(_Edit(failed.id, path, path in named, times[path], diff))
        return edits

    def _changes_between(
        self, tree: Worktree, failed: Attempt, sources: set[str], states: dict[str, _State]
    ) -> dict[str, int]:
        """When each file changed. Any that is not known for a source may be one of the two runs' products."""
        retry_start, times = self._run.started_at, {}
        for path in islice([*sources, *tree.untracked, *tree.listing()], _MOST_CANDIDATES):
            changed_at, state = tree.changed_at(path), states.get(path)
            if path in sources:
                earliest, latest = max(failed.started_at, failed.ended_at - _SLACK_MS), retry_start
            else:
                earliest, latest = failed.ended_at + 1, retry_start - _SLACK_MS
            if changed_at is None:
                if self._snapshots[failed.id] and path in sources and state in (None, _State.KEPT):
                    times[path] = retry_start  # deleted
            elif earliest <= changed_at <= latest and state != _State.WRITTEN_BY_THE_RUN:
                times[path] = changed_at
        return times

    def _allowed(self, tree: Worktree, paths: list[str]) -> list[str]:
        """A directory that is not to be recorded may lie inside one that is."""
        directories = {os.path.dirname(path) for path in paths}
        kept = {each for each in directories if self._policy.judge(f"{tree.root}/{each}").mode == "full"}
        return tree.allowed(path for path in paths if os.path.dirname(path) in kept)

    def _clean(self, content: bytes) -> str:
        return self._policy.field(content.decode(errors="replace"))
