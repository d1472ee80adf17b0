"""Choices as the picker's screen is given them: harmless, with matches marked and facts in words."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ...core.wording import duration, harmless
from ...ipc import fields

if TYPE_CHECKING:
    from ...recall.picking.choices import Choice, Choices

_UNITS = (("y", 365 * 86_400), ("mo", 30 * 86_400), ("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))


def age(moment: datetime | None) -> str:
    if moment is None:
        return ""
    seconds = int((datetime.now(UTC) - moment).total_seconds())
    return next((f"{seconds // length}{unit}" for unit, length in _UNITS if seconds >= length), "now")


def packed(found: "Choices", query: str) -> bytes:
    """Whether there may be more, then the fields of each row. Two NULs part them."""
    rows = (fields.pack(_row(choice, query.split())) for choice in found.best_first)
    return b"\0\0".join([b"%d" % found.is_partial, *rows])


def _row(choice: "Choice", words: list[str]) -> dict[str, object]:
    from ...recall.picking.ranking import marks

    # A recipe or a here-document needs its tabs.
    command = harmless(choice.command.replace("\r\n", "\n"), newline="\n", tab="\t")
    output = harmless(choice.output or "", newline=" ")
    unknown = "…" if choice.status == "running" else ""
    return {
        "command": command,
        "output": output,
        "marks": " ".join(map(str, marks(words, output or command))),
        "age": age(choice.started_at),
        "exit": unknown if choice.exit_code is None else choice.exit_code,
        "took": duration(choice.duration_ms),
        "host": harmless(choice.host or ""),
    }
