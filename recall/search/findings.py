"""The matches found so far, with repeats gathered."""

from collections.abc import Hashable, Iterable

from ...store.database import Store
from ...store.facets import facet
from ...store.sources import SESSIONS
from . import memories
from .matching import Match, Matcher
from .memories import Row
from .scoping import Part

# After how many repeats the rest are left unread: where they are sure to match alike, where the words
# were in the runs' main error, and where they were in another.
_SURE_REPEATS, _LIKELY_REPEATS, _DOUBTFUL_REPEATS = 2, 4, 30
_TURNS_COMPARED = 3


class Group:
    """Repeats of one error, or of one command with one output. Or the parts of a session or conversation."""

    def __init__(self, part: Part, best: Match) -> None:
        self.part, self.best = part, best
        self.seen = self.unindexed = 0


class Findings:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.groups: dict[Hashable, Group] = {}
        self.group_of: dict[int, Group] = {}
        # The facets of documents that would only repeat a group.
        self.left_out: list[bytes] = []

    def examine(self, part: Part, matcher: Matcher, row: Row, passage_ids: Iterable[int]) -> Group | None:
        """Read a memory, and keep it if it matches."""
        if known := self.group_of.get(row.memory_id):
            return known
        match = matcher.match(memories.read(self._store, row, set(passage_ids)))
        return match and self.add(part, match)

    def has_conversation_of(self, row: Row) -> bool:
        return ("conversation", row.conversation_id) in self.groups

    def add(self, part: Part, match: Match) -> Group:
        row, is_session = match.memory.row, part.as_sessions or part.source is SESSIONS
        key = ("session", row.session_id) if is_session else match.key
        group = self.group_of[row.memory_id] = self.groups.setdefault(key, Group(part, match))
        group.seen += 1
        group.unindexed += not match.memory.is_indexed
        if _standing(match) > _standing(group.best):
            group.part, group.best = part, match
        if not is_session and (repeat := _repeat(match, group.seen)) and repeat not in self.left_out:
            self.left_out.append(repeat)
        return group


def _repeat(match: Match, seen: int) -> bytes | None:
    if conversation_id := match.memory.row.conversation_id:
        return facet("conversation", conversation_id) if seen >= _TURNS_COMPARED else None
    if not match.errors:
        return match.memory.likeness if seen >= _SURE_REPEATS else None
    enough = (
        _DOUBTFUL_REPEATS if match.errors[0].rank else _SURE_REPEATS if match.is_by_gist else _LIKELY_REPEATS
    )
    return facet("error", match.memory.row.main_error) if seen >= enough else None


def _standing(match: Match) -> tuple[float, int, int]:
    # Of the repeats of an error, the newest is shown, unless another matches clearly better.
    row = match.memory.row
    return round(match.similarity, 1), row.created_at, row.memory_id
