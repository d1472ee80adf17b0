"""The raw `script` logs in a Rust MemoryWhale's data directory."""

import os
import re
from contextlib import suppress

from ..reader import epoch_ms

_NAME = re.compile(r"session-(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d(?:\.\d+)?).*\.log")


def logs_in(directory: str) -> dict[str, str]:
    """Paths by name, oldest first. A row's own path is never followed: it may be another machine's."""
    with suppress(FileNotFoundError, NotADirectoryError):
        found = sorted(os.scandir(f"{directory}/sessions"), key=lambda entry: entry.name)
        return {each.name: each.path for each in found if _NAME.fullmatch(each.name) and each.is_file()}
    return {}


def start_of(name: str) -> int:
    found = _NAME.fullmatch(name)
    return (found and epoch_ms(":".join(found.groups()))) or 0


def is_discarded(path: str) -> bool:
    return os.path.exists(f"{path}.discarded")


def being_written() -> set[str]:
    """The names of the logs whose terminals are still open."""
    import psutil

    return {
        os.path.basename(word)
        for process in psutil.process_iter(["name", "cmdline"])
        if process.info["name"] == "script"
        for word in process.info["cmdline"] or ()
    }
