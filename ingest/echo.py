"""Tells a repeated bash command from a hidden one.

With `HISTCONTROL=ignoreboth` neither enters the history, so bash reports the previous entry for
both. Only the line on screen shows which it was. In doubt, the command counts as hidden.
"""

from ..core import styled


def echoed_text(prompt: bytes, typing: bytes, size: tuple[int, int]) -> str:
    """What stood on screen after `prompt` once `typing` had been echoed."""
    from .emulator import Emulator  # slow to load

    with Emulator(*size) as emulator:
        emulator.feed(prompt)
        column, row = emulator.cursor
        if emulator.wrap_is_pending:
            emulator.feed(b" ")
            column, row = 0, emulator.cursor[1]
        row -= emulator.first_row
        emulator.feed(typing)
        first_row = min(max(row + emulator.first_row, emulator.first_row), emulator.rows - 1)
        return styled.plain(emulator.text(first_row, column=column)).decode()


def is_repeat(entry: str, prompt: bytes, typing: bytes, nth: int, size: tuple[int, int]) -> bool:
    """`typing` is what was echoed after the prompt; `nth` counts the commands run from it so far."""
    echoed = echoed_text(prompt, typing, size)
    lines = [line for line in echoed.split("\n") if line.strip()]
    if not lines or lines[0].startswith(" "):
        return False
    wanted = _squeezed(entry)
    if nth:
        pasted = [_squeezed(line) for line in lines[nth - 1 : nth + 1]]
        return pasted == [wanted, wanted] and not any(line.startswith(" ") for line in lines)
    # After `!!` or `^a^b`, bash prints the line that it made of it.
    if len(lines) > 1 and ("!" in lines[0] or lines[0].startswith("^")) and _squeezed(*lines[1:]) == wanted:
        return True
    # A command of several lines was echoed with `> ` before each, and is joined with `;` in the history.
    lines = [line.removeprefix("> ") for line in lines]
    return any(_squeezed(*lines[:count]) == wanted for count in range(1, min(len(lines), 200) + 1))


def _squeezed(*lines: str) -> str:
    return "".join("".join(lines).replace(";", "").split())
