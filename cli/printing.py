"""The shapes of output that many commands share."""

from collections.abc import Sequence

from ..core.wording import harmless
from ..recall.display import Display
from .call import Call


def indented(text: str) -> str:
    """So that no line of a text can pass for one of ours."""
    return "  " + harmless(text, newline="\n  ")


def print_rows(call: Call, rows: Sequence[Sequence[str]], when_empty: str) -> None:
    """Aligned columns. The last is cut to fit the terminal."""
    if not rows:
        call.warn(when_empty)
    cells = [[harmless(cell) for cell in row[:-1]] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for start, row in zip(cells, rows, strict=True):
        line = "".join(f"{cell:<{width}}  " for cell, width in zip(start, widths, strict=True) if width)
        call.print((line + Display(call.caller).fit(row[-1], len(line))).rstrip())


def confirm(call: Call, value: object, line: str, as_json: bool) -> None:
    if as_json:
        call.print_json(value)
    else:
        call.print(line)
