"""A file as it will be. Every edit is read back, and must have changed the data as meant and no further."""

from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import MwError
from .formats.editor import Editor, Keys, nested, value_at
from .ledger import FileRecord, digest

_LARGEST_FILE = 256 << 20
_BOM = "\ufeff"
_COMMENT_MARKS = ("#", "//", "/*")


def read_if_present(path: Path, limit: int = _LARGEST_FILE) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file():
        raise MwError(f"{path} is not a file")
    if path.stat().st_size > limit:
        raise MwError(f"{path} is larger than {limit >> 10:,} KiB")
    return path.read_bytes()


def decoded(path: Path, content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise MwError(f"{path} is not UTF-8 text") from error


def unreadable(path: Path, text: str, error: Exception) -> MwError:
    """A parser does not name a no-break space, and may stumble only a line later."""
    before, found, _ = text.partition("\xa0")
    line = before.count("\n") + 1
    return MwError(f"cannot read {path}: {error}" + f"; line {line} has a no-break space" * bool(found))


class Draft:
    def __init__(self, path: Path, record: FileRecord | None) -> None:
        self.path, self.original = path, read_if_present(path)
        self.is_known, self.record = record is not None, record or FileRecord()
        text = decoded(path, self.original or b"")
        self._bom, self._crlf = text.startswith(_BOM), 0 < text.count("\n") == text.count("\r\n")
        text = text.removeprefix(_BOM)
        # None stands for no file.
        self.text = None if self.original is None else text.replace("\r\n", "\n") if self._crlf else text
        # The latest text to be parsed, and its data. Claude Code's state can be many megabytes.
        self.parsed: tuple[str | None, Any] = None, None

    @property
    def content(self) -> bytes | None:
        if self.text is None:
            return None
        return (_BOM * self._bom + (self.text.replace("\n", "\r\n") if self._crlf else self.text)).encode()


class Settings:
    """A draft, seen as data."""

    def __init__(self, draft: Draft, editor: Editor) -> None:
        self.draft, self.record, self._editor = draft, draft.record, editor
        self.expect((), dict)

    @property
    def data(self) -> Any:
        text = self.draft.text or ""
        if self.draft.parsed[0] is not text:
            try:
                self.draft.parsed = text, self._editor.load(text)
            except (ValueError, RecursionError) as error:
                raise unreadable(self.draft.path, text, error) from error
        return self.draft.parsed[1]

    def get(self, *keys: str | int) -> Any:
        return value_at(self.data, keys)

    def expect(self, keys: Keys, kind: type) -> Any:
        """The table or list at `keys`, which is empty if there is none."""
        if keys:
            self.expect(keys[:-1], list if isinstance(keys[-1], int) else dict)
        found = self.get(*keys)
        if not isinstance(found, kind) and (found is not None or not keys):
            name = ".".join(map(str, keys)) or "its top level"
            raise MwError(
                f"cannot read {self.draft.path}: {name} is not a {'list' if kind is list else 'table'}"
            )
        return found or kind()

    def insert(self, keys: Keys, value: Any) -> None:
        """Adds an entry, so that `withdraw` gives back the present text."""
        if self.draft.text is None:
            self.draft.text, self.record.created = self._editor.blank, True
        before = self.draft.text
        self.record.made += [keys[:n] for n in range(1, len(keys)) if self.get(*keys[:n]) is None]
        self.draft.is_known = True
        self.put(keys, value)
        after, made = self.draft.text, list(self.record.made)
        self._take_out(keys)
        if self.draft.text != before:
            self.record.repairs[digest(self.draft.text)] = _difference(self.draft.text, before)
        self.draft.text, self.record.made = after, made

    def withdraw(self, keys: Keys) -> None:
        self._take_out(keys)
        text = self.draft.text or ""
        if repair := self.record.repairs.pop(digest(text), None):
            self.draft.text = text[: repair[0]] + repair[2] + text[repair[1] :]

    def drop_if_blank(self) -> None:
        if self.record.created and (self.draft.text or "").strip() == self._editor.blank.strip():
            self.draft.text = None

    def put(self, keys: Keys, value: Any) -> None:
        if self.get(*keys) == value:
            return
        depth = next((n for n in range(1, len(keys)) if self.get(*keys[:n]) is None), len(keys))
        keys, value = keys[:depth], nested(keys[depth:], value)
        parent = self.expect(keys[:-1], list if isinstance(keys[-1], int) else dict)
        exists = keys[-1] in parent if isinstance(parent, dict) else keys[-1] != len(parent)
        if isinstance(parent, list) and not exists:
            self.get(*keys[:-1]).append(value)
        else:
            self.get(*keys[:-1])[keys[-1]] = value
        self._edit(self._editor.replace if exists else self._editor.add, keys, value)

    def remove(self, keys: Keys) -> None:
        parent = self.get(*keys[:-1])
        if isinstance(parent, list) or (isinstance(parent, dict) and keys[-1] in parent):
            del self.get(*keys[:-1])[keys[-1]]
            self._edit(self._editor.remove, keys)

    def _take_out(self, keys: Keys) -> None:
        self.remove(keys)
        while (keys := keys[:-1]) and not self.get(*keys):
            if keys in self.record.made:
                self.record.made.remove(keys)
            elif self.draft.is_known:
                break
            before = self.draft.text or ""
            self.remove(keys)
            if any(before.count(mark) > (self.draft.text or "").count(mark) for mark in _COMMENT_MARKS):
                # It is empty as data, but the user has written in it.
                self.draft.text = before
                break

    def _edit(self, change: Any, keys: Keys, *value: Any) -> None:
        # A layout that an editor does not expect can fail in any way. The file is then left alone.
        with suppress(Exception):
            text = change(self.draft.text, keys, *value)
            data = self._editor.load(text)
            if _settled(data, keys[:-1]) == _settled(self.data, keys[:-1]):
                self.draft.text, self.draft.parsed = text, (text, data)
                return
        name = ".".join(map(str, keys))
        raise MwError(f"cannot edit {name} in {self.draft.path} safely, the way that it is written")


def _settled(data: Any, keys: Keys) -> Any:
    """Without the empty parents along `keys`: in TOML and YAML, they may go with their last member."""
    if not keys or not isinstance(data, dict) or keys[0] not in data:
        return data
    rest, inner = {key: data[key] for key in data if key != keys[0]}, _settled(data[keys[0]], keys[1:])
    return rest | {keys[0]: inner} if inner else rest


def _common_length(one: str, other: str) -> int:
    return bisect_left(range(min(len(one), len(other))), True, key=lambda n: one[: n + 1] != other[: n + 1])


def _difference(text: str, wanted: str) -> tuple[int, int, str]:
    start = _common_length(text, wanted)
    tail = _common_length(text[start:][::-1], wanted[start:][::-1])
    return start, len(text) - tail, wanted[start : len(wanted) - tail]
