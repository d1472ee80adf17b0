"""Turns entries of a history into a small database of finished rows. It needs no store, so it runs beside it.

Whatever can be is worked out once for each distinct line, day or directory, rather than for each entry.
"""

import os
import re
from collections import Counter
from collections.abc import Generator, Iterable
from typing import Any, NamedTuple

import apsw
import msgspec

from ...core.amounts import parse_age
from ...core.paths import DataDir
from ...core.pauses import pauses
from ...core.records import now_ms
from ...core.uids import uid_of
from ...ingest.policy import Policy, configured, reads_memory
from ...ingest.redaction import Redactor
from ...ingest.redaction.forgotten import without_text_to_forget
from ...ingest.redaction.pasted import IN_A_KEY, PastedKeys
from ...sources.terminals.entries import Block, Entry, Origin
from ...store import facets, index
from ...store.history_marks import UID, digest
from .job import DAMAGED, EXCLUDED, HIDDEN, latest_sound_time

PAUSED = "run while recording was paused"
REPEATS = "repeats with the same time, or with none"
TOO_OLD = "older than retention.max_age"

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE places (id INTEGER PRIMARY KEY, cwd, machine, agent, session, project, identity, name, root);
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY, uid, started_at, duration_ms, exit_code, place,
        command, digest, reads_memory, is_redacted, facets, document, fate, twin
    );
    CREATE TABLE ruled_out (mark);
