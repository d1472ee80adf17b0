"""What a search is given, and what it returns."""

from datetime import datetime
from typing import Literal

import msgspec

Mode = Literal["evidence", "lessons", "recipes", "failures"]
Ranking = Literal["default", "bayesian"]
# `words` falls back on loose matches, and `strict` does not. The last two take the query as one text.
Matching = Literal["words", "strict", "exact", "regex"]
Method = Literal["keyword", "semantic", "hybrid"]
Content = Literal["conversations", "memories", "all"]


class Scope(msgspec.Struct, frozen=True, kw_only=True):
    """Which memories are searched. One of `sources` and `agents` must fit, and every one of `tags`.

    With no `sources`, all are searched but agents' saved memories.
    """

    sources: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    mode: Mode | None = None
    # Only notes, and only of these kinds.
    kinds: tuple[str, ...] = ()
    # An absolute path. Directories below it count too.
    cwd: str | None = None
    project: str | None = None
    machine: str | None = None
    failed: bool = False
    # Milliseconds since 1970: from `after`, up to but not including `before`.
    after: int | None = None
    before: int | None = None


class Signal(msgspec.Struct, frozen=True):
    name: str
    value: float
    weight: float
    # Its share of the weighted mean, or its log-odds term.
    contribution: float
    reason: str


class Explanation(msgspec.Struct, frozen=True):
    ranking: Ranking
    signals: list[Signal]


class Feedback(msgspec.Struct, frozen=True):
    net: int
    nudge: float


class Hit(msgspec.Struct, kw_only=True):
    id: int
    ref: str
    source: str
    score: float
    snippet: str
    created_at: datetime
    command: str | None = None
    cwd: str | None = None
    exit_code: int | None = None
    status: str
    session_id: int | None = None
    agent: str | None = None
    project: str | None = None
    # Of a turn: its conversation's id in the tool that it came from, and who spoke.
    conversation: str | None = None
    role: str | None = None
    # The error line that matched.
    error: str | None = None
    # How many runs it stands for. Counting stops early when there are very many.
    count: int = 1
    count_is_partial: bool = False
    # How the match falls short of the query, if it does.
    loose: str | None = None
    # The query's words as this memory has them, in lower case.
    matched: list[str] = []
    explanation: Explanation | None = None
    feedback: Feedback | None = None
