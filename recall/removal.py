"""Removing runs, sessions and notes from every file."""

import os
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from ..core.errors import MwError, NotFoundError
from ..core.ids import Ref
from ..core.paths import open_private
from ..core.uids import is_uid
from ..ingest import calls, saving
from ..ipc.journal import SEGMENT_DONE, journal_of
from ..store import deletion, history_marks, passages, screenshots
from ..store.database import LISTED, Store, listed
from . import history
from .chat_removal import ChatRemoval, assets_of
from .typed_lines import take_notes_from_lines


def remove(store: Store, refs: list[Ref], conversation_ids: Collection[int] = ()) -> None:
    """All of them or, if one is unknown or held by a case, none."""
    # What waits in a journal may belong to them.
    saving.save_all(store)
    with store.writing():
        rows: dict[str, set[int]] = defaultdict(set)
        for ref in refs:
            _require(store, ref)
            rows[ref.source].add(ref.row)
        rows["note"] = with_earlier_versions(store, rows["note"]) | assets_of(store, conversation_ids)
        chats = ChatRemoval(store, conversation_ids, rows["conversation"], rows["document"])
        lines = take_notes_from_lines(store, rows["note"])
        run_ids = _runs_within(store, rows["command"] | chats.run_ids | lines, rows["session"])
        if held := deletion.case_holding(store, run_ids):
            run_id, case_id = held
            raise MwError(f"c:{run_id} is evidence in case {case_id}; `mw case delete {case_id}` releases it")
        delete_notes(store, rows["note"])
        chats.delete()
        journals = _delete(store, run_ids, rows["session"])
    wipe(store, journals)


def copies_left(store: Store) -> list[str]:
    """Warnings of what a removal does not reach at once."""
    warnings = []
    if os.path.exists(store.data.unwiped):
        warnings.append(
            f"{store.data.store} is in use, and keeps the text until it is free and mw runs again"
        )
    if store.row("SELECT 1 FROM mempalace_drawers LIMIT 1"):
        warnings.append("MemPalace keeps any copy until the next `mw sync-mempalace`")
    return warnings


def with_earlier_versions(store: Store, note_ids: Collection[int]) -> set[int]:
    """Each version of a skill, an asset or a decision repeats the text of the one before."""
    # Not by id alone, since merged versions come in any order. A teammate's may share our name.
    place = "coalesce(details ->> 'version', details ->> 'updated_at'), id"
    is_earlier = (
        f"({place}) < (SELECT {place} FROM notes WHERE id = ?1)"
        " AND owner IS (SELECT owner FROM notes WHERE id = ?1)"
    )
    sql = (
        f"SELECT id FROM notes INDEXED BY asset_versions WHERE kind IN ('skill', 'asset') AND {is_earlier}"
        " AND (details ->> 'asset_id') COLLATE NOCASE ="
        " (SELECT details ->> 'asset_id' FROM notes WHERE id = ?1)"
        f" UNION SELECT id FROM notes WHERE kind = 'decision' AND {is_earlier}"
        " AND details ->> 'key' = (SELECT details ->> 'key' FROM notes WHERE id = ?1)"
    )
    return {*note_ids, *(earlier for note_id in note_ids for (earlier,) in store.rows(sql, note_id))}


def delete_notes(store: Store, note_ids: Collection[int]) -> None:
    """Call this inside a write transaction, and `wipe` after it."""
    owners = deletion.owners(store, "notes", note_ids)
    for uid in erase_notes(store, note_ids):
        deletion.bury(store, uid, owners.get(uid))


def erase_notes(store: Store, note_ids: Collection[int]) -> list[str]:
    """Leaves no tombstones. Returns the uids."""
    memory_ids = [Ref("note", row).memory_id for row in note_ids]
    passages.erase(store, memory_ids)
    deletion.detach(store, memory_ids)
    sql = f"SELECT id FROM notes WHERE superseded_by {LISTED}"
    lose_successors(store, [note_id for (note_id,) in store.rows(sql, listed(note_ids))])
    return [store.value("DELETE FROM notes WHERE id = ? RETURNING uid", note_id) for note_id in note_ids]


def lose_successors(store: Store, note_ids: Collection[int]) -> None:
    """They go round again, since another store may know of a second successor, which lost to this one."""
    # By the least step, so that a copy which has been masked meanwhile still wins.
    sql = "UPDATE notes SET version = version + 1, change = ? WHERE id = ?"
    for note_id in note_ids:
        store.execute(sql, store.next_change(), note_id)


