"""How notes and their like look on a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core.wording import harmless
from ...recall.display import Display
from ..call import Call

if TYPE_CHECKING:
    from ...knowledge.notes import Note
    from ...store.database import Store


def show_note(call: Call, store: "Store", note_id: int, as_json: bool) -> None:
    from ...knowledge import notes

    note = notes.note(store, note_id)
    if as_json:
        call.print_json(note)
    else:
        print_note(call, note)


def print_note(call: Call, note: "Note") -> None:
    display = Display(call.caller)
    state = f"{note.state} by n:{display.ref(note.superseded_by)}" if note.superseded_by else note.state
    facts = [
        f"n:{display.ref(note.id)}",
        note.kind,
        state,
        display.time(note.created_at),
        display.path(note.cwd),
    ]
    facts += [note.author_kind == "agent" and f"by {harmless(note.author_name or 'an agent')}"]
    facts += [note.owner and f"from {harmless(note.machine)}"]
    facts += [note.expires_at and f"until {display.time(note.expires_at)}"]
    facts += [
        note.run_id and f"c:{display.ref(note.run_id)}",
        note.session_id and f"s:{display.ref(note.session_id)}",
    ]
    call.print(display.paint(" · ".join(str(fact) for fact in facts if fact), "dim"))
    call.print(indented(note.text))
    # Whoever reviews an asset must see what an agent will be given.
    if note.kind == "asset":
        call.print(indented(f"Content: {note.details['content_ref']}"))
    if note.kind in ("asset", "skill") and note.details["payload"]:
        call.print(indented(note.details["payload"]))


def indented(text: str) -> str:
    """So that no line of a text can pass for one of ours."""
    return "  " + harmless(text, newline="\n  ")


def print_rows(call: Call, rows: Sequence[Sequence[str]], when_empty: str) -> None:
    """Aligned columns. The last is cut to fit the terminal."""
    if not rows:
        call.warn(when_empty)
    cells = [[harmless(cell) for cell in row[:-1]] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for start, row in zip(cells, rows, strict=True):
        line = "".join(f"{cell:<{width}}  " for cell, width in zip(start, widths, strict=True) if width)
        call.print((line + Display(call.caller).fit(row[-1], len(line))).rstrip())


def confirm(call: Call, value: object, line: str, as_json: bool) -> None:
    if as_json:
        call.print_json(value)
    else:
        call.print(line)
