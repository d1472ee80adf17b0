"""The browser's own texts."""

from ..recall.display import Display
from .documents import Page
from .filters import Filters
from .listing import Listing
from .preview import Subject

_HELP = {
    "Find": {
        "Type": 'Words, "a phrase", tag:NAME, agent:NAME, after:2026-01-31',
        "Tab": "Commands, sessions, notes, conversations, or everything",
        "Ctrl-F": "Only what failed",
        "Ctrl-O": "Only this directory, then only the chosen entry's project",
        "Ctrl-T": "Only the last hour, day, week or month",
    },
    "Read": {
        "↑ ↓": "Choose an entry",
        "PgUp PgDn": "Scroll the preview. Shift-↑ and Shift-↓ go line by line.",
        "Ctrl-N Ctrl-P": "The next and the previous match in the preview",
    },
    "Act": {
        "Enter": "View, copy, show the fix, replay, resume, remember, delete",
        "F2": "Review the notes that agents wrote",
        "Esc": "Go back, or quit",
    },
    "Signs": {
        "✓ ✗ ●": "A command that worked, failed, or is running",
        "≡ ◆ » ?": "A session, a note, a conversation, a note to review",
    },
}
_BEGINNINGS = {
    "mw setup": "Record every new terminal",
    "mw": "Record just this shell",
    "mw import": "Bring in your shell's history",
    "mw index": "Read your agents' conversations",
    "mw demo tui": "Try this browser on made-up data",
}


def help_page(display: Display) -> Subject:
    parts = (f"{display.paint(name, 'green')}\n{_table(display, rows)}" for name, rows in _HELP.items())
    return remark("Keys", "\n" + "\n\n".join(parts))


def welcome(display: Display) -> Subject:
    return remark(
        "Nothing is recorded yet", f"\nTo begin, quit with Esc and run:\n\n{_table(display, _BEGINNINGS)}"
    )


def remark(title: str, text: str) -> Subject:
    return Subject(lambda _: Page(title, text))


def _table(display: Display, rows: dict[str, str]) -> str:
    return "\n".join(f"  {display.paint(key.ljust(15), 'bold')}{text}" for key, text in rows.items())


def without_entries(listing: Listing, display: Display) -> Subject:
    if listing.is_reviewing:
        return remark("Nothing to review", "\nNotes that agents write wait here until you approve them.")
    if listing.query.strip() or listing.filters != Filters():
        return remark("Nothing found", "\nTry fewer words, or take a filter off.")
    return welcome(display)
