"""The data directory and what is in it. Launchers import this, so it does without pathlib."""

import os
import sys

from .errors import MwError
from .filesystems import is_local_disk, is_swept, network_kind

DATA_DIR_VARIABLE = "MEMORYWHALE_DATA_DIR"
_LOCAL_DISK = "/var/tmp"
# The Rust MemoryWhale keeps its database in the same directory.
RUST_STORE = "memorywhale.sqlite3"


class DataDir:
    def __init__(self, root: str) -> None:
        self.root = os.path.abspath(root)
        self.config = f"{self.root}/config.toml"
        self.shell = f"{self.root}/shell"
        self.pause_flag = f"{self.root}/paused"
        self.pauses = f"{self.root}/pauses"
        self.forgotten = f"{self.root}/forgotten.json"
        self.serve_token = f"{self.root}/serve.token"
        # The kind of filesystem that `root` is on, if other hosts may share it.
        self.network = network_kind(self.root)
        # What no two hosts may share. It is `root` itself unless that is on the network.
        self.local = self._place_for_this_host()
        self.store = f"{self.local}/store.db"
        self.journal = f"{self.local}/journal"
        self.models = f"{self.local}/mw-models"
        self.screenshots = f"{self.local}/screenshots"
        self.run = f"{self.local}/run"
        self.starting = f"{self.run}/starting"
        # While this exists, agents' history is kept indexed.
        self.index_roots = f"{self.local}/index-roots"
        self.indexing, self.watching = f"{self.run}/indexing", f"{self.run}/watching"
        self.palace_sync = f"{self.run}/mempalace"
        # While this exists, the machine is a member of a hub.
        self.hub = f"{self.local}/hub.json"
        self.syncing, self.last_sync = f"{self.run}/syncing", f"{self.run}/last-sync"
        # While this exists, the store's files may still hold something that was deleted.
        self.unwiped = f"{self.run}/unwiped"
        self.log = f"{self.local}/daemon.log"
        # The data directory of `mw demo`, and the file by which that knows itself.
        self.demo, self.demo_flag = f"{self.local}/mw-demo", f"{self.root}/made-up"

    @property
    def is_demo(self) -> bool:
        return os.path.exists(self.demo_flag)

    @classmethod
    def from_environment(cls) -> "DataDir":
        if chosen := os.environ.get(DATA_DIR_VARIABLE):
            return cls(os.path.expanduser(chosen))
        return cls(usual_data_root(os.environ.get("XDG_DATA_HOME", "")))

    def create(self) -> None:
        try:
            os.makedirs(self.root, 0o700, exist_ok=True)
            found = _owned(self.root)
            # A directory that holds other things is not ours to lock others out of.
            if found.st_mode & 0o077 and set(os.listdir(self.root)) <= {"config.toml"}:
                os.chmod(self.root, found.st_mode & 0o700)
            if self.local != self.root:
                if self.local.startswith(f"{_own_local_directory()}/"):
                    private_directory(_own_local_directory())
                private_directory(self.local)
            private_directory(self.journal)
            private_directory(self.run)
        except OSError as error:
            raise MwError(f"cannot write to the data directory {self.local}: {error.strerror}") from error

    def _place_for_this_host(self) -> str:
        """It must not depend on the environment: every shell and the daemon have to agree."""
        chosen = f"{self.root}/hosts/{os.uname().nodename}"
        if os.path.lexists(chosen):
            return os.path.realpath(chosen)
        if not self.network:
            return self.root
        own = _own_local_directory()
        try:
            is_usable = os.lstat(own).st_uid == os.geteuid()
        except OSError:
            is_usable = (
                os.access(_LOCAL_DISK, os.W_OK) and is_local_disk(_LOCAL_DISK) and not is_swept(_LOCAL_DISK)
            )
        if not is_usable:
            return os.path.realpath(chosen)
        from zlib import crc32

        return f"{own}/{crc32(os.fsencode(os.path.realpath(self.root))):08x}"


def usual_data_root(xdg_data_home: str) -> str:
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support/MemoryWhale")
    base = xdg_data_home if os.path.isabs(xdg_data_home) else os.path.expanduser("~/.local/share")
    return f"{base}/MemoryWhale"


def _own_local_directory() -> str:
    return f"{_LOCAL_DISK}/memorywhale-{os.geteuid()}"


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
