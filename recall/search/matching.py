"""How well one memory's text answers the terms."""

import math
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import NamedTuple

import msgspec

from ...store.sources import RUNS, source_of
from .memories import Error, Memory
from .terms import FILLERS, TOKEN, Place, Term, Text

# What a term is worth where it stands. An error line, and what a person wrote, are worth 1.
_IN_COMMAND, _IN_FAILED_OUTPUT, _IN_OUTPUT = 0.8, 0.6, 0.45
# Imported history has only commands, and very many. They come after runs that show what happened.
_IN_BARE_COMMAND = 0.25
_LATER_ERROR = 0.92
# The shares of similarity: where the terms are, how many are on one line, whether they are in a row,
# and how little else the text says.
_PLACED, _TOGETHER, _IN_A_ROW, _FOCUSED = 0.55, 0.2, 0.15, 0.1
_LEAST_WEIGHT = 1 / 3
_PLACES_COMPARED = 12
_TYPICAL_BYTES = 200


class Match(msgspec.Struct, kw_only=True):
    memory: Memory
    # From 0 to 1.
    similarity: float
    # The best place of each term that it holds, in whichever text.
    places: dict[Term, Place]
    reason: str
    # The errors that account for the match, the best first.
    errors: list[Error] = []
    # Whether every run with those errors would match.
    is_by_gist: bool = False
    # How it falls short of the query, if `places` is not by the query's terms and so cannot tell.
    shortfall: str | None = None

    @property
    def key(self) -> Hashable:
        """The same for repeats."""
        if conversation_id := self.memory.row.conversation_id:
            return "conversation", conversation_id
        if self.errors:
            return frozenset(error.fingerprint for error in self.errors)
        row = self.memory.row
        return row.memory_id if row.command is None or row.status == "running" else self.memory.likeness


class _InError(NamedTuple):
    worth: float
    error: Error
    places: dict[Term, Place]


class Matcher:
    def __init__(self, terms: list[Term], *, needs_all: bool) -> None:
        self.terms, self.needs_all = terms, needs_all
        self.in_a_row = Term(" ".join(term.text for term in terms)) if len(terms) > 1 else None
        self._total = sum(term.weight for term in terms)
        self._telling = [term for term in terms if not term.is_filler] or terms

    def is_enough(self, held: Iterable[Term], *, in_error: bool = False) -> bool:
        """Most of the words, by number and by weight. In an error line, half will do."""
        held = set(held)
        if self.needs_all or len(held) == len(self.terms):
            return len(held) == len(self.terms)
        telling = sum(term in held for term in self._telling)
        return (
            telling * 2 + (in_error and telling > 1) > len(self._telling)
            and sum(term.weight for term in held) >= _LEAST_WEIGHT * self._total
            and all(term in held for term in self.terms if term.quoted)
        )

    def match(self, memory: Memory) -> Match | None:
        if not self.terms:
            main = memory.errors[:1]
            return Match(memory=memory, similarity=1, places={}, reason="", errors=main, is_by_gist=True)
        if self.needs_all and not all(term.may_be_among(memory.texts) for term in self.terms):
            return None
        in_title, in_body, lines = self._places(memory.title), {}, {}
        lowered = memory.body.lowered
        for term in self.terms:
            for place in islice(term.places(memory.body), _PLACES_COMPARED):
                in_body.setdefault(term, place)
                lines.setdefault(lowered.rfind("\n", 0, place.start), {}).setdefault(term, place)
                if place.quality == 1 and not self.in_a_row:
                    break
        # An error line outlives output that retention has dropped, and may be in a passage that was not read.
        in_errors = [found for error in memory.errors if (found := self._in_error(error)).places]
        in_errors.sort(key=lambda found: -found.worth)
        best: dict[Term, Place] = {}
        for places in (*(found.places for found in in_errors), in_title, in_body):
            best |= {t: place for t, place in places.items() if t not in best or place[0] > best[t][0]}
        if not (self.is_enough(best) or any(self.is_enough(e.places, in_error=True) for e in in_errors)):
            return None

        is_written = source_of(memory.row.memory_id) is not RUNS
        output = _IN_FAILED_OUTPUT if memory.row.has_failed else _IN_OUTPUT
        command = _IN_BARE_COMMAND if memory.is_bare else _IN_COMMAND
        fields = [(in_title, 1 if is_written else command), (in_body, 1 if is_written else output)]
        fields += [(found.places, _LATER_ERROR if found.error.rank else 1) for found in in_errors]
        placed = sum(
            term.weight * max(places[term].quality * worth for places, worth in fields if term in places)
            for term in best
        )
        on_lines = (*(found.places for found in in_errors), *lines.values(), {})
        together = max(self._worth(in_title | places) for places in on_lines)
        in_a_row = len(best) == len(self.terms) and (
            not self.in_a_row or any(map(self.in_a_row.first_in, (memory.title, memory.body)))
        )
        similarity = _PLACED * placed / self._total + _TOGETHER * together + _IN_A_ROW * in_a_row
        similarity += _FOCUSED * self._focus(memory, in_errors, bool(in_body))

        where = (
            "an error line" if in_errors else "the text" if is_written else "the output" if in_body else ""
        )
        reason = f"{len(best)} of {len(self.terms)} words, at best in {where or 'the command'}"
        reason += ", in a row" if in_a_row and self.in_a_row else ""
        whole = [found for found in in_errors if found.places.keys() | in_title.keys() == best.keys()]
        # Words that the command has too say nothing about which error is meant.
        whole = (
            whole
            if best.keys() - in_title.keys() or (whole and whole[0].places.keys() == best.keys())
            else []
        )
        return Match(
            memory=memory,
            similarity=similarity,
            places=best,
            reason=reason,
            errors=[found.error for found in whole],
            is_by_gist=bool(whole)
            and all(each.form.text in whole[0].error.gist.lowered for each in best.values()),
        )

    def _places(self, text: Text) -> dict[Term, Place]:
        return {term: place for term in self.terms if (place := term.first_in(text))}

    def _worth(self, places: dict[Term, Place]) -> float:
        return sum(term.weight * place.quality for term, place in places.items()) / self._total

    def _in_error(self, error: Error) -> _InError:
        places = self._places(error.line)
        return _InError(self._worth(places), error, places)

    def _focus(self, memory: Memory, in_errors: list[_InError], is_in_body: bool) -> float:
        if in_errors:
            words = set(TOKEN.findall(in_errors[0].error.gist.lowered)) - FILLERS
            return 0.5 + 0.5 * min(1, len(in_errors[0].places) / max(len(words), 1))
        size = len(memory.body.lowered if is_in_body else memory.title.lowered)
        # In steps, so that texts of about one size are ordered by age.
        return 1 / (1 + int(math.log(1 + size / _TYPICAL_BYTES, 4)))
