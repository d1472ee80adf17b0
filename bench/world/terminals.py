"""Recorded terminals. They are stored in bulk, since replaying a million runs would take an hour."""

import re
from itertools import islice

import msgspec

from ...core import styled
from ...core.ids import Ref
from ...ingest.attempts import failures
from ...ingest.attempts.attempt import Attempt
from ...ingest.errors import FoundError
from ...ingest.run import repository_row
from ...store import bulk, index, passages, texts
from ...store.bulk import NewMemory, Ready
from ...store.database import LISTED, Store, listed
from ...store.sources import RUNS
from .work import Work

MACHINE = "desk"
# A repository's identity, name and root.
Place = tuple[str, str, str]
_COLOURED = re.compile(rb"PASSED|Compiling|Finished|warning|INFO|error")
_LONGEST_COLOURED = 16_000
_RUN = """
    INSERT INTO runs (id, uid, change, command, cwd, exit_code, started_at, duration_ms, session_id, project,
                      repository_id, machine, capture_kind, notes, status)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'full', '', 'finished')
"""
# Most failures that were put right before get a hint.
_HINTS = f"""
    INSERT INTO hints SELECT * FROM (
        SELECT run_id, fingerprint, (
            SELECT run_id FROM failures AS old WHERE fingerprint = new.fingerprint AND outcome != 'same'
            AND started_at < new.started_at ORDER BY started_at DESC LIMIT 1
        ) AS evidence, NULL FROM failures AS new WHERE run_id {LISTED} AND rank = 0 AND run_id % 3
    ) WHERE evidence IS NOT NULL
"""


class Typed(msgspec.Struct, array_like=True, gc=False):
    uid: str
    # Command, directory, exit code, start and duration.
    row: tuple[str, str, int, int, int]
    output: list[Ready]
    times: bytes
    errors: list[FoundError]
    is_retry: bool


class Terminal(msgspec.Struct):
    uid: str
    place: Place
    purpose: str
    runs: list[Typed]


def terminal(work: Work, place: Place, count: int, start: int, end: int) -> Terminal:
    chance, topic, runs = work.chance, work.topic(), []
    pace = min((end - start) // count, 60_000)
    for number, ran in enumerate(islice(work.runs(topic), count)):
        if number % 16 == 0:
            topic[chance.randrange(len(topic))] = work.vocabulary.words.one(chance)
        text, duration = ran.output.encode(), min(round(chance.lognormvariate(4.5, 2)), pace // 2)
        (output,) = bulk.ready([text], ran.command)
        if number % 2 and len(text) < _LONGEST_COLOURED:
            coloured = _COLOURED.sub(b"\x1b[32m\\g<0>\x1b[0m", text)
            if coloured != text:
                output[0].digest, output[0].body = texts.digest_of(coloured), texts.pack(coloured)
        attempt = Attempt(command=ran.command, exit_code=ran.exit_code)
        errors = attempt.errors_in(styled.plain(text)) if ran.exit_code else []
        cwd = place[2] + ("", "", "/src", "/tests")[number // 40 % 4]
        row = ran.command, cwd, ran.exit_code, start + number * pace, duration
        times = msgspec.msgpack.encode([(text.count(b"\n"), duration)] if text else [])
        runs.append(Typed(chance.randbytes(12).hex(), row, output, times, errors, ran.is_retry))
    purpose = work.vocabulary.sentence(chance, topic, 5) if chance.random() < 0.2 else ""
    return Terminal(chance.randbytes(12).hex(), place, purpose, runs)


def save(store: Store, terminal: Terminal) -> None:
    """Inside a write transaction."""
    (_, project, root), runs = terminal.place, terminal.runs
    row = {"uid": terminal.uid, "machine": MACHINE, "change": store.next_change(), "status": "finished"}
    row |= {"shell": "/bin/bash", "cwd": root, "notes": terminal.purpose, "project": project}
    session_id = store.insert(
        "sessions", row | {"started_at": runs[0].row[3], "ended_at": sum(runs[-1].row[3:])}
    )
    if terminal.purpose:
        passages.add(store, Ref("session", session_id).memory_id, b"", title=terminal.purpose)
    shared = session_id, project, repository_row(store, *terminal.place), MACHINE
    first = (store.value("SELECT max(id) FROM runs") or 0) + 1
    numbered, change = dict(enumerate(runs, first)), store.next_changes(len(runs)) - first
    store.execute_many(_RUN, [(n, run.uid, change + n, *run.row, *shared) for n, run in numbered.items()])
    added = bulk.add(store, [NewMemory(RUNS.first_id + n, [run.output]) for n, run in numbered.items()])
    store.execute_many(
        "UPDATE passages SET times = ? WHERE id = ?",
        [(numbered[memory_id - RUNS.first_id].times, passage_id) for passage_id, memory_id, _ in added],
    )
    _learn(store, numbered)
    index.add_new(store, added)


def _learn(store: Store, runs: dict[int, Typed]) -> None:
    found: dict[int, list[FoundError] | None] = {}
    pairs, failed_id = set(), 0
    for run_id, run in runs.items():
        if run.errors or run.is_retry:
            found[run_id] = run.errors
        if run.is_retry:
            pairs.add((failed_id, run_id))
        failed_id = run_id if run.errors else failed_id
    failures.examine_merged(store, found, pairs)
    store.execute(_HINTS, listed(found))
