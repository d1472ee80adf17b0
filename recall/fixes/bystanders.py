"""Of several commands that preceded a success, those that the outputs show to have been tried in vain."""

import re

from ...ingest.attempts.failures import short_output
from ...ingest.attempts.steps import Step
from ...store.database import Store

_DID_NOTHING = re.compile(
    r"(?i)^\W*(?:up to date|already up.to.date|g?make: (?:nothing to be done|.* is up to date)"
    r"|0 upgraded, 0 newly installed, 0 to remove)\b"
)


def did_nothing(store: Store, run_id: int) -> bool:
    """By its own first or last words, since a long job may say so of one part."""
    lines = short_output(store, run_id).strip().splitlines()
    return bool(lines) and bool(_DID_NOTHING.match(lines[-1]) or re.match("up to date", lines[0]))


def was_prescribed(store: Store, failed_id: int, step: Step) -> bool:
    """The failure spelt the command out. git's advice is only the last of several steps."""
    alone = rf"(?m)(?:^[ \t]+|[`'\"]){re.escape(step.text)}(?:\s*$|[`'\"])"
    return step.program != "git" and bool(re.search(alone, short_output(store, failed_id)))
