"""Conversations that are handed to us, rather than found in an agent's files."""

import msgspec

from ..core.errors import MwError
from ..core.records import now_ms
from ..core.uids import new_uid
from ..sources.records import Header, Record, Tally, Turn
from ..sources.sessions import engine_of, session_in
from ..store.database import Store
from .indexing import write
from .preparing import Preparer
from .rules import Rules

_LIVE_ENGINE = "delphin"


class Imported(msgspec.Struct):
    id: str
    source: str
    # How many were new.
    turns: int
    counts: dict[str, int]


def import_session(store: Store, content: bytes, cwd: str) -> Imported:
    """All of it is checked first. Importing it again adds only what is new."""
    now, tally = now_ms(), Tally()
    try:
        provider, header, turns = session_in(content, now, tally)
    except (ValueError, RecursionError) as error:
        raise MwError(str(error).replace("`$.", "`")) from error
    header.cwd = header.cwd or cwd
    # A secret is known by its spelling before, and a forgotten text may be the name after.
    masked = Rules(store.data).field
    engine = masked(engine_of(masked(provider)))
    added = _keep(store, engine, [header, *turns], tally)
    tally["turns that differed, replaced"] += added["changed turns"]
    return Imported(header.id, engine, added["turns"], dict(+tally))


def add_turns(store: Store, session: str, cwd: str, turns: list[Turn]) -> None:
    """For a program that reports a conversation as it goes. They get their keys and their time here."""
    stamped = [msgspec.structs.replace(turn, key=new_uid(), at=now_ms()) for turn in turns]
    _keep(store, _LIVE_ENGINE, [Header(session, cwd), *stamped], Tally())


def _keep(store: Store, engine: str, records: list[Record], tally: Tally) -> Tally:
    while True:
        rules, added, passed_over = Rules(store.data), Tally(), Tally()
        batches = list(Preparer(rules, engine, "", now_ms(), passed_over).batches(records))
        if write(store, rules, batches, added, passed_over):
            tally.update(passed_over)
            return added
