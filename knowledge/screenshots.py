"""Taking a screenshot with the desktop's own tool, and keeping it with a note."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from ..core.errors import MwError
from ..core.files import create_file
from ..core.ids import Ref
from ..core.paths import private_directory, remove_if_present
from ..core.uids import new_uid
from ..recall import history
from ..store import screenshots
from ..store.database import Store
from . import links
from .remembering import Origin, insert_note, writing_notes
from .writing import Writer

_PNG = b"\x89PNG\r\n\x1a\n"
# The desktop may ask for permission first.
_PATIENCE_SECONDS = 60
# Each takes the file last.
_DESKTOPS = (("gnome-screenshot", "-f"), ("spectacle", "-b", "-n", "-o"))
_X11, _WAYLAND = (("scrot",), ("import", "-window", "root")), (("grim",),)


class Screenshot(msgspec.Struct):
    id: int
    ref: str
    path: str
    run_id: int | None


def take(store: Store, notes: str, origin: Origin, run_id: int | None = None) -> Screenshot:
    """All that could refuse it is asked before the screen is read."""
    run, rules = None if run_id is None else history.run(store, run_id), Writer(store)
    rules.require_capture(origin.cwd)
    rules.text(notes, "--notes")
    picture, uid = _picture(store.data.run), new_uid()
    path = screenshots.path_for(store.data, time.strftime("%Y%m%d-%H%M%S"), uid)
    try:
        with writing_notes(store, origin) as writer:
            private_directory(store.data.screenshots)
            create_file(path, picture)
            said = writer.text(notes, "--notes")
            text = f"Screenshot{': ' * bool(said)}{said}\n{writer.text(path, 'the path')}"
            note_id = insert_note(store, writer, text, origin, "mark", {"screenshot": True}, run, uid=uid)
            if run:
                links.add_link(
                    store, writer, Ref("command", run.id), Ref("note", note_id), screenshots.RELATION
                )
    except (MwError, OSError):
        remove_if_present(path)
        raise
    return Screenshot(note_id, f"n:{note_id}", path, run_id)


def _tools() -> tuple[tuple[str, ...], ...]:
    if sys.platform == "darwin":
        return (("screencapture", "-x"),)
    # Under Wayland, X11's tools see only the windows of X11 programs.
    if os.environ.get("WAYLAND_DISPLAY"):
        return _DESKTOPS + _WAYLAND
    if os.environ.get("DISPLAY"):
        return _DESKTOPS + _X11
    raise MwError("there is no display to capture: neither DISPLAY nor WAYLAND_DISPLAY is set")


def _picture(private_place: str) -> bytes:
    tools, failures = _tools(), []
    for tool in (each for each in tools if shutil.which(each[0])):
        with tempfile.TemporaryDirectory(dir=private_place) as directory:
            file = Path(directory, "screen.png")
            try:
                done = subprocess.run(
                    [*tool, file], stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS
                )
            except subprocess.TimeoutExpired:
                raise MwError(f"{tool[0]} took no screenshot within {_PATIENCE_SECONDS} s") from None
            if not done.returncode and file.exists() and (picture := file.read_bytes()).startswith(_PNG):
                return picture
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0][:200]
        failures.append(f"{tool[0]}: {said.removeprefix(f'{tool[0]}: ') or 'it wrote no picture'}")
    if failures:
        raise MwError(f"no screenshot was taken; {'; '.join(failures)}")
    raise MwError(
        f"no screenshot tool is installed; any of these will do: {', '.join(each[0] for each in tools)}"
    )
