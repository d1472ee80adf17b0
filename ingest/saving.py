"""Moves journals into the store. The daemon, `mw-recover` and a command with no daemon all use this.

Any number of processes may do so at once: each turn reads its position and writes the new one inside
one write transaction. Files are removed only after that commit, so a crash at any point loses nothing.
"""

import math
import os
import time
from collections.abc import Callable, Iterator
from glob import escape, glob
from itertools import chain
from typing import NamedTuple

import msgspec

from ..core.errors import WAITING, MwError, describe, safe_description
from ..core.filesystems import require_room
from ..core.paths import DataDir, open_private
from ..ipc import frames
from ..ipc.journal import SEGMENT_DONE, Position, journal_of, recordings, remove_stray_locks
from ..store import deletion, passages
from ..store.database import Store, StoreReplacedError

# One turn's work, which bounds how long others wait for the store.
_TURN_BYTES = 1 << 20
_BYTES_PER_COMMAND = 4096
INDEX_BYTES = 1 << 20
# What one command with no daemon spends on runs that were stored under older rules.
_EXAMINING_SECONDS = 0.5


class Turn(NamedTuple):
    more: bool = False
    # The recorder had died, and what it left has now been saved.
    recovered: bool = False
    warning: str = ""


class _Saved(msgspec.Struct):
    """The part of a `RecordingState` that can be read without loading the renderer."""

    position: Position = (0, 0)


class Report(NamedTuple):
    recovered: list[str]
    problems: list[str]
    # Whether something is still waiting because of them.
    failed: bool


def pending(store: Store) -> list[str]:
    """The recordings that may have something to save, those whose files have vanished included."""
    remove_stray_locks(store.data)
    known = {uid for (uid,) in store.rows("SELECT uid FROM recordings")}
    journals = (journal_of(store.data, uid) for uid in known.union(recordings(store.data)))
    waiting = [(journal.segments()[:1], journal.uid) for journal in journals if journal.has_backlog()]
    return [uid for _, uid in sorted(waiting)]


def save_all(store: Store, *, cpu_seconds: float = math.inf) -> Report:
    """Save what the journals hold now. A recording that fails waits, and the others go on.

    No turn begins once `cpu_seconds` have been spent.
    """
    until = time.process_time() + cpu_seconds
    try:
        report = _save_each(store, until)
    except StoreReplacedError:
        report = _save_each(store, until)
    return report._replace(problems=[*filter(None, [store.take_notice()]), *report.problems])


def _save_each(store: Store, until: float) -> Report:
    recovered, problems, failed = [], [], False
    for uid in pending(store):
        try:
            # A terminal in a flood would never let this end.
            newest = max(journal_of(store.data, uid).segments(), default=0)
            turn = Turn(more=True)
            while turn.more and time.process_time() < until:
                turn = save_turn(store, uid, up_to=newest)
        except StoreReplacedError:
            raise
        except Exception as error:
            problems.append(waiting_because(safe_description(error)))
            failed = True
            continue
        if turn.recovered:
            recovered.append(uid)
        if turn.warning:
            problems.append(turn.warning)
    return Report(recovered, list(dict.fromkeys(problems)), failed)


def catch_up(store: Store) -> list[str]:
    """Save and index everything, for a command that has no daemon. Returns the problems met."""
    if problem := config_problem(store.data):
        return [problem]
    problems = save_all(store).problems
    if os.path.exists(store.data.unwiped):
        store.trim_log()
    # Retention is tried even when indexing fails, since it may be what frees the disk.
    for chore in (_learn, passages.index_briefly, _apply_retention):
        try:
            chore(store)
        except (MwError, OSError) as error:
            problems = problems or [describe(error)]
    return problems


def retention_steps(store: Store) -> Iterator[None] | None:
    """The work that the user's limits call for, if there is any."""
    if not os.path.exists(store.data.config):
        return None
    from ..store import retention
    from .policy import configured

    limits = configured(store.data)[0].retention
    return retention.apply(store, limits) if retention.is_due(store, limits) else None


def _learn(store: Store) -> None:
    if store.row("SELECT 1 FROM awaited_looks UNION ALL SELECT 1 FROM unexamined LIMIT 1"):
        from .attempts import edits, failures

        failures.examine_waiting(store, _EXAMINING_SECONDS)
        while edits.look_at_waiting(store):
            pass


