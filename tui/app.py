"""The browser: a query, what it finds, and a preview of the chosen entry.

Search and all that acts on the store are imported where they are used, after the first screen is up.
"""

import asyncio
from collections.abc import Callable
from typing import ClassVar, TypeVar

from msgspec.structs import replace
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.screen import Screen
from textual.widgets import Input, Static

from ..core.errors import MwError, describe
from ..core.ids import Ref
from ..core.paths import DataDir
from ..ipc.messages import Caller
from ..recall.display import Display, zone_named
from ..store.database import Store
from .entries import Entries, Entry
from .field import Field
from .filters import KeyBar
from .keys import MainScreen, lower_bar, upper_bar
from .lanes import CurrentLane, ReadingLane
from .listing import Listing
from .preview import Jump, Preview, Subject
from .text import plain

Result = TypeVar("Result")
WATCH_SECONDS = 0.5
_PROMPT = "Search commands, output, notes and conversations"


class Browser(App[list[str]]):
    """Its result is the arguments of an `mw` command to go on with, if any."""

    CSS_PATH = "browser.tcss"
    ENABLE_COMMAND_PALETTE = ALLOW_SELECT = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, data: DataDir, caller: Caller, query: str = "") -> None:
        super().__init__(ansi_color=True)
        self.data = data
        # The terminal's own colours, which suit its background whether that is light or dark.
        self.theme = "ansi-dark"
        # Textual drops the colours under NO_COLOR, and keeps bold and dim.
        self.caller, self.wording = caller, Display(replace(caller, colour=True))
        self.reading, self._current = ReadingLane(data), CurrentLane(data)
        self.entries, self.preview = Entries(), Preview(self.reading)
        self._listing = Listing(data, self.entries, query, zone_named(caller.zone, caller.utc_offset))
        self._filter_bar, self._footer, self._message = KeyBar(), KeyBar(), Text()
        self._has_begun = False

    def get_default_screen(self) -> Screen:
        return MainScreen()

    def compose(self) -> ComposeResult:
        self.field = Field(self._listing.query, _PROMPT)
        with Horizontal(id="query"):
            yield Static("❯", id="prompt")  # noqa: RUF001
            yield self.field
        yield self._filter_bar
        with Container(id="panes"):
            yield self.entries
            yield self.preview
        yield self._footer

    def on_mount(self) -> None:
        self._show_bars()

    def on_ready(self) -> None:
        self._has_begun = True
        self._ask()
        self._watcher = asyncio.create_task(self._watch())

    def finish(self) -> None:
        """Waits for a change that is under way."""
        for lane in (self.reading, self._listing.lane, self._current):
            lane.close()

    def on_input_changed(self) -> None:
        if self._has_begun and self.field.value != self._listing.query:
            self._listing.is_reviewing = False
            self._ask()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self.field:
            self.action_act()

    def on_entries_moved(self) -> None:
        self.say("")
        self._show_chosen()
        if self._listing.grow():
            self._ask(anew=False)

    def action_choose(self, down: int) -> None:
        # Of keys that arrive together, this one can overtake the news of the letters before it.
        self.on_input_changed()
        self._listing.move(down)

    def action_scroll(self, rows: int, pages: int) -> None:
        self.preview.move(rows, pages=pages)

    def action_jump(self, where: Jump) -> None:
        self.preview.jump(where)

    def action_filter(self, name: str) -> None:
        self._listing.turn_filter(name, self.caller.cwd)
        self._ask()

    def action_review(self) -> None:
        self._listing.is_reviewing = not self._listing.is_reviewing
        self._ask()

    async def action_back(self) -> None:
        return self.action_review() if self._listing.is_reviewing else self.exit()

    def action_help(self) -> None:
        from .pages import help_page

        self.read(help_page(self.wording))

    def action_act(self) -> None:
        self.run_worker(self._act, group="act", exclusive=True)  # pyright: ignore[reportArgumentType]

    def subject_of(self, entry: Entry, start: Ref | None = None) -> Subject:
        from .documents import document_of

        return Subject(
            lambda store: document_of(store, entry.ref, self.wording, start), entry.words, entry.line
        )

    def read(self, subject: Subject) -> None:
        from .dialogs import Reader

        self.push_screen(Reader(self.reading, subject))

    async def change(self, work: Callable[[Store], Result]) -> Result:
        result, _ = await self._current.use(work)
        self._ask(anew=False)
        return result

    def say(self, message: str, style: str = "green") -> None:
        self._message = plain(message, style)
        self._show_bars()

    async def _act(self) -> None:
        from .actions import Actions

        # Enter is meant for what the query finds, and not for what an earlier one left on the screen.
        await self._listing.is_settled.wait()
        if entry := self.entries.chosen:
            await Actions(self, entry).offer()

    def _ask(self, *, anew: bool = True) -> None:
        if anew or self._listing.query != self.field.value:
            self._listing.start(self.field.value)
            self.say("")
        self._listing.is_settled.clear()
        self.run_worker(self._search, group="search", exclusive=True)  # pyright: ignore[reportArgumentType]

    async def _search(self) -> None:
        try:
            if await self._listing.search():
                # The list is painted first, since reading the preview would hold it up.
                self.entries.call_after_refresh(self._show_chosen)
        except (MwError, OSError) as error:
            # Half of a filter, as in `after:20`, is no reason to empty the list.
            self.say(describe(error), "yellow")
        else:
            self.screen_stack[0].set_class(not self.entries.entries, "-empty")
            self._show_bars()
        self._listing.is_settled.set()

    def _show_chosen(self) -> None:
        if entry := self.entries.chosen:
            return self.preview.show(self.subject_of(entry))
        from .pages import without_entries

        return self.preview.show(without_entries(self._listing, self.wording))

    def _show_bars(self) -> None:
        self._filter_bar.show(*upper_bar(self._listing, self.entries))
        self._footer.show(*lower_bar(self._listing, self.entries, self._message, is_demo=self.data.is_demo))

    async def _watch(self) -> None:
        seen, told = None, []
        await self._listing.is_settled.wait()
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            try:
                state, problems = await self._current.use(Store.state)
            except (MwError, OSError) as error:
                state, problems = seen, [describe(error)]
            if not self.is_running:
                return
            if problems != told:
                self.say("; ".join(told := problems), "yellow")
            if state != seen and self._listing.is_settled.is_set():
                seen = state
                self._ask(anew=False)
                for screen in self.screen_stack:
                    for preview in screen.query(Preview):
                        preview.follow()
