"""Making every new shell record itself.

A start-up file gets one line, which reads a script in the data directory. That script works without
Python or this package, so neither a broken nor a removed installation can break a shell.
"""

import os
import shlex
import sys
from pathlib import Path
from typing import Literal

from ..core import version
from ..core.files import replace_file
from ..core.paths import DataDir, private_directory
from .rcfiles import StartUpFile
from .shells import SCRIPTS, fish_quote

# "global" records with output. "hooks" records commands only, in shells that "global" leaves alone.
# "picker" records nothing, and binds a key.
Feature = Literal["global", "hooks", "picker"]
SHELLS = ("bash", "zsh", "fish")

_FEATURES: tuple[Feature, ...] = ("global", "hooks", "picker")
_ENTRY = "from memorywhale.cli.launch import from_shell; from_shell()"
_FAILURE = "mw: the recorder failed, so this shell is not recorded; try `mw doctor`, or `touch ~/.mw-off`"


def is_on(data: DataDir, feature: Feature) -> bool:
    return os.path.exists(f"{data.shell}/{feature}")


def preview(data: DataDir, feature: Feature, *, on: bool, shell: str | None = None) -> list[str]:
    """What `switch` would edit."""
    wired, files = _edits(data, feature, on, shell)
    return [f"{'add a block to' if wired else 'remove the block from'} {file.path}" for file in files]


def switch(data: DataDir, feature: Feature, *, on: bool, shell: str | None = None) -> list[str]:
    """Returns what was edited, and what the user has to edit by hand."""
    wired, files = _edits(data, feature, on, shell)
    if on:
        data.create()
        private_directory(data.shell)
        _write_scripts(data)
        replace_file(f"{data.shell}/{feature}", b"")
    else:
        Path(data.shell, feature).unlink(missing_ok=True)
    for name in SHELLS if feature == "picker" else ():
        Path(data.shell, f"picker-key.{name}").unlink(missing_ok=True)
    report = [_edit(file, wired) for file in files]
    if not wired and os.path.isdir(data.shell):
        for name in _scripts(data):
            Path(data.shell, name).unlink(missing_ok=True)
    return report


def refresh(data: DataDir) -> None:
    """After an upgrade, give the shells this version's scripts. Another installation's are left alone."""
    init = Path(data.shell, "init.bash")
    if init.exists() and f"_mw_python={shlex.quote(sys.executable)}\n" in os.fsdecode(init.read_bytes()):
        _write_scripts(data)


def is_wired(data: DataDir, shell: str) -> bool:
    return any(file.has_block for file in start_up_files(data, shell))


def problems(data: DataDir) -> list[tuple[str, str]]:
    """What keeps new shells from being recorded although it is turned on, each with its fix."""
    features = [feature for feature in _FEATURES if feature != "picker" and is_on(data, feature)]
    if not features:
        return []
    fix = "run `mw global on`" if "global" in features else "run `mw hooks install`"
    found, shells = [], shells_in_use()
    if "global" not in features:
        # `mw hooks install` may have named one shell.
        shells = [shell for shell in SHELLS if is_wired(data, shell)] or shells
    for file in (file for shell in shells for file in start_up_files(data, shell)):
        if not file.has_block:
            found.append((f"{file.path} has no memorywhale block", fix))
        elif file.code_before_block:
            problem = f"in {file.path}, code above our block runs twice, or hides the terminal from us"
            found.append((problem, f"move the block to the top, or {fix}"))
    init = Path(data.shell, "init.bash")
    if not init.exists() or _settings(data, "bash") not in os.fsdecode(init.read_bytes()):
        found.append(("new shells start another installation of mw, or one that is gone", fix))
    if Path.home().joinpath(".mw-off").exists():
        found.append(("~/.mw-off turns the recording off", "remove that file"))
    return found


def users_files() -> list[Path]:
    """The start-up files in which people bind keys."""
    fish = fish_directory()
    paths = [Path.home() / ".bashrc", _zsh_directory() / ".zshrc", fish / "config.fish"]
    paths += [fish / "functions/fish_user_key_bindings.fish", *sorted(fish.glob("conf.d/*.fish"))]
    return [path for path in paths if path.is_file()]


def remote_snippet() -> str:
    return Path(SCRIPTS, "remote.sh").read_text("utf-8")


def _edits(data: DataDir, feature: Feature, on: bool, shell: str | None) -> tuple[bool, list[StartUpFile]]:
    """Whether the block should be there, and the files that have to change for that."""
    if on:
        files = [
            file for each in ([shell] if shell else shells_in_use()) for file in start_up_files(data, each)
        ]
        return True, [file for file in files if file.wanted(on=True) != file.content()]
    if any(is_on(data, other) for other in _FEATURES if other != feature):
        return True, []
    return False, [
        file for each in SHELLS for file in start_up_files(data, each, every=True) if file.has_block
    ]


