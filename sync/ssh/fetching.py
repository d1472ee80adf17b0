"""Copying a file or a directory from a machine that needs no mw."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from ...core.errors import MwError
from ...core.filesystems import require_room
from ...core.locks import locked
from ...core.paths import DataDir, open_private, private_directory
from .connection import Connection, Warn
from .machines import Machine, from_home
from .scripts import CHANGED_MEANWHILE, FETCH
from .wire import CutError, GarbledError, RefusedError, Wire, tame


class _AbsentError(RefusedError):
    pass


@contextmanager
def fetched(
    data: DataDir, machine: Machine, path: str, warn: Warn, *, may_ask: bool
) -> Iterator[tuple[str, str]]:
    """The copy's path, and that machine's host name. The copy is not redacted, so it goes at once."""
    private_directory(copies := f"{data.run}/fetched")
    with locked(copies):
        for left in os.listdir(copies):
            shutil.rmtree(f"{copies}/{left}", ignore_errors=True)
        place = tempfile.mkdtemp(dir=copies)
        # Its input ends when this process does, even by kill -9.
        sweeper = ["/bin/sh", "-c", 'read -r _; command -p rm -rf "$0"', place]
        with subprocess.Popen(sweeper, stdin=subprocess.PIPE, start_new_session=True):
            try:
                copy = _copy(Connection(machine, FETCH, warn, may_ask=may_ask), path, place)
            except _AbsentError:
                # The shell here has expanded a ~ that was meant for there.
                if (at_home := from_home(path, os.path.expanduser("~"))) == path:
                    raise
                copy = _copy(Connection(machine, FETCH, warn, may_ask=may_ask), at_home, place)
            yield copy


def _copy(connection: Connection, path: str, place: str) -> tuple[str, str]:
    with connection.in_use() as wire:
        word, host_name = next(connection.start(path))
        if word == "everything":
            raise RefusedError(f"{tame(path)} is all of a home directory or a disk; name a file in it")
        if word != "archive":
            raise _AbsentError(f"{tame(path)} is not there, or cannot be read")
        connection.lift_deadline()
        try:
            first = _unpack(wire, place)
        except tarfile.TarError as error:
            raise CutError from error
        while wire.read(1 << 16):
            pass
        status = connection.status(30)
        if status == CHANGED_MEANWHILE:
            raise RefusedError(f"{tame(path)} was written to while it was copied; try again")
        if status != 0 or not first:
            raise CutError
        return f"{place}/{first}", tame(host_name).partition(".")[0]


def _unpack(wire: Wire, place: str) -> str:
    """Only plain files and directories, and only inside `place`. Returns the first name."""
    first = ""
    with tarfile.open(fileobj=cast(IO[bytes], wire), mode="r|", bufsize=1 << 16) as archive:
        for member in archive:
            name = os.path.normpath(member.name)
            if os.path.isabs(name) or name.split("/")[0] == "..":
                raise GarbledError(f"it sent {tame(name)}, which lies outside of what was asked for")
            first, target = first or name, f"{place}/{name}"
            os.makedirs(target if member.isdir() else os.path.dirname(target), 0o700, exist_ok=True)
            if member.isfile() and (content := archive.extractfile(member)):
                with open(target, "wb", opener=open_private) as file:
                    while piece := content.read(4 << 20):
                        require_room(place)
                        file.write(piece)
                try:
                    # Importers date what has no time of its own by its file.
                    os.utime(target, (member.mtime, member.mtime))
                except (OverflowError, ValueError) as error:
                    raise MwError(f"{tame(name)} has no proper time") from error
    return first
