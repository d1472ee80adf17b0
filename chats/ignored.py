"""The files that git ignores or filters, whose content is not kept."""

import os
from functools import cache

from ..ingest.git import Git, OutOfReachError
from ..ingest.repository import find_repository

_SECONDS = 10


class IgnoredFiles:
    """Git is asked once for each repository, and once for each file that is not an ordinary tracked one."""

    def __init__(self) -> None:
        self._root_of, self._tracked, self._asked = cache(_root_of), cache(_tracked), cache(_asked)

    def has(self, path: str, cwd: str) -> bool:
        """`path` is absolute. True also if git cannot tell."""
        real = os.path.realpath(path)
        if not (root := self._root_of(real if os.path.isdir(real) else os.path.dirname(real))):
            return False
        # Agents' worktrees lie in ignored folders, and once removed are no repositories of their own.
        was_worktree = cwd.startswith(f"{root}/") and path.startswith(f"{cwd}/") and not os.path.isdir(cwd)
        name = os.path.relpath(real, root)
        if was_worktree and self._asked(root, f"{os.path.relpath(cwd, root)}/"):
            name = os.path.relpath(path, cwd)
        return name != "." and name not in self._tracked(root) and self._asked(root, name)


def _root_of(directory: str) -> str | None:
    found = find_repository(directory)
    return found.worktree_root if found else None


def _tracked(root: str) -> set[str]:
    try:
        return set(Git(root, _SECONDS).names("ls-files", "-z", "--", ":(attr:!filter)"))
    except OutOfReachError:
        return set()


def _asked(root: str, name: str) -> bool:
    try:
        return bool(Git(root, _SECONDS).ignored_or_filtered([name]))
    except OutOfReachError:
        return True
