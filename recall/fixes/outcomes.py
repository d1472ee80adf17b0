"""The hints that were given, and what came of them."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Literal

import msgspec

from ...core.records import Lesson, moment
from ...store.database import Store
from ...store.visibility import VISIBLE_NOTE
from .advice import summary_of
from .credit import Credit, Episode

# Retries that meet the same error are followed this far.
_MOST_RETRIES = 8
_MOST_EXAMINED = 100
_NEWEST = f"""
    SELECT runs.id, runs.started_at, runs.agent, runs.command, hints.fingerprint, failures.line,
           evidence_id, note_id, notes.text
    FROM hints CROSS JOIN runs ON runs.id = hints.run_id
    LEFT JOIN failures ON failures.run_id = hints.run_id AND failures.fingerprint = hints.fingerprint
    LEFT JOIN notes ON notes.id = note_id AND {VISIBLE_NOTE}
    ORDER BY hints.run_id DESC LIMIT ?
"""

_Outcome = Literal["passed", "moved on", "same"]


class GivenHint(msgspec.Struct, kw_only=True):
    # Of the command that failed.
    run_id: int
    started_at: datetime
    agent: str
    command: str
    error: str | None
    # What was offered. Each is None if it was not, or has since been removed.
    fix: str | None
    evidence_run_id: int | None
    lesson: Lesson | None
    # None before a retry, and for a lesson alone: what was done cannot be compared with prose.
    followed: bool | None = None
    # Whether the error was gone at the first retry after the fix. None unless it was followed.
    helped: bool | None = None
    # That retry or, if the fix was not followed, the latest.
    retry_run_id: int | None = None
    outcome: _Outcome | None = None


class RecallTotals(msgspec.Struct):
    hints_shown: int
    # Among the newest `examined` hints.
    followed: int
    worked: int
    examined: int


def given_hints(store: Store, limit: int = 20) -> list[GivenHint]:
    """Newest first."""
    with store.reading():
        return list(_newest(store, limit))


def recall_totals(store: Store) -> RecallTotals:
    with store.reading():
        totals = RecallTotals(store.value("SELECT count(*) FROM hints"), 0, 0, 0)
        for hint in _newest(store, _MOST_EXAMINED):
            totals.followed += bool(hint.followed)
            totals.worked += bool(hint.helped)
            totals.examined += 1
    return totals


def _newest(store: Store, limit: int) -> Iterator[GivenHint]:
    @cache
    def offered(evidence_id: int, fingerprint: int) -> Credit | None:
        # The evidence may be of a similar error.
        retry = store.row(
            "SELECT retry_id, outcome, line FROM failures WHERE run_id = ? AND retry_id IS NOT NULL"
            " ORDER BY fingerprint != ?, rank",
            *(evidence_id, fingerprint),
        )
        credit = retry and Episode(store, evidence_id, retry[0], retry[2]).credit()
        return credit if credit != Credit() else None

    for run_id, at, agent, command, fingerprint, line, evidence_id, note_id, text in store.rows(
        _NEWEST, limit
    ):
        credit = offered(evidence_id, fingerprint) if evidence_id else None
        hint = GivenHint(
            run_id=run_id,
            started_at=moment(at),
            agent=agent,
            command=command,
            error=line,
            fix=summary_of(credit) if credit else None,
            evidence_run_id=evidence_id,
            lesson=None if text is None else Lesson(note_id, text),
        )
        _add_outcome(store, hint, fingerprint, credit)
        yield hint


def _add_outcome(store: Store, hint: GivenHint, fingerprint: int, credit: Credit | None) -> None:
    failed_id = hint.run_id
    for _ in range(_MOST_RETRIES):
        if not (retry := _retry(store, failed_id, fingerprint)):
            return
        retry_id, hint.outcome, line = retry
        hint.retry_run_id = retry_id
        if credit:
            hint.followed = _was_tried(store, credit, failed_id, retry_id, line)
        if hint.followed:
            hint.helped = hint.outcome != "same"
        if hint.followed or hint.outcome != "same":
            return
        failed_id = retry_id


def _retry(store: Store, failed_id: int, fingerprint: int) -> tuple[int, _Outcome, str] | None:
    return store.row(
        "SELECT retry_id, outcome, line FROM failures"
        " WHERE run_id = ? AND fingerprint = ? AND retry_id IS NOT NULL",
        *(failed_id, fingerprint),
    )


def _was_tried(store: Store, credit: Credit, failed_id: int, retry_id: int, line: str) -> bool:
    """Its commands were run or, if it has edits, its files were edited."""
    if credit.key and Episode(store, failed_id, retry_id, line).has_tried(credit.key):
        return True
    if not credit.edits:
        return False
    edited = store.rows("SELECT path FROM edits WHERE run_id = ? AND retry_id = ?", failed_id, retry_id)
    return {edit.path for edit in credit.edits} <= {path for (path,) in edited}
