"""What opens over the browser: a menu, a question, and a document at full size."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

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
        self._heading, self._subject, self._choices = heading, subject, choices

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static(plain(self._heading, "bold"))
            yield Static(plain(self._subject, "dim"), classes="subject")
            yield OptionList(*(Text.assemble((f" {k}  ", "bold"), v) for k, v in self._choices.items()))

    def on_key(self, event: events.Key) -> None:
        if event.key.lower() in self._choices and self.is_active:
            event.stop()
            self.dismiss(event.key.lower())

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.is_active:
            self.dismiss(list(self._choices)[event.option_index])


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
