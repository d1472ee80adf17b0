"""The pane that shows one document."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from ..core.errors import MwError, describe
from ..store.database import Store
from .lanes import ReadingLane
from .text import plain, spread, strip_of

if TYPE_CHECKING:
    from .documents import Document
    from .window import Place, View, Window

Jump = Literal["start", "end", "next", "previous"]
_WHEEL_ROWS = 3


class Subject(NamedTuple):
    open: Callable[[Store], "Document"]
    words: re.Pattern[str] | None = None
    # The text to scroll to.
    line: str = ""


class Preview(Widget):
    def __init__(self, lane: ReadingLane) -> None:
        super().__init__()
        self._lane, self.rows = lane, list[Text]()
        self._subject: Subject | None = None
        self._document: Document | None = None
        self._view: View | None = None
        self._match: Place | None = None
        # What was asked for since the last view, so that a cancelled read loses no key.
        self._down = 0
        self._jump: Jump | None = None

    def show(self, subject: Subject | None) -> None:
        self._subject, self._document, self._view, self._match = subject, None, None, None
        self._down, self._jump = 0, None
        self.reload()

    def reload(self) -> None:
        self.run_worker(self._load, group="preview", exclusive=True)  # pyright: ignore[reportArgumentType]

    def follow(self) -> None:
        """The store has changed."""
        if self._view:
            self.reload()

    def move(self, rows: int = 0, *, pages: int = 0) -> None:
        self._down += rows + pages * max(self.size.height - 3, 1)
        self.reload()

    def jump(self, where: Jump) -> None:
        self._down, self._jump = 0, where
        self.reload()

    def on_resize(self) -> None:
        self.reload()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.move(_WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.move(-_WHEEL_ROWS)

    def render_line(self, y: int) -> Strip:
        return strip_of(self.rows[y] if y < len(self.rows) else Text(), self.size.width)

    async def _load(self) -> None:
        if not self._subject or self.size.width < 4 or self.size.height < 2:
            return self._put([])
        state = self._subject, self._document, self._view, self._match, self._down, self._jump
        width, height = self.size
        try:
            document, view, match = await self._lane.read(
                lambda store: _read(store, width, height - 1, *state)
            )
        except (MwError, OSError) as error:
            return self._put([plain(describe(error), "dim")])
        self._document, self._view, self._match, self._down, self._jump = document, view, match, 0, None
        more = " ".join(["↑"] * view.has_more_above + ["↓"] * view.has_more_below)
        return self._put([spread(plain(document.title, "cyan"), Text(more, "bold"), width), *view.rows])

    def _put(self, rows: list[Text]) -> None:
        # Painting the same again would be recorded, and so count as one more change to the store.
        if rows != self.rows:
            self.rows = rows
            self.refresh()


def _read(
    store: Store,
    width: int,
    height: int,
    subject: Subject,
    document: "Document | None",
    view: "View | None",
    match: "Place | None",
    down: int,
    jump: Jump | None,
) -> tuple["Document", "View", "Place | None"]:
    from .window import END, START, Window

    document = document or subject.open(store)
    was_live = document.is_live
    document.refresh(store)
    window = Window(document, width, height, subject.words)
    if view is None:
        view, match = _first_view(window, document, subject)
    elif was_live and not view.has_more_below and not down:
        view = window.at(END)
    if jump in ("next", "previous"):
        found = window.match_after(match or view.top, backward=jump == "previous")
        return document, window.around(found) if found else view, found or match
    top = {"start": START, "end": END, None: view.top}[jump]
    return document, window.at(top, down), None if jump or down else match


def _first_view(window: "Window", document: "Document", subject: Subject) -> tuple["View", "Place | None"]:
    from .window import END, Place

    if document.is_live and not subject.words:
        return window.at(END), None
    match = window.find(subject.line) if subject.line else None
    return window.around(match or Place(document.start)), match
