"""Settings taken from the environment. They travel with a capture, since the daemon has its own."""

import os

FIELD_BYTES = 1 << 20
RECORDED_OUTPUT_BYTES = 32 << 20
MAX_BYTES_VARIABLE = "MEMORYWHALE_MAX_CAPTURE_BYTES"
SESSION_VARIABLE = "MW_SESSION"


class CaptureSettings:
    def __init__(self, *, terminal: bool) -> None:
        """`terminal` is true for a recorded shell, whose commands get the larger cap."""
        given = os.environ.get(MAX_BYTES_VARIABLE, "").strip()
        chosen = int(given) if given.isascii() and given.isdecimal() and len(given) < 19 else 0
        self.problem = ""
        if given and not chosen:
            self.problem = f"{MAX_BYTES_VARIABLE}={given!r} is not a positive byte count; using the default"
        self.field_cap = chosen or FIELD_BYTES
        self.output_cap = chosen or (RECORDED_OUTPUT_BYTES if terminal else FIELD_BYTES)
        self.terminal = terminal

    def fields(self) -> dict[str, object]:
        return {
            "terminal": int(self.terminal),
            "field_cap": self.field_cap,
            "output_cap": self.output_cap,
            "redact": int(os.environ.get("MEMORYWHALE_NO_REDACT") != "1"),
            "machine": os.environ.get("MW_MACHINE", ""),
        }


def daemon_allowed() -> bool:
    return os.environ.get("MEMORYWHALE_NO_DAEMON") != "1"
