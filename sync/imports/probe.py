"""A look at a path, by which its format is told."""

import os
import re
import stat
from collections import Counter
from functools import cached_property

import apsw

from ...core.errors import MwError
from ...sources.databases import Database
from ...sources.pasted_json import why_not_json

_HEAD_BYTES = 64 << 10
_SQLITE = b"SQLite format 3\0"
_SIGNATURES = {
    b"%PDF-": "a PDF",
    _SQLITE: "an SQLite database",
    (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83"): "an SQLite log",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9", b"PK\3\4"): "a compressed file",
    (b"\xff\xfe", b"\xfe\xff"): "UTF-16 text",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "an image",
}
_LISTING = re.compile(rb"(?: *\d+\*?  .*(?:\n|\Z)){3}")
_WHYLINE_MARKDOWN = re.compile(rb"(?m)^# mem_\w+\s+(?:\*\*)?Created:")


class Probe:
    def __init__(self, path: str) -> None:
        self.path = os.path.realpath(path)
        found = os.stat(path)
        self.size, self.is_directory = found.st_size, stat.S_ISDIR(found.st_mode)
        # The first bytes, after any byte order mark. Empty for a directory.
        self.head = b""
        if stat.S_ISREG(found.st_mode):
            with open(path, "rb") as file:
                self.head = file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
        elif not self.is_directory:
            raise MwError("it is a pipe or a device; save its content to a file first")

    @property
    def is_binary(self) -> bool:
        # A crash can leave a stretch of zeros in a text, so those alone say little.
        text = self.head.replace(b"\0" * 8, b"")
        return any(map(self.head.startswith, _SIGNATURES)) or text.count(b"\0") * 50 > len(text)

    @property
    def has_only_cr(self) -> bool:
        """Whether its lines end as on the old Mac OS."""
        return b"\r" in self.head.strip() and b"\n" not in self.head

    @property
    def is_listing(self) -> bool:
        """Numbered lines, as `history` prints them."""
        return bool(_LISTING.match(self.head))

    @cached_property
    def tables(self) -> set[str]:
        """Empty unless it is an SQLite database."""
        if not self.head.startswith(_SQLITE):
            return set()
        # SQLite would read zeros for the missing end of a page.
        if self.size % max(int.from_bytes(self.head[16:18]), 512):
            raise apsw.CorruptError
        with self.database() as database:
            return {name for (name,) in database.rows("SELECT name FROM sqlite_schema WHERE type = 'table'")}

    def database(self, skipped: Counter[str] | None = None) -> Database:
        """For a `with`. Rows that `structs` and `value` cannot read are counted in `skipped`."""
        return Database(self.path, Counter() if skipped is None else skipped)

    def kind(self) -> str:
        for signature, name in _SIGNATURES.items():
            if self.head.startswith(signature):
                return name
        if self.is_directory or self.is_binary:
            return "a directory" if self.is_directory else "a binary file"
        return "text" if self.head.strip() else "empty"

    def why_foreign(self) -> str:
        kind = self.kind()
        if self.tables:
            some = ", ".join(sorted(self.tables)[:5])
            return f"it is {kind} of a program that mw does not know (tables: {some})"
        if self.is_listing:
            return "it is what `history` prints; import the shell's own file, which `mw import` lists"
        if _WHYLINE_MARKDOWN.search(self.head):
            return "it is Whyline's Markdown export; import its JSON export or its database"
        if kind == "text" and (cause := why_not_json(self.head.decode(errors="replace"))):
            return cause
        if b'"session_id"' in self.head and b'"messages"' in self.head:
            return "it is a conversation, which `mw chat import` takes"
        if kind == "text" and self.has_only_cr:
            return "its lines end with a bare CR; save it with LF or CRLF"
        if kind == "text":
            return "it is text, but no history, recording or export that mw knows; --format names one"
        advice = {"a compressed file": "; unpack it first", "UTF-16 text": "; save it as UTF-8", "empty": ""}
        advice["an SQLite log"] = "; name the database beside it, and both are read"
        return f"it is {kind}{advice.get(kind, ', and no history, recording or export that mw knows')}"
