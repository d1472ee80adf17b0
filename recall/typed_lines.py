"""The recorded `mw remember` or the like that made a note. It is a copy of the text, so it goes with it."""

import re
from collections.abc import Iterable

from ..store.database import Store

_SAVES_A_NOTE = re.compile(r"(?:\w+=\S*\s+)*\S*mw\s+(?:remember|mark|fact|skill|asset|why)\b")
_SAVED_AT = "coalesce(details ->> 'saved_at', created_at)"
_IN_ITS_TERMINAL = f"""
    SELECT runs.id, command FROM notes JOIN runs USING (session_id) WHERE notes.id = ? AND reads_memory
    AND started_at <= {_SAVED_AT} AND coalesce(started_at + duration_ms + 1 >= {_SAVED_AT}, 1)
"""
# An agent's call lasts ten minutes at most, and its times are known only to a few seconds.
_BY_AN_AGENT = f"""
    SELECT runs.id, command, text FROM notes CROSS JOIN runs INDEXED BY runs_by_start
    WHERE notes.id = ? AND reads_memory AND agent != 'terminal' AND runs.machine = notes.machine
    AND started_at BETWEEN {_SAVED_AT} - 600000 AND {_SAVED_AT} + 3000
    AND started_at + coalesce(duration_ms, 0) + 3000 >= {_SAVED_AT}
"""


def typed_lines(store: Store, note_ids: Iterable[int]) -> set[int]:
    """Their runs' ids."""
    lines = []
    for note_id in note_ids:
        lines += store.rows(_IN_ITS_TERMINAL, note_id)
        # Agents run several commands at once, so the time alone does not tell which it was.
        lines += (line for *line, text in store.rows(_BY_AN_AGENT, note_id) if _spells(line[1], text))
    return {run_id for run_id, command in lines if _SAVES_A_NOTE.match(command)}


def _spells(command: str, text: str) -> bool:
    """Whether it has the words of the text's first line, however they are quoted."""
    typed, saved = (set(re.findall(r"\w+", each)) for each in (command, text.partition("\n")[0]))
    return bool(saved) and saved <= typed
