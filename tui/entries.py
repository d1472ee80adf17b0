"""The list of what was found."""

import re
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ..core.ids import Ref
from ..recall.display import age
from .text import marked, pattern_of, plain, spread, strip_of

if TYPE_CHECKING:
    from ..knowledge.notes import Note
    from ..recall.search import Hit

_SIGNS = {
    "note": ("◆", "magenta"),
    "conversation": ("»", "cyan"),
    "session": ("≡", "cyan"),
    "document": ("¶", "cyan"),
}


class Entry(NamedTuple):
    ref: Ref
    sign: tuple[str, str]
    # The command, or else the first of the text.
    title: str
    detail: str
    age: str
    facts: str = ""
    # The text that made it a hit.
    line: str = ""
    words: re.Pattern[str] | None = None
    hit: "Hit | None" = None


def entry_of_hit(hit: "Hit") -> Entry:
    words, lines = pattern_of(hit.matched), [line for line in hit.snippet.split("\n") if line.strip()] or [""]
    line = hit.error or max(lines, key=lambda each: len(words.findall(each)) if words else 0)
    if hit.status in ("running", "recording"):
        sign = "●", "yellow"
    elif hit.source != "command":
        sign = _SIGNS[hit.source]
    else:
        sign = ("✗", "red") if hit.exit_code else ("✓", "green") if hit.exit_code == 0 else ("·", "dim")
    if hit.command is not None:
        title, detail = hit.command, "" if line.strip() in hit.command else line
    elif hit.source == "session":
        title, detail = f"session {hit.ref}", line
    else:
        title = line if words else " ".join(lines)
        detail = " · ".join(
            filter(None, (hit.source, None if hit.agent == "terminal" else hit.agent, hit.role))
        )
    repeats = f"{hit.count}{'+' * hit.count_is_partial}×" if hit.count > 1 else ""  # noqa: RUF001
    facts = "  ".join(filter(None, (repeats, (hit.project or "")[:16])))
    target = line.strip("… ") if words or hit.error else ""
    return Entry(Ref.of(hit.id), sign, title, detail, age(hit.created_at), facts, target, words, hit)


def entry_of_note(note: "Note") -> Entry:
    detail = f"{note.kind} by {note.author_name or 'an agent'}"
    return Entry(Ref("note", note.id), ("?", "yellow"), note.text, detail, age(note.created_at))


def _showing_match(line: str, style: str, words: re.Pattern[str] | None, room: int) -> Text:
    """It loses its start if the first match would be cut off."""
    if (found := words and words.search(line)) and found.end() >= room > 0:
        start = min(found.start() - room // 3, len(line) - room + 1, found.start())
        line = f"…{line[start:]}" if start > 0 else line
    return marked(plain(line, style), words)


class Entries(Widget):
    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.entries, self.index, self._top = list[Entry](), 0, 0
        # Rows for each entry.
        self._rows = 1

    @property
    def chosen(self) -> Entry | None:
        return self.entries[self.index] if self.entries else None

    def fill(self, entries: list[Entry], index: int) -> None:
        if (entries, index) != (self.entries, self.index):
            self.entries = entries
            self._choose(index)

    def move(self, down: int) -> None:
        before = self.index
        self._choose(before + down)
        if self.index != before:
            self.post_message(self.Moved())

    def on_resize(self) -> None:
        self._rows = 2 if self.screen.has_class("-wide") else 1
        self._choose(self.index)

    def on_click(self, event: events.Click) -> None:
        self.move(self._top + event.y // self._rows - self.index)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.move(1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.move(-1)

    def render_line(self, y: int) -> Strip:
        index, width = self._top + y // self._rows, self.size.width
        if index >= len(self.entries):
            return strip_of(Text(), width)
        entry, is_chosen = self.entries[index], index == self.index
        quiet, bar = "" if is_chosen else "dim", Text.assemble(("▌", "bold cyan") if is_chosen else " ")
        is_second = y % self._rows
        right = (
            f"{entry.facts} {entry.age:>8}" if self._rows == 1 else entry.facts if is_second else entry.age
        )
        if is_second and not entry.detail:
            entry, right = entry._replace(detail=right, words=None), ""
        left, room = [bar, "  "], width - 6 - len(right)
        if not is_second:
            title = _showing_match(entry.title, "bold cyan" if is_chosen else "", entry.words, room)
            left, room = [bar, entry.sign, " ", title, "  " * (self._rows == 1)], room - title.cell_len - 2
        if is_second or self._rows == 1:
            left.append(_showing_match(" ".join(entry.detail.split()), quiet, entry.words, room))
        row = spread(Text.assemble(*left), plain(f" {right}", quiet), width - 1)
        return strip_of(row, width)

    def _choose(self, index: int) -> None:
        room = max(self.size.height // self._rows, 1)
        self.index = max(min(index, len(self.entries) - 1), 0)
        self._top = max(min(self._top, self.index, len(self.entries) - room), self.index - room + 1, 0)
        self.refresh()
