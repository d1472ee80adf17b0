"""List prices, from the catalogue that is bundled with genai-prices. Nothing is fetched."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from operator import mul

from genai_prices import Usage, types
from genai_prices.data_snapshot import get_snapshot

DAY_MS = 86_400_000

# The library's counts nest: input holds the cache's, and writes hold those for an hour.
_ONE_TOKEN = (
    Usage(input_tokens=1),
    Usage(output_tokens=1),
    Usage(input_tokens=1, cache_read_tokens=1),
    Usage(input_tokens=1, cache_write_tokens=1, cache_write_5m_tokens=1),
    Usage(input_tokens=1, cache_write_tokens=1, cache_write_1h_tokens=1),
)
_USUAL_TIERS = ("", "auto", "default", "standard")
_ON_THIS_MACHINE = re.compile(r"ollama|lm-?studio|llama[.-]?cpp|vllm|local")
_HOST = re.compile(r".*/|(?:[a-z-]+\.)?(?:anthropic|openai)\.")
_RELEASE = re.compile(
    r"(?:[-@]20\d\d-?\d\d-?\d\d|-v\d:\d|(?<=\d)-v1|-latest|-thinking|-(?:preview|exp)(?:-\d\d-\d\d(?:\d\d)?)?)+$"
)


class Rates:
    """What a model cost at some time, for prompts of some size. Asking the library each time is slow."""

    def __init__(self, prices: types.ModelPrice, prompt: int) -> None:
        settled = types.ModelPrice(**{name: _for_prompt(each, prompt) for name, each in vars(prices).items()})
        self._fee, *singles = (settled.calc_price(each)["total_price"] for each in (Usage(), *_ONE_TOKEN))
        self._per_token = [single - self._fee for single in singles]

    def cost(self, requests: int, counts: list[int]) -> float:
        """The counts are of input, output, cache reads, and cache writes for five minutes and an hour."""
        return float(self._fee * requests + sum(map(mul, self._per_token, counts)))


@lru_cache(8192)
def rates(model: str, provider: str, tier: str, at: int, prompt: int) -> Rates | None:
    """None if the catalogue does not have this very model, or this service tier at that time."""
    tariff = _tariff(model, provider, tier)
    return tariff and tariff.rates(at, prompt)


def prompt_limits(models: Iterable[tuple[str, str]]) -> set[int]:
    """The sizes of a prompt above which a price of these models and providers changes."""
    tables = (table for model in _listed(models) for table in _tables(model))
    prices = (price for table in tables for price in vars(table).values())
    tiered = (price for price in prices if isinstance(price, types.TieredPrices))
    return {tier.start for price in tiered for tier in price.tiers}


def changing_times(models: Iterable[tuple[str, str]]) -> set[int]:
    """The times of a UTC day, in milliseconds, at which a price of theirs may change."""
    lists = (each for model in _listed(models) for each in (model.prices, model.price_variants))
    rules = (entry.constraint for each in lists if isinstance(each, list) for entry in each)
    daily = (rule for rule in rules if isinstance(rule, types.TimeOfDateConstraint))
    times = (each for rule in daily for each in (rule.start_time, rule.end_time))
    moments = (datetime.combine(date(1970, 1, 2), each, each.tzinfo or UTC) for each in times)
    return {0, *(round(moment.timestamp() * 1000) % DAY_MS for moment in moments)}


def _listed(models: Iterable[tuple[str, str]]) -> Iterator[types.ModelInfo]:
    return (tariff.model for model, provider in models if (tariff := _tariff(model, provider, "")))


class _Tariff:
    def __init__(self, model: types.ModelInfo, tier: str) -> None:
        self.model, self._known = model, {}
        self._context = None if tier in _USUAL_TIERS else {"speed": tier, "service_tier": tier}

    def rates(self, at: int, prompt: int) -> Rates | None:
        moment = datetime.fromtimestamp(at / 1000, UTC)
        prices = usual = self.model.get_prices(moment)
        if self._context:
            prices = self.model.get_prices(moment, self._context)
            # The library falls back to the usual prices.
            if vars(prices) == vars(usual):
                return None
        key = prompt, *map(id, vars(prices).values())
        if key not in self._known:
            self._known[key] = Rates(prices, prompt)
        return self._known[key]


@lru_cache(1024)
def _tariff(model: str, provider: str, tier: str) -> _Tariff | None:
    name = model.strip().lower().removesuffix("[1m]")
    if _ON_THIS_MACHINE.match(provider.lower()):
        return None
    # The host's own price if it is listed, or else the maker's.
    host = provider or ("aws" if "anthropic." in name else None)
    for asked, seller in (name, host), (_HOST.sub("", name), None):
        with suppress(LookupError):
            found = get_snapshot().find_provider_model(asked, None, seller, None)[1]
            if _stem(name) in map(_stem, (found.id, *_names(found.match))):
                return _Tariff(found, tier.lower())
    return None


def _stem(name: str) -> str:
    """The catalogue matches by prefix, which would take claude-opus-4-10 for claude-opus-4-1."""
    return _RELEASE.sub("", _HOST.sub("", name.lower())).replace(".", "-")


def _names(clause: object) -> Iterator[str]:
    for part in vars(clause).values():
        if isinstance(part, str):
            yield part
        else:
            yield from (name for inner in part for name in _names(inner))


def _tables(model: types.ModelInfo) -> list[types.ModelPrice]:
    usual = [each.prices for each in model.prices] if isinstance(model.prices, list) else [model.prices]
    return usual + [variant.prices for variant in model.price_variants or ()]


def _for_prompt(price: Decimal | types.TieredPrices | None, prompt: int) -> Decimal | None:
    if not isinstance(price, types.TieredPrices):
        return price
    return next((tier.price for tier in reversed(price.tiers) if prompt > tier.start), price.base)
