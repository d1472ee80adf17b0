"""asciicast v2 (docs.asciinema.org/manual/asciicast/v2): a header, then one event a line."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from ..core.errors import MwError
from ..core.paths import open_private, remove_if_present
from ..core.uids import new_uid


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
    target = path
    if os.path.lexists(path):
        if os.path.islink(path) or not os.path.isfile(path):
            raise MwError(f"{path} is not a regular file")
        if not overwrite:
            raise MwError(f"{path} exists; --force overwrites it")
        target = os.path.join(os.path.dirname(path), f".{new_uid()}.cast")
    file = open(target, "xb", opener=open_private)  # noqa: SIM115  only a file that we made may be removed
    try:
        with file:
            file.writelines(lines)
        os.replace(target, path)
    except BaseException:
        remove_if_present(target)
        raise


def _line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"
