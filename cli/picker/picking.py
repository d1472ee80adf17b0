"""The picker from the key that opens it to the command that it hands to the shell."""

import _signal as signal  # pyright: ignore[reportMissingImports]
import os
import select

from ...core.colour import wants_colour
from ...core.paths import DataDir
from ...core.process import signal_pipe
from .asking import Asker
from .keys import is_waiting, read_key
from .screen import Screen
from .state import State
from .terminal import Terminal

_TYPING_PAUSE = 0.15


def pick(data: DataDir, caller: dict[str, object], *, below: bool) -> str:
    """The chosen command, or nothing."""
    # Not an argument, which other accounts could read.
    state, asker = State(os.environ.pop("MW_TYPED", "")), Asker(data, caller)
    terminal = Terminal(below=below)
    try:
        return _converse(terminal, state, asker)
    finally:
        terminal.close()
        asker.close()


def _converse(terminal: Terminal, state: State, asker: Asker) -> str:
    screen, keys = Screen(colour=wants_colour(on_terminal=True)), terminal.descriptor
    resized = signal_pipe(signal.SIGWINCH)

    def draw() -> None:
        terminal.measure()
        terminal.draw(*screen.lines(state, terminal.columns, terminal.height))

    draw()
    while True:
        # The full answer is dear, and would slow that to the next key. With rows to read, it can wait.
        pause = _TYPING_PAUSE if state.answered and state.rows and asker.is_current else 0
        if state.answered != "full" and not is_waiting(keys, pause):
            asker.answer(state, "full" if state.answered else "quick", keys if state.answered else None)
            draw()
            continue
        if resized in select.select([keys, resized], (), ())[0]:
            os.read(resized, 4096)
            draw()
            continue
        key, text = read_key(keys)
        if key == "cancel" or (key == "delete" and not state.query):
            return ""
        # Fast fingers are ahead of the rows, and must get what slow ones would.
        is_behind = (
            not state.answered or not asker.is_current or (not state.rows and state.answered != "full")
        )
        if is_behind and key in ("accept", "down", "page-down"):
            asker.answer(state, "full", None)
        if key == "accept":
            return state.rows[state.selected]["command"] if state.rows else state.query
        state.insert(text)
        state.press(key)
        if state.answered and not is_waiting(keys):
            draw()
