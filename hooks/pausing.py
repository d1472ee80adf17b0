"""Pausing. A pause is a file, so it acts at once and outlasts any restart."""

import os

from ..core.errors import MwError
from ..core.paths import DataDir, open_private, remove_if_present
from ..core.pauses import note_end_of_pause
from ..ipc.journal import journal_of, recordings


def pause(data: DataDir, session_uid: str | None) -> None:
    """One session or, with None, all recording."""
    data.create()
    if session_uid and not journal_of(data, session_uid).is_alive():
        raise MwError("that session has ended")
    flag = journal_of(data, session_uid).pause_flag if session_uid else data.pause_flag
    os.close(open_private(flag, os.O_WRONLY))


def unpause(data: DataDir, session_uid: str | None) -> None:
    """One session or, with None, everything."""
    for uid in [session_uid] if session_uid else recordings(data):
        remove_if_present(journal_of(data, uid).pause_flag)
    if not session_uid:
        note_end_of_pause(data)
        remove_if_present(data.pause_flag)


def is_paused(data: DataDir, session_uid: str | None = None) -> bool:
    own = bool(session_uid) and os.path.exists(journal_of(data, session_uid or "").pause_flag)
    return own or os.path.exists(data.pause_flag)
