"""Removing runs and sessions from every file."""

import os

from ..core.errors import MwError
from ..core.ids import Ref
from ..core.paths import open_private
from ..core.uids import is_uid
from ..ipc.journal import SEGMENT_DONE, journal_of
from ..store import deletion, passages
from ..store.database import Store
from . import history


def remove(store: Store, refs: list[Ref]) -> None:
    """All of them or, if one is unknown, none."""
    with store.writing():
        run_ids: set[int] = set()
        session_ids: set[int] = set()
        for ref in refs:
            if ref.source == "session":
                session_ids.add(history.session(store, ref.row).id)
            elif ref.source == "command":
                run_ids.add(history.run(store, ref.row).id)
            else:
                raise MwError(f"there is no {ref.source} {ref}")
        journals = _delete(store, run_ids, session_ids)
    _wipe(store, journals)


def discard(store: Store, session_uid: str) -> None:
    """Throw a session away, with all that it will still print. It need not have reached the store yet."""
    if not is_uid(session_uid) or not journal_of(store.data, session_uid).is_alive():
        raise MwError("this terminal is not being recorded; `mw rm ID` removes an earlier session")
    with store.writing():
        session_id = history.session_id_of(store, session_uid)
        _delete(store, set(), {session_id} if session_id else set())
        deletion.bury(store, session_uid)
    _wipe(store, {session_uid: True})


def _delete(store: Store, run_ids: set[int], session_ids: set[int]) -> dict[str, bool]:
    """Returns the journals that may still hold some of it, each with whether all of it is to go."""
    journals: dict[str, bool] = {}
    for session_id in session_ids:
        run_ids.update(
            run_id for (run_id,) in store.rows("SELECT id FROM runs WHERE session_id = ?", session_id)
        )
    run_ids = set(deletion.with_children(store, run_ids))
    refs = [Ref("command", row) for row in run_ids] + [Ref("session", row) for row in session_ids]
    passages.erase(store, [ref.memory_id for ref in refs])
    for uid, status, session_id in deletion.delete_run_rows(store, run_ids):
        if status == "running":
            journals[store.value("SELECT uid FROM sessions WHERE id = ?", session_id) or uid] = not session_id
        deletion.bury(store, uid)
    for session_id in session_ids:
        uid = store.value("DELETE FROM sessions WHERE id = ? RETURNING uid", session_id)
        journals[uid] = True
        deletion.bury(store, uid)
    return journals


def _wipe(store: Store, journals: dict[str, bool]) -> None:
    for uid, whole in journals.items():
        journal = journal_of(store.data, uid)
        if whole and os.path.isdir(journal.directory):
            os.close(open_private(journal.discard_flag, os.O_WRONLY))
            journal.release((SEGMENT_DONE, SEGMENT_DONE))
        else:
            journal.drop_carries()
    deletion.finish(deletion.shrink(store))
    store.wipe_log()
