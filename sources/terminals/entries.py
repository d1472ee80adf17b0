"""What the readers of command histories yield."""

from collections.abc import Iterator
from typing import NamedTuple

from ...core.errors import MwError

_BLOCK_BYTES = 320 << 10
LONGEST_LINE = 16 << 20


class Origin(NamedTuple):
    """Where a command ran, as far as that is known."""

    cwd: str = ""
    host: str = ""
    session: str = ""
    agent: str = "terminal"


NOWHERE = Origin()
# The command, its start in milliseconds since 1970 or else 0, its duration in milliseconds and its exit code.
# A plain tuple, since there may be millions.
Entry = tuple[str, int, int | None, int | None, Origin]


class Block(NamedTuple):
    entries: list[Entry]
    # How far the reader has come, and has to go, in a unit of its own.
    done: int
    total: int
    damaged: int = 0


def blocks_of_lines(path: str) -> Iterator[tuple[bytes, int, int]]:
    """Whole lines, each with its newline, and the progress. What the shell appends meanwhile may be left."""
    with open(path, "rb") as file:
        total, _ = file.seek(0, 2), file.seek(0)
        while file.tell() < total and (block := file.read(_BLOCK_BYTES)):
            if len(rest := file.readline(LONGEST_LINE)) == LONGEST_LINE:
                raise MwError(f"it has a line of more than {LONGEST_LINE >> 20} MiB")
            # A crash leaves zeros where the shell was writing.
            block = (block + rest).removeprefix(b"\xef\xbb\xbf").replace(b"\0", b"").replace(b"\r\n", b"\n")
            block = block if b"\n" in block else block.replace(b"\r", b"\n")
            yield block if block.endswith(b"\n") else block + b"\n", file.tell(), total
