"""Getting agents to load the profile, and undoing that. What their own files say is kept.

Claude Code imports a file from anywhere. Codex has no imports and Gemini refuses one from outside its own
directory, so their file is a link to the profile or, if the user has written one, holds a copy.
"""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from ...core.errors import MwError
from ...core.files import is_writable, replace_file
from ...hooks.integrations.clients import CLIENTS
from ...hooks.integrations.drafts import Draft
from .folder import FILE_NAME
from .versions import STAMP, Version

# The first that has text is the one that the agent reads.
FILES = {"claude": ("CLAUDE.md",), "codex": ("AGENTS.override.md", "AGENTS.md"), "gemini": ("GEMINI.md",)}
_OPENING = "<!-- mw profile: `mw profile` rewrites this part, and `mw uninstall` removes it. -->"
_CLOSING = "<!-- end of mw profile -->"
_BLOCK = re.compile(r"(?ms)^<!-- mw profile:(?:(?!^<!-- mw profile:).)*?^<!-- end of mw profile -->\r?\n?")
# Cloud folders have spaces and tildes in their names, which an import cannot be trusted with.
_LINK = "memorywhale-profile.md"


class Loading(msgspec.Struct):
    agent: str
    path: str
    state: Literal["import", "link", "copy", "outdated", "absent"]


def loading(agent: str, profile: Path) -> Loading:
    path, state = _file_of(agent), "absent"
    if path.resolve() == profile.resolve():
        state = "link"
    elif path.is_file() and (found := _BLOCK.search(path.read_text("utf-8-sig", errors="replace"))):
        is_import = _imports(path)
        is_linked = not is_import or path.with_name(_LINK).resolve() == profile.resolve()
        is_current = is_linked and profile.exists() and found[0] == _block(path, profile)
        state = "outdated" if not is_current else "import" if is_import else "copy"
    return Loading(agent, str(path), state)


def check(agent: str, profiles: list[Path]) -> None:
    """Raises if the agent's file cannot be changed, or is a link to a profile other than these."""
    if not _is_link(path := _file_of(agent)):
        Draft(path, None)
        if not is_writable(path):
            raise MwError(f"cannot write to {path}; make it writable, and try again")
    elif path.exists() and path.resolve() not in map(Path.resolve, profiles):
        raise MwError(f"{path} is a link to another profile, {path.readlink()}; remove the link, or use that")


def wire(agent: str, profile: Path) -> None:
    path = _file_of(agent)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if path.resolve() == profile.resolve():
        return
    if _is_link(path) or not (agent == "claude" or os.path.lexists(path)):
        _link(path, profile)
        return
    if _imports(path):
        _link(path.with_name(_LINK), profile)
    _set_block(path, _block(path, profile))


def wired() -> list[Path]:
    """The files that `unwire` would change."""
    paths = [CLIENTS[agent].directory / name for agent, names in FILES.items() for name in (*names, _LINK)]
    return [
        path
        for path in paths
        # We never make CLAUDE.md itself a link.
        if (_is_link(path) and path.name not in FILES["claude"])
        or (path.is_file() and _BLOCK.search(path.read_text("utf-8-sig", errors="replace")))
    ]


def unwire(path: Path) -> None:
    if _is_link(path):
        path.unlink()
    else:
        _set_block(path, "")
    with suppress(OSError):
        path.parent.rmdir()


def own_files(profile: Path) -> list[Path]:
    """The agents' files that are more than links to the profile."""
    paths = (CLIENTS[agent].directory / name for agent, names in FILES.items() for name in names)
    return [
        path for real, path in {each.resolve(): each for each in paths}.items() if real != profile.resolve()
    ]


def with_block_changed(content: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """Every byte of the user's own stays."""
    text = content.removeprefix(BOM_UTF8)
    changed = re.sub(_BLOCK.pattern.encode(), lambda found: change(found[0]), text)
    return content[: len(content) - len(text)] + changed


def is_own_line(line: str) -> bool:
    """Whether it is one of the marks that loading and merging rely on."""
    line = line.lstrip("\ufeff").strip()
    is_import = line.startswith("@") and line.endswith(f"/{_LINK}")
    return is_import or line in (_OPENING, _CLOSING) or bool(STAMP.fullmatch(line))


def _file_of(agent: str) -> Path:
    paths = [CLIENTS[agent].directory / name for name in FILES[agent]]
    return next((path for path in paths if path.is_file() and path.read_bytes().strip()), paths[-1])


def _is_link(path: Path) -> bool:
    return path.is_symlink() and path.readlink().name == FILE_NAME


def _imports(path: Path) -> bool:
    """People link the other agents' files to Claude's. Then it needs the copy too."""
    others = [_file_of(agent).resolve() for agent in FILES if agent != "claude"]
    return path.resolve() not in others


def _block(path: Path, profile: Path) -> str:
    if _imports(path):
        link = path.with_name(_LINK)
        shown = f"~/{link.relative_to(Path.home())}" if link.is_relative_to(Path.home()) else str(link)
        body = "@" + shown.replace(" ", "\\ ")
    else:
        body = _BLOCK.sub("", Version(profile).text).replace(_CLOSING, "").replace(_OPENING, "").strip()
    return f"{_OPENING}\n{body}\n{_CLOSING}\n"


def _link(path: Path, profile: Path) -> None:
    if os.path.lexists(path) and not _is_link(path):
        raise MwError(f"{path} is in the way of a link to the profile; move it, and try again")
    path.unlink(missing_ok=True)
    path.symlink_to(profile)


def _set_block(path: Path, block: str) -> None:
    draft, real = Draft(path, None), path.resolve()
    text, count = _BLOCK.subn(lambda _: block, draft.text or "")
    draft.text = text if count else block + text
    if draft.content == draft.original or not (count or block):
        return
    if not is_writable(path):
        raise MwError(f"cannot write to {path}")

    def require_unchanged() -> None:
        if Draft(path, None).original != draft.original:
            raise MwError(f"another program is changing {path}; try again")

    if draft.content or path.is_symlink():
        mode = real.stat().st_mode & 0o7777 if real.exists() else 0o600
        replace_file(str(path), draft.content or b"", mode, require_unchanged)
    else:
        path.unlink()
