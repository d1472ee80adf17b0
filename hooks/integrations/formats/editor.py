"""What every editor does."""

from typing import Any, Protocol

# Keys and list positions, from the top of a document down to a value.
Keys = tuple[str | int, ...]


class Editor(Protocol):
    # The text of a document with nothing in it.
    blank: str

    def load(self, text: str) -> Any:
        """Raises ValueError for bad syntax or a repeated key."""
        ...

    def add(self, text: str, keys: Keys, value: Any) -> str:
        """The parent exists, and has no such key. A list grows at its end."""
        ...

    def replace(self, text: str, keys: Keys, value: Any) -> str: ...

    def remove(self, text: str, keys: Keys) -> str: ...


def value_at(data: Any, keys: Keys) -> Any:
    """None where the path leads nowhere."""
    for key in keys:
        if isinstance(key, int):
            data = data[key] if isinstance(data, list) and key < len(data) else None
        else:
            data = data.get(key) if isinstance(data, dict) else None
    return data


def nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = [value] if isinstance(key, int) else {key: value}
    return value


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    found = text.find("\n", position)
    return len(text) if found < 0 else found
