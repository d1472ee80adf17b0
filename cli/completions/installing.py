"""Puts the scripts where each shell looks at the first Tab, so that starting a shell costs nothing."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from ...core.files import is_writable, replace_file
from ...core.paths import DataDir
from ...hooks import wiring
from ..app import PROGRAMS
from ..call import Call
from ..installation.findings import Finding, fine, warning
from .scripts import MARK, script

_FILE_NAMES = {"bash": "{}", "zsh": "_{}", "fish": "{}.fish"}
# zsh has no directory of the user's own on its fpath.
_ZSH_REMARK = "# memorywhale completions; `mw uninstall` removes this line"
_ZSH_LINE = re.compile(rb"(?m)^.*# memorywhale completions;.*\n?")
_NEEDS = {"bash": "the bash-completion package", "zsh": "compinit"}

# A file with what it should hold. With nothing, it should go.
Edits = dict[Path, bytes]


def directory_of(shell: str) -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    if shell == "bash":
        chosen = os.environ.get("BASH_COMPLETION_USER_DIR", "").partition(":")[0]
        return Path(chosen or shared / "bash-completion", "completions")
    return wiring.fish_directory() / "completions" if shell == "fish" else shared / "zsh/memorywhale"


def installation(data: DataDir, shells: list[str]) -> Edits:
    """Also drops the script of a program that is gone. Another tool's file of the same name stays."""
    edits = {}
    for shell in shells:
        edits |= dict.fromkeys(_our_files(shell), b"")
        for program in ("mw", *PROGRAMS):
            path = directory_of(shell) / _FILE_NAMES[shell].format(program)
            if path in edits or not os.path.lexists(path):
                edits[path] = script(shell, program).encode()
    if "zsh" in shells:
        zshenv = wiring.start_up_files(data, "zsh")[0].path
        if not _ZSH_LINE.search(before := _content(zshenv)):
            ending = b"\n" if before and not before.endswith(b"\n") else b""
            edits[zshenv] = before + ending + os.fsencode(_zsh_line()) + b"\n"
    return {path: content for path, content in edits.items() if content != _content(path)}


def removal(data: DataDir) -> Edits:
    edits = {path: b"" for shell in wiring.SHELLS for path in _our_files(shell)}
    for file in wiring.start_up_files(data, "zsh", every=True):
        if _ZSH_LINE.search(before := _content(file.path)):
            edits[file.path] = _ZSH_LINE.sub(b"", before)
    return edits


def preview(edits: Edits) -> list[str]:
    return list(dict.fromkeys(_sentence(path, content, done=False) for path, content in edits.items()))


def apply(edits: Edits) -> list[str]:
    report = []
    for path, content in edits.items():
        if not is_writable(path):
            is_wanted = path.name == ".zshenv" and _ZSH_LINE.search(content)
            report.append(f"cannot edit {path}" + (f"; add this to it:\n{_zsh_line()}" if is_wanted else ""))
            continue
        if content or (path.is_symlink() and path.name == ".zshenv"):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(str(path), content, path.stat().st_mode & 0o7777 if path.exists() else 0o644)
        else:
            path.unlink()
            if path.parent == directory_of("zsh") and not any(path.parent.iterdir()):
                path.parent.rmdir()
        report.append(_sentence(path, content, done=True))
    return list(dict.fromkeys(report))


def install(edits: Edits, shells: list[str]) -> list[str]:
    needs = ", and ".join(f"{shell} needs {_NEEDS[shell]}" for shell in shells if shell in _NEEDS)
    return [*apply(edits), "Tab completes mw's commands in new shells" + f"; {needs}" * bool(needs)]


def installed_shells() -> list[str]:
    return [shell for shell in wiring.SHELLS if _our_files(shell)]


def check(call: Call) -> Iterator[Finding]:
    if shells := installed_shells():
        if stale := installation(call.data, shells):
            yield warning(f"{next(iter(stale))} does not match this mw", "run `mw completions --install`")
        else:
            yield fine(f"up to date for {', '.join(shells)}")


def _sentence(path: Path, content: bytes, *, done: bool) -> str:
    if path.name == ".zshenv":
        verbs = ("add a line to", "added a line to"), ("remove our line from", "removed our line from")
        return f"{verbs[not _ZSH_LINE.search(content)][done]} {path}"
    verbs = (
        ("write completions to", "wrote completions to"),
        ("remove completions from", "removed completions from"),
    )
    return f"{verbs[not content][done]} {path.parent}"


def _zsh_line() -> str:
    directory, home = directory_of("zsh"), Path.home()
    if directory.is_relative_to(home):
        return f"fpath+=(~/{shlex.quote(str(directory.relative_to(home)))}) {_ZSH_REMARK}"
    return f"fpath+=({shlex.quote(str(directory))}) {_ZSH_REMARK}"


def _our_files(shell: str) -> list[Path]:
    named = directory_of(shell).glob(_FILE_NAMES[shell].format("mw*"))
    return sorted(path for path in named if MARK.encode() in _content(path)[:100])


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
