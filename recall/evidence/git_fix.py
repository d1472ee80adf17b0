"""What went wrong with a git command, and whether it has before."""

import re
from collections.abc import Generator
from contextlib import closing
from functools import cache
from itertools import islice
from typing import Any

import msgspec

from ...core import styled
from ...core.errors import MwError
from ...core.patterns import compile_pattern
from ...core.records import Fix, Lesson, Run, epoch_ms
from ...ingest.commandlines import simple_commands
from ...store import texts
from ...store.database import Store, listed
from ...store.sources import NOTES, RUNS
from ...store.visibility import VISIBLE_LESSON
from ..search.terms import phrase
from .failures import (
    EVERYWHERE,
    FOR_EVER,
    Candidate,
    Scope,
    candidates,
    failure_of,
    nearest_first,
    offered_fixes,
)
from .git_shapes import SHAPES, Shape

MOST_EARLIER_FAILURES = 200
_MOST_LESSONS = 3
# Git says why it failed near the end.
_LAST_BYTES = 16 << 10
_OPERATION = re.compile(
    r"git (rebase|cherry-pick|revert|am) --(?:continue|abort)|^Automatic (merge) failed", re.M
)
# The notes that the index names, and those that it does not have yet.
_MAY_MENTION = f"""
    SELECT memory_id - {NOTES.first_id} FROM note_index(?)
    CROSS JOIN passages ON passages.id = note_index.rowid
    UNION ALL SELECT memory_id - {NOTES.first_id} FROM passages WHERE indexing > 1
"""
# The ids of the last two texts of each stream. Runs that ended alike have the same.
_Ends = tuple[tuple[int, ...], ...]


class Diagnosis(msgspec.Struct, kw_only=True):
    run: Run
    recognized: bool
    # The next four are empty unless it was recognised.
    kind: str | None
    what: str | None
    why: str | None
    steps: list[str]
    # The line that shows it, or else the run's main error.
    error: str | None
    # Of this kind, among the last MOST_EARLIER_FAILURES of git. If it was not recognised, with this error.
    earlier_run_ids: list[int]
    fixes: list[Fix]
    lessons: list[Lesson]


def diagnose(store: Store, run_id: int | None = None, *, terminal: str | None = None) -> Diagnosis | None:
    """By default the last failed git command, that of the terminal with this session uid if it has one."""
    with store.reading():
        run_id = _last_failure(store, terminal) if run_id is None else run_id
        if run_id is None:
            return None
        failure, text = failure_of(store, run_id), _text_of(store, _ends_of(store, [run_id])[run_id])
        run, advice = failure.run, failure.advice
        shape, line = recognise(text) or (None, advice and advice.error)
        if not shape and not _runs_git(run.command):
            raise MwError(f"c:{run.id} is not a git command")
        if not (shape or advice or run.exit_code):
            raise MwError(f"c:{run.id} is not known to have failed")
        similar = [each for each in advice.similar_run_ids if each < run.id] if advice else []
        lessons = [*(advice.lessons if advice else ()), *(_lessons_about(store, shape) if shape else ())]
        return Diagnosis(
            run=run,
            recognized=shape is not None,
            kind=shape and shape.name,
            what=shape and shape.what,
            why=shape and shape.why,
            steps=_steps(shape, text) if shape else [],
            error=line,
            earlier_run_ids=_earlier(store, run, shape) if shape else similar,
            fixes=offered_fixes(advice),
            lessons=list({lesson.text: lesson for lesson in lessons}.values())[:_MOST_LESSONS],
        )


def recognise(output: str) -> tuple[Shape, str] | None:
    """The shape, and the line that shows it."""
    for shape, pattern in _patterns().items():
        if found := pattern.search(output):
            start = output.rfind("\n", 0, found.start()) + 1
            return shape, output[start:].partition("\n")[0].strip()[:300]
    return None


@cache
def _patterns() -> dict[Shape, re.Pattern[str]]:
    return {shape: re.compile(shape.pattern, re.M) for shape in SHAPES}


@cache
def _any_of(shapes: tuple[Shape, ...]) -> Any:
    """One pass of RE2, where `re` takes one for each."""
    return compile_pattern("(?m)" + "|".join(shape.pattern for shape in shapes))


def _steps(shape: Shape, output: str) -> list[str]:
    """A conflict from `git stash pop` leaves no operation to continue."""
    found = _OPERATION.search(output)
    operation = found and (found[1] or found[2])
    steps = [step for step in shape.steps if operation or "{operation}" not in step]
    return [step.replace("{operation}", operation or "") for step in steps]


def _last_failure(store: Store, terminal: str | None) -> int | None:
    for scope in nearest_first(store, EVERYWHERE, terminal):
        with closing(_git_failures(store, scope)) as failures:
            for each in islice(failures, MOST_EARLIER_FAILURES):
                if each.has_failed:
                    return each.run_id
    return None


def _earlier(store: Store, run: Run, shape: Shape) -> list[int]:
    place, own_pattern = (epoch_ms(run.started_at), run.id), _patterns()[shape]
    with closing(_git_failures(store, EVERYWHERE, place[0])) as failures:
        # In a recorded shell, `mw-run git …` is stored twice.
        before = (each for each in failures if each[:2] < place and not each.command.startswith("mw-run "))
        run_ids = [each.run_id for each in islice(before, MOST_EARLIER_FAILURES)]
    rivals = SHAPES[: SHAPES.index(shape)]

    @cache
    def has_the_shape(ends: _Ends) -> bool:
        text = _text_of(store, ends)
        return bool(own_pattern.search(text)) and not (rivals and _any_of(rivals).search(text.encode()))

    return [run_id for run_id, ends in _ends_of(store, run_ids).items() if has_the_shape(ends)]


def _git_failures(store: Store, scope: Scope, until_ms: int = FOR_EVER) -> Generator[Candidate, None, None]:
    with closing(candidates(store, scope, mentioning="git", until_ms=until_ms)) as found:
        yield from (each for each in found if _runs_git(each.command))


def _runs_git(command: str) -> bool:
    return any(words[0] == "git" for words in simple_commands(command))


def _ends_of(store: Store, run_ids: list[int]) -> dict[int, _Ends]:
    """In the order given."""
    streams: dict[int, list[list[int]]] = {run_id: [[], []] for run_id in run_ids}
    for run_id, number, text_id in store.rows(
        "SELECT value, stream, text_id FROM json_each(?)"
        f" CROSS JOIN passages ON memory_id = value + {RUNS.first_id} ORDER BY position, passages.id",
        listed(run_ids),
    ):
        streams[run_id][number].append(text_id)
    return {run_id: tuple(tuple(ids[-2:]) for ids in both) for run_id, both in streams.items()}


def _text_of(store: Store, ends: _Ends) -> str:
    streams = (b"".join(texts.text(store, text_id) for text_id in ids) for ids in ends)
    return b"\n".join(styled.plain(text)[-_LAST_BYTES:] for text in streams).decode(errors="replace")


def _lessons_about(store: Store, shape: Shape) -> list[Lesson]:
    mentions = " OR ".join(["text LIKE ? ESCAPE '!'"] * len(shape.words))
    patterns = (f"%{word.replace('_', '!_')}%" for word in shape.words)
    rows = store.rows(
        f"SELECT id, text FROM notes NOT INDEXED WHERE id IN ({_MAY_MENTION})"
        f" AND {VISIBLE_LESSON} AND ({mentions}) ORDER BY id DESC LIMIT ?",
        *(" OR ".join(f"{phrase(word)}*" for word in shape.words), *patterns, _MOST_LESSONS),
    )
    return [Lesson(*row) for row in rows]
