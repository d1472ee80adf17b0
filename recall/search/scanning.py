"""Searches that no index can answer. They read the store from the newest text back."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import re2

from ...core.errors import UsageError
from ...core.patterns import compile_pattern
from ...store import passages, texts
from ...store.database import Store
from ...store.index import Indexing
from . import memories
from .findings import Findings
from .matching import Matcher
from .memories import Row
from .scoping import Part
from .terms import Form, Place, Term, Text

# These tie a pattern to the ends of a text, and not of a line.
_AT_AN_END = re.compile(r"\\[Az]|\(\?[a-zA-Z]*-")


class Pattern(Term):
    """A regular expression, or a text that must match letter for letter."""

    def __init__(self, typed: str, *, is_regex: bool) -> None:
        super().__init__("-", quoted=True)
        self._is_anchored = is_regex and bool(_AT_AN_END.search(typed))
        try:
            self._pattern = compile_pattern(f"(?m){typed if is_regex else re2.escape(typed)}")
        except re2.error as error:
            reason = error.args[0].decode(errors="replace").replace("(?m)", "")
            raise UsageError(f"the pattern is not valid: {reason}") from error

    def may_be_in(self, plain: bytes) -> bool:
        return bool(self._pattern.search(plain))

    def may_be_in_any(self, pieces: list[bytes]) -> bool:
        if self._is_anchored:
            return any(self.may_be_in(piece.removesuffix(b"\n")) for piece in pieces if piece)
        return super().may_be_in_any(pieces)

    def may_be_among(self, texts: Iterable[Text]) -> bool:
        return True

    def places(self, text: Text) -> Iterator[Place]:
        encoded = text.original.encode()
        for found in self._pattern.finditer(encoded):
            start, matched = (
                len(encoded[: found.start()].decode(errors="replace")),
                found[0].decode(errors="replace"),
            )
            yield Place(1, start, start + len(matched), Form(matched))


def scan(store: Store, findings: Findings, part: Part, matcher: Matcher, room: int) -> bool:
    """Returns whether it stopped early."""
    source, enough = part.source, len(findings.groups) + room
    # Imported command history comes last.
    rows = chain.from_iterable(
        store.stream(
            "SELECT CAST(title AS BLOB), body, passages.id, memory_id FROM passages"
            f" {memories.joined(part)} CROSS JOIN texts ON texts.id = text_id WHERE +passages.id {side} 0"
            f" AND memory_id BETWEEN ? AND ? AND indexing != {Indexing.NEVER} ORDER BY memory_id DESC",
            *(*part.values, source.first_id, source.last_id),
        )
        for side in ("><" if passages.history_count(store) else ">")
    )
    holding: list[int] = []
    last_memory_id = 0
    for *_, passage_id, memory_id in texts.sifted(
        rows, lambda pieces: any(term.may_be_in_any(pieces) for term in matcher.terms)
    ):
        if memory_id != last_memory_id:
            holding, last_memory_id = [], memory_id
        holding.append(passage_id)
        row: Row | None = memories.row_in(store, part, memory_id)
        if row and findings.examine(part, matcher, row, holding) and len(findings.groups) >= enough:
            return True
    return False
