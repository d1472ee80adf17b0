"""Changing config.toml. Comments and layout are kept, and nothing invalid is ever written."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError

from .config import Config, parse_config, read_config
from .errors import MwError, UsageError, describe, did_you_mean
from .files import replace_file
from .patterns import compile_user_pattern

_SWITCHES = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


def settings_of(config: msgspec.Struct, prefix: str = "") -> dict[str, Any]:
    """Each value under its dotted key."""
    found: dict[str, Any] = {}
    for name, value in msgspec.structs.asdict(config).items():
        is_section = isinstance(value, msgspec.Struct)
        found |= settings_of(value, f"{prefix}{name}.") if is_section else {prefix + name: value}
    return found


def resolve_key(key: str) -> tuple[str, str | None, Any]:
    """The setting that `key` names, the entry of it if it is a table, and the setting's default."""
    defaults = settings_of(Config())
    for name, default in defaults.items():
        if key.lower().replace("-", "_") == name:
            return name, None, default
        entry = key[len(name) + 1 :].strip("\"'")
        if entry and isinstance(default, dict) and key.lower().startswith(f"{name}."):
            return name, entry, default
    ending = "." + key.lower().replace("-", "_")
    if in_sections := [repr(name) for name in defaults if name.endswith(ending)]:
        raise UsageError(f"unknown setting {key!r}; did you mean {' or '.join(in_sections)}?")
    advice = did_you_mean(key, defaults) or f"; the settings are {', '.join(defaults)}"
    raise UsageError(f"unknown setting {key!r}{advice}")


def section_of(config: Config, name: str) -> msgspec.Struct | None:
    found = msgspec.structs.asdict(config).get(name.lower())
    return found if isinstance(found, msgspec.Struct) else None


def value_of(config: Config, key: str) -> Any:
    name, entry, _ = resolve_key(key)
    value = settings_of(config)[name]
    if not entry:
        return value
    # As `parse_config` keeps it.
    spelling = entry if name == "capture.paths" else entry.lower()
    if spelling not in value:
        raise MwError(f"{name} has no entry {entry!r}")
    return value[spelling]


def set_value(path: str, key: str, value: str) -> None:
    """A list takes a TOML array or one item. An entry of a table is named like `capture.hosts.prod`."""
    name, entry, default = resolve_key(key)
    parsed = value if entry else _parsed(name, value, default)
    with _editing(path) as document:
        table, spelling = _place(document, name, entry)
        table[spelling] = parsed


def unset_value(path: str, key: str) -> None:
    """Back to the default. A misspelt key that is in the file can be taken out too."""
    with _editing(path) as document:
        try:
            name, entry, _ = resolve_key(key)
        except UsageError:
            name, entry = key, None
            if not _holds(document, name, entry):
                raise
        if _holds(document, name, entry):
            table, spelling = _place(document, name, entry)
            del table[spelling]
        elif entry:
            raise MwError(f"{name} has no entry {entry!r}")


def add_item(path: str, key: str, item: str) -> None:
    with _editing(path) as document:
        if item not in (items := _list_at(document, key)):
            items.append(item)


def remove_item(path: str, key: str, item: str) -> None:
    with _editing(path) as document:
        if item not in (items := _list_at(document, key)):
            raise MwError(f"{key} has no item {item!r}")
        items.remove(item)


def _list_at(document: Any, key: str) -> list[str]:
    name, _, default = resolve_key(key)
    if not isinstance(default, tuple):
        raise UsageError(f"{name} is not a list; `mw config set` and `mw config unset` change it")
    table, spelling = _place(document, name, None)
    if not isinstance(table.setdefault(spelling, []), list):
        raise MwError(f"{name} is not written as a list; `mw config set` replaces it")
    return table[spelling]


def _parsed(name: str, value: str, default: Any) -> Any:
    if isinstance(default, bool):
        if value.lower() not in _SWITCHES:
            raise UsageError(f"{name} is true or false, not {value!r}")
        return _SWITCHES[value.lower()]
    if isinstance(default, str):
        return value
    try:
        literal = tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        literal = value
    if isinstance(default, tuple):
        # `[0-9]` and `[1]` are patterns, not arrays.
        is_array = isinstance(literal, list) and all(isinstance(item, str) for item in literal)
        if not is_array and value.startswith(('["', "['")):
            raise UsageError(
                f"{name}: {value!r} is not a TOML array; `mw config add` takes one item as it is"
            )
        return literal if is_array else [value] * bool(value)
    if isinstance(default, dict) and not isinstance(literal, dict):
        raise UsageError(f"{name} is a table; name an entry, as in `mw config set {name}.NAME off`")
    return literal


def _spelling(table: Any, name: str) -> str:
    """The file may have a key in other letter case."""
    return next((key for key in table if key.lower() == name.lower()), name)


def _place(document: Any, name: str, entry: str | None) -> tuple[Any, str]:
    """The table that holds a key, made if need be, and the key as it is spelt there."""
    table, (*sections, last) = document, [*name.split("."), *filter(None, [entry])]
    for section in sections:
        section = _spelling(table, section)
        if not isinstance(table.get(section), dict):
            table[section] = {}
        table = table[section]
    return table, last if name == "capture.paths" and entry else _spelling(table, last)


def _holds(document: Any, name: str, entry: str | None) -> bool:
    table, spelling = _place(document.unwrap(), name, entry)
    return spelling in table


@contextmanager
def _editing(path: str) -> Iterator[Any]:
    before = read_config(path)
    try:
        document = tomlkit.parse(before)
    except TOMLKitError as error:
        raise MwError(f"{path}: {error}; mend it in an editor") from error
    yield document
    after = tomlkit.dumps(document)
    if problem := _problem(after):
        if problem == _problem(before):
            raise MwError(f"{path}: {problem}; mend that first")
        raise UsageError(f"{problem}; nothing was changed")
    if after != before:
        try:
            os.makedirs(os.path.dirname(os.path.abspath(path)), 0o700, exist_ok=True)
            replace_file(path, after.encode())
        except OSError as error:
            raise MwError(describe(error)) from error


def _problem(text: str) -> str:
    try:
        for pattern in parse_config(text).redact.patterns:
            compile_user_pattern(pattern)
    except (ValueError, MwError) as error:
        return describe(error)
    return ""
