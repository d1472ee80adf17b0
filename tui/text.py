"""Captured text as rows on the screen. It is never read as markup, and only its colours are obeyed."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rich.ansi import AnsiDecoder
from rich.cells import chop_cells
from rich.console import Console
from rich.segment import Segment
from rich.text import Text
from textual.strip import Strip

from ..core.wording import harmless

# Reversed, so that it shows without colours too.
MATCH = "not dim bold reverse yellow on default"
_COLOUR = re.compile(r"(\x1b\[[0-9:;]*m)")
_CONSOLE = Console(width=1 << 20)


def coloured(line: str) -> Text:
    """One line of styled text."""
    parts = _COLOUR.split(line)
    parts[::2] = (harmless(part, tab="\t") for part in parts[::2])
    text = AnsiDecoder().decode_line("".join(parts))
    text.expand_tabs(8)
    return text


def plain(line: str, style: str = "") -> Text:
    return Text.assemble((harmless(line[:1000], newline=" ↵ "), style))


def pattern_of(words: Iterable[str]) -> re.Pattern[str] | None:
    """Finds the words, but not in the middle of others."""
    spelt = "|".join(re.escape(word) for word in sorted(filter(None, words), key=len, reverse=True))
    return re.compile(rf"(?:(?<![A-Za-z0-9])|(?![a-z0-9]))(?i:{spelt})") if spelt else None


def marked(text: Text, words: re.Pattern[str] | None) -> Text:
    for found in words.finditer(text.plain) if words else ():
        text.stylize(MATCH, *found.span())
    return text


def strip_of(text: Text, width: int) -> Strip:
    base = _CONSOLE.get_style(text.style)
    segments = [Segment(each.text, base + each.style) for each in text.render(_CONSOLE) if each.text]
    return Strip(segments).adjust_cell_length(width, base)


def spread(left: Text, right: Text, width: int) -> Text:
    """One row with a text at each end. The left one gives way."""
    left = left.copy()
    left.truncate(max(width - right.cell_len - bool(right), 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " " * bool(right), right)


@lru_cache(512)
def wrapped(line: str, width: int, words: re.Pattern[str] | None, at_spaces: bool) -> list[Text]:
    """Output breaks at the edge, as in a terminal. Prose breaks between words."""
    text = marked(coloured(line), words)
    if text.cell_len <= width:
        return [text]
    if at_spaces:
        return list(text.wrap(_CONSOLE, width))
    ends = [0]
    for row in chop_cells(text.plain, width)[:-1]:
        ends.append(ends[-1] + len(row))
    return list(text.divide(ends[1:]))