def _apply_retention(store: Store) -> None:
    if steps := retention_steps(store):
        deletion.finish(steps)


def config_problem(data: DataDir) -> str:
    try:
        if os.path.exists(data.config):
            from .policy import configured

            configured(data)
    except (MwError, OSError) as error:
        return waiting_because(describe(error))
    return ""


def index_all(store: Store) -> None:
    while passages.index_waiting(store, INDEX_BYTES):
        pass


def waiting_because(cause: str) -> str:
    return cause + WAITING


def save_turn(store: Store, uid: str, *, up_to: int | None = None) -> Turn:
    """Save a bounded part of one journal. Of a live one, segments after `up_to` do not count as more."""
    # A command that finds nothing to save should not pay for loading these.
    from .recording import Recording, RecordingState, is_known
    from .screen import Carry

    journal = journal_of(store.data, uid)
    with store.writing():
        # Asked before reading: a recorder that is dead now has nothing more to write.
        alive = journal.is_alive()
        stored = store.value("SELECT state FROM recordings WHERE uid = ?", uid)
        state = msgspec.msgpack.decode(stored, type=RecordingState) if stored else RecordingState()
        removed = bool(store.row("SELECT 1 FROM tombstones WHERE uid = ?", uid))
        unread = journal.read(state.position, alive=alive)
        first, carries, turn = next(unread, None), {}, Turn()
        if removed or state.closed or (not stored and not alive and is_known(store, uid)):
            state.position = (max(journal.segments(), default=0), SEGMENT_DONE)
        elif first or not alive:
            # Text can take several times its size while it is in the log, the file and the index.
            budget = min(_TURN_BYTES, require_room(store.data.local, urgent=True) // 4)
            carried = _read(journal.carry_path(state.position))
            carries = msgspec.msgpack.decode(carried, type=dict[int, Carry]) if carried else {}
            recording = Recording(store, uid, state, carries)
            for frame, position in chain([first] if first else [], unread):
                recording.apply(frame, position)
                budget -= _BYTES_PER_COMMAND if frame.kind == frames.START else len(frame.payload)
                if budget <= 0 and not state.closed:
                    turn = Turn(more=not alive or up_to is None or position[0] <= up_to)
                    break
            else:
                if not alive and not state.closed:
                    recording.abandon()
                    turn = Turn(recovered=is_known(store, uid))
            if carries := recording.save():
                _write_carry(journal.carry_path(state.position), msgspec.msgpack.encode(carries))
            if not turn.more:
                turn, state.warning = turn._replace(warning=state.warning), ""
        finished = not alive and not turn.more
        if finished:
            store.execute("DELETE FROM recordings WHERE uid = ?", uid)
        elif first:
            store.execute(
                "INSERT OR REPLACE INTO recordings VALUES (?, ?)", uid, msgspec.msgpack.encode(state)
            )
    if finished:
        journal.remove()
    else:
        journal.release(state.position)
    return turn


def erase_saved(store: Store) -> None:
    """A command that has only just been saved is still in its journal, which a removal must not leave."""
    for uid, stored in store.rows("SELECT uid, state FROM recordings"):
        journal_of(store.data, uid).erase(msgspec.msgpack.decode(stored, type=_Saved).position)


def rewrite_carries(data: DataDir, change: Callable[[bytes], bytes]) -> None:
    """Call this inside a write transaction, as saving does."""
    for path in glob(f"{escape(data.journal)}/*/*.carry"):
        if (carried := _read(path)) and (changed := change(carried)) != carried:
            _write_carry(path, changed)


def _read(path: str) -> bytes:
    """A carry that a power cut has lost or torn costs one word."""
    try:
        with open(path, "rb") as file:
            decoded = frames.decode(file.read(), 0)
    except FileNotFoundError:
        return b""
    return decoded[0].payload if decoded else b""


def _write_carry(path: str, payload: bytes) -> None:
    if os.path.isdir(os.path.dirname(path)):
        with open(path, "wb", opener=open_private) as file:
            file.write(frames.header(frames.OUTPUT, payload) + payload)
