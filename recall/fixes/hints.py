"""What to say, unasked, about a command that has just failed."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from ...core.records import Advice, Fix, Lesson, now_ms
from ...ingest.attempts.attempt import Attempt
from ...ingest.errors import FoundError
from ...ingest.policy import Policy, configured, reads_memory
from ...store.database import Store
from .advice import UNSAVED, Known, advice_on, offered_fix, with_fixes_of_kin
from .lookup import located


class Hint(NamedTuple):
    fingerprint: int
    advice: Advice
    fix: Fix | None
    lesson: Lesson | None
    # False if it is about one of the run's lesser errors.
    is_for_main_error: bool


def hint_for(
    store: Store,
    run: Attempt,
    text: bytes,
    policy: Policy,
    shown: Collection[int] = (),
    before_looking: Callable[[], object] = bool,
) -> Hint | None:
    """The run need not be stored yet. `text` is its output, plain and redacted.

    `before_looking` is called if it has an error, to have the runs just before it saved.
    """
    command = policy.field(run.command, command=True)
    if not configured(store.data)[0].fixes.hints or reads_memory(command):
        return None
    errors = run.errors_in(text)
    if not errors or policy.judge(run.cwd, command).mode != "full":
        return None
    before_looking()
    now = located(run, policy)._replace(
        id=UNSAVED, command=command, started_at=now_ms(), machine=policy.machine
    )
    with store.reading():
        for error, advice in _advice_in_turn(store, errors, now):
            # The command that has just failed is no remedy for itself.
            advice.fixes = [fix for fix in advice.fixes if not now.step or fix.summary != now.step.text]
            fix, lesson = offered_fix(advice), next(iter(advice.lessons), None)
            if fix or lesson:
                is_wanted = not advice.muted and error.fingerprint not in shown
                return Hint(error.fingerprint, advice, fix, lesson, error is errors[0]) if is_wanted else None
    return None


def _advice_in_turn(
    store: Store, errors: list[FoundError], now: Attempt
) -> Iterator[tuple[FoundError, Advice]]:
    main = advice_on(store, Known.of(errors[0]), now.place, now=now)
    yield errors[0], main
    for error in errors[1:]:
        # Beside an error that names its cause, one that names none is usually its consequence.
        if error.subjects or not errors[0].subjects:
            yield error, advice_on(store, Known.of(error), now.place, now=now, is_lesser=True)
    yield errors[0], with_fixes_of_kin(store, main, Known.of(errors[0]), now)
