"""Knowing a commit again after an amend, a rebase or a cherry-pick.

No one mark is enough. Scripts make several commits in a second, subjects repeat, and so do small patches.
"""

import heapq
import re
from collections.abc import Iterable
from functools import cached_property
from hashlib import blake2b
from zlib import crc32

from ...store.database import Store
from ..notes import Note
from .checkout import Checkout, Commit
from .listing import having
from .records import Details, Marks, details_of

_SAMPLED_LINES, _SHORTEST_SHA = 16, 7
_WORDY = re.compile(rb"[A-Za-z0-9\x80-\xff]")
# How sure it is that a commit is the one that a decision was saved for.
_REWORKED, _SAME_PATCH, _ALL_MARKS, _ITSELF = 1, 3, 4, 5


class Marked:
    """A commit, whose diff is read only if that is needed."""

    def __init__(self, checkout: Checkout, commit: Commit) -> None:
        self.checkout, self.commit = checkout, commit
        self.authorship = _digest(f"{commit.email} {commit.authored_at}".encode())
        self.subject = _digest(commit.subject.encode())

    @cached_property
    def changes(self) -> dict[str, list[bytes]]:
        return self.checkout.changes(self.commit)

    @cached_property
    def patch(self) -> str:
        """Unlike git's patch id it leaves out the context, which a rebase changes."""
        lines = [line for path, its_lines in self.changes.items() for line in (path.encode(), *its_lines)]
        return _digest(b"\n".join(lines)) if lines else ""

    @cached_property
    def lines(self) -> set[int]:
        return line_hashes(line for its_lines in self.changes.values() for line in its_lines)

    @property
    def marks(self) -> Marks:
        sample = heapq.nsmallest(_SAMPLED_LINES, self.lines)
        return Marks(self.authorship, self.subject, self.patch, sample, self.commit.authored_at)

    def likeness(self, saved: Details) -> int:
        if self.commit.sha == saved.commit:
            return _ITSELF
        if not (marks := saved.marks):
            return 0
        same_author, same_subject = marks.authorship == self.authorship, marks.subject == self.subject
        if marks.patch and marks.patch == self.patch and (same_author or same_subject):
            return _ALL_MARKS if same_author and same_subject else _SAME_PATCH
        if not same_author or (saved.files and self.changes.keys().isdisjoint(saved.files)):
            return _ALL_MARKS * (same_author and same_subject and not marks.patch and not self.patch)
        # The lines that it added. Any other change to the same place removes the same ones.
        sample = [line for line in marks.lines if line & 1] or marks.lines
        kept = sum(line in self.lines for line in sample)
        return _REWORKED * (same_subject + (kept * 2 > len(sample)))


def line_hashes(lines: Iterable[bytes]) -> set[int]:
    """Of a diff's lines, without their spacing. Odd if added, and too short to give a line away."""
    return {
        crc32(b"".join(line.split())) & 0xFFFFFE | line.startswith(b"+")
        for line in lines
        if _WORDY.search(line)
    }


def notes_for(store: Store, marked: Marked) -> list[Note]:
    """The active decisions about this commit, or about one that it is a rewriting of. Newest first."""
    sha, ours = marked.commit.sha, marked.checkout.repo_ids
    # An export may have short hashes.
    found = [
        note
        for note in having(store, "commit", [sha[:length] for length in range(_SHORTEST_SHA, len(sha) + 1)])
        if note.details["commit"] == sha or note.details["repo_id"] in (*ours, None)
    ]
    others = having(store, "authorship", [marked.authorship], besides=sha)
    if having(store, "subject", [marked.subject], besides=sha, limit=1):
        others += having(store, "subject", [marked.subject], besides=sha, patch=marked.patch)
    for note in {note.id: note for note in others}.values():
        saved = details_of(note)
        likeness = marked.likeness(saved)
        if likeness >= (_REWORKED if saved.repo_id in ours else _ALL_MARKS) and not _is_ambiguous(
            marked, saved
        ):
            found.append(note)
    return sorted(found, key=lambda note: (note.created_at, note.id), reverse=True)


def _is_ambiguous(marked: Marked, saved: Details) -> bool:
    """Whether two commits in one line of history fit as well. No rewriting follows its original."""
    assert saved.marks
    checkout, marks, least = marked.checkout, saved.marks, marked.likeness(saved)
    # A commit is not older than its authorship, give or take a wrong clock.
    since = max(min(marks.authored_at, marked.commit.authored_at) - 86_400, 0)
    history = checkout.log(
        f"--max-age={since}", "--ignore-missing", marked.commit.sha, "--branches", "HEAD", "--"
    )
    fitting = {marked.commit.sha}
    for other in (Marked(checkout, each) for each in history if each.sha not in fitting):
        # Asked first, which saves reading the diff of every "wip".
        if other.authorship == marks.authorship and other.likeness(saved) >= least:
            fitting.add(other.commit.sha)
    return len(fitting) > 1 and len(checkout.git("merge-base", "--independent", *fitting).split()) < len(
        fitting
    )


def _digest(text: bytes) -> str:
    return blake2b(text, digest_size=10).hexdigest()
