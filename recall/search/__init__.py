"""Finding memories by their words.

The indexes name candidates. The text itself then confirms each, scores it and gives the snippet, which
keeps punctuation literal and finds a passage whether or not it has been indexed yet.
"""

from .notes import notes_holding
from .records import Hit, Scope
from .scoping import sources_of
from .searching import explain, search

__all__ = ["Hit", "Scope", "explain", "notes_holding", "search", "sources_of"]
