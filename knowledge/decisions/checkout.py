"""A repository as decisions see it: its ids, its commits, and the paths in it."""

import os
import re
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from ...core.errors import MwError, UsageError
from ...ingest.git import Git
from ...ingest.repository import find_repository

# For all that one checkout is asked. An import may ask about thousands of commits.
PATIENCE_SECONDS = 3600.0
_FORMAT = ("-z", "--no-color", "--encoding=UTF-8", "--format=%H%x00%P%x00%an%x00%ae%x00%at%x00%ct%x00%s")
_ESCAPE = re.compile(rb"\\(?:[0-3][0-7]{2}|.)")


class Commit(NamedTuple):
    sha: str
    parents: list[str]
    author: str
    email: str
    # In seconds.
    authored_at: int
    committed_at: int
    subject: str


class Checkout:
    def __init__(self, directory: str, seconds: float = PATIENCE_SECONDS) -> None:
        if not (found := find_repository(directory)):
            raise MwError(f"{directory or 'this directory'} is not in a git repository")
        self.identity, self.name, self.root = found.id, found.name, found.worktree_root
        self.git = Git(self.root, seconds)
        # A commit never changes, and each call of git takes milliseconds.
        self._known: dict[str, Commit] = {}

    @classmethod
    def around(cls, directory: str, seconds: float = PATIENCE_SECONDS) -> "Checkout | None":
        return cls(directory, seconds) if find_repository(directory) else None

    @property
    def repo_ids(self) -> list[str]:
        """As Whyline computes them. We save the first. The last is from before it had an origin."""
        kind, _, place = self.identity.partition(":")
        if kind == "remote":
            names = [f"https://{place}".lower(), f"ssh://git@{place}".lower()]
        else:
            # Linked worktrees share it.
            names = [place.removesuffix("/.git")]
        return list(dict.fromkeys(sha256(os.fsencode(name)).hexdigest()[:32] for name in (*names, self.root)))

    @cached_property
    def own_email(self) -> str:
        return self.git("config", "user.email").decode(errors="replace").strip().lower()

    def resolve(self, revision: str) -> Commit | None:
        if not revision or not revision.isprintable():
            return None
        wanted = f"{revision}^{{commit}}\n".encode()
        # On standard input, nothing can pass for an option.
        found = self.git("cat-file", "--batch-check=%(objectname)", given=wanted).decode().strip()
        return self.commits([found])[0] if re.fullmatch("[0-9a-f]+", found) else None

    def commit(self, revision: str) -> Commit:
        if found := self.resolve(revision := revision.strip()):
            return found
        raise MwError(f"{revision[:60]!r} is not one commit of {self.name}; `git log --oneline` lists them")

    def commits(self, shas: list[str]) -> list[Commit]:
        """By their full hashes."""
        if unknown := [sha for sha in shas if sha not in self._known]:
            found = self.log("--no-walk=unsorted", "--stdin", given="\n".join(unknown).encode())
            self._known |= {each.sha: each for each in found}
        return [self._known[sha] for sha in shas]

    def log(self, *arguments: str, given: bytes = b"") -> list[Commit]:
        output = self.git("--literal-pathspecs", "log", *_FORMAT, *arguments, given=given)
        fields = iter(output.decode(errors="replace").split("\0")[:-1])
        return [
            Commit(sha, parents.split(), author, email, int(authored or 0), int(committed or 0), subject)
            for sha, parents, author, email, authored, committed, subject in zip(*[fields] * 7, strict=True)
        ]

    def branch_of(self, commit: Commit) -> str | None:
        """The current branch, if the commit is on it."""
        branch = self.git("symbolic-ref", "-q", "--short", "HEAD").decode(errors="replace").strip()
        return branch if branch and self.resolve("HEAD") and self.leads_to(commit.sha, "HEAD") else None

    def leads_to(self, earlier: str, later: str) -> bool:
        return not self.git("rev-list", "-1", earlier, f"^{later}", "--")

    def changes(self, commit: Commit) -> dict[str, list[bytes]]:
        """By file, the lines added and removed, each behind its sign. A rename lists both names."""
        ends = (*(commit.parents[:1] or ["--root"]), commit.sha)
        options = ("-r", "-p", "-U0", "--no-commit-id", "--no-renames", "--no-textconv", "--no-ext-diff")
        patch, found = self.git("diff-tree", *options, "--full-index", *ends), {}
        for section in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
            names, _, rest = section.partition(b"\n")
            header, _, hunks = rest.partition(b"\n@@")
            # Without renames both names are the same, but for a/ and b/.
            path = unquoted(names[: len(names) // 2]).removeprefix("a/")
            lines = [line for line in hunks.split(b"\n")[1:] if line[:1] in (b"+", b"-")]
            found.setdefault(path, []).extend(lines or header.split(b"\n")[:2])
        return found

    def path_of(self, path: str, cwd: str = "") -> str:
        """From the root. A relative path starts at `cwd`, unless it names a file only from the root."""
        if "\0" in path or not path.strip():
            raise UsageError("the name of a file is needed, like src/app.py")
        here, there = os.path.join(cwd or self.root, path), os.path.join(self.root, path)
        whole = there if os.path.lexists(there) and not os.path.lexists(here) else here
        directory, name = os.path.split(os.path.normpath(whole))
        relative = os.path.relpath(os.path.join(os.path.realpath(directory), name), self.root)
        if relative.partition("/")[0] == "..":
            raise UsageError(f"{path[:200]} is outside the repository at {self.root}")
        return relative


def unquoted(name: bytes) -> str:
    """Git puts an unusual name in quotes, with C's escapes."""
    if name.startswith(b'"'):
        name = _ESCAPE.sub(lambda found: found[0].decode("unicode_escape").encode("latin-1"), name[1:-1])
    return name.decode(errors="replace")
