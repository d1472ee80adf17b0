"""Combines the signals of a match into its score."""

import math
import time

from ...core.projects import project_name
from ...store.database import Store
from ...store.sources import NOTES, RUNS, source_of
from .matching import Match
from .records import Explanation, Feedback, Hit, Ranking, Scope, Signal

# Similarity decides. The others choose among memories that match about equally.
_WEIGHTS = {"similarity": 0.85, "recency": 0.03, "importance": 0.07, "reinforcement": 0.02, "task": 0.03}
_HALF_LIFE_DAYS = 14
_MANY_REPEATS = 30
_NUDGE, _LARGEST_NUDGE = 0.05, 0.15
_NET_FEEDBACK = (
    "SELECT total(iif(kind = 'helpful', 1, -1)) FROM feedback WHERE memory_id = ? AND undone_at IS NULL"
)


def explained(store: Store, match: Match, repeats: int, scope: Scope, ranking: Ranking) -> Explanation:
    row = match.memory.row
    days = max(0, time.time() - row.created_at / 1000) / 86_400
    signals: dict[str, tuple[float, str]] = {
        "recency": (0.5 ** (days / _HALF_LIFE_DAYS), f"{days:.0f} days old")
    }
    # With no words to match, the newest comes first.
    if match.reason:
        signals = {"similarity": (match.similarity, match.reason), **signals}
        signals["importance"] = _importance(store, match)
        seen = "seen once" if repeats == 1 else f"seen {repeats} times"
        signals["reinforcement"] = (min(1, math.log(1 + repeats, 1 + _MANY_REPEATS)), seen)
        pairs = [(scope.project and project_name(scope.project), row.project), (scope.machine, row.machine)]
        fits = [given.lower() == (own or "").lower() for given, own in pairs if given]
        if fits:
            signals["task"] = (sum(fits) / len(fits), "the project and machine that were asked for")
    total = sum(_WEIGHTS[name] for name in signals)

    def signal(name: str, value: float, reason: str) -> Signal:
        weight, clamped = _WEIGHTS[name], min(max(value, 0.01), 0.99)
        term = weight * math.log(clamped / (1 - clamped)) if ranking == "bayesian" else weight * value / total
        return Signal(name, round(value, 4), weight, round(term, 4), reason)

    return Explanation(ranking, [signal(name, value, reason) for name, (value, reason) in signals.items()])


def score(explanation: Explanation) -> float:
    total = sum(signal.contribution for signal in explanation.signals)
    return round(1 / (1 + math.exp(-total)) if explanation.ranking == "bayesian" else total, 3)


def by_feedback(store: Store, hits: list[Hit]) -> list[Hit]:
    """The same hits with the same scores. Ties keep their order."""
    nudges = {}
    for hit in hits:
        net = int(store.value(_NET_FEEDBACK, hit.id))
        nudges[hit.id] = round(min(max(net * _NUDGE, -_LARGEST_NUDGE), _LARGEST_NUDGE), 2)
        hit.feedback = Feedback(net, nudges[hit.id])
    return sorted(hits, key=lambda hit: -round(hit.score + nudges[hit.id], 3))


def _importance(store: Store, match: Match) -> tuple[float, str]:
    row = match.memory.row
    source = source_of(row.memory_id)
    if source is not RUNS:
        return 0.95 if source is NOTES else 0.5, f"a {source.name}"
    if not row.has_failed:
        return 0.4, "a command"
    went_away = "SELECT 1 FROM failures WHERE run_id = ? AND outcome IN ('passed', 'moved on')"
    if store.row(went_away, row.memory_id - source.first_id):
        return 0.7, "a failure that then went away"
    return 0.65, "a failure"
