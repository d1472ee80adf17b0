"""Which git repository a directory is in. Files are only read, so none of git's configured programs run."""

import re
from pathlib import Path

from ..core.records import Repository

_ORIGIN_URL = re.compile(r'^[ \t]*\[remote\s+"origin"\][^\[]*?^[ \t]*url\s*=\s*"?([^"\r\n]+)', re.M | re.I)
_URL = re.compile(r"\w[\w+.-]*://(?:[^/]*@)?([^/:]+)(?::\d*)?/([^?#]+).*|(?:[^/@]*@)?([^/:]+):(?!//)(.+)")


def find_repository(cwd: str) -> Repository | None:
    directory = Path(cwd.replace("\0", ""))
    if not directory.is_absolute():
        return None
    try:
        directory = directory.resolve()
        for root in (directory, *directory.parents):
            if (root / ".git").exists():
                return _describe(root)
    except (OSError, RuntimeError):
        pass
    return None


def _describe(root: Path) -> Repository:
    git = root / ".git"
    if git.is_file():  # a linked worktree or a submodule
        git = root / _read(git).removeprefix("gitdir:").strip()
    common = (git / _read(git / "commondir").strip()).resolve()
    origin = _ORIGIN_URL.search(_read(common / "config"))
    if url := origin and _URL.fullmatch(origin[1].strip()):
        host, path = url[1] or url[3], (url[2] or url[4]).strip("/").removesuffix(".git")
        return Repository(f"remote:{host.lower()}/{path}", path.rpartition("/")[2], str(root))
    name = common.parent.name if common.name == ".git" else common.name.removesuffix(".git")
    return Repository(f"git-common-dir:{common}", name, str(root))


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
