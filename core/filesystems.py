"""What kind of filesystem a path is on, and how much room it has. Launchers import this."""

import errno
import os
import sys

_MOUNTS = "/proc/self/mountinfo"
_NETWORK_KINDS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "webdav", "9p", "virtiofs", "vboxsf"}
    | {"ceph", "ceph-fuse", "glusterfs", "lustre", "gpfs", "beegfs", "panfs", "wekafs", "gfs2", "ocfs2"}
    | {"sshfs", "rclone", "s3fs", "gcsfuse", "juicefs"}
)
_SWEEP_RULES = ("/usr/lib/tmpfiles.d", "/run/tmpfiles.d", "/etc/tmpfiles.d")
_MEMORY_KINDS = ("tmpfs", "ramfs")

_LARGEST_RESERVE = 64 << 20
NEARLY_FULL = "the disk is nearly full"


def network_kind(path: str) -> str:
    """The filesystem's name if other hosts may be using it too, else empty."""
    kind = _kind(path)
    return kind if kind in _NETWORK_KINDS else ""


def is_local_disk(path: str) -> bool:
    kind = _kind(path)
    return kind not in _NETWORK_KINDS and kind not in _MEMORY_KINDS


def is_swept(directory: str) -> bool:
    """Whether the system deletes old files there, as a systemd-tmpfiles rule with an age makes it."""
    from glob import glob

    # A file hides those of the same name in the directories before it.
    rules = {os.path.basename(path): path for folder in _SWEEP_RULES for path in glob(f"{folder}/*.conf")}
    for path in filter(os.path.isfile, rules.values()):
        with open(path, encoding="utf-8", errors="replace") as file:
            for kind, place, _mode, _user, _group, age, *_ in (line.split() + ["-"] * 6 for line in file):
                if kind[0] != "#" and place.rstrip("/") == directory and age != "-":
                    return True
    return sys.platform != "linux"


def spare_bytes(path: str, *, urgent: bool = False) -> int:
    """What we may still write there. The rest is left for the user, who needs some to tidy up with.

    Urgent writes get half of that reserve, so that the journal can be emptied once it has stopped growing.
    """
    try:
        found = os.statvfs(path)
    except OSError:
        return _LARGEST_RESERVE  # the write itself will name the cause
    if not found.f_blocks:
        return _LARGEST_RESERVE  # it has no fixed size
    reserve = min(_LARGEST_RESERVE, found.f_blocks * found.f_frsize // 8)
    return found.f_bavail * found.f_frsize - (reserve // 2 if urgent else reserve)


def require_room(path: str, *, urgent: bool = False) -> int:
    if (spare := spare_bytes(path, urgent=urgent)) <= 0:
        raise OSError(errno.ENOSPC, NEARLY_FULL, path)
    return spare


def _kind(path: str) -> str:
    """`path` need not exist yet. Empty if there is no telling."""
    while not os.path.exists(path) and path != "/":
        path = os.path.dirname(path)
    try:
        device = os.stat(path).st_dev
        return _linux_kind(device) if sys.platform == "linux" else _other_kind(path, device)
    except OSError:
        return ""


def _linux_kind(device: int) -> str:
    wanted = b"%d:%d" % (os.major(device), os.minor(device))
    with open(_MOUNTS, "rb") as mounts:
        for line in mounts:
            if line.split(b" ", 3)[2] == wanted:
                return line.partition(b" - ")[2].partition(b" ")[0].decode().removeprefix("fuse.")
    return ""


def _other_kind(path: str, device: int) -> str:
    if device == os.stat("/var").st_dev:
        return ""  # the start-up disk, which is nearly everyone's case and saves the import
    import psutil

    inside = f"{os.path.realpath(path)}/"
    mounts = {each.mountpoint.rstrip("/") + "/": each.fstype for each in psutil.disk_partitions(all=True)}
    return mounts.get(max(filter(inside.startswith, mounts), key=len, default=""), "")
