"""The profile's folder: the file, its backups, its versions, and sync clients' conflicted copies."""

import difflib
import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from ...core.errors import MwError
from ...core.files import is_writable, replace_file
from ...core.locks import locked
from . import edits, versions
from .document import Document
from .edits import Edit
from .versions import Version

FILE_NAME = "GLOBAL_MEMORY.md"
_ATTEMPTS = 5
# In turn: Dropbox and Google Drive, iCloud, OneDrive, Syncthing, rclone.
_CONFLICTED = re.compile(
    r"GLOBAL_MEMORY(?:(?: ?\(.+\)| \d+|-(?!(?:old|bak|backup|copy|draft)\b).+|\.sync-conflict-.+)\.md"
    r"|\.md\.conflict\d+)",
    re.IGNORECASE,
)
_DATED = re.compile(r"GLOBAL_MEMORY_(\d{8}_\d{6})(?:_\w+)?\.md")


class Update(msgspec.Struct, kw_only=True):
    path: str
    changed: bool = False
    diff: str = ""
    backup: str | None = None
    # Conflicted copies that were merged, and then moved to the backups.
    merged_copies: list[str] = []
    # Writes that another file had replaced.
    recovered: int = 0
    warnings: list[str] = []


class _ChangedMeanwhileError(Exception):
    pass


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.file = path, path / FILE_NAME
        self.backups, self.versions, self.sessions = path / "backups", path / "versions", path / "sessions"

    def current(self) -> Version:
        if not self.file.exists():
            raise MwError(
                f"{self.file} is missing; wait for the sync client, or `mw profile init` makes it again"
            )
        return Version(self.file)

    def copies(self) -> list[Path]:
        return sorted(
            each for each in self.path.iterdir() if _CONFLICTED.fullmatch(each.name) and each.is_file()
        )

    def written(self) -> list[Version]:
        found = []
        for _, path in dated(self.versions):
            # One that is still arriving has no last line yet.
            with suppress(MwError, FileNotFoundError):
                found.append(Version(path))
        return [version for version in found if version.clock]

    def planned(self) -> str:
        """The text that the next write starts from."""
        copies = self._readable_copies([])
        return versions.reconciled(self.current(), self.written(), copies)[0].text

    def update(
        self, writer: str, changes: Sequence[Edit] = (), *, dry_run: bool = False, adopt: bool = False
    ) -> Update:
        """Merge what other machines wrote, then apply the edits. `adopt` adds a missing version line."""
        self.current()
        with locked(str(self.path)):
            for _ in range(_ATTEMPTS):
                with suppress(_ChangedMeanwhileError):
                    return self._update(writer, changes, dry_run, adopt)
        raise MwError(f"another program keeps changing {self.file}; nothing was written, so try again")

    def log(self, writer: str, notes: str) -> None:
        """Each machine has a file of its own, so these never conflict."""
        self.sessions.mkdir(0o700, exist_ok=True)
        now = datetime.now().astimezone()
        with (self.sessions / f"{now:%Y-%m-%d}-{writer}.md").open("a", encoding="utf-8") as file:
            file.write(f"---\n### {now:%H:%M:%S}\n{notes}\n\n")

    def expired(self, keep_days: int) -> tuple[list[Path], list[Path]]:
        """Old backups, and old versions that the file has gone beyond."""
        limit = datetime.now(UTC) - timedelta(days=min(keep_days, 100_000))
        backups, old = (
            [path for at, path in dated(each) if at < limit] for each in (self.backups, self.versions)
        )
        clock, old_versions = self.current().clock, set(old)
        return backups, [
            each.path for each in self.written() if each.path in old_versions and each.clock < clock
        ]

    def _update(self, writer: str, changes: Sequence[Edit], dry_run: bool, adopt: bool) -> Update:
        current, update = self.current(), Update(path=str(self.file))
        copies = self._readable_copies(update.warnings)
        document, clock, update.recovered = versions.reconciled(current, self.written(), copies)
        edits.apply(document, changes)
        update.diff = difference(current.text, document.text, FILE_NAME, FILE_NAME)
        update.changed, update.merged_copies = bool(update.diff), [each.path.name for each in copies]
        if dry_run or not (update.changed or copies or update.recovered or (adopt and not current.clock)):
            return update
        if not Document(current.text).constraints() <= Document(document.text).constraints():
            raise MwError(f"this would take a line out of the hard constraints; edit {self.file} by hand")
        if not is_writable(self.file):
            raise MwError(f"cannot write to {self.file}")
        content = current.encoded(document.text, clock + Counter([writer]))
        if len(content) > versions.LARGEST_FILE:
            raise MwError(f"{self.file} would pass the limit of 1 MiB; nothing was written")

        def require_unchanged() -> None:
            if self.file.read_bytes() != current.content:
                raise _ChangedMeanwhileError

        backup, version = _new_name(self.backups), _new_name(self.versions)
        try:
            if update.changed and current.text.strip():
                # With no version line, so that copying it back counts as an edit and is not undone.
                replace_file(str(backup), current.encoded(current.text))
                update.backup = str(backup)
            # After a crash between these two, the next command finishes the write.
            replace_file(str(version), content)
            replace_file(str(self.file), content, self.file.stat().st_mode & 0o7777, require_unchanged)
        except (OSError, _ChangedMeanwhileError):
            backup.unlink(missing_ok=True)
            version.unlink(missing_ok=True)
            raise
        for copy in copies:
            with suppress(FileNotFoundError):
                if copy.path.read_bytes() == copy.content:
                    copy.path.rename(_new_name(self.backups, "_conflict"))
        return update

    def _readable_copies(self, warnings: list[str]) -> list[Version]:
        found = []
        for path in self.copies():
            try:
                found.append(Version(path))
            except MwError as error:
                warnings.append(f"not merged, since {error}")
        return found


def dated(directory: Path) -> list[tuple[datetime, Path]]:
    """Oldest first, by name: sync clients change the times of files."""
    found = []
    for path in sorted(directory.glob("*.md")):
        with suppress(ValueError):
            if name := _DATED.fullmatch(path.name):
                found.append((datetime.strptime(name[1], "%Y%m%d_%H%M%S").replace(tzinfo=UTC), path))
    return found


def difference(before: str, after: str, before_name: str, after_name: str) -> str:
    lines = difflib.unified_diff(
        before.splitlines(), after.splitlines(), before_name, after_name, lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)


def _new_name(directory: Path, suffix: str = "") -> Path:
    directory.mkdir(0o700, exist_ok=True)
    return directory / f"GLOBAL_MEMORY_{datetime.now(UTC):%Y%m%d_%H%M%S_%f}{os.urandom(2).hex()}{suffix}.md"
