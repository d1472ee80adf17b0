"""What went wrong with a git command, and whether it has before."""

import re
from collections import deque
from collections.abc import Generator
from contextlib import closing
from functools import cache
from itertools import islice

import msgspec

from ...core import styled
from ...core.errors import MwError
from ...core.records import Fix, Lesson, Run, epoch_ms
from ...ingest.commandlines import simple_commands
from ...store.database import Store
from ...store.visibility import VISIBLE_LESSON
from .. import history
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
        failure, text = failure_of(store, run_id), _end_of_output(store, run_id)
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
    texts = ((run_id, _end_of_output(store, run_id)) for run_id in run_ids)
    return [
        run_id
        for run_id, text in texts
        if own_pattern.search(text) and (found := recognise(text)) and found[0] is shape
    ]


def _git_failures(store: Store, scope: Scope, until_ms: int = FOR_EVER) -> Generator[Candidate, None, None]:
    with closing(candidates(store, scope, mentioning="git", until_ms=until_ms)) as found:
        yield from (each for each in found if _runs_git(each.command))


def _runs_git(command: str) -> bool:
    return any(words[0] == "git" for words in simple_commands(command))


def _end_of_output(store: Store, run_id: int) -> str:
    streams = (b"".join(deque(history.stream(store, run_id, number), 2)) for number in (0, 1))
    return b"\n".join(styled.plain(text)[-_LAST_BYTES:] for text in streams).decode(errors="replace")


def _lessons_about(store: Store, shape: Shape) -> list[Lesson]:
    mentions = " OR ".join(["text LIKE ? ESCAPE '!'"] * len(shape.words))
    patterns = (f"%{word.replace('_', '!_')}%" for word in shape.words)
    sql = f"SELECT id, text FROM notes NOT INDEXED WHERE {VISIBLE_LESSON} AND ({mentions}) ORDER BY id DESC"
    return [Lesson(*row) for row in store.rows(f"{sql} LIMIT ?", *patterns, _MOST_LESSONS)]
