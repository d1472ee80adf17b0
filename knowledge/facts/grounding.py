"""The evidence for a fact: recorded runs and external facts, each tied to it by a `grounds` link."""

import math
import re
from collections.abc import Iterator

from ...core import styled
from ...core.errors import MwError
from ...core.ids import Ref
from ...core.records import moment
from ...recall.search.terms import FILLERS, phrase
from ...store import passages
from ...store.database import Store
from ...store.sources import NOTES, RUNS
from ...store.visibility import VISIBLE_NOTE
from .. import links, memories
from .records import Evidence, details_of, fact_note

_RUN_RELIABILITY = 0.9
_LEAST_RELIABILITY, _LEAST_FRESHNESS = 0.5, 0.3
_FADING_MS = 30 * 86_400_000
FRESH_MS = int(-math.log(_LEAST_FRESHNESS) * _FADING_MS)
_MOST_PASSAGES, _MOST_WORDS, _MOST_EVIDENCE = 20, 24, 20
# 3.11.2 is one word, so that it is not found in 2.11.3.
_WORD = re.compile(r"[^\W_]+(?:[.'][^\W_]+)*")
_DENIAL = re.compile(r"\b(?:not?|never|cannot|unable|failed|error|expected|whether|if)\b|n't|\?", re.I)
# Each link with the time and reliability of its evidence, and whether that still holds.
_EVIDENCE = f"""
    SELECT to_id, from_id, coalesce(runs.started_at, notes.created_at) AS observed_at,
           iif(runs.id, {_RUN_RELIABILITY}, details ->> 'confidence') AS reliability,
           iif(runs.id, 1, {VISIBLE_NOTE}) AS holds
    FROM links INDEXED BY grounding_links
    LEFT JOIN runs ON runs.id = from_id - {RUNS.first_id}
    LEFT JOIN notes ON notes.id = from_id - {NOTES.first_id} AND kind = 'fact' AND details ->> 'external'
    WHERE relation = '{links.GROUNDS}' AND observed_at IS NOT NULL
"""
LINKED_IDS = (
    f"SELECT to_id - {NOTES.first_id} AS id FROM links INDEXED BY grounding_links"
    f" WHERE relation = '{links.GROUNDS}'"
)


def is_grounded(at: int) -> str:
    """A condition on a row of `notes`."""
    return (
        f"EXISTS (SELECT 1 FROM ({_EVIDENCE}) WHERE to_id = notes.id + {NOTES.first_id} AND holds"
        f" AND reliability >= {_LEAST_RELIABILITY} AND observed_at BETWEEN {at - FRESH_MS} AND {at})"
    )


def evidence_for(store: Store, note_id: int, at: int) -> list[Evidence]:
    """Newest first."""
    rows = store.rows(
        f"SELECT from_id, observed_at, reliability, holds FROM ({_EVIDENCE}) WHERE to_id = ?"
        f" ORDER BY observed_at DESC LIMIT {_MOST_EVIDENCE}",
        NOTES.first_id + note_id,
    )
    return [
        Evidence(
            ref=str(Ref.of(memory_id)),
            summary=memories.summary(store, Ref.of(memory_id)),
            observed_at=moment(observed_at),
            reliability=reliability,
            freshness=round(holds * math.exp(min(observed_at - at, 0) / _FADING_MS), 3),
        )
        for memory_id, observed_at, reliability, holds in rows
    ]


def require_evidence(store: Store, ref: Ref) -> None:
    memories.uid_of(store, ref)
    if ref.source != "command" and not (
        ref.source == "note" and details_of(fact_note(store, ref.row)).external
    ):
        raise MwError(f"--ground takes a command or an --external fact, and {ref} is neither")


def run_showing(store: Store, text: str) -> Ref | None:
    """The newest run that passed and has a line of output that says what the text says."""
    spoken = _words(text)
    needed = [word for word in spoken if word not in FILLERS]
    if not 2 <= len(needed) <= _MOST_WORDS:
        return None
    found = store.rows(
        "SELECT runs.id, command, found.id FROM (SELECT * FROM (SELECT rowid AS id FROM passage_index"
        f" WHERE passage_index MATCH ? ORDER BY rowid DESC LIMIT {_MOST_PASSAGES})"
        f" UNION SELECT * FROM (SELECT id FROM passages WHERE indexing > 1 LIMIT {_MOST_PASSAGES})) AS found"
        f" CROSS JOIN passages USING (id) CROSS JOIN runs ON runs.id = memory_id - {RUNS.first_id}"
        " WHERE exit_code = 0 AND NOT reads_memory ORDER BY started_at DESC",
        " AND ".join(map(phrase, needed)),
    )
    for run_id, command, document_id in found:
        ref, typed = Ref("command", run_id), set(_words(command))
        # What was typed and printed back, as by echo or grep, shows nothing.
        if needed[-1] not in typed and _has_line(
            _lines(store, ref, document_id), text, spoken, needed, typed
        ):
            return ref
    return None


def _lines(store: Store, run: Ref, document_id: int) -> Iterator[str]:
    sql = "SELECT text_id FROM passages WHERE memory_id = ?1 AND ?2 IN (id, document_id)"
    for (text_id,) in store.rows(sql, run.memory_id, document_id):
        yield from styled.plain(passages.text(store, text_id)).decode(errors="replace").lower().splitlines()


def _has_line(lines: Iterator[str], text: str, spoken: list[str], needed: list[str], typed: set[str]) -> bool:
    denials = set(_DENIAL.findall(text.lower()))
    for line in (line for line in lines if needed[-1] in line):
        words = _words(line)
        # In the text's own order, so that "a depends on b" is not shown by "b depends on a".
        rest = iter(words)
        printed = [word for word in needed if word in words or word not in typed]
        is_said = len(needed) > 2 and len(printed) > 1 and all(word in rest for word in printed)
        is_quoted = f" {' '.join(spoken)} " in f" {' '.join(words)} "
        is_about_it = len(words) <= 2 * len(spoken) and set(_DENIAL.findall(line)) == denials
        if (is_said or is_quoted) and is_about_it:
            return True
    return False


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())
