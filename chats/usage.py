"""Agents' tokens, and what they cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, time, tzinfo
from functools import cache
from operator import add
from typing import Any, Literal

import msgspec

from ..store.database import Store
from . import prices
from .prices import DAY_MS

Grouping = Literal["day", "model", "project", "source"]
_COUNTS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h", "reasoning")
_NAMES = {"day": "NULL", "model": "nullif(model, '')", "project": "project", "source": "engine"}
# These record totals of a turn or a session, which must not be priced as one long prompt.
_TOTALLING = ("grok", "hermes")
_SORTED_AT_ONCE = 20_000
_SINCE = "created_at >= ?"
_PROMPT = "input + cache_read + cache_write_5m + cache_write_1h"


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
        "project = ? COLLATE NOCASE": project and project.removeprefix("project:"),
        _SINCE: since,
        "created_at < ?": until,
    }
    chosen = {clause: value for clause, value in filters.items() if value or value == 0}
    day_of = cache(lambda at: datetime.fromtimestamp(at / 1000, zone).date().isoformat())
    # All that a row has at one set of rates is added up first, which is quicker.
    sums: dict[tuple[Any, ...], list[float]] = defaultdict(lambda: [0] * (len(_COUNTS) + 2))
    for name, model, provider, tier, at, prompt, is_recorded, *amounts in _alike(store, by, zone, chosen):
        rates = None if is_recorded else prices.rates(model, provider, tier, at, prompt)
        key = day_of(at) if by == "day" else name, model, tier, is_recorded, rates
        sums[key] = list(map(add, sums[key], amounts))
    rows, total = {}, Spending(None)
    for (name, model, tier, is_recorded, rates), (recorded, *amounts) in sums.items():
        requests, *counts = map(int, amounts)
        cost = recorded if is_recorded else rates and rates.cost(requests, counts[:-1])
        label = f"{model or 'unnamed'} ({tier})" if tier else model or "unnamed"
        for row in rows.setdefault(name, Spending(name)), total:
            _add(row, label, requests, counts, cost, recorded)
    order = (lambda row: row.name) if by == "day" else lambda row: (-(row.cost or 0), -row.tokens)
    return Report(by, sorted(rows.values(), key=order), total)


def _alike(store: Store, by: Grouping, zone: tzinfo | None, filters: dict[str, Any]) -> Iterator[Any]:
    """Sums of the requests that cannot differ in their rates or their day."""
    with store.reading():
        period, size = _period_and_size(store, zone, filters.get(_SINCE, 0))
        # Tools record a cost of 0 for a model that they have no price for.
        sql = (
            f"SELECT {_NAMES[by]}, model, provider, tier, {period}, {size},"
            " cost > 0 IS TRUE, total(max(cost, 0)), count(*),"
            f" {', '.join(f'total({count})' for count in _COUNTS)}"
            " FROM usage CROSS JOIN conversations ON conversations.id = conversation_id"
            f" WHERE usage.id BETWEEN ? AND ? AND ({_PROMPT} + output > 0 OR cost > 0)"
            f"{''.join(f' AND {clause}' for clause in filters)}"
            " GROUP BY 5, 6, 7, 1, 2, 3, 4"
        )
        for first in range(0, (store.value("SELECT max(id) FROM usage") or 0) + 1, _SORTED_AT_ONCE):
            yield from store.rows(sql, first, first + _SORTED_AT_ONCE - 1, *filters.values())


def _period_and_size(store: Store, zone: tzinfo | None, since: int) -> tuple[str, str]:
    """SQL that rounds a request's time and its prompt's size down as far as its rates and day allow."""
    used = store.rows(
        f"SELECT DISTINCT created_at / {DAY_MS}, model, provider FROM usage WHERE {_SINCE}", since
    )
    models = {(model, provider) for _, model, provider in used}
    days = {datetime.fromtimestamp(((day + 1) * DAY_MS - 1) / 1000, zone).date() for day, _, _ in used}
    midnights = {round(datetime.combine(day, time(), zone).timestamp() * 1000) % DAY_MS for day in days}
    times = sorted(prices.changing_times(models) | midnights, reverse=True)
    starts = "".join(f" WHEN created_at % {DAY_MS} >= {at} THEN {at}" for at in times)
    sizes = "".join(f" WHEN {_PROMPT} > {limit} THEN {limit + 1}" for limit in prices.prompt_limits(models))
    return (
        f"created_at / {DAY_MS} * {DAY_MS} + CASE{starts} ELSE 0 END",
        f"CASE WHEN engine IN {_TOTALLING} THEN 0{sizes} ELSE 0 END",
    )


def _add(
    row: Spending, model: str, requests: int, counts: list[int], cost: float | None, recorded: float
) -> None:
    for name, count in zip(_COUNTS, counts, strict=True):
        setattr(row, name, getattr(row, name) + count)
    tokens = sum(counts[:-1])
    row.requests += requests
    row.tokens += tokens
    if cost is None:
        row.unpriced_requests += requests
        row.unpriced_tokens += tokens
        row.unpriced_models = sorted({*row.unpriced_models, model})
    else:
        # Rounded well below any price, to keep binary fractions out of the JSON.
        row.cost = round((row.cost or 0) + cost, 12)
        row.recorded_cost = round(row.recorded_cost + recorded, 12)
