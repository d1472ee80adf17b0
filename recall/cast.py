"""asciicast v2 (docs.asciinema.org/manual/asciicast/v2): a header, then one event a line."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from ..core.errors import MwError
from ..core.files import create_file, replace_file


class Scene(NamedTuple):
    """Text that a replay puts on the screen."""

    seconds: float
    text: str
    # The command that begins here, if one does. Players can jump between them.
    marker: str | None = None


def encode(scenes: Iterable[Scene], columns: int, rows: int) -> Iterator[bytes]:
    """The optional headers (date, title, environment) are left out: casts are made to be shared."""
    yield _line({"version": 2, "width": columns, "height": rows})
    for scene in scenes:
        if scene.marker is not None:
            yield _line([scene.seconds, "m", scene.marker])
        # A player has no terminal driver to add the carriage returns.
        yield _line([scene.seconds, "o", scene.text.replace("\n", "\r\n")])


def save(lines: Iterable[bytes], path: str, *, overwrite: bool) -> None:
    """A failure leaves no half-written file, and the old one as it was."""
    if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise MwError(f"{path} is not a regular file")
    if overwrite:
        replace_file(path, b"".join(lines))
    elif not create_file(path, b"".join(lines)):
        raise MwError(f"{path} exists; --force overwrites it")


def _line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"
