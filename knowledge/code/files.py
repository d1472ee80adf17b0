"""Which files of a directory are source code that may be read."""

import os
import stat
from collections.abc import Callable, Iterator
from functools import cache
from hashlib import sha256

from ...ingest.git import Git
from ...ingest.repository import find_repository
from .outline import FORMAT

_GRAMMARS = {".py": "python", ".go": "go", ".rs": "rust", ".c": "c", ".h": "c", ".tsx": "tsx"}
_GRAMMARS |= dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript")
_GRAMMARS |= dict.fromkeys((".ts", ".mts", ".cts"), "typescript")
_GIT_SECONDS = 120
_NOT_OURS = {"node_modules", "site-packages", "dist-packages", "__pycache__"}
# Python's environments, and the build directories of Cargo and others.
_MARKERS = {"pyvenv.cfg", "CACHEDIR.TAG"}


def grammar_of(path: str) -> str:
    """Empty if it is not code."""
    name = path.rpartition("/")[2]
    return "go" if name == "go.mod" else _GRAMMARS.get(os.path.splitext(name)[1], "")


def language_of(path: str) -> str:
    return grammar_of(path).replace("tsx", "typescript")


def family_of(path: str) -> str:
    """Languages of one family call each other."""
    return language_of(path).replace("typescript", "javascript")


def fingerprint(data: bytes) -> int:
    return int.from_bytes(sha256(b"%d %s" % (FORMAT, data)).digest()[:7])


def version_of(path: str) -> int | None:
    """It changes when the file does. None for anything but a regular file: a link could lead anywhere."""
    try:
        found = os.lstat(path)
    except OSError:
        return None
    times = b"%d %d %d" % (found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    return fingerprint(times) if stat.S_ISREG(found.st_mode) else None


def source_files(root: str, is_allowed: Callable[[str], bool]) -> tuple[dict[str, int], str | None]:
    """The version of each, and the commit if it is in a repository. `is_allowed` judges a directory."""
    git = Git(root, _GIT_SECONDS)
    # A directory that its repository ignores as a whole is another project.
    if find_repository(root) and (os.path.exists(f"{root}/.git") or not git("check-ignore", ".")):
        paths, commit = _listed(git), git("rev-parse", "--quiet", "--verify", "HEAD").decode().strip() or None
    else:
        paths, commit = _walk(root), None

    @cache
    def may_enter(directory: str) -> bool:
        whole = os.path.join(root, directory).rstrip("/")
        return (
            _NOT_OURS.isdisjoint(directory.split("/"))
            and os.path.realpath(whole) == whole
            and is_allowed(whole)
        )

    wanted = (
        path for path in paths if grammar_of(path) and path.isprintable() and not path.endswith(".min.js")
    )
    versions = {path: version_of(f"{root}/{path}") for path in wanted if may_enter(os.path.dirname(path))}
    return {path: version for path, version in sorted(versions.items()) if version is not None}, commit


def _listed(git: Git) -> list[str]:
    return git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")


def _walk(root: str) -> Iterator[str]:
    for parent, directories, names in os.walk(root):
        if os.path.exists(f"{parent}/.git"):
            directories[:], names = [], _listed(Git(parent, _GIT_SECONDS))
        elif parent != root and not _MARKERS.isdisjoint(names):
            directories[:], names = [], []
        directories[:] = [name for name in directories if name[0] != "." and name not in _NOT_OURS]
        yield from (f"{parent}/{name}"[len(root) + 1 :] for name in names)
