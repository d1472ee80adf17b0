"""The store's totals, with what a person wants to know of their own habits."""

from collections import Counter
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Literal

import msgspec

from ..core.exits import STOPPED
from ..ingest.attempts.roles import main_step, subcommand
from ..store.database import Store
from ..store.visibility import VISIBLE_NOTE
from .activity import Day, daily_runs
from .fixes.credit import Credit, Episode
from .totals import Totals, latest_memory, memory_count, totals

# Habits are read from this many of the latest commands, and fixes from this many of the latest errors.
_RECENT_RUNS, _RECENT_ERRORS, _RECENT_FAILURES = 5000, 100, 5000
_TOP, _LONGEST_LINE = 5, 300


class Habit(msgspec.Struct):
    # A program, with its subcommand if it is known to have them.
    command: str
    runs: int
    failed: int


class Stats(Totals):
    commands: int
    sessions: int
    conversations: int
    notes: int
    # Among the latest `commands_examined`.
    most_used: list[Habit]
    most_failing: list[Habit]
    commands_examined: int
    # How many of the latest `errors_examined` distinct errors went away after a command or an edit.
    fixes_learned: int
    errors_examined: int
    activity: list[Day]


class Pet(msgspec.Struct):
    mood: Literal["hungry", "well-fed", "content", "sleepy"]
    memories: int
    links: int
    latest: datetime | None


def stats(store: Store, zone: tzinfo | None = None) -> Stats:
    with store.reading():
        whole, habits, fixed = totals(store), _habits(store), _were_fixed(store)
        notes = store.value(f"SELECT count(*) FROM notes WHERE {VISIBLE_NOTE}")
        failing = sorted((each for each in habits if each.failed), key=lambda each: -each.failed)
        return Stats(
            **msgspec.structs.asdict(whole),
            commands=whole.memories - notes,
            sessions=store.value("SELECT count(*) FROM sessions"),
            conversations=store.value("SELECT count(*) FROM conversations"),
            notes=notes,
            most_used=habits[:_TOP],
            most_failing=failing[:_TOP],
            commands_examined=sum(each.runs for each in habits),
            fixes_learned=sum(fixed),
            errors_examined=len(fixed),
            activity=daily_runs(store, zone=zone),
        )


def pet(store: Store) -> Pet:
    with store.reading():
        memories, latest = memory_count(store), latest_memory(store)
        links = store.value("SELECT count(*) FROM links")
    if not memories:
        return Pet("hungry", 0, links, None)
    days = (datetime.now(UTC) - latest).days if latest else None
    mood = "sleepy" if days is None or days > 7 else "content" if days > 1 else "well-fed"
    return Pet(mood, memories, links, latest)


def _habits(store: Store) -> list[Habit]:
    """The most used first. Ctrl-C is no failure."""
    lines = store.rows(
        f"SELECT line, count(*), count(*) FILTER (WHERE exit_code NOT IN {(0, *STOPPED)}) FROM"
        " (SELECT substr(command, 1, ?) AS line, exit_code FROM runs WHERE command != ''"
        " ORDER BY started_at DESC LIMIT ?) GROUP BY line",
        *(_LONGEST_LINE, _RECENT_RUNS),
    )
    runs, failed = Counter[str](), Counter[str]()
    for line, count, failures in lines:
        runs[name := _name_of(line)] += count
        # It only hands on the status of the command before it.
        failed[name] += 0 if name in ("exit", "logout") else failures
    return [Habit(name, count, failed[name]) for name, count in runs.most_common()]


@lru_cache(_RECENT_RUNS)
def _name_of(line: str) -> str:
    if not (step := main_step(line)):
        return line.strip().partition(" ")[0]
    if f"-m {step.program}" in step.text:
        return f"python -m {step.program}"
    action = subcommand(step)
    group = [word for word in step.arguments[:1] if action and word != action and word.isalpha()]
    return " ".join((step.program, *group, action)).strip()


def _were_fixed(store: Store) -> list[bool]:
    latest = store.rows(
        "SELECT fingerprint FROM"
        " (SELECT id, fingerprint FROM failures WHERE rank = 0 ORDER BY id DESC LIMIT ?)"
        " GROUP BY fingerprint ORDER BY max(id) DESC LIMIT ?",
        *(_RECENT_FAILURES, _RECENT_ERRORS),
    )
    gone = (
        "SELECT run_id, retry_id, line FROM failures WHERE fingerprint = ? AND outcome != 'same'"
        " AND retry_id IS NOT NULL ORDER BY started_at DESC LIMIT 3"
    )
    return [
        any(Episode(store, *row).credit() not in (None, Credit()) for row in store.rows(gone, fingerprint))
        for (fingerprint,) in latest
    ]
