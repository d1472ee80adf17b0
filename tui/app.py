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
from .entries import Entries, Entry, entry_of_hit, entry_of_note
from .field import Field
from .filters import Filters, Key, KeyBar
from .lanes import CurrentLane, ReadingLane
from .preview import Jump, Preview, Subject
from .text import plain

Result = TypeVar("Result")
# More are asked for as the user nears the end of the list.
_FIRST_ENTRIES, _MOST_ENTRIES = 20, 2560
WATCH_SECONDS = 0.5
_KEYS = {
    "escape": "back",
    "f1": "help",
    "f2": "review",
    "up": "choose(-1)",
    "down": "choose(1)",
    "pageup": "scroll(0, -1)",
    "pagedown": "scroll(0, 1)",
    "shift+up": "scroll(-1, 0)",
    "shift+down": "scroll(1, 0)",
    "ctrl+n": "jump('next')",
    "ctrl+p": "jump('previous')",
    "tab": "filter('source')",
    "ctrl+f": "filter('failed')",
    "ctrl+o": "filter('place')",
    "ctrl+t": "filter('age')",
}
_PROMPT = "Search commands, output, notes and conversations"


class _Main(Screen):
    # Not the app's, which would hold in dialogs too.
    BINDINGS: ClassVar[list[BindingType]] = [Binding(key, f"app.{action}") for key, action in _KEYS.items()]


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
        self.reading, self._searching, self._current = ReadingLane(data), ReadingLane(data), CurrentLane(data)
        self._query, self.entries, self.preview = query, Entries(), Preview(self.reading)
        self._filter_bar, self._footer = KeyBar(), KeyBar()
        self._narrowing, self._is_reviewing, self._limit = Filters(), False, _FIRST_ENTRIES
        self._pending, self._message, self._project = 0, Text(), None
        # Arrow keys that came before the list that they were meant for.
        self._early_moves = 0
        # Whether the list answers the query, and whether that is another query than the last list's.
        self._is_settled, self._is_new = asyncio.Event(), True
        self._has_begun = False

    def get_default_screen(self) -> Screen:
        return _Main()

    def compose(self) -> ComposeResult:
        self.field = Field(self._query, _PROMPT)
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
        for lane in (self.reading, self._searching, self._current):
            lane.close()

    def on_input_changed(self) -> None:
        if self._has_begun and self.field.value != self._query:
            self._is_reviewing = False
            self._ask()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self.field:
            self.action_act()

    def on_entries_moved(self) -> None:
        self.say("")
        self._show_chosen()
        count = len(self.entries.entries)
        if self.entries.index >= count - 5 and self._limit <= count < _MOST_ENTRIES:
            self._limit *= 2
            self._ask(anew=False)

    def action_choose(self, down: int) -> None:
        # Of keys that arrive together, this one can overtake the news of the letters before it.
        self.on_input_changed()
        if self._is_new and not self._is_settled.is_set():
            self._early_moves += down
        else:
            self.entries.move(down)

    def action_scroll(self, rows: int, pages: int) -> None:
        self.preview.move(rows, pages=pages)

    def action_jump(self, where: Jump) -> None:
        self.preview.jump(where)

    def action_filter(self, name: str) -> None:
        if not self._narrowing.cwd and (chosen := self.entries.chosen) and chosen.hit:
            self._project = chosen.hit.project
        self._narrowing, self._is_reviewing = (
            self._narrowing.turned(name, self.caller.cwd, self._project),
            False,
        )
        self._ask()

    def action_review(self) -> None:
        self._is_reviewing = not self._is_reviewing
        self._ask()

    async def action_back(self) -> None:
        return self.action_review() if self._is_reviewing else self.exit()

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
        await self._is_settled.wait()
        if entry := self.entries.chosen:
            await Actions(self, entry).offer()

    def _ask(self, *, anew: bool = True) -> None:
        if anew or self._query != self.field.value:
            self._query = self.field.value
            self._limit, self._is_new, self._early_moves = _FIRST_ENTRIES, True, 0
            self.say("")
        self._is_settled.clear()
        self.run_worker(self._search, group="search", exclusive=True)  # pyright: ignore[reportArgumentType]

    async def _search(self) -> None:
        text, filters, limit, is_reviewing = (
            self._query,
            self._narrowing,
            self._limit,
            self._is_reviewing,
        )
        zone = zone_named(self.caller.zone, self.caller.utc_offset)

        def find(store: Store) -> tuple[list[Entry], int]:
            from ..knowledge import notes
            from ..recall.search.browsing import browse

            if is_reviewing:
                return (found := list(map(entry_of_note, notes.pending(store)))), len(found)
            hits = browse(store, text, filters.scope(), limit, zone)
            return list(map(entry_of_hit, hits)), notes.pending_count(store)

        try:
            found, self._pending = await self._searching.read(find)
        except (MwError, OSError) as error:
            # Half of a filter, as in `after:20`, is no reason to empty the list.
            self.say(describe(error), "yellow")
        else:
            self._fill(found)
        self._is_settled.set()

    def _fill(self, found: list[Entry]) -> None:
        before, refs, index = self.entries.chosen, [entry.ref for entry in found], self._early_moves
        if before and not self._is_new:
            index = refs.index(before.ref) if before.ref in refs else self.entries.index
        self.entries.fill(found, index)
        chosen = self.entries.chosen
        if self._is_new or (chosen and chosen.ref) != (before and before.ref):
            # The list is painted first, since reading the preview would hold it up.
            self.entries.call_after_refresh(self._show_chosen)
        self._is_new, self._early_moves = False, 0
        self.screen_stack[0].set_class(not found, "-empty")
        self._show_bars()

    def _show_chosen(self) -> None:
        if entry := self.entries.chosen:
            return self.preview.show(self.subject_of(entry))
        from .pages import remark, welcome

        if self._is_reviewing:
            subject = remark(
                "Nothing to review", "\nNotes that agents write wait here until you approve them."
            )
        elif self.field.value.strip() or self._narrowing != Filters():
            subject = remark("Nothing found", "\nTry fewer words, or take a filter off.")
        else:
            subject = welcome(self.wording)
        return self.preview.show(subject)

    def _show_bars(self) -> None:
        count, chosen = len(self.entries.entries), self.entries.chosen
        more = "+" * (count >= self._limit and not self._is_reviewing)
        place = Text(f"{self.entries.index + 1}/{count}{more}" if count else "", "dim")
        review = Key("F2", f"review {self._pending or ''}".strip(), "review", bool(self._pending))
        heading = [Key("Review", "notes by agents, kept out of search until you approve them", "")]
        self._filter_bar.show(heading if self._is_reviewing else self._narrowing.keys(), place)
        keys = [Key("Enter", "approve or reject" if self._is_reviewing else "act", "act")] * bool(count)
        keys += [Key("F1", "help", "help"), *[review] * (not self._is_reviewing)]
        keys = [Key("DEMO", "made-up data", "")] * self.data.is_demo + keys
        keys.append(Key("Esc", "back" if self._is_reviewing else "quit", "back"))
        loose = chosen and chosen.hit and chosen.hit.loose
        self._footer.show(keys, self._message or plain(f"loose match: {loose}" if loose else "", "dim"))

    async def _watch(self) -> None:
        seen, told = None, []
        await self._is_settled.wait()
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
            if state != seen and self._is_settled.is_set():
                seen = state
                self._ask(anew=False)
                for screen in self.screen_stack:
                    for preview in screen.query(Preview):
                        preview.follow()
