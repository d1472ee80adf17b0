"""TOML, through tomlkit. It counts the comments above a table as the end of the one before, so a new
table goes to the end of the file, and a removed one leaves its comments behind."""

import os
import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.items import AoT, Table

from .editor import Keys, nested


class TomlEditor:
    blank = ""

    def load(self, text: str) -> Any:
        return tomllib.loads(text)

    def add(self, text: str, keys: Keys, value: Any) -> str:
        is_table = isinstance(value[0] if isinstance(value, list) and value else value, dict)
        if is_table and len(keys) <= 3 and not any(isinstance(key, int) for key in keys[:-1]):
            gap = "\n" * (2 - text.endswith("\n")) if text else ""
            extended = text + gap + tomlkit.dumps(nested(keys, value))
            # A parent that is written inline cannot be extended from afar.
            with suppress(tomllib.TOMLDecodeError):
                tomllib.loads(extended)
                return extended
        return self.replace(text, keys, value)

    def replace(self, text: str, keys: Keys, value: Any) -> str:
        document = tomlkit.parse(text)
        parent = _item(document, keys[:-1])
        if keys[-1] == len(parent):
            parent.append(_inline(value))
        else:
            parent[keys[-1]] = _inline(value)
        return document.as_string()

    def remove(self, text: str, keys: Keys) -> str:
        document, mark = tomlkit.parse(text), os.urandom(8).hex()
        if not _hollow_out(document, keys, mark):
            del _item(document, keys[:-1])[keys[-1]]
        header = rf"(?m)(?:^\n)?^.*# {mark}$\n?"
        return re.sub(header, "", document.as_string())


def _item(document: Any, keys: Keys) -> Any:
    for key in keys:
        document = document[key]
    return document


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table


def _hollow_out(item: Any, keys: Keys, mark: str) -> bool:
    """Empties the tables at and below `keys`, and marks their headers. False if there is no such table."""
    if isinstance(item, AoT):
        tables = [item[int(keys[0])]] if keys else list(item)
        return any([_hollow_out(table, keys[1:], mark) for table in tables])  # noqa: C419
    if not isinstance(item, Table | tomlkit.TOMLDocument):
        return False
    # A table may be written in several places, so the body is walked rather than asked for the key.
    body = [(key, each) for key, each in (item.value if isinstance(item, Table) else item).body if key]
    if keys:
        return any([_hollow_out(each, keys[1:], mark) for key, each in body if key.key == keys[0]])  # noqa: C419
    for name in {key.key for key, each in body if key.is_dotted() or not _hollow_out(each, (), mark)}:
        del item[name]
    if isinstance(item, Table):
        item.comment(mark)
    return True
