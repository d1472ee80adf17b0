"""Builds a store from a seed and a scale. Its directory is a data directory, with a manifest in it."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

import msgspec

from ...chats.beside import beside
from ...chats.entries import Batch
from ...chats.preparing import Preparer
from ...chats.rules import Rules
from ...chats.writing import Writer
from ...core.paths import DataDir
from ...ingest import saving
from ...ingest.repository import find_repository
from ...knowledge.code import indexing as code
from ...recall.picking import shelves
from ...sources.records import Tally
from ...store import segments
from ...store.bulk import Ready
from ...store.database import Store
from . import repository, terminals
from .conversations import SHELL_SHARE, conversation
from .notes import Notes
from .terminals import MACHINE, Place, Terminal
from .work import Work

FULL = {"runs": 1_000_000, "sessions": 5000, "turns": 500_000, "notes": 20_000}
MANIFEST = "bench.json"
_YEAR_MS = 365 * 86_400_000
_STINTS_PER_TRANSACTION = 25


class Manifest(msgspec.Struct):
    seed: int
    scale: float
    # The real repository, which decisions and the code graph are about.
    repository: str
    # Each different output, command, turn and note once, as plain text.
    distinct_bytes: int
    counts: dict[str, int]


class _Stint(msgspec.Struct):
    """A conversation, then a terminal."""

    batches: list[Batch]
    terminal: Terminal
    distinct_bytes: int


def build(directory: Path, seed: int, scale: float, progress: Callable[[float], object]) -> Manifest:
    """The manifest is written last, so half a store has none."""
    data, end = DataDir(str(directory)), round(time.time() * 1000) - 3_600_000
    data.create()
    Path(data.config).write_text(f'machine = "{MACHINE}"\n')
    work, wanted = Work(seed, scale), {name: max(4, round(n * scale)) for name, n in FULL.items()}
    root = directory / "code" / work.vocabulary.projects.items[0]
    repository.create(work, root, max(3, round(300 * scale**0.5)), end - _YEAR_MS, end)
    with (
        closing(beside(_stints(work, data, root, wanted, end), _Stint)) as stints,
        closing(Store(data)) as store,
    ):
        store.execute("PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF; PRAGMA cache_size = -400000")
        distinct = 0
        for done in range(0, wanted["sessions"], _STINTS_PER_TRANSACTION):
            with store.writing():
                for _, stint in zip(range(_STINTS_PER_TRANSACTION), stints, strict=False):
                    distinct += _save(store, stint)
            progress(done / wanted["sessions"])
        Notes(store, work, root).write(max(20, wanted["notes"]), end - _YEAR_MS, end)
        if code.is_installed():
            code.index(store, str(root))
        saving.index_all(store)
        # What a daemon does at rest.
        list(shelves.fill(store))
        list(segments.merge(store))
        distinct += store.value("SELECT sum(octet_length(text)) FROM (SELECT DISTINCT text FROM notes)")
        counts = {name: store.value(f"SELECT count(*) FROM {name}") for name in (*FULL, "usage", "failures")}
        store.wipe_log()
    manifest = Manifest(seed, scale, str(root), distinct, counts)
    (directory / MANIFEST).write_bytes(msgspec.json.encode(manifest))
    return manifest


def _save(store: Store, stint: _Stint) -> int:
    writer = Writer(store, MACHINE, Tally(), Tally())
    for batch in stint.batches:
        writer.write(batch)
    writer.finish()
    terminals.save(store, stint.terminal)
    return stint.distinct_bytes


def _stints(
    work: Work, data: DataDir, root: Path, wanted: dict[str, int], end: int
) -> Generator[_Stint, None, None]:
    chance, rules, count, seen = work.chance, Rules(data), wanted["sessions"], set()
    places = _places(work, root)
    by_root = {place[2]: place for place in places.values()}
    rules.repository_of = by_root.get  # pyright: ignore[reportAttributeAccessIssue]
    runs_left, turns_left, span = wanted["runs"], wanted["turns"], min(_YEAR_MS // count, 86_400_000)

    def share(left: int, number: int) -> int:
        is_last = number == count - 1
        return max(
            1,
            left if is_last else min(left, round(left / (count - number) * chance.lognormvariate(-0.4, 0.9))),
        )

    for number in range(count):
        start = end - span - _YEAR_MS * (count - 1 - number) // count
        # The newest work is in the real repository.
        place = places[root.name if number == count - 1 else work.vocabulary.projects.one(chance)]
        turns = share(turns_left, number)
        engine, records = conversation(work, place[2], turns, start, start + span // 3)
        batches = list(Preparer(rules, engine, "", start, Tally()).batches(records))
        entries = [turn for batch in batches for part in batch.parts for turn in part.turns.values()]
        calls = [turn.run for turn in entries if turn.run]
        runs_left, turns_left = runs_left - len(calls), turns_left - turns
        terminal = terminals.terminal(
            work,
            place,
            share(runs_left - round(turns_left * SHELL_SHARE), number),
            start + span // 3,
            start + span,
        )
        runs_left -= len(terminal.runs)
        streams = [turn.passages for turn in entries] + [run.output for run in terminal.runs]
        streams += [stream for call in calls for stream in call.streams]
        streams += [document.passages for batch in batches for document in batch.documents]
        yield _Stint(batches, terminal, _new_bytes(streams, seen))


def _places(work: Work, root: Path) -> dict[str, Place]:
    names, real = work.vocabulary.projects.items, find_repository(str(root))
    assert real
    places = {name: (f"example.com/dev/{name}", name, f"/home/dev/code/{name}") for name in names}
    return places | {root.name: (real.id, real.name, real.worktree_root)}


def _new_bytes(streams: list[list[Ready]], seen: set[int]) -> int:
    total = 0
    for passage in (passage for stream in streams for passage in stream):
        for key, size in ((passage.digest, passage.size), (passage.title, len(passage.title))):
            total += 0 if hash(key) in seen else size
            seen.add(hash(key))
    return total
