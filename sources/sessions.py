"""Conversations in the plain forms that other programs hand over: a session's JSON, and a turn's line."""

import re
from typing import Any, cast

import msgspec

from .damage import decoded
from .reader import epoch_ms
from .records import Header, Role, Tally, Turn

_MOST_MESSAGES = 100_000
_ROLES = ("system", "user", "assistant", "tool")
DIRECTIONS: dict[str, Role] = {"user": "user", "agent": "assistant", "system": "system"}


class _Message(msgspec.Struct):
    role: str
    content: str
    at: float | str | None = None
    name: str | None = None
    tool_call_id: str | None = None


class _Session(msgspec.Struct):
    session_id: str | int
    messages: list[_Message]
    agent_id: str | None = None
    provider: str | None = None
    started_at: float | str | None = None
    cwd: str | None = None
    title: str | None = None


class _Line(msgspec.Struct):
    direction: str
    text: str
    verdict: str | None = None
    group: int | None = None


def session_in(content: bytes, now: int, tally: Tally) -> tuple[str, Header, list[Turn]]:
    """Its provider, header and turns. Raises ValueError, with a sentence for the user."""
    session = _parsed(content, _Session, tally)
    if not (session_id := str(session.session_id).strip()):
        raise ValueError("session_id is blank")
    if not 0 < len(session.messages) <= _MOST_MESSAGES:
        raise ValueError(f"a session has from 1 to {_MOST_MESSAGES} messages")
    times = [_time(message.at, f"message {n}") for n, message in enumerate(session.messages, 1)]
    at = _time(session.started_at, "started_at") or next(filter(None, times), now)
    turns, latest = [], 0
    for number, (message, stated) in enumerate(zip(session.messages, times, strict=True), 1):
        if (role := message.role.strip().lower()) not in _ROLES:
            raise ValueError(f"message {number} has the role {role[:20]!r}, not one of {', '.join(_ROLES)}")
        if not message.content.strip():
            raise ValueError(f"message {number} is blank")
        if stated and stated < latest:
            raise ValueError(f"message {number} is dated before an earlier one")
        at, latest = stated or at, stated or latest
        named = {"name": message.name, "tool_call_id": message.tool_call_id}
        details: dict[str, str | int] = {name: value for name, value in named.items() if value}
        tool = (message.name or "") if role == "tool" else ""
        turns.append(Turn(str(number), cast(Role, role), message.content, at, tool, details=details))
    provider = session.provider or session.agent_id or ""
    return provider, Header(session_id, session.cwd or "", session.title or ""), turns


def engine_of(provider: str) -> str:
    return re.sub(r"[^\w.-]+", "-", provider.strip().lower())[:40] or "imported"


def turn_in(line: bytes) -> Turn:
    """Raises ValueError, with a sentence that quotes none of the line."""
    given = _parsed(line, _Line, Tally())
    if not (role := DIRECTIONS.get(given.direction.strip().lower())):
        raise ValueError("direction must be user, agent or system")
    named = {"verdict": given.verdict, "group": given.group}
    return Turn(
        "", role, given.text, details={name: value for name, value in named.items() if value is not None}
    )


def _parsed(content: bytes, kind: type[Any], tally: Tally) -> Any:
    try:
        return decoded(content, kind, tally)
    except msgspec.ValidationError:
        raise
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {error}") from error


def _time(given: float | str | None, place: str) -> int | None:
    if given is None:
        return None
    # A small number is milliseconds too. One of ten digits is seconds, or it would be early in 1970.
    found = max(1, round(given)) if not isinstance(given, str) and 0 <= given < 1e9 else epoch_ms(given)
    if found is None:
        raise ValueError(f"the time of {place} is neither milliseconds since 1970 nor ISO 8601")
    return found
