"""Telling a hand edit from another machine's file, and putting concurrent files together.

A file's last line counts the writes of each machine that it includes. An editor keeps that line, so a file
that lacks a write has replaced it, and one that has the write but not its entry was edited. Every write is
also kept under a name of its own, which no sync client has a reason to overwrite.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from ...core.errors import MwError
from . import edits
from .document import Document, Key

LARGEST_FILE = 1 << 20
STAMP = re.compile(r"(?m)^[ \t]*<!-- mw version((?: +[0-9a-f]{6}:\d{1,9})+) -->[ \t]*\n?")
_BOM = "\ufeff"

Clock = Counter[str]


class Version:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise MwError(f"{path} is larger than the limit of 1 MiB")
        try:
            text = content.decode()
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text:
            raise MwError(f"{path} is not UTF-8 text; save it as UTF-8")
        self.path, self.content, self._bom = path, content, _BOM * text.startswith(_BOM)
        self._newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
        text = text.removeprefix(_BOM).replace("\r\n", "\n").replace("\r", "\n")
        counts = (word.split(":") for stamp in STAMP.findall(text) for word in stamp.split())
        self.clock: Clock = Counter({writer: int(count) for writer, count in counts})
        self.text = STAMP.sub("", text)

    @cached_property
    def keys(self) -> set[Key]:
        return Document(self.text).keys()

    def encoded(self, text: str, clock: Clock | None = None) -> bytes:
        """Saved the way that this file is."""
        if clock:
            text += f"<!-- mw version {' '.join(f'{name}:{n}' for name, n in sorted(clock.items()))} -->\n"
        return (self._bom + text.replace("\n", self._newline)).encode()


def reconciled(
    current: Version, written: list[Version], copies: list[Version]
) -> tuple[Document, Clock, int]:
    """The file with all that it lacks, the writes that this includes, and how many it had lost."""
    document, clock, lost = Document(current.text), _clock_of(current, written), 0
    for other in (*sorted(written, key=lambda each: -each.clock.total()), *copies):
        if other in copies or not other.clock <= clock:
            edits.merge(document, Document(other.text), _common_keys(written, clock & other.clock))
            clock, lost = clock | other.clock, lost + (other not in copies)
    return document, clock, lost


def latest(versions: Iterable[Version]) -> list[Version]:
    """Those that no other includes."""
    found: list[Version] = []
    for version in sorted(versions, key=lambda each: -each.clock.total()):
        if not any(version.clock < other.clock for other in found):
            found.append(version)
    return found


def _common_keys(written: list[Version], shared: Clock) -> set[Key]:
    """When in doubt there are fewer, so that an entry is kept rather than lost."""
    ancestors = latest(each for each in written if each.clock and each.clock <= shared)
    return set.intersection(*(each.keys for each in ancestors)) if ancestors else set()


def _clock_of(current: Version, written: list[Version]) -> Clock:
    """An empty file is a failed transfer. One with no version line was rewritten by hand, or restored."""
    if current.clock or not current.text.strip():
        return current.clock
    clock: Clock = Counter()
    for version in written:
        clock |= version.clock
    return clock
