"""Opens a session for a shell that reports its commands by itself, without their output."""

import os

from ..core.paths import DataDir
from ..core.process import current_directory
from ..core.settings import CaptureSettings, daemon_allowed
from ..ipc import client
from ..ipc.spool import Spool
from ..ipc.starter import start_daemon
from .writer import JournalWriter


def open_spool(data: DataDir, shell_pid: int, shell: str) -> str:
    """Returns the reply that tells the shell where to write."""
    settings = CaptureSettings(terminal=True)
    writer = JournalWriter(
        data, settings.fields() | {"shell": shell, "cwd": current_directory()}, settings.output_cap
    )
    spool = Spool(data, writer.journal.uid)
    spool.adopt(shell_pid)
    if daemon_allowed() and not client.ping(data):
        start_daemon(data)
    return f"spool {spool.uid} {os.ttyname(0)} {spool.spool}"
