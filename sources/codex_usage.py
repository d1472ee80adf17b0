"""Codex's token counters, which are running totals that it repeats, resets and copies into forks."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import astuple

from .records import Usage

# A fork's copy of its parent is written in one burst, with the old times or new ones.
_BURST_MS = 1000


class _Counts(msgspec.Struct):
    # With what the cache gave or took.
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0
    reasoning_output_tokens: int = 0


class TokenInfo(msgspec.Struct):
    total_token_usage: _Counts | None = None
    last_token_usage: _Counts | None = None


class Meter:
    def __init__(self) -> None:
        self.model = self.provider = self.tier = ""
        # Set if the file may begin with a copy that nothing marks.
        self.forked_at: int | None = None
        self._total: _Counts | None = None

    def usage(self, thread: str, info: TokenInfo, at: int | None, is_copy: bool) -> Iterator[Usage]:
        total, last, before = info.total_token_usage, info.last_token_usage, self._total
        self._total = total or before
        if is_copy or (self.forked_at and at and at < self.forked_at + _BURST_MS):
            return
        spent = last or total
        if total and before:
            rise = [now - then for now, then in zip(astuple(total), astuple(before), strict=True)]
            if min(rise) >= 0:
                spent = _Counts(*map(min, rise, astuple(last) if last else rise))
        if spent is None or not (spent.input_tokens or spent.output_tokens):
            return
        cached = min(spent.cached_input_tokens, spent.input_tokens)
        written = min(spent.cache_write_input_tokens, spent.input_tokens - cached)
        yield Usage(
            key=f"{thread} {astuple(total) if total else (at, astuple(spent))}",
            at=at,
            model=self.model,
            provider=self.provider,
            tier=self.tier,
            input=spent.input_tokens - cached - written,
            output=spent.output_tokens,
            cache_read=cached,
            cache_write_5m=written,
            reasoning=spent.reasoning_output_tokens,
        )
