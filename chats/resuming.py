"""The command that opens a conversation again in the tool that it came from."""

import os
import shlex
import shutil
from collections.abc import Mapping

import msgspec

from ..core.config import command_words, load_config
from ..core.errors import MwError
from ..core.paths import DataDir
from ..store.database import Store
from . import reading

_HELPERS = ("subagent", "review")
# A tool sees only the sessions in its home: the variable that moves it, its usual place, and their folder.
_HOMES = {
    "claude": ("CLAUDE_CONFIG_DIR", ".claude", "projects"),
    "codex": ("CODEX_HOME", ".codex", "sessions"),
    "copilot": ("COPILOT_HOME", ".copilot", "session-state"),
    "grok": ("GROK_HOME", ".grok", "sessions"),
}


class Command(msgspec.Struct):
    engine: str
    # The conversation's id in its tool.
    conversation: str
    cwd: str
    arguments: list[str]
    # Variables to set for it.
    environment: dict[str, str] = {}

    @property
    def line(self) -> str:
        """For a person to paste."""
        settings = "".join(f"{name}={shlex.quote(value)} " for name, value in self.environment.items())
        return f"cd {shlex.quote(self.cwd)} && {settings}{shlex.join(self.arguments)}"


def resumption(
    store: Store, name: str | None, source: str, cwd: str, environment: Mapping[str, str], home: str
) -> Command:
    """With no name, of the latest conversation that began in `cwd`, this machine's first."""
    asked = _latest(store, source, cwd) if name is None else reading.find(store, name, source)[0]
    engine, native_id, directory, path = _opening_one(store, asked)
    named = shlex.join(["--", native_id] if native_id.startswith("-") else [native_id])
    instead = f"`mw transfer --to ENGINE {named}` can carry it on"
    command = command_for(store.data, engine, native_id, path or "", directory or cwd, environment, home)
    if not command.arguments:
        raise MwError(f"{engine} has no command that resumes a conversation; {instead}")
    if path and path.endswith(".vscdb"):
        raise MwError(f"only Cursor's editor can open that conversation; {instead}")
    if not path or not os.path.exists(path):
        if far := store.value(
            "SELECT machine FROM conversations WHERE id = ? AND machine IN other_machines", asked
        ):
            raise MwError(
                f"it took place on {far}; `mw resume --machine HOST {named}` opens it there, or {instead}"
            )
        cause = f"{path} is gone" if path else "it has no file here"
        raise MwError(f"{cause}, so {engine} cannot resume it; {instead}")
    if directory and not os.path.isdir(directory):
        raise MwError(f"its directory {directory} is gone; {instead} here")
    program = command.arguments[0]
    found = shutil.which(program, path=environment.get("PATH"))
    if not found:
        raise MwError(f"{program} is not installed, or not on the PATH; {instead}")
    if not os.path.isabs(found):
        # It is started in another directory.
        command.arguments[0] = os.path.abspath(found)
    return command


def command_for(
    data: DataDir, engine: str, native_id: str, path: str, cwd: str, environment: Mapping[str, str], home: str
) -> Command:
    values, arguments = {"id": native_id, "path": path, "cwd": cwd}, []
    if "\0" in native_id:
        raise MwError(f"the id {native_id!r} cannot be given to a program")
    for text, name in command_words(msgspec.structs.asdict(load_config(data.config).resume).get(engine, "")):
        if not name:
            arguments.append(home + text[1:] if text.startswith("~/") else text)
        elif text or not values[name].startswith("-") or "--" in arguments:
            arguments.append(text + values[name])
        # What is left would be taken for an option.
        elif not arguments[-1].startswith("-") or "=" in arguments[-1]:
            arguments += "--", values[name]
        elif arguments[-1].startswith("--"):
            arguments[-1] += f"={values[name]}"
        else:
            raise MwError(f"the id {native_id} starts with -, so resume.{engine} needs a long option for it")
    return Command(engine, native_id, cwd, arguments, _home_of(engine, path, environment, home))


def _home_of(engine: str, path: str, environment: Mapping[str, str], home: str) -> dict[str, str]:
    if engine not in _HOMES:
        return {}
    variable, usual, folder = _HOMES[engine]
    own, current = path.rpartition(f"/{folder}/")[0], environment.get(variable) or f"{home}/{usual}"
    is_seen = os.path.realpath(f"{own}/{folder}") == os.path.realpath(f"{current}/{folder}")
    return {variable: own} if own and not is_seen else {}


def _latest(store: Store, source: str, cwd: str) -> int:
    row = store.value(
        f"SELECT id FROM conversations WHERE ? IN ('', engine) AND cwd IN (?, ?) AND kind NOT IN {_HELPERS}"
        " ORDER BY machine IN other_machines, updated_at DESC, id DESC LIMIT 1",
        source,
        *(os.fsencode(each).decode(errors="replace") for each in (cwd, cwd and os.path.realpath(cwd))),
    )
    if not row:
        which = f"{source} conversation" if source else "conversation"
        raise MwError(f"no {which} began in this directory; `mw index` reads them, and `mw chats` lists them")
    return row


def _opening_one(store: Store, row: int) -> tuple[str, str, str | None, str | None]:
    """The conversation itself, or the one that a person began and that started it."""
    seen = set()
    while row and row not in seen:
        seen.add(row)
        engine, native_id, cwd, path, kind, parent = store.row(
            "SELECT engine, native_id, cwd, path, kind, parent FROM conversations WHERE id = ?", row
        )
        if kind not in _HELPERS:
            return engine, native_id, cwd, path
        row = store.value("SELECT id FROM conversations WHERE engine = ? AND native_id = ?", engine, parent)
    raise MwError(
        "it is a subagent's conversation, and its parent is not indexed; `mw transfer` can carry it on"
    )
