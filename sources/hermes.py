"""Hermes: the running totals of tokens in `state.db`. Its messages are not read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import msgspec

from .databases import FOREIGN, Database, Seen
from .reader import DatabaseReader, epoch_ms, homes
from .records import Header, Record, Tally, Usage

_Time = float | str | None


class _Totals(msgspec.Struct, kw_only=True, gc=False):
    model: str = ""
    billing_provider: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    estimated_cost_usd: float = 0
    actual_cost_usd: float = 0

    @property
    def counts(self) -> list[int]:
        cache = self.cache_read_tokens, self.cache_write_tokens
        return [self.input_tokens, self.output_tokens, *cache, self.reasoning_tokens]

    @property
    def cost(self) -> float:
        return self.actual_cost_usd or self.estimated_cost_usd


class _Session(_Totals):
    id: str
    cwd: str = ""
    git_repo_root: str = ""
    started_at: _Time = None
    ended_at: _Time = None


class _Share(_Totals):
    session_id: str
    # Names a side job, such as making a title, which the session's totals leave out.
    task: str = ""
    last_seen: _Time = None


class Hermes(DatabaseReader):
    engine = "hermes"
    patterns = ("state.db", "profiles/*/state.db")

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        state = environment.get("XDG_STATE_HOME") or f"{home}/.local/state"
        named = (*homes(environment, "HERMES_HOME"), *homes(environment, "HERMES_STATE_DIR"))
        usual = dict.fromkeys([f"{home}/.hermes", f"{state}/hermes", *named])
        return homes(environment, "HERMES_PROFILE_ROOTS", *usual)

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        with Database(path, tally) as database:
            if not {"id", "input_tokens"} <= database.columns("sessions"):
                tally[FOREIGN] += 1
                return
            seen, shares = Seen(database, cursor), defaultdict(list)
            # Shares first: totals that are read later can only be ahead of them.
            for share in database.structs("session_model_usage", _Share):
                shares[share.session_id].append(share)
            sessions = database.structs("sessions", _Session)
            for session in seen.changed((row.id, (row, shares[row.id]), row) for row in sessions):
                if found := [usage for usage in _usages(session, shares[session.id]) if usage.total]:
                    yield Header(session.id, session.cwd or session.git_repo_root)
                    yield from found
            yield seen.checkpoint()


def _usages(session: _Session, shares: list[_Share]) -> list[Usage]:
    """One for each model, so that a key stays the same when a newer Hermes breaks the totals down."""
    times = (session.started_at, session.ended_at, *(share.last_seen for share in shares))
    at, found = max(filter(None, map(epoch_ms, times)), default=None), {}

    def add(row: _Totals, task: str, counts: list[int], cost: float) -> None:
        key = f"{session.id} {row.model} {task}"
        usage = found.setdefault(key, Usage(key=key, at=at, model=row.model, provider=row.billing_provider))
        usage.input += counts[0]
        usage.output += counts[1]
        usage.cache_read += counts[2]
        usage.cache_write_5m += counts[3]
        usage.reasoning += counts[4]
        usage.cost = (usage.cost or 0) + cost or None

    left, cost_left = session.counts, session.cost
    for share in shares:
        counts, cost = share.counts, share.cost
        if not share.task:
            counts, cost = list(map(min, counts, left)), min(cost, cost_left)
            left, cost_left = [had - taken for had, taken in zip(left, counts, strict=True)], cost_left - cost
        add(share, share.task, counts, cost)
    add(session, "", left, cost_left)
    return list(found.values())
