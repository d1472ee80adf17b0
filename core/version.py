"""Which release this is, and when it was installed."""

import os

VERSION = "0.3.0"
# By this word the mw at the other end of an ssh connection knows ours.
PEER_MARK = "memorywhale-peer"


def installed_build() -> str:
    """Changes with every installation, even of the same version. Empty while the files are missing."""
    try:
        return f"{VERSION}+{os.stat(__file__).st_ctime_ns}"
    except OSError:
        return ""


def build_order(build: str) -> list[int]:
    """A sort key that puts the newer of two builds last."""
    return [int(part) for part in build.replace("+", ".").split(".") if part.isdecimal()]