"""
_INSERT = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)"
_MOST_ENTRIES = 8000
_MOST_UNTIMED_REMEMBERED = 1 << 20
_DAY_MS = 86_400_000
_CHANGES_DIRECTORY = re.compile(r"(?s)(?>.*?cd ).*?[;&|\n]").match


class Batch(msgspec.Struct):
    database: bytes
    skipped: dict[str, int]
    done: int
    total: int


class _Place(NamedTuple):
    row: tuple[Any, ...]
    facets: bytes
    is_off: bool


class Stager:
    def __init__(self, data: DataDir, policy: Policy, empty_text_id: int) -> None:
        config = configured(data)[0]
        self._policy, self._text_ids = policy, [empty_text_id]
        self._has_host_rules, now = bool(config.capture.hosts), now_ms()
        self._oldest = now - parse_age(config.retention.max_age) if config.retention.max_age else 0
        self._latest = latest_sound_time()
        self._pauses = pauses(data)
        self._untimed: set[int] = set()
        self._keys = PastedKeys()

    def batches(self, blocks: Iterable[Block]) -> Generator[Batch, None, None]:
        for block in blocks:
            skipped = Counter({DAMAGED: block.damaged})
            entries = self._wanted(block.entries, skipped)
            for start in range(0, len(entries) or 1, _MOST_ENTRIES):
                database = self._database(entries[start : start + _MOST_ENTRIES], skipped)
                yield Batch(database, +skipped, block.done, block.total)
                skipped.clear()

    def _wanted(self, entries: list[Entry], skipped: Counter[str]) -> list[Entry]:
        wanted, untimed, oldest, latest = [], self._untimed, self._oldest, self._latest
        is_in_key = self._keys.include
        times = [entry[1] for entry in entries if entry[1]] if self._pauses else []
        earliest, newest = min(times, default=0), max(times, default=0)
        paused = [
            (first, last) for first, last in self._pauses if earliest <= last and first <= newest + 1000
        ]
        if len(untimed) > _MOST_UNTIMED_REMEMBERED:
            untimed.clear()
        for entry in entries:
            line, started_at = entry[0], entry[1]
            if not line or line.isspace():
                continue
            if not 0 <= started_at <= latest:
                entry, started_at = (line, 0, *entry[2:]), 0
            if is_in_key(line):
                skipped[IN_A_KEY] += 1
            elif line[0] == " ":
                skipped[HIDDEN] += 1
            elif paused and any(first - 1000 < started_at <= last for first, last in paused):
                skipped[PAUSED] += 1
            elif started_at < oldest:
                skipped[TOO_OLD] += 1
            elif started_at:
                wanted.append(entry)
            elif hash(line) in untimed:
                skipped[REPEATS] += 1
            else:
                untimed.add(hash(line))
                wanted.append(entry)
        return wanted

    def _database(self, entries: list[Entry], skipped: Counter[str]) -> bytes:
        origins = dict.fromkeys(entry[4] for entry in entries)
        places = {origin: self._place(number, origin) for number, origin in enumerate(origins)}
        lines = self._lines(list(dict.fromkeys(entry[0] for entry in entries)))
        kinds, days, rows, excluded = {}, {}, {}, []
        for line, started_at, duration_ms, code, origin in entries:
            if not (kind := kinds.get((line, code, origin))):
                kind = kinds[line, code, origin] = self._kind(lines[line], code, origin, places[origin])
            name, place, command, its_digest, is_query, is_redacted, words, own, own_words, is_off = kind
            if is_off:
                excluded.append((UID % (started_at // 1000, its_digest),))
                continue
            if not (day := days.get(started_at // _DAY_MS)):
                of_time = facets.of_time(started_at)
                day = days[started_at // _DAY_MS] = of_time, facets.as_words(of_time)
            uid = UID % (started_at // 1000, name)
            rows[uid] = (
                uid, started_at, duration_ms, code, place, command, its_digest, is_query, is_redacted,
                day[0] + own, f"{words}\n{day[1]} {own_words}",
            )  # fmt: skip
        skipped.update({EXCLUDED: len(excluded), REPEATS: len(entries) - len(excluded) - len(rows)})
        database = apsw.Connection(":memory:")
        database.execute(_SCHEMA).fetchall()
        with database:
            database.executemany(_INSERT, rows.values())
            database.executemany("INSERT INTO ruled_out VALUES (?)", excluded)
            kept = (place.row for place in places.values() if not place.is_off)
            database.executemany("INSERT INTO places VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", kept)
        return database.serialize("main")

    def _lines(self, lines: list[str]) -> dict[str, tuple[str, str, bool]]:
        """For each: what is stored, what its uid is made of, and whether something was masked."""
        bare = [line.rstrip() for line in lines]
        found = {line: (each, each, False) for line, each in zip(lines, bare, strict=True)}
        for at in self._policy.suspects(bare):
            stored = self._policy.field(bare[at], command=True)
            # No hash of a secret is kept, and the uid stays when the user's own rules change.
            name = Redactor().field(without_text_to_forget(bare[at]).encode(), command=True)
            found[lines[at]] = stored, name.decode(errors="replace"), stored != bare[at]
        return found

    def _kind(self, line: tuple[str, str, bool], code: int | None, origin: Origin, place: _Place) -> Any:
        """What the entries with this line, exit code and origin have in common."""
        command, name, is_redacted = line
        encoded = command.encode()
        its_digest = digest(encoded)
        own = place.facets + (facets.FAILED if code else b"") + facets.likeness(command, self._text_ids, code)
        is_off = place.is_off or (
            (self._has_host_rules or ("cd " in command and _CHANGES_DIRECTORY(command)))
            and self._is_off(origin, command)
        )
        return (
            its_digest if name is command else digest(name.encode()), place.row[0], command, its_digest,
            "mw" in command and reads_memory(command), is_redacted,
            index.words_of([encoded, b""]).decode(), own, facets.as_words(own), is_off,
        )  # fmt: skip

    def _place(self, number: int, origin: Origin) -> _Place:
        policy, is_far = self._policy, _is_far(origin)
        identity, name, root = (not is_far and policy.repository(origin.cwd)) or (None, None, None)
        cwd, agent = policy.field(origin.cwd), policy.field(origin.agent)
        machine = policy.field(origin.host) if is_far else policy.machine
        session = uid_of("atuin", origin.session) if origin.session else None
        row = number, cwd or None, machine, agent, session, name, identity, name, root
        return _Place(row, facets.of_place(cwd, machine, agent, name), self._is_off(origin, ""))

    def _is_off(self, origin: Origin, command: str) -> bool:
        hosts = [origin.host] if (is_far := _is_far(origin)) else []
        return self._policy.judge(origin.cwd, command, hosts, far=is_far).mode == "off"


def _is_far(origin: Origin) -> bool:
    return origin.host.partition(".")[0].lower() not in ("", os.uname().nodename.partition(".")[0].lower())
