"""Agents' tokens, and what they cost."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, time, tzinfo
from functools import cache
from itertools import chain, starmap
from math import fsum
from operator import add
from typing import Any, Literal, NamedTuple

import msgspec

from ..core.projects import project_name
from ..store.database import LISTED, Store, listed
from . import prices
from .prices import DAY_MS

Grouping = Literal["day", "model", "project", "source"]
_COUNTS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h", "reasoning")
_NAMES = {"day": "NULL", "model": "nullif(model, '')", "project": "project", "source": "engine"}
# These record totals of a turn or a session, which must not be priced as one long prompt.
_TOTALLING = ("grok", "hermes")
_HOUR_MS = DAY_MS // 24


class Spending(msgspec.Struct):
    # The day, model, project or engine. None for the total, and for requests that have none.
    name: str | None
    requests: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    # A part of the output.
    reasoning: int = 0
    tokens: int = 0
    # In US dollars, without the unpriced requests. None if all of them are.
    cost: float | None = None
    # The part of the cost that the tools themselves recorded.
    recorded_cost: float = 0.0
    unpriced_requests: int = 0
    unpriced_tokens: int = 0
    unpriced_models: list[str] = []


class Report(msgspec.Struct):
    by: Grouping
    # Days in order, and the others dearest first.
    rows: list[Spending]
    total: Spending


class _Part(NamedTuple):
    """A row's requests of one model at one set of rates."""

    model: str
    requests: int
    counts: list[int]
    cost: float | None
    recorded: float


def usage(
    store: Store,
    by: Grouping = "day",
    *,
    zone: tzinfo | None = None,
    engines: Sequence[str] = (),
    project: str | None = None,
    since: int | None = None,
    until: int | None = None,
) -> Report:
    """From `since` to just before `until`."""
    filters = {
        "engine IN (SELECT value FROM json_each(?))": engines and msgspec.json.encode(engines).decode(),
        "project = ? COLLATE NOCASE": project and project_name(project),
        "first_at >= ?": since,
        "first_at < ?": until,
    }
    chosen = {clause: value for clause, value in filters.items() if value or value == 0}
    day_of = cache(lambda at: datetime.fromtimestamp(at / 1000, zone).date().isoformat())
    # All that a row has at one set of rates is added up first, which is quicker.
    sums: dict[tuple[Any, ...], list[float]] = defaultdict(lambda: [0] * (len(_COUNTS) + 2))
    alike = _alike(store, by, zone, chosen, [end for end in (since, until) if end is not None])
    for name, model, provider, tier, at, prompt, is_recorded, *amounts in alike:
        rates = None if is_recorded else prices.rates(model, provider, tier, at, prompt)
        key = day_of(at) if by == "day" else name, model, tier, is_recorded, rates
        sums[key] = list(map(add, sums[key], amounts))
    parts: dict[str | None, list[_Part]] = defaultdict(list)
    for (name, model, tier, is_recorded, rates), (recorded, *amounts) in sums.items():
        requests, *counts = map(int, amounts)
        cost = recorded if is_recorded else rates and rates.cost(requests, counts[:-1])
        label = f"{model or 'unnamed'} ({tier})" if tier else model or "unnamed"
        parts[name].append(_Part(label, requests, counts, cost, recorded))
    order = (lambda row: row.name) if by == "day" else lambda row: (-(row.cost or 0), -row.tokens)
    rows = sorted(starmap(_spending, parts.items()), key=order)
    return Report(by, rows, _spending(None, [*chain.from_iterable(parts.values())]))


def _alike(
    store: Store, by: Grouping, zone: tzinfo | None, filters: dict[str, Any], ends: list[int]
) -> list[Any]:
    """Sums of the requests that cannot differ in their rates or their day."""
    with store.reading():
        models = store.rows("SELECT DISTINCT model, provider FROM usage_sums")
        days = store.rows("SELECT DISTINCT hour / 24 FROM usage_sums")
        times = prices.changing_times(models) | {_midnight_in(day, zone) for (day,) in days}
        limits = prices.prompt_limits(models)
        # A conversation with a sum that lies across a division is read request by request.
        tests = [
            f"first_at % {DAY_MS} < {at} AND last_at % {DAY_MS} >= {at}" for at in times if at % _HOUR_MS
        ]
        tests += [f"first_at < {at} AND last_at >= {at}" for at in ends]
        tests += [f"least_prompt <= {limit} AND most_prompt > {limit}" for limit in limits]
        across = f"SELECT DISTINCT conversation_id FROM usage_sums WHERE {' OR '.join(tests) or 0}"
        divided = listed(each for (each,) in store.rows(across))
        return [
            row
            for source, among in (("usage_sums", "NOT "), ("usage_singly", ""))
            for row in store.rows(
                _summing(by, source, [f"conversation_id {among}{LISTED}", *filters], times, limits),
                *(divided, *filters.values()),
            )
        ]


def _midnight_in(utc_day: int, zone: tzinfo | None) -> int:
    """When in that day the zone's day begins."""
    day = datetime.fromtimestamp(((utc_day + 1) * DAY_MS - 1) / 1000, zone).date()
    return round(datetime.combine(day, time(), zone).timestamp() * 1000) % DAY_MS


def _summing(by: Grouping, source: str, filters: list[str], times: set[int], limits: set[int]) -> str:
    """It rounds each time of day down to one of `times`, and each prompt to just above one of `limits`."""
    starts = "".join(f" WHEN first_at % {DAY_MS} >= {at} THEN {at}" for at in sorted(times, reverse=True))
    sizes = "".join(f" WHEN most_prompt > {limit} THEN {limit + 1}" for limit in sorted(limits, reverse=True))
    return (
        f"SELECT {_NAMES[by]}, model, provider, tier,"
        f" first_at / {DAY_MS} * {DAY_MS} + CASE{starts} ELSE 0 END,"
        f" CASE WHEN engine IN {_TOTALLING} THEN 0{sizes} ELSE 0 END,"
        f" is_recorded, total(cost), total(requests), {', '.join(f'total({count})' for count in _COUNTS)}"
        f" FROM {source} CROSS JOIN conversations ON conversations.id = conversation_id"
        f" WHERE {' AND '.join(filters)} GROUP BY 5, 6, 7, 1, 2, 3, 4"
    )


def _spending(name: str | None, parts: list[_Part]) -> Spending:
    counts = [*map(sum, zip(*(part.counts for part in parts), strict=True))] or [0] * len(_COUNTS)
    costs = [part.cost for part in parts if part.cost is not None]
    unpriced = [part for part in parts if part.cost is None]
    return Spending(
        name,
        sum(part.requests for part in parts),
        **dict(zip(_COUNTS, counts, strict=True)),
        tokens=sum(counts[:-1]),
        # Rounded well below any price, to keep binary fractions out of the JSON.
        cost=round(fsum(costs), 12) if costs else None,
        recorded_cost=round(fsum(part.recorded for part in parts), 12),
        unpriced_requests=sum(part.requests for part in unpriced),
        unpriced_tokens=sum(sum(part.counts[:-1]) for part in unpriced),
        unpriced_models=sorted({part.model for part in unpriced}),
    )
