"""Which files of a directory have changed, read so that nothing is written and nothing configured runs."""

import os
import re
import stat
from collections.abc import Iterable
from itertools import islice

from ..git import Git

LARGEST_FILE = 256 << 10
_MOST_FILES_OUTSIDE_GIT = 200
_SECRET_FILE = re.compile(
    r"(?i)(?:^|/)(?:\.(?:ssh|gnupg|aws|azure|kube|docker|git)/|\.?(?:secrets?|credentials?|private)/"
    r"|(?:\.env[^/]*|[^/]*\.env|\.(?:netrc|npmrc|pypirc|pgpass|htpasswd|my\.cnf|mwignore)|[^/]*_history"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*|kubeconfig|shadow|auth\.json"
    r"|[^/]*(?:secret|credential|passw(?:or)?d|service.?account|api.?key|private.?key)[^/]*"
    r"|(?:[^/]*[._-])?tokens?(?:\.(?:json|txt|ya?ml))?"
    r"|[^/]*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|asc|ovpn|tfvars|tfstate[^/]*))$)"
)


def is_secret(path: str) -> bool:
    return bool(_SECRET_FILE.search(path))


class Worktree:
    """Paths are relative to `root`."""

    def __init__(self, root: str, *, is_git: bool, seconds: float) -> None:
        self.root, self._is_git, self._git = root, is_git, Git(root, seconds)
        self.head: str | None = None
        self.changed: set[str] = set()
        self.untracked: set[str] = set()
        self._has_filters = False
        if is_git:
            self._read_status()

    def listing(self) -> set[str]:
        """Outside git, the files near the top. Nothing there says which matter, so only names are used."""
        found: set[str] = set()
        if not self._is_git and self.root != os.path.expanduser("~"):
            for parent, directories, names in islice(os.walk(self.root), 20):
                directories[:] = sorted(name for name in directories if name[0] not in "._")
                found.update(
                    os.path.relpath(f"{parent}/{name}", self.root) for name in names if name[0] != "."
                )
        return found if len(found) <= _MOST_FILES_OUTSIDE_GIT else set()

    def changed_since(self, commit: str | None) -> set[str]:
        if not commit or not self.head or commit == self.head:
            return set()
        return set(self._git.names("diff-tree", "-r", "-z", "--name-only", "--no-renames", commit, self.head))

    def allowed(self, paths: Iterable[str]) -> list[str]:
        """Less the secret ones, and those that git ignores or filters."""
        kept = sorted(path for path in paths if path.isprintable() and not is_secret(path))
        left_out = self._git.ignored_or_filtered(kept, has_filters=self._has_filters) if self._is_git else ()
        return [path for path in kept if path not in left_out]

    def changed_at(self, path: str) -> int | None:
        """In milliseconds. None if there is no such file. `mv` and `cp -p` can set the other times."""
        try:
            found = os.lstat(f"{self.root}/{path}")
        except OSError:
            return None
        return found.st_ctime_ns // 1_000_000 if stat.S_ISREG(found.st_mode) else None

    def content(self, path: str) -> bytes | None:
        """None for what is large, binary or unreadable. A link could lead to anything."""
        whole = f"{self.root}/{path}"
        self._git.time_left()
        if os.path.realpath(whole) != f"{os.path.realpath(self.root)}/{path}":
            return None
        try:
            with open(os.open(whole, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
                return _if_text(file.read(LARGEST_FILE + 1))
        except OSError:
            return None

    def committed(self, commit: str | None, paths: list[str]) -> dict[str, bytes | None]:
        """The content of those paths that the commit has."""
        if not commit or not paths:
            return {}
        entries = (
            entry.partition("\t")
            for entry in self._git.names("--literal-pathspecs", "ls-tree", "-z", "-l", commit, "--", *paths)
        )
        found: dict[str, bytes | None] = {}
        for details, _, path in entries:
            _, kind, name, size = details.split()
            is_small = kind == "blob" and int(size) <= LARGEST_FILE
            found[path] = _if_text(self._git("cat-file", "blob", name)) if is_small else None
        return found

    def _read_status(self) -> None:
        # `git status` pipes changed files through the filters that the repository's config names.
        self._has_filters = self._git.disable_filters()
        options = ("--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=all", "-uall")
        for entry in self._git.names("status", "--porcelain=v2", "-z", *options):
            if entry.startswith("# branch.oid ") and not entry.endswith("(initial)"):
                self.head = entry.split()[2]
            elif fields := {"1": 8, "u": 10, "?": 1}.get(entry[0]):
                (self.untracked if entry[0] == "?" else self.changed).add(entry.split(" ", fields)[fields])


def _if_text(content: bytes) -> bytes | None:
    return None if len(content) > LARGEST_FILE or b"\0" in content else content
