"""The keys of the main screen, and the two bars that name them."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.screen import Screen

from .entries import Entries
from .filters import Key
from .listing import Listing
from .text import plain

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


class MainScreen(Screen):
    # Not the app's, which would hold in dialogs too.
    BINDINGS: ClassVar[list[BindingType]] = [Binding(key, f"app.{action}") for key, action in _KEYS.items()]


def upper_bar(listing: Listing, entries: Entries) -> tuple[list[Key], Text]:
    count = len(entries.entries)
    more = "+" * (count >= listing.limit and not listing.is_reviewing)
    place = Text(f"{entries.index + 1}/{count}{more}" if count else "", "dim")
    if listing.is_reviewing:
        return [Key("Review", "notes by agents, kept out of search until you approve them", "")], place
    return listing.filters.keys(), place


def lower_bar(listing: Listing, entries: Entries, message: Text, *, is_demo: bool) -> tuple[list[Key], Text]:
    chosen, is_reviewing = entries.chosen, listing.is_reviewing
    keys = [Key("DEMO", "made-up data", "")] if is_demo else []
    if chosen:
        keys.append(Key("Enter", "approve or reject" if is_reviewing else "act", "act"))
    keys.append(Key("F1", "help", "help"))
    if not is_reviewing:
        keys.append(Key("F2", f"review {listing.pending or ''}".strip(), "review", bool(listing.pending)))
    keys.append(Key("Esc", "back" if is_reviewing else "quit", "back"))
    loose = chosen and chosen.hit and chosen.hit.loose
    return keys, message or plain(f"loose match: {loose}" if loose else "", "dim")
