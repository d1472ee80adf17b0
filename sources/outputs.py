"""What clients cut from outputs, and what they add to them."""

import os
import re
import string

from ..core.styled import cut_marker
from .files import open_regular

# Of a saved output's start, and again of its end.
_READ_BYTES = 128 << 10
# Half a secret would not be recognised, so a word that touches a cut is dropped.
_WORD = f"{string.ascii_letters}{string.digits}+/=_.-"
_CUT = "[TRUNCATED: the agent's client passed on only part of the output]\n"
# A tag that is never closed is a reminder that was cut if it ends its line, and else only a mention.
_REMINDER = re.compile(
    r"(?s)<system-reminder>(?:(?:(?!<system-reminder>).)*?</system-reminder>\n?|\n(?:(?!<system-reminder>).)*)"
)


def unreminded(text: str) -> str:
    """Without what the client added for the model, where hooks' answers may be."""
    return _REMINDER.sub("", text) if "<system-reminder>" in text else text


def without_end(text: str) -> str:
    """Marks that the client cut off what followed."""
    kept = text.rstrip(_WORD)
    return kept + "\n" * (kept[-1:] not in ("", "\n")) + _CUT


def without_start(text: str) -> str:
    return _CUT + text.lstrip(_WORD)


def without_middle(text: str, mark: re.Pattern[str]) -> str:
    """The client's own mark stays."""
    if not (cut := mark.search(text)):
        return text
    return text[: cut.start()].rstrip(_WORD) + cut[0] + text[cut.end() :].lstrip(_WORD)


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
    head = head[: head.rfind(b"\n") + 1] or head.rstrip(_WORD.encode())
    tail = tail.partition(b"\n")[2] or tail.lstrip(_WORD.encode())
    marker = cut_marker(len(head) + len(tail), found.st_size, at_line_start=head.endswith(b"\n"))
    return (head + marker + tail).decode(errors="replace")
