"""Copilot CLI's requests. Its events and its OpenTelemetry spans tell of the same ones, under one key."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import msgspec

from . import records
from .jsonl import Translator
from .reader import epoch_ms
from .records import Header, Record, Tally, Usage

# By our name: the attributes that may hold it, after `gen_ai.`.
_ATTRIBUTES = {
    "model": ("response.model", "request.model"),
    "apiCallId": ("response.id",),
    "inputTokens": ("usage.input_tokens",),
    "outputTokens": ("usage.output_tokens",),
    "cacheReadTokens": ("usage.cache_read.input_tokens",),
    "cacheWriteTokens": ("usage.cache_write.input_tokens", "usage.cache_creation.input_tokens"),
    "reasoningTokens": ("usage.reasoning.output_tokens",),
}


class _Accounting(msgspec.Struct, rename="camel"):
    source_session_id: str = ""


class Request(msgspec.Struct, rename="camel"):
    model: str | None = None
    api_call_id: str | None = None
    # With both cache counts.
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    accounting: _Accounting | None = None

    def usage(self, session: str, fallback_key: str, at: int | None) -> Usage:
        # A fork names the session that made the request. Local servers use their ids again.
        session = (self.accounting and self.accounting.source_session_id) or session
        return Usage(
            key=f"{session} {self.api_call_id or fallback_key} {self.input_tokens or 0}",
            at=at,
            model=self.model or "",
            input=self.input_tokens or 0,
            output=self.output_tokens or 0,
            cache_read=self.cache_read_tokens or 0,
            cache_write_5m=self.cache_write_tokens or 0,
            reasoning=self.reasoning_tokens or 0,
        ).less_cache()


class Spans(Translator):
    def __init__(self, path: str, tally: Tally, cwd_of: Callable[[str], str]) -> None:
        super().__init__(path, tally)
        self._cwd_of = cache(cwd_of)

    def translate(self, line: bytes) -> Iterable[Record]:
        found = [record for span in _spans(msgspec.json.decode(line)) for record in self._counted(span)]
        if not found:
            self.tally[records.BOOKKEEPING] += 1
        return found

    def _counted(self, span: dict[str, Any]) -> Iterator[Record]:
        stated = _attributes(span["attributes"])
        if str(stated.get("gen_ai.operation.name") or span.get("name")).partition(" ")[0] != "chat":
            return
        fields = {
            ours: next(filter(None, (stated.get(f"gen_ai.{name}") for name in theirs)), None)
            for ours, theirs in _ATTRIBUTES.items()
        }
        session = str(stated.get("gen_ai.conversation.id") or "opentelemetry")
        name = f"{span.get('traceId')} {span['spanId']}" if "spanId" in span else f"{self.span}"
        usage = msgspec.convert(fields, Request, strict=False).usage(session, name, _start(span))
        if usage.total:
            yield from (Header(session, self._cwd_of(session)), usage)


def _spans(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and "attributes" in value and ("spanId" in value or "name" in value):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _spans(inner)


class _Attribute(msgspec.Struct):
    key: str
    value: dict[str, Any] = {}


def _attributes(stated: object) -> dict[str, Any]:
    if isinstance(stated, dict):
        return stated
    listed = msgspec.convert(stated, list[_Attribute])
    return {each.key: next(iter(each.value.values()), None) for each in listed}


def _start(span: dict[str, Any]) -> int | None:
    match span.get("startTimeUnixNano") or span.get("startTime"):
        case [int(seconds), int(nanoseconds)]:
            return epoch_ms(seconds * 1000 + nanoseconds // 10**6)
        case str(time) | int(time):
            return epoch_ms(int(time) // 10**6 if str(time).isdecimal() else time)
        case _:
            return None
