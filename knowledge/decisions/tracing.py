"""From a file or its lines to the commits that made them, and to what is known about each."""

import os
import re
from collections import Counter
from datetime import datetime

import msgspec

from ...core.errors import MwError, UsageError
from ...core.records import moment
from ...store.database import Store
from . import finding, history, listing
from .checkout import PATIENCE_SECONDS, Checkout
from .groundwork import Conversation, Failure, Groundwork
from .listing import Filter
from .records import Decision
from .rewrites import Marked

# As compilers, editors and code hosts write a place: a:12, a:12:5, a:12-20, a#L12-L20.
_PLACE = re.compile(r"(?s)(.+?)(?::|#L)([0-9]{1,9})(?:[-,]L?([0-9]{1,9})|:[0-9]+)?:?")


class Change(msgspec.Struct, kw_only=True):
    commit: str
    subject: str
    author: str
    authored_at: datetime
    # The file's name then, and how many of the lines in question it last changed.
    path: str
    lines: int
    decisions: list[Decision]
    failures: list[Failure]
    conversations: list[Conversation]


class Trace(msgspec.Struct, kw_only=True):
    path: str
    first_line: int | None
    last_line: int | None
    uncommitted_lines: int = 0
    # Those with a decision first, and then the newest.
    changes: list[Change] = []
    more_changes: int = 0
    # Those that name the file, and belong to none of these commits. Not for lines that have a decision.
    other_decisions: list[Decision] = []
    # What the answer cannot tell, and why.
    caveats: list[str] = []


def trace(store: Store, place: str, cwd: str, *, limit: int = 5, seconds: float = PATIENCE_SECONDS) -> Trace:
    name, span = _file_and_lines(place, cwd)
    checkout = Checkout(os.path.dirname(os.path.join(cwd, name)), seconds)
    path = checkout.path_of(name, cwd)
    found = Trace(path=path, first_line=span and span[0], last_line=span and span[1])
    blame = _blame(checkout, found, span)
    found.uncommitted_lines = blame.uncommitted
    commits = sorted(checkout.commits(list(blame.lines)), key=lambda each: -each.authored_at)
    if any(not each.parents for each in commits) and b"true" in checkout.git(
        "rev-parse", "--is-shallow-repository"
    ):
        commits = [each for each in commits if each.parents]
        found.caveats.append(
            "some lines are older than this shallow clone; `git fetch --unshallow` gets the rest"
        )
    with store.reading():
        marked = [Marked(checkout, commit) for commit in commits]
        decided = sorted(
            ((each, finding.on_commit(store, each)) for each in marked), key=lambda pair: not pair[1]
        )
        # Asked for together, since each change will want its own.
        checkout.commits([sha for each, _ in decided[:limit] for sha in each.commit.parents[:1]])
        found.changes = [_change(store, each, decisions, blame) for each, decisions in decided[:limit]]
        found.more_changes = len(decided[limit:])
        shown = {each.id for change in found.changes for each in change.decisions}
        # Finding the earlier names reads the whole history, which blame does not.
        if not (span and shown) and listing.count_of(store, "repo_id", checkout.repo_ids):
            # Blame also follows a rename that is staged and not yet committed.
            names = dict.fromkeys(blame.names.values()) | history.names_of(checkout, path)
            others = finding.recent(
                store, Filter(repo_ids=checkout.repo_ids, files=names), limit + len(shown)
            )
            found.other_decisions = [each for each in others if each.id not in shown][:limit]
    return found


def _file_and_lines(place: str, cwd: str) -> tuple[str, tuple[int, int] | None]:
    if "\0" in place:
        raise UsageError("the name of a file is needed, like src/app.py:42")
    found = _PLACE.fullmatch(place)
    if not found or os.path.lexists(os.path.join(cwd, place)):
        return place, None
    first, last = sorted((int(found[2]), int(found[3] or found[2])))
    if not first:
        raise UsageError("lines are counted from 1")
    return found[1], (first, last)


def _blame(checkout: Checkout, found: Trace, span: tuple[int, int] | None) -> history.Blame:
    """Where lines cannot be followed, every commit of the file with none, and a caveat."""
    path, git = found.path, checkout.git
    whole, has_filters = f"{checkout.root}/{path}", git.disable_filters()
    if os.path.isdir(whole) and not os.path.islink(whole):
        raise UsageError(f"{path} is a directory; name a file in it, or see `mw why list --repo`")
    if not os.path.lexists(whole):
        found.caveats.append("the file is gone, so these are all of its commits")
    elif not (
        git("--literal-pathspecs", "ls-files", "--", path) and git("rev-parse", "-q", "--verify", "HEAD")
    ):
        found.caveats.append("the file is not committed")
    elif has_filters and git.names("check-attr", "-z", "filter", "--", path)[2] not in (
        "unspecified",
        "unset",
    ):
        found.caveats.append(
            "git keeps this file through a filter, which is not run, so these are all of its commits"
        )
    else:
        return history.blame(checkout, path, span)
    revisions = history.revisions(checkout, path)
    if not (revisions or os.path.lexists(whole)):
        raise MwError(f"there is no file {path} in {checkout.name}; `mw why --help` lists the commands")
    return history.Blame(
        Counter({each.sha: 0 for each in revisions}), {each.sha: each.path for each in revisions}, 0
    )


def _change(store: Store, marked: Marked, decisions: list[Decision], blame: history.Blame) -> Change:
    commit = marked.commit
    work = Groundwork(store, marked, blame.names[commit.sha])
    return Change(
        commit=commit.sha,
        subject=commit.subject,
        author=commit.author,
        authored_at=moment(commit.authored_at * 1000),
        path=blame.names[commit.sha],
        lines=blame.lines[commit.sha],
        decisions=decisions,
        failures=work.failures(),
        conversations=work.conversations(),
    )
