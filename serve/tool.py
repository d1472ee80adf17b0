"""What a tool is, apart from any transport: typed arguments in, text out."""

import inspect
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_type_hints

import msgspec

from ..core.errors import UsageError
from ..knowledge.remembering import Origin
from ..store.database import Store


class Arguments(msgspec.Struct, kw_only=True):
    pass


class Tool(NamedTuple):
    """The function gives its name, its docstring as the description, and the type of its `arguments`."""

    run: Callable[[Store, Any, Origin], str]
    read_only: bool = True

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.run) or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        """Flat, and with a type on every property, which is all that some models' interfaces accept."""
        (described,) = msgspec.json.schema_components([self._arguments])[1].values()
        properties = {name: {"type": "string"} | each for name, each in described["properties"].items()}
        for each in properties.values():
            if each.get("default") == "":
                del each["default"]
        return {"type": "object", "properties": properties, "required": described["required"]}

    def parse(self, given: Mapping[str, Any]) -> Arguments:
        """Models send null or "" for what they mean to leave out, numbers as text and ids as numbers."""
        schema, values = self.schema, {}
        for name, value in given.items():
            if not (wanted := schema["properties"].get(name)):
                known = ", ".join(schema["properties"]) or "none"
                raise UsageError(f"{self.name} has no argument {name[:40]!r}; it takes {known}")
            if wanted["type"] == "string" and type(value) is int:
                value = str(value)
            if "enum" in wanted and isinstance(value, str):
                value = value.strip().lower()
            if value is not None and not (isinstance(value, str) and not value.strip()):
                values[name] = value
        if missing := [name for name in schema["required"] if name not in values]:
            raise UsageError(f"{self.name} needs {missing[0]}")
        try:
            return msgspec.convert(values, self._arguments, strict=False)
        except msgspec.ValidationError as error:
            name = re.findall(r"`\$\.(\w+)", str(error))[-1]
            raise UsageError(f"{name} must be {_wanted(schema['properties'][name])}") from error

    @property
    def _arguments(self) -> type[Arguments]:
        return get_type_hints(self.run)["arguments"]


def directory(given: str, origin: Origin) -> str:
    """An argument as an absolute path, or "" if there is none."""
    return given and os.path.normpath(os.path.join(origin.cwd or "/", os.path.expanduser(given)))


def _wanted(schema: dict[str, Any]) -> str:
    match schema:
        case {"enum": choices}:
            return f"one of {', '.join(choices)}"
        case {"minimum": least, "maximum": most}:
            return f"a whole number from {least} to {most}"
        case {"type": "boolean"}:
            return "true or false"
        case {"maxLength": most}:
            return f"a text of at most {most} characters"
    return f"of type {schema['type']}"
