"""An atuin of our own, which has imported the same commands."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from ..core.errors import MwError
from ..core.paths import DataDir
from ..store.database import Store
from .desk import time_process

_CONFIG = b"auto_sync = false\nupdate_check = false\n"


class Atuin:
    """All its settings are the defaults, but for those that would use the network."""

    def __init__(self, program: str, home: Path) -> None:
        self._program, self._home, self._imported = program, home, home / "imported"
        self._environment: dict[str, str] = dict.fromkeys(("HOME", "TMPDIR", "XDG_RUNTIME_DIR"), str(home))
        self._environment |= {"PATH": os.defpath, "USER": "dev", "ATUIN_SESSION": "0" * 32}

    @classmethod
    def found(cls, home: Path) -> "Atuin | None":
        program = shutil.which("atuin")
        return cls(os.path.abspath(program), home) if program else None

    def was_filled_after(self, manifest: Path) -> bool:
        return self._imported.exists() and self._imported.stat().st_mtime >= manifest.stat().st_mtime

    def fill(self, data: DataDir) -> None:
        """From nothing, in place of an import that is unfinished or of an earlier store."""
        history, config = self._home / "history", self._home / ".config/atuin/config.toml"
        if os.path.lexists(self._home):
            if not config.is_file() or config.read_bytes() != _CONFIG:
                raise MwError(f"{self._home} is in the way: `mw bench` did not make it")
            shutil.rmtree(self._home)
        config.parent.mkdir(0o700, parents=True)
        config.write_bytes(_CONFIG)
        with closing(Store(data)) as store, history.open("w") as file:
            runs = store.stream("SELECT started_at / 1000, command FROM runs ORDER BY started_at")
            file.writelines(f": {second}:0;{command}\n" for second, command in runs)
        time_process(
            [self._program, "import", "zsh"], self._environment | {"HISTFILE": str(history)}, self._home
        )
        history.unlink()
        self._imported.touch()

    def time(self, words: list[str]) -> float:
        # A search that finds nothing exits 1.
        return time_process(
            [self._program, *words], self._environment, self._home, fine=int(words[0] == "search")
        )
