"""The data directory and what is in it. Launchers import this, so it does without pathlib."""

import os
import sys

from .errors import MwError

DATA_DIR_VARIABLE = "MEMORYWHALE_DATA_DIR"


class DataDir:
    def __init__(self, root: str) -> None:
        self.root = os.path.abspath(root)
        self.store = f"{self.root}/store.db"
        self.config = f"{self.root}/config.toml"
        self.journal = f"{self.root}/journal"
        self.run = f"{self.root}/run"
        self.starting = f"{self.run}/starting"
        self.shell = f"{self.root}/shell"
        self.pause_flag = f"{self.root}/paused"
        self.log = f"{self.root}/daemon.log"

    @classmethod
    def from_environment(cls) -> "DataDir":
        if chosen := os.environ.get(DATA_DIR_VARIABLE):
            return cls(os.path.expanduser(chosen))
        if sys.platform == "darwin":
            return cls(os.path.expanduser("~/Library/Application Support/MemoryWhale"))
        base = os.environ.get("XDG_DATA_HOME", "")
        return cls(f"{base if os.path.isabs(base) else os.path.expanduser('~/.local/share')}/MemoryWhale")

    def create(self) -> None:
        try:
            os.makedirs(self.root, 0o700, exist_ok=True)
            found = _owned(self.root)
            # A directory that holds other things is not ours to lock others out of.
            if found.st_mode & 0o077 and set(os.listdir(self.root)) <= {"config.toml"}:
                os.chmod(self.root, found.st_mode & 0o700)
            private_directory(self.journal)
            private_directory(self.run)
        except OSError as error:
            raise MwError(f"cannot write to the data directory {self.root}: {error.strerror}") from error


def private_directory(path: str) -> None:
    """Make sure of a directory that no other account can enter."""
    os.makedirs(path, 0o700, exist_ok=True)
    if _owned(path).st_mode & 0o077:
        os.chmod(path, 0o700)


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def remove_if_present(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def _owned(path: str) -> os.stat_result:
    found = os.stat(path)
    if found.st_uid != os.geteuid() or os.lstat(path).st_uid not in (0, os.geteuid()):
        raise MwError(f"{path} belongs to another account")
    return found
