"""How a client starts our programs, and how we know such a command again."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.errors import MwError
from ...core.paths import DATA_DIR_VARIABLE, DataDir, usual_data_root

HOOK_PROGRAM, SERVER_PROGRAM = "mw-remember", "mw-mcp"
# Some clients block the agent's command when a hook fails, as it does once mw is uninstalled.
_GUARD = " 2>/dev/null || true"
_SHELL = ["/bin/sh", "-c"]


class Programs(NamedTuple):
    directory: Path
    # Clients may pass on next to none of their own environment.
    environment: dict[str, str]

    @classmethod
    def beside(cls, launcher: str, data: DataDir) -> "Programs":
        """Links are kept, since installers repoint them, unless `mw` was linked without the others."""
        given, real = Path(launcher).parent, Path(launcher).resolve().parent
        names = (HOOK_PROGRAM, SERVER_PROGRAM)
        is_whole = all((given / name).resolve() == (real / name).resolve() for name in names)
        travels = os.environ.get(DATA_DIR_VARIABLE) or data.root != usual_data_root("")
        return cls(given if is_whole else real, {DATA_DIR_VARIABLE: data.root} if travels else {})

    def path(self, name: str) -> str:
        for path in (str(self.directory), *self.environment.values()):
            if re.search("[\ud800-\udfff]", path):
                raise MwError(f"{path!a} is not UTF-8, so no settings file can name it")
        return str(self.directory / name)

    def hook_line(self, client: str) -> str:
        return f"{self._assignments()}{_quoted(self.path(HOOK_PROGRAM))} --from-hook {client}{_GUARD}"

    def hook_arguments(self, client: str) -> list[str]:
        if self.environment:
            return [*_SHELL, self.hook_line(client)]
        return [self.path(HOOK_PROGRAM), "--from-hook", client]

    def server(self) -> tuple[list[str], dict[str, str]]:
        """Its arguments and environment."""
        path = self.path(SERVER_PROGRAM)
        if re.search("[${]", "".join((path, *self.environment.values()))):
            return [*_SHELL, f"{self._assignments()}exec {_quoted(path)}"], {}
        return [path], self.environment

    def includes(self, path: str) -> bool:
        """Also for a program that has gone, or another copy of ours. The Rust tool's has the same name."""
        if not os.path.isabs(path):
            return False
        if Path(path).parent == self.directory or not os.path.exists(path):
            return True
        with suppress(OSError), open(path, "rb") as program:
            return b"from memorywhale." in program.read(4096)
        return False

    def _assignments(self) -> str:
        return "".join(f"{name}={_quoted(value)} " for name, value in self.environment.items())


def program_in(command: object, name: str) -> str | None:
    """The path of the program `name`, if a shell line or list of arguments does nothing but start it."""
    if isinstance(command, list) and len(command) == 3 and command[:2] == _SHELL:
        command = command[2]
    if isinstance(command, str):
        try:
            command = shlex.split(command)
        except ValueError:
            return None
    words = [str(word) for word in command] if isinstance(command, list) else []
    program = next((word for word in words if not re.match(r"\w+=|exec$", word)), "")
    return program if os.path.basename(program) == name else None


def is_hook_line(command: object, client: str) -> bool:
    ending = f" --from-hook {client}{_GUARD}"
    return isinstance(command, str) and command.endswith(ending) and bool(program_in(command, HOOK_PROGRAM))


def _quoted(text: str) -> str:
    """Clients fill in $NAME, ${NAME} and {env:NAME} even between quotes, so those are broken up."""
    return re.sub("[${]", r"\g<0>''", shlex.quote(text))
