"""The recorded `mw remember` or the like that made a note. It is a copy of the text, so it goes with it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..core.ids import Ref
from ..ingest import calls, saving
from ..ingest.attempts import failures
from ..ingest.redaction.forgotten import Forgotten
from ..store import history_marks
from ..store.database import Store
from .scrubbing import Scrubber

_ARGUMENTS = r"""(?:'[^']*'|"(?:\\.|[^"\\])*+"|\\.|&\d|[^;&|)<\n])*+"""
_SAVES_A_NOTE = re.compile(rf"(?s)(?<![\w.-])mw\s+((?:remember|mark|fact|skill|asset|why)\b{_ARGUMENTS})")
# A line may have saved several notes, and lost its arguments when the first was removed.
_HAS_SAVED_ONE = re.compile(r"(?<![\w.-])mw\s+\[REDACTED\]")
# A shorter text may stand in the line or its output by chance.
_SHORTEST_TELLING, _SHORTEST_MASKED = 16, 4
_SAVED_AT = "coalesce(details ->> 'saved_at', created_at)"
_COLUMNS = "runs.id, command, reads_memory, runs.status = 'running', text"
_IN_ITS_TERMINAL = f"""
    SELECT {_COLUMNS} FROM notes JOIN runs USING (session_id) WHERE notes.id = ? AND instr(command, 'mw')
    AND runs.owner IS notes.owner
    AND started_at <= {_SAVED_AT} AND coalesce(started_at + duration_ms + 1 >= {_SAVED_AT}, 1)
"""
# An agent's call lasts ten minutes at most. Its times, and a history's, are known only to a few seconds.
_AT_ITS_TIME = f"""
    SELECT {_COLUMNS} FROM notes CROSS JOIN runs INDEXED BY runs_by_start
    WHERE notes.id = ? AND instr(command, 'mw') AND runs.machine = notes.machine
    AND (agent != 'terminal' OR runs.session_id IS NULL OR capture_kind = '{history_marks.HISTORY}')
    AND started_at BETWEEN {_SAVED_AT} - 600000 AND {_SAVED_AT} + 3000
    AND started_at + coalesce(duration_ms, 0) + 3000 >= {_SAVED_AT}
"""


class _Line(NamedTuple):
    run_id: int
    command: str
    does_nothing_else: bool
    is_running: bool
    note: str
    has_saved_it: bool = True


def take_notes_from_lines(store: Store, note_ids: Iterable[int]) -> set[int]:
    """Masks them in the lines that did more than save one. Returns the other lines' runs, which are to go."""
    lines = [line for note_id in note_ids for line in _lines_of(store, note_id)]
    for line in lines:
        if not line.does_nothing_else:
            _mask(store, line)
    return {line.run_id for line in lines if line.does_nothing_else}


def _lines_of(store: Store, note_id: int) -> set[_Line]:
    own, others = (
        [_Line(*row) for row in store.rows(sql, note_id)] for sql in (_IN_ITS_TERMINAL, _AT_ITS_TIME)
    )
    # Agents run several commands at once, so the time alone does not tell which it was.
    lines = [*own, *(line for line in others if _spells(line.command, line.note))]
    masked = {line._replace(does_nothing_else=False) for line in lines if _HAS_SAVED_ONE.search(line.command)}
    saving_one = {line for line in lines if _SAVES_A_NOTE.search(line.command)}
    if spelling := {line for line in saving_one if _spells(line.command, line.note)}:
        # The rest only ran meanwhile, like the line that started the shell or the agent.
        rest = {line._replace(does_nothing_else=False, has_saved_it=False) for line in saving_one - spelling}
        return masked | spelling | rest
    return masked | saving_one


def _spells(command: str, text: str) -> bool:
    """Whether it has the words of the text's first line, however they are quoted."""
    typed, saved = (set(re.findall(r"\w+", each)) for each in (command, text.partition("\n")[0]))
    return bool(saved) and saved <= typed


def _mask(store: Store, line: _Line) -> None:
    # The shell's history and a late hook have the line as it was.
    history_marks.keep_out(store, [line.run_id])
    calls.keep_hooks_out(store, [line.run_id])
    pieces = (piece.strip() for text in _spellings(line) for piece in text.splitlines())
    scrubber = Scrubber(
        store, Forgotten().including(x.encode() for x in pieces if len(x) >= _SHORTEST_MASKED)
    )
    store.update("runs", line.run_id, argv=None)
    scrubber.scrub_rows([("runs", line.run_id)])
    for stream in (0, 1):
        scrubber.scrub_stream(Ref("command", line.run_id).memory_id, stream, erasing=True)
    failures.respell(store, line.run_id)
    if line.is_running:
        scrubber.scrub_states()
        saving.rewrite_carries(store.data, scrubber.packed)


def _spellings(line: _Line) -> Iterator[str]:
    """What `mw` was given, and the text elsewhere: in an `echo`, a here-document or the output."""
    given = _SAVES_A_NOTE.findall(line.command) if line.has_saved_it else []
    yield from given
    for text in line.note.splitlines():
        is_typed = _spells(line.command, text)
        if len(text) >= _SHORTEST_TELLING or (is_typed and not any(_spells(each, text) for each in given)):
            yield text
            if is_typed:
                yield from re.findall(r"\W+".join(re.findall(r"\w+", text)), line.command)