def _edit(file: StartUpFile, on: bool) -> str:
    if not file.is_writable:
        request = f"put this at its top:\n{file.block.rstrip()}" if on else "delete its memorywhale block"
        return f"cannot edit {file.path}; {request}"
    file.write(on=on)
    if not on:
        return f"removed the block from {file.path}"
    return f"added a block to {file.path}" + (f" (backup: {file.backup})" if file.backup.exists() else "")


def shells_in_use() -> list[str]:
    home, own = Path.home(), os.path.basename(os.environ.get("SHELL") or "bash")
    signs = {"bash": home / ".bashrc", "zsh": _zsh_directory() / ".zshrc", "fish": fish_directory()}
    return [shell for shell in SHELLS if shell == own or signs[shell].exists()] or ["bash"]


def _zsh_directory() -> Path:
    return Path(os.environ.get("ZDOTDIR") or Path.home())


def fish_directory() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "fish")


def start_up_files(data: DataDir, shell: str, *, every: bool = False) -> list[StartUpFile]:
    """The files that `shell` reads first. With `every`, also those that it may have read first earlier."""
    home, script = Path.home(), Path(data.shell, f"init.{shell}")
    quote = fish_quote if shell == "fish" else shlex.quote
    # Written from ~, so that a dotfiles repository can carry the block to other machines.
    path = f"~/{quote(str(script.relative_to(home)))}" if script.is_relative_to(home) else quote(str(script))
    if shell == "fish":
        return [StartUpFile(fish_directory() / "conf.d/00-mw.fish", f"if test -r {path}; source {path}; end")]
    if shell == "zsh":
        # A ZDOTDIR that ~/.zshenv sets comes too late for zsh to read a .zshenv there.
        own = home / ".zshenv"
        sets_zdotdir = own.exists() and b"ZDOTDIR" in own.read_bytes()
        places = [own, _zsh_directory() / ".zshenv"]
        paths = places if every else [places[not sets_zdotdir]]
        return [
            StartUpFile(each, f"if [[ -r {path} ]]; then source {path}; fi") for each in dict.fromkeys(paths)
        ]
    # A login shell reads only the first of these that exists. sh reads the last one too.
    logins = [home / name for name in (".bash_profile", ".bash_login", ".profile")]
    paths = logins if every else [next((each for each in logins if each.exists()), logins[-1])]
    line = f'if [ -n "${{BASH_VERSION-}}" ] && [ -r {path} ]; then . {path}; fi'
    return [StartUpFile(each, line) for each in (home / ".bashrc", *paths)]


def _write_scripts(data: DataDir) -> None:
    for name, text in _scripts(data).items():
        path, content = Path(data.shell, name), os.fsencode(text)
        if not path.exists() or path.read_bytes() != content:
            replace_file(str(path), content)


def _scripts(data: DataDir) -> dict[str, str]:
    names = [f"{kind}.{shell}" for kind in ("marks", "spool", "picker", "init") for shell in SHELLS]
    scripts = {name: Path(SCRIPTS, name).read_text("utf-8") for name in ("tmux.sh", *names)}
    for shell in SHELLS:
        scripts[f"init.{shell}"] = _settings(data, shell) + scripts[f"init.{shell}"]
    # tmux expands both # and % in the command before sh sees it.
    in_tmux = shlex.join(_command(data)).replace("#", "##").replace("%", "%%")
    settings = f"_mw_python={shlex.quote(sys.executable)}\n_mw_run_in_tmux={shlex.quote(in_tmux)}\n"
    return scripts | {"tmux.sh": settings + scripts["tmux.sh"]}


def _command(data: DataDir) -> list[str]:
    # -E and -P keep PYTHONPATH and the current directory out. -I would also lose `pip install --user`.
    return [sys.executable, "-EPc", _ENTRY, data.root]


def _settings(data: DataDir, shell: str) -> str:
    values = {
        "python": sys.executable,
        "package": version.__file__,
        "scripts": data.shell,
        "journal": data.journal,
        "failure": _FAILURE,
    }
    if shell == "fish":
        lines = [f"set -g _mw_{name} {fish_quote(value)}" for name, value in values.items()]
        return "\n".join([*lines, f"set -g _mw_run {' '.join(map(fish_quote, _command(data)))}\n"])
    lines = [f"_mw_{name}={shlex.quote(value)}" for name, value in values.items()]
    return "\n".join([*lines, f"_mw_run=({shlex.join(_command(data))})\n"])
