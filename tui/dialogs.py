"""What opens over the browser: a menu, a question, and a document at full size."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from .field import Field
from .filters import Key, KeyBar
from .lanes import ReadingLane
from .preview import Jump, Preview, Subject
from .text import plain

_CLOSE = Binding("escape", "dismiss")


class Menu(ModalScreen[str]):
    """Returns the chosen letter. Enter alone takes the first."""

    BINDINGS: ClassVar[list[BindingType]] = [_CLOSE]

    def __init__(self, heading: str, subject: str, choices: dict[str, str]) -> None:
        super().__init__()
        self._heading, self._subject, self._choices, self._index = heading, subject, choices, 0

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static(plain(self._heading, "bold"))
            yield Static(plain(self._subject, "dim"), classes="subject")
            yield Static(self._rows(), id="choices")

    def on_key(self, event: events.Key) -> None:
        letters = list(self._choices)
        if event.key in ("up", "down"):
            self._index = (self._index + (1 if event.key == "down" else -1)) % len(letters)
            self.query_one("#choices", Static).update(self._rows())
        elif event.key != "escape":
            # Or it would go on to the screen below.
            event.stop()
            self._choose(letters[self._index] if event.key == "enter" else event.key.lower())

    def on_click(self, event: events.Click) -> None:
        if event.screen_offset in (region := self.query_one("#choices").region):
            self._choose(list(self._choices)[event.screen_y - region.y])

    def _choose(self, letter: str) -> None:
        if letter in self._choices and self.is_active:
            self.dismiss(letter)

    def _rows(self) -> Text:
        rows = []
        for index, (letter, label) in enumerate(self._choices.items()):
            bar, style = ("▌", "bold cyan") if index == self._index else (" ", "")
            rows.append(Text.assemble((bar, style), (f"{letter}  ", "bold"), (label, style)))
        return Text("\n").join(rows)


class Question(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [_CLOSE]

    def __init__(self, heading: str, remark: str, text: str) -> None:
        super().__init__()
        self._heading, self._remark, self._text = heading, remark, text

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static(plain(self._heading, "bold"))
            yield Static(plain(self._remark, "dim"), classes="subject")
            yield Field(self._text, "Enter saves it, Esc cancels")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self.is_active:
            self.dismiss(event.value.strip())


class Reader(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,enter", "dismiss"),
        Binding("up,k", "move(-1, 0)"),
        Binding("down,j", "move(1, 0)"),
        Binding("pageup,b", "move(0, -1)"),
        Binding("pagedown,space", "move(0, 1)"),
        Binding("home,g", "jump('start')"),
        Binding("end,G", "jump('end')"),
        Binding("n,ctrl+n", "jump('next')"),
        Binding("N,ctrl+p", "jump('previous')"),
    ]

    def __init__(self, lane: ReadingLane, subject: Subject) -> None:
        super().__init__()
        self.preview, self._subject = Preview(lane), subject

    def compose(self) -> ComposeResult:
        yield self.preview
        yield KeyBar()

    def on_mount(self) -> None:
        keys = [Key("Esc", "back", "screen.dismiss"), Key("↑↓ PgUp PgDn Home End", "scroll", "")]
        matches = [Key("n N", "next and previous match", "")] * bool(self._subject.words)
        self.query_one(KeyBar).show(keys + matches, Text())
        self.preview.show(self._subject)

    def action_move(self, rows: int, pages: int) -> None:
        self.preview.move(rows, pages=pages)

    def action_jump(self, where: Jump) -> None:
        self.preview.jump(where)
