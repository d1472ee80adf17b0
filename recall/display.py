"""How records look on a terminal. Captured text never reaches it as control characters."""

import time
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from ..core import styled
from ..core.ids import far_id
from ..core.records import Run
from ..core.wording import clipped, duration, harmless, tilde
from ..ipc.messages import Caller

_AGES = (("y", 365 * 86_400), ("w", 7 * 86_400), ("d", 86_400), ("h", 3600), ("m", 60))
_COLOURS = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "match": "1;33"}


class Display:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def paint(self, text: str, colour: str) -> str:
        return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m" if self._caller.colour and text else text

    def fit(self, text: str, used: int) -> str:
        """One line that fits beside `used` columns. Nothing is cut when the output is piped."""
        line, room = harmless(text), max(self._caller.width - used, 20)
        return clipped(line, room) if self._caller.width else line

    def ref(self, name: object) -> str:
        """An id as the caller would type it."""
        return far_id(name, self._caller.remote)

    def output(self, text: bytes) -> bytes:
        return text if self._caller.colour else styled.plain(text)

    def time(self, moment: datetime) -> str:
        if moment.year == 1970:
            return "time unknown".ljust(16)
        zone = zone_named(self._caller.zone, self._caller.utc_offset)
        # For the system's zone, this is twice as quick as `astimezone`.
        return datetime.fromtimestamp(moment.timestamp(), zone).isoformat(" ", "minutes")[:16]

    def path(self, path: str | None) -> str:
        return harmless(tilde(path or "", self._caller.home))

    def outcome(self, status: str, exit_code: int | None, width: int = 0) -> str:
        if status != "finished":
            return self.paint(status.ljust(width), "yellow")
        if exit_code is None:
            return self.paint("exit ?".ljust(width), "dim")
        return self.paint(f"exit {exit_code}".ljust(width), "red" if exit_code else "green")

    def command(self, run: Run) -> str:
        return self.paint("$ " + harmless(run.command, newline="\n  "), "bold")

    def ending(self, run: Run) -> str:
        """The line that says how a run went."""
        stages = run.stage_exit_codes and f"stages {' | '.join(map(str, run.stage_exit_codes))}"
        facts = [stages, duration(run.duration_ms), run.full_screen and "full-screen program"]
        facts += [
            run.far_place and f"on {harmless(run.far_place)}",
            run.capture_kind == "inferred" and "inferred",
        ]
        facts.append(run.capture_kind == "commands-only" and "output not kept")
        facts.append(run.capture_kind == "history" and "imported, without output")
        rest = "".join(f" · {fact}" for fact in facts if fact)
        return (
            f"{self.paint(f'c:{self.ref(run.id)} ·', 'dim')} {self.outcome(run.status, run.exit_code)}"
            + self.paint(rest, "dim")
        )


def marked(place: str | None, text: str) -> str:
    """For a list, in which what is not from this machine must stand out."""
    return f"[{place}] {text}" if place else text


def age(moment: datetime) -> str:
    if moment.year == 1970:
        return "time unknown"
    seconds = int(time.time() - moment.timestamp())
    return next((f"{seconds // size}{unit} ago" for unit, size in _AGES if seconds >= size), "just now")


def shortened(text: str, length: int) -> str:
    line = harmless(" ".join(text[: 4 * length].split()))
    return clipped(line, length)


@lru_cache(16)
def zone_named(name: str | None, utc_offset: int) -> tzinfo | None:
    """None stands for the system's zone."""
    if not name:
        return None if name is None else UTC
    try:
        return ZoneInfo(name.removeprefix(":"))
    except (KeyError, ValueError, OSError, RecursionError):
        return timezone(timedelta(seconds=utc_offset))
