"""How memories are named: `c:12`, `s:3`, or one number across all sources."""

import re
from typing import NamedTuple

from .errors import UsageError

_SPAN = 1_000_000_000
_BLOCKS = {"command": 1, "conversation": 2, "note": 3, "session": 4, "document": 5}
_SOURCES = {block: source for source, block in _BLOCKS.items()}
_LETTERS = {"c": "command", "n": "note", "s": "session"}


class Ref(NamedTuple):
    source: str
    row: int

    @classmethod
    def of(cls, memory_id: int) -> "Ref":
        return cls(_SOURCES[memory_id // _SPAN], memory_id % _SPAN)

    @classmethod
    def parse(cls, text: str, default_source: str) -> "Ref":
        found = re.fullmatch(r"(?:([cns]):|#)?([0-9]{1,10})", text.strip().lower())
        if found:
            number = int(found[2])
            if number < _SPAN:
                return cls(_LETTERS.get(found[1], default_source), number)
            if not found[1] and number // _SPAN in _SOURCES:
                return cls.of(number)
        raise UsageError(f"{text!r} is not an id; ids look like 3, s:3 or c:12")

    @property
    def memory_id(self) -> int:
        return _BLOCKS[self.source] * _SPAN + self.row

    def __str__(self) -> str:
        return f"{self.source[0]}:{self.row}" if self.source in _LETTERS.values() else str(self.memory_id)


def far_id(name: object, remote: str | None) -> str:
    """An id in another machine's store is followed by that machine: `c:12@box`."""
    return f"{name}@{remote}" if remote else str(name)
