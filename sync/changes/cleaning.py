"""Incoming text passes this store's redaction, whatever the sender's did."""

import re
import zlib
from functools import cache
from itertools import groupby
from typing import Any

import msgspec
from msgspec.structs import replace

from ...core import styled
from ...core.paths import DataDir
from ...ingest.policy import configured, rules_version
from ...ingest.redaction import Redactor, seal
from ...ingest.redaction.forgotten import Forgotten
from ...ingest.redaction.shapes import REDACTED
from .reading import title_of
from .records import NO_OUTPUT, Error, Note, Passage, Run

# Names and our own words, which the code relies on.
_NOT_TEXT = {"uid", "owner", "call_uid", "status", "author_kind", "review"}
_NOT_TEXT |= {"session", "run", "superseded_by", "start", "end", "memory", "conversation"}
_NOT_TEXT |= {"turn", "passages", "errors", "stage_exit_codes", "call_key"}
# These hold such a word too, unless a file has been tampered with or damaged.
_WORDS, _IS_WORD = {"agent", "capture_kind", "engine", "kind", "role"}, re.compile(r"[\w.-]{1,19}").fullmatch
_IS_OWN_KEY = re.compile(r"[a-z_]{1,30}").fullmatch
_OWN_RELATIONS = ("related", "fixed-by", "grounds")
# Stored text has no controls but newline, tab and colours.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1a\x1c-\x1f\x7f-\x9f]|\x1b(?!\[[0-9:;]*m)")
_NEVER_CONTROLS = bytes({*b"\t\n", *range(0x20, 0x100)} - {0x7F, 0xC2})


class Cleaner:
    def __init__(self, data: DataDir) -> None:
        self._data, self._rules = data, rules_version(data)
        forgotten = Forgotten.load(data.forgotten)
        self._forgetting = (
            _Masker(Redactor(forgotten=forgotten, built_in=False)) if forgotten.traces else None
        )
        self._redacting = _Masker(configured(data)[1])

    def is_current(self) -> bool:
        return rules_version(self._data) == self._rules

    def clean(self, record: Any) -> tuple[Any, bool]:
        """With whether it has become a version of our own, which takes the forgotten text from others too."""
        masked = self.without_forgotten(record)
        return self._redacting.record(masked), masked is not record and record.owner is None

    def without_forgotten(self, record: Any) -> Any:
        masked = self._forgetting.record(record) if self._forgetting else record
        if masked is not record and record.owner is None:
            step = 1 + zlib.crc32(msgspec.msgpack.encode(masked)) % 999
            masked = replace(masked, version=masked.version + step)
            if isinstance(masked, Run) and masked.output_version not in (None, NO_OUTPUT):
                masked.output_version += step
        return masked


class _Masker:
    """Returns the very record that it was given, if there is nothing to mask."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        # Directories, machines and many commands come again and again.
        self._text = cache(self._masked)

    def record(self, record: Any) -> Any:
        changes = self._changes(record)
        if (
            getattr(record, "passages", None)
            and (passages := self._passages(record, changes)) != record.passages
        ):
            changes["passages"] = passages
        if (
            getattr(record, "errors", None)
            and (errors := [*map(self._error, record.errors)]) != record.errors
        ):
            changes["errors"] = errors
        if isinstance(record, Run) and "passages" in changes and record.output_version != NO_OUTPUT:
            changes["errors"] = None  # to be read again from the masked output
        if "command" in changes and record.argv == changes.get("argv", record.argv):
            changes["argv"] = None  # the secret shows only in the line as a whole
        if isinstance(record, Note) and "text" in changes and record.kind == "fact":
            changes["details"] = _without_pieces(
                changes.get("details", record.details), record.text, changes["text"]
            )
        return replace(record, **changes) if changes else record

    def _changes(self, record: Any) -> dict[str, Any]:
        changes = {}
        for name in _text_fields(type(record)):
            if (value := getattr(record, name)) and not _is_own_word(name, value):
                clean = self._text(value, name == "command") if type(value) is str else self._within(value)
                if clean != value:
                    changes[name] = clean
        return changes

    def _within(self, value: Any) -> Any:
        match value:
            case str():
                return self._text(value, False)
            case list() | tuple():
                return type(value)(map(self._within, value))
            case dict():
                return {
                    key if _IS_OWN_KEY(key) else self._text(key, False): self._within(each)
                    for key, each in value.items()
                }
            case msgspec.Struct():
                return replace(value, **self._changes(value))
        return value

    def _masked(self, text: str, is_command: bool) -> str:
        plain = styled.plain(text.encode())
        clean = self._redactor.field(plain, command=is_command)
        return text if clean == plain else clean.decode(errors="replace")

    def _error(self, error: Error) -> Error:
        line = self._text(_CONTROLS.sub("", error.line), False)
        # A gist is reworded, so masking may find nothing in it.
        return replace(
            error, line=line, gist=self._text(error.gist, False) if line == error.line else line.lower()
        )

    def _passages(self, record: Any, changes: dict[str, Any]) -> list[Passage]:
        found = []
        for _, group in groupby(record.passages, lambda each: each.stream):
            stream = list(group)
            pieces = [_without_controls(each.text) for each in stream]
            masked = self._redactor.pieces(pieces) if any(pieces) else pieces
            for passage, piece in zip(stream, masked, strict=True):
                text, title = seal(piece).decode(errors="replace"), passage.title
                if isinstance(record, Run) and title == title_of(record):
                    title = title_of(replace(record, **changes)) if changes else title
                elif title:
                    title = self._text(title, isinstance(record, Run))
                is_same = text == passage.text and title == passage.title
                found.append(passage if is_same else replace(passage, text=text, title=title))
        return found


def _is_own_word(name: str, value: Any) -> bool:
    return value in _OWN_RELATIONS if name == "relation" else name in _WORDS and bool(_IS_WORD(value))


def _without_controls(text: str) -> bytes:
    encoded = text.encode()
    return _CONTROLS.sub("", text).encode() if encoded.translate(None, _NEVER_CONTROLS) else encoded


def _without_pieces(details: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """A fact's claim or a name in it may hold part of a secret. See also the trigger `fact_changed`."""
    entities = [
        each
        for each in details["entities"]
        if REDACTED.decode() not in each["name"] and (each["name"] in new or each["name"] not in old)
    ]
    return {key: each for key, each in details.items() if key not in ("claim", "topic")} | {
        "entities": entities
    }


@cache
def _text_fields(shape: type) -> list[str]:
    fields = msgspec.structs.fields(shape)
    texts = [each.name for each in fields if re.search(r"\bstr\b|Edit", str(each.type))]
    return [name for name in texts if name not in _NOT_TEXT and (name, shape) != ("parent", Run)]
