"""One line to type in."""

from textual import events
from textual.widgets import Input


class Field(Input):
    def __init__(self, value: str, placeholder: str) -> None:
        super().__init__(_printable(value), placeholder, select_on_focus=False, compact=True)
        # A blinking cursor is output, which a recorded shell would have to save without end.
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        self.replace(_printable(event.text.strip()), *self.selection)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
