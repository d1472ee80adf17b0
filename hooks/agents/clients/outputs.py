"""Outputs too large for a client to pass on whole."""

import os
import string

from ....core.styled import cut_marker
from ....sources.files import open_regular

# Of a saved output's start, and again of its end.
_READ_BYTES = 128 << 10
_TOKEN = f"{string.ascii_letters}{string.digits}+/=_.-".encode()
_CUT = "[TRUNCATED: the agent's client passed on only part of the output]\n"


def without_end(text: str) -> str:
    """Marks that the client cut off what followed."""
    return text + "\n" * (text[-1:] not in ("", "\n")) + _CUT


def without_start(text: str) -> str:
    return _CUT + text


def saved_output(path: str, written_since: float = 0) -> str | None:
    """The caller has made sure that the client saves outputs there. None if it cannot be read."""
    try:
        with open_regular(path) as file:
            found = os.fstat(file.fileno())
            if found.st_nlink != 1 or found.st_mtime < written_since:
                return None
            if found.st_size <= 2 * _READ_BYTES:
                return file.read(found.st_size).decode(errors="replace") or None
            head = file.read(_READ_BYTES)
            file.seek(found.st_size - _READ_BYTES)
            tail = file.read(_READ_BYTES)
    except OSError:
        return None
    # Half a secret would not be recognised, so a cut falls between lines, or at least between words.
    head = head[: head.rfind(b"\n") + 1] or head.rstrip(_TOKEN)
    tail = tail.partition(b"\n")[2] or tail.lstrip(_TOKEN)
    marker = cut_marker(len(head) + len(tail), found.st_size, at_line_start=head.endswith(b"\n"))
    return (head + marker + tail).decode(errors="replace")
