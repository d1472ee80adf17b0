"""ZCode: `cli/db/db.sqlite`, with OpenCode's tables and one of requests."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import msgspec

from .databases import Database, Seen
from .opencode_tables import changed_sessions, session_headers
from .reader import DatabaseReader, epoch_ms, homes
from .records import Header, Record, Tally, Usage


class _Request(msgspec.Struct, gc=False):
    id: str | int
    session_id: str
    provider_id: str = ""
    model_id: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    started_at: float | str | None = None
    completed_at: float | str | None = None


class ZCode(DatabaseReader):
    engine = "zcode"
    patterns = ("db.sqlite",)

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        found = dict.fromkeys([f"{home}/.zcode", *homes(environment, "ZCODE_HOME")])
        return [f"{path}/cli/db" for path in found]

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        with Database(path, tally) as database:
            seen, requests = Seen(database, cursor), defaultdict(list)
            yield from changed_sessions(self.engine, database, seen)
            for request in database.structs("model_usage", _Request):
                requests[request.session_id].append(request)
            headers = session_headers(database)
            for name in seen.changed((("usage", name), found, name) for name, found in requests.items()):
                yield headers.get(name) or Header(name)
                yield from (usage for usage in map(_usage, requests[name]) if usage.total)
            yield seen.checkpoint()


def _usage(request: _Request) -> Usage:
    return Usage(
        key=f"{request.session_id} {request.id}",
        at=epoch_ms(request.started_at or request.completed_at),
        model=request.model_id,
        provider=request.provider_id,
        input=request.input_tokens,
        output=request.output_tokens,
        cache_read=request.cache_read_input_tokens,
        cache_write_5m=request.cache_creation_input_tokens,
        reasoning=request.reasoning_tokens,
    ).less_cache()
