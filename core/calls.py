"""One shell command that a coding agent ran, as its hook or its transcript reports it."""

import re
from hashlib import sha256
from typing import NamedTuple

# Every hint for an agent starts so. Such lines are never stored, or we would learn from ourselves.
HINT_OPENING = "MemoryWhale: "
_OUR_HINT = re.compile(rf"(?m)^(?:<hook_context>)?{HINT_OPENING}.*(?:\n  \| .*)*\n?")


_ALIASES = {"claude-code": "claude", "codex-cli": "codex", "copilot-cli": "copilot", "gemini-cli": "gemini"}


class AgentCall(NamedTuple):
    agent: str
    command: str
    # Empty if unknown.
    cwd: str
    # Most clients give both streams as one text, which goes here.
    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None
    # Whether the client says that it failed, though it may give no code.
    failed: bool = False
    interrupted: bool = False
    duration_ms: int | None = None
    # The client's id for the call or, if it has none, whatever else tells it from a repeat of the command.
    call_id: str = ""
    session: str = ""
    notes: str = ""
    # The hook event, which some clients want named in the answer.
    event: str = ""
    # Set where the hook and the transcript give different ids. It is the same in both, and for a repeat.
    common_id: str = ""
    # The commands whose output this one prints from the client's own files. None for one that is unknown.
    relays: tuple["AgentCall | None", ...] = ()

    @property
    def key(self) -> bytes:
        """Without the session, since a fork copies calls. With the command, since some servers reuse ids."""
        return self._hashed(self.call_id)

    @property
    def common_key(self) -> bytes:
        """By this and their times, a hook's run and a transcript's find each other."""
        return self._hashed(self.common_id or self.call_id)

    def _hashed(self, call_id: str) -> bytes:
        return sha256(f"{self.agent}\0{call_id}\0{self.command}".encode(errors="replace")).digest()[:16]


def without_hints(text: str) -> str:
    return _OUR_HINT.sub("", text) if HINT_OPENING in text else text


def agent_named(name: str) -> str:
    """Our name for an agent that is given by its product's. Any other name stays as it is."""
    return _ALIASES.get(name.strip().lower(), name.strip())
