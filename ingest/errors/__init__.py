"""Finding the errors in a command's output, and telling when two are the same."""

import re
from hashlib import blake2b
from typing import NamedTuple

MOST_ERRORS = 8
_SIGN = re.compile(r"(?i)error\b|fatal|not found|no such|cannot")


class FoundError(NamedTuple):
    # The message without what varies between occurrences: paths, positions, times, addresses.
    gist: str
    # As it was printed, cut to 300 characters.
    line: str
    # Whether it names its own cause, and so means the same in any project. `AssertionError` does not.
    specific: bool
    # What it is about, in lower case: the missing module, header, program, file or variable.
    subjects: tuple[str, ...] = ()
    # The source files that it points at, as printed.
    files: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> int:
        return int.from_bytes(blake2b(self.gist.encode(), digest_size=8).digest(), signed=True)


def find_errors(text: bytes, *, failed: bool) -> list[FoundError]:
    """The distinct errors in plain text, the main one first.

    Unless the command `failed`, only a tool's unmistakable error formats count.
    """
    lines = [line for line in text.decode(errors="replace").splitlines() if _SIGN.search(line)]
    found = {gist_of(line): line for line in lines if failed or "rror: " in line}
    return [
        FoundError(gist, line[:300], True, tuple(re.findall(r"'([\w.-]+)'", gist)))
        for gist, line in found.items()
    ][:MOST_ERRORS]


def gist_of(text: str) -> str:
    """Any text, such as a lesson or a part of an error line, in the form that a gist has."""
    return " ".join(re.sub(r"\S*/\S*|:\d+", "", text.lower()).split())
