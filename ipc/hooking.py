"""The part of an agent's hook that runs for every command. It imports next to nothing."""

import os
import select
import time

from ..core.paths import DataDir
from ..core.process import current_directory
from ..core.settings import SESSION_VARIABLE, CaptureSettings
from ..core.uids import new_uid
from ..core.version import installed_build
from . import client

LARGEST_PAYLOAD = 64 << 20
# A larger one is handled in the hook's own process, so that the daemon stays small.
_LARGEST_SENT = 8 << 20
_FRAME_BYTES = 1 << 20
# Clients are told to give up on the hook after 5 s.
_LONGEST_SILENCE, _LONGEST_READ, _LONGEST_WAIT = 1.5, 3.0, 1.5


def read_payload() -> bytes:
    """All of standard input, even if nobody closes it. One byte more than the limit stands for any excess."""
    pieces, size, deadline = [], 0, time.monotonic() + _LONGEST_READ
    while (left := min(deadline - time.monotonic(), _LONGEST_SILENCE)) > 0:
        if not select.select([0], (), (), left)[0]:
            break
        if not (piece := os.read(0, _FRAME_BYTES)):
            break
        # The excess is read too, or the client would meet a closed pipe.
        pieces.append(piece[: max(0, LARGEST_PAYLOAD + 1 - size)])
        size += len(piece)
    return b"".join(pieces)


def hook_fields(client_name: str) -> dict[str, object]:
    """See `Hook` in messages.py."""
    return CaptureSettings(terminal=False).fields() | {
        "client": client_name,
        "cwd": current_directory(),
        "delivery": new_uid(),
        "build": installed_build(),
        "session": os.environ.get(SESSION_VARIABLE),
        "hints": int(os.environ.get("MEMORYWHALE_HOOK_FEEDBACK") != "0"),
    }


def deliver(data: DataDir, values: dict[str, object], payload: bytes) -> list[bytes]:
    """The daemon's reply, or nothing if there was none."""
    if len(payload) > _LARGEST_SENT:
        return []
    frames = (payload[at : at + _FRAME_BYTES] for at in range(0, len(payload), _FRAME_BYTES))
    try:
        return client.request(data, b"hook", values, *frames, patience=_LONGEST_WAIT)
    except OSError:
        return []
