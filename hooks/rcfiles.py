"""Putting one marked block at the top of a start-up file, and taking it out again."""

import os
import re
import shutil
from pathlib import Path

from ..core.files import is_writable, replace_file

_FIRST_LINE = "# >>> memorywhale >>> Keep this first. `mw uninstall` removes it."
_LAST_LINE = "# <<< memorywhale <<<"
_BLOCK = re.compile(rb"(?m)^# >>> memorywhale >>>.*\n(?:.*\n){0,3}?# <<< memorywhale <<<\r?(?:\n|\Z)")


class StartUpFile:
    def __init__(self, path: Path, line: str) -> None:
        self.path = path
        self.block = f"{_FIRST_LINE}\n{line}\n{_LAST_LINE}\n"
        # Beside the link, not in the dotfiles repository that it may point into.
        self.backup = path.with_name(f"{path.name}.mw-backup")

    def content(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    @property
    def has_block(self) -> bool:
        return bool(_BLOCK.search(self.content()))

    @property
    def code_before_block(self) -> bool:
        before = _BLOCK.split(self.content())[0]
        return any(line.strip() and not line.lstrip().startswith(b"#") for line in before.splitlines())

    @property
    def is_writable(self) -> bool:
        return is_writable(self.path)

    def wanted(self, *, on: bool) -> bytes:
        return (os.fsencode(self.block) if on else b"") + _BLOCK.sub(b"", self.content())

    def write(self, *, on: bool) -> None:
        content, real = self.wanted(on=on), self.path.resolve()
        if on and real.exists() and not self.has_block:
            shutil.copy2(real, self.backup)
        if content or self.backup.exists() or self.path.is_symlink():
            real.parent.mkdir(parents=True, exist_ok=True)
            replace_file(str(real), content, real.stat().st_mode & 0o7777 if real.exists() else 0o644)
        else:
            real.unlink()  # it held nothing but our block
        if not on and self.backup.exists() and self.backup.read_bytes() == content:
            self.backup.unlink()
