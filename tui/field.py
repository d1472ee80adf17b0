"""One line to type in."""

from textual import events
from textual.widgets import Input


class Field(Input):
    def __init__(self, value: str, placeholder: str) -> None:
        super().__init__(_printable(value), placeholder, select_on_focus=False, compact=True)
        # A blinking cursor is output, which a recorded shell would have to save without end.
        self.cursor_blink = False

    async def on_key(self, event: events.Key) -> None:
        # Textual runs bindings later than it inserts letters, which reorders keys that arrive together.
        bound = None if event.is_printable else self.screen.active_bindings.get(event.key)
        if bound and bound.node is self and await self.app.run_action(bound.binding.action, self):
            event.stop()

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        self.replace(_printable(event.text.strip()), *self.selection)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
