"""The engines whose history can be read."""

from .claude import Claude
from .reader import Reader

_ALL: list[Reader] = [
    Claude(),
]
READERS = {reader.engine: reader for reader in _ALL}
