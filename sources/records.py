"""What readers translate agents' files into. Nothing here is redacted yet.

Times are milliseconds since 1970. None stands for the time of the record before, or else the file's.
"""

from collections import Counter
from typing import Literal

import msgspec

from ..core.calls import AgentCall

Role = Literal["user", "assistant", "tool", "reasoning", "system"]
Kind = Literal["main", "subagent", "fork", "review"]


class Header(msgspec.Struct):
    """The records that follow belong to this conversation. It may come again: empty fields then stay."""

    id: str
    # From here on. The first one is the conversation's.
    cwd: str = ""
    title: str = ""
    kind: Kind = "main"
    parent: str = ""


class Turn(msgspec.Struct):
    # Unique in the conversation. A later record with the same key replaces this one.
    key: str
    role: Role
    # For a tool, what it was given: see `reader.arguments_text`.
    text: str
    at: int | None = None
    tool: str = ""
    output: str = ""
    # The file that a tool read or wrote. A secret file's content is left out.
    path: str = ""
    details: dict[str, str | int] | None = None
    # The command in the background whose output the tool fetched. Its capture rules apply.
    output_of: AgentCall | None = None


class Shell(msgspec.Struct):
    """A command that ran. It becomes a run, and a turn that names the run."""

    key: str
    # Its agent, id and command must be those that the client's hook gives.
    call: AgentCall
    # When it began.
    at: int | None = None
    tool: str = "shell"


class Edit(msgspec.Struct):
    """A change to one file that took effect: a stretch of it before and after, or else a ready patch."""

    key: str
    path: str
    before: str = ""
    after: str = ""
    patch: str = ""
    at: int | None = None
    tool: str = "edit"


class Usage(msgspec.Struct, kw_only=True):
    """One request. The total is input, output and the three cache counts."""

    # Unique in the engine, across files. Of the records with one key, the largest counts.
    key: str
    at: int | None = None
    model: str = ""
    provider: str = ""
    # A service level with prices of its own, such as `fast`.
    tier: str = ""
    # Without what the cache gave or took.
    input: int = 0
    # With reasoning.
    output: int = 0
    cache_read: int = 0
    # Also writes of no stated lifetime.
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    reasoning: int = 0
    # In US dollars, if the tool recorded it.
    cost: float | None = None

    def less_cache(self) -> "Usage":
        """For an engine whose count of input includes what the cache gave and took."""
        return msgspec.structs.replace(self, input=max(0, self.input - self.cache_read - self.cache_write_5m))

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write_5m + self.cache_write_1h


class Document(msgspec.Struct):
    """A saved memory. It belongs to no conversation."""

    # Unique in the engine, and free of the home directory.
    key: str
    text: str
    cwd: str = ""


class Checkpoint(msgspec.Struct):
    """All before it may be committed. A read that is given `cursor` goes on from here, with a `Header`.

    The cursor is stored as it is, so it holds positions, ids and hashes, and never text.
    """

    cursor: bytes


Record = Header | Turn | Shell | Edit | Usage | Document | Checkpoint

# What was survived or passed over, by a plural that `mw index` prints.
Tally = Counter[str]
TORN = "torn last lines, left for later"
NUL_RUNS = "runs of NUL bytes, stepped over"
SURROGATES = "records with lone surrogates, repaired"
BAD_TEXT = "records with invalid UTF-8 or bare controls, repaired"
HUGE = "lines over 1 MB, read"
TOO_LARGE = "records over 64 MB, skipped"
DAMAGED = "damaged records, skipped"
MISSHAPEN = "records of an unexpected shape, skipped"
UNKNOWN = "records of unknown types, skipped"
BOOKKEEPING = "records that are not conversation"
FORKS = "forks"
COMPRESSED = "compressed files"
REWRITTEN = "rewritten files, read again"
UNFINISHED = "unfinished calls, left for later"
