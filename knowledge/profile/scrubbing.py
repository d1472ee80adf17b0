"""Masking forgotten texts in the profile's folder, and in the copies that agents load."""

from collections.abc import Callable
from pathlib import Path

from ...core.errors import MwError
from ...core.files import is_writable, replace_file
from ...core.locks import locked
from ...ingest.redaction.forgotten import Forgotten
from ...recall.forgetting import files_in, holding
from ...recall.scrubbing import Scrubber
from ...store.database import Store
from . import agents, edits, updating


def scrub(store: Store, texts: list[bytes], *, dry_run: bool) -> tuple[list[str], list[str]]:
    """The files that are masked, and those that may hold a text still."""
    try:
        if not updating.settings(store.data).sync_root:
            return [], []
    except MwError:
        return [], [f"the profile, which cannot be found until {store.data.config} is corrected"]
    folder = updating.folder_of(store.data)
    # An entry has backticks around what an agent would act on.
    forgotten = Forgotten().including([*texts, *(edits.inert(text.decode()).encode() for text in texts)])
    masker = _Masker(Scrubber(store, forgotten), forgotten, dry_run)
    if folder.path.is_dir():
        with locked(str(folder.path)):
            ours = {folder.file, *folder.copies()}
            for path in sorted(files_in(folder.path)):
                is_ours = path in ours or path.parent in (folder.backups, folder.versions, folder.sessions)
                masker.file(path, masker.lines if is_ours else bytes)
    else:
        masker.left.append(str(folder.path))
    for path in agents.own_files(folder.file):
        masker.file(path, lambda content: agents.with_block_changed(content, masker.lines))
    return masker.masked, masker.left


class _Masker:
    def __init__(self, scrubber: Scrubber, forgotten: Forgotten, dry_run: bool) -> None:
        self._scrubber, self._forgotten, self._dry_run = scrubber, forgotten, dry_run
        self.masked: list[str] = []
        self.left: list[str] = []

    def file(self, path: Path, change: Callable[[bytes], bytes]) -> None:
        try:
            if not path.is_file() or not holding(self._forgotten, [path]):
                return
            content = path.read_bytes()
            clean = change(content) if is_writable(path) else content

            def require_unchanged() -> None:
                if path.read_bytes() != content:
                    raise MwError(f"another program is changing {path}")

            if clean != content:
                if not self._dry_run:
                    replace_file(str(path), clean, path.stat().st_mode & 0o7777, require_unchanged)
                self.masked.append(str(path))
            if any(map(self._holds, clean.splitlines())):
                self.left.append(str(path))
        except (MwError, OSError):
            self.left.append(str(path))

    def lines(self, content: bytes) -> bytes:
        masked = []
        for line in content.splitlines(keepends=True):
            text = line.rstrip(b"\r\n")
            masked.append(self._scrubber.field(text) + line[len(text) :] if self._holds(text) else line)
        return b"".join(masked)

    def _holds(self, line: bytes) -> bool:
        return self._forgotten.is_in(line) and not agents.is_own_line(line.decode(errors="replace"))
