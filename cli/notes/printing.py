"""How notes look on a terminal."""

from typing import TYPE_CHECKING

from ...core.wording import harmless
from ...recall.display import Display
from ..call import Call
from ..printing import indented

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
