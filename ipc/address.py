"""Where the daemon listens. It follows from the data directory alone, so every shell agrees."""

import os

from ..core.paths import DataDir

# macOS allows 103 bytes, Linux 107.
_LONGEST_SOCKET_PATH = 103


def socket_directory(data: DataDir) -> str:
    real = os.path.realpath(data.run)
    if len(os.fsencode(real + "/requests")) <= _LONGEST_SOCKET_PATH and real.isascii():
        return real
    from hashlib import sha256

    return f"/tmp/mw-{os.geteuid()}-{sha256(os.fsencode(real)).hexdigest()[:16]}"


def request_socket(data: DataDir) -> str:
    return f"{socket_directory(data)}/requests"


def event_socket(data: DataDir) -> str:
    return f"{socket_directory(data)}/events"