def discard(store: Store, session_uid: str) -> None:
    """Throw a session away, with all that it will still print. It need not have reached the store yet."""
    if not is_uid(session_uid) or not journal_of(store.data, session_uid).is_alive():
        raise MwError("this terminal is not being recorded; `mw rm ID` removes an earlier session")
    with store.writing():
        session_id = history.session_id_of(store, session_uid)
        session_ids = {session_id} if session_id else set()
        _delete(store, _runs_within(store, set(), session_ids), session_ids)
        deletion.bury(store, session_uid)
    wipe(store, {session_uid: True})


def _require(store: Store, ref: Ref) -> None:
    if ref.source == "session":
        history.session(store, ref.row)
    elif ref.source == "command":
        history.run(store, ref.row)
    elif ref.source == "note" and not store.row("SELECT 1 FROM notes WHERE id = ?", ref.row):
        raise NotFoundError(f"there is no {ref.source} {ref}")


def _runs_within(store: Store, run_ids: set[int], session_ids: set[int]) -> list[int]:
    sql = "SELECT id FROM runs WHERE session_id = ?"
    of_sessions = (run_id for each in session_ids for (run_id,) in store.rows(sql, each))
    return deletion.with_children(store, run_ids.union(of_sessions))


def _delete(store: Store, run_ids: list[int], session_ids: set[int]) -> dict[str, bool]:
    delete_notes(store, screenshots.notes_of(store, run_ids))
    # Another machine may know an agent's call only from the transcript.
    call = "SELECT coalesce(call_uid, lower(substr(hex(call_key), 1, 24))) FROM runs WHERE id = ?"
    call_uids = [uid for run_id in run_ids if (uid := store.value(f"{call} AND owner IS NULL", run_id))]
    # A hub keeps a failure's edits inside its retry.
    retries = f"SELECT DISTINCT retry_id FROM edits WHERE run_id {LISTED}"
    for (retry_id,) in store.rows(retries, listed(run_ids)):
        store.update("runs", retry_id)
    owners = deletion.owners(store, "runs", run_ids) | deletion.owners(store, "sessions", session_ids)
    journals, uids = erase_runs(store, run_ids, session_ids)
    for uid in call_uids + uids:
        deletion.bury(store, uid, owners.get(uid))
    return journals


def erase_runs(
    store: Store, run_ids: list[int], session_ids: Collection[int]
) -> tuple[dict[str, bool], list[str]]:
    """Leaves no tombstones.

    Returns the journals that may still hold some of it, each with whether all of it is to go, and the uids.
    """
    journals: dict[str, bool] = {}
    uids = []
    sessions = [Ref("session", row).memory_id for row in session_ids]
    passages.erase(store, [Ref("command", row).memory_id for row in run_ids] + sessions)
    deletion.detach(store, sessions)
    history_marks.keep_out(store, run_ids)
    calls.keep_hooks_out(store, run_ids)
    for uid, status, session_id in deletion.delete_run_rows(store, run_ids):
        if status == "running":
            journals[store.value("SELECT uid FROM sessions WHERE id = ?", session_id) or uid] = not session_id
        uids.append(uid)
    for session_id in session_ids:
        uid = store.value("DELETE FROM sessions WHERE id = ? RETURNING uid", session_id)
        journals[uid] = True
        uids.append(uid)
    return journals, uids


def wipe(store: Store, journals: dict[str, bool]) -> None:
    """Clear the other files of what a committed transaction has deleted."""
    for uid, whole in journals.items():
        journal = journal_of(store.data, uid)
        if whole and os.path.isdir(journal.directory):
            os.close(open_private(journal.discard_flag, os.O_WRONLY))
            journal.release((SEGMENT_DONE, SEGMENT_DONE))
        else:
            journal.drop_carries()
    # A journal outlasts its last save by a moment, and a late hook's may hold a removed call.
    saving.save_all(store)
    saving.erase_saved(store)
    screenshots.delete_removed(store)
    # The rows are gone, so there is no trying again. The log is wiped later, and `copies_left` says so.
    with suppress(MwError):
        try:
            deletion.finish(deletion.shrink(store))
        finally:
            store.wipe_log()
