"""What may be kept of agents' history, and in what form."""

import os
import re
from collections.abc import Iterable
from functools import cache, lru_cache

from ..core import styled
from ..core.amounts import parse_age, parse_size
from ..core.calls import AgentCall, without_hints
from ..core.config import Mode
from ..core.paths import DataDir
from ..core.pauses import pauses
from ..core.queries import READERS
from ..core.records import now_ms
from ..ingest.attempts.roles import directory_of
from ..ingest.attempts.worktree import is_secret
from ..ingest.commandlines import simple_commands
from ..ingest.events import Settings
from ..ingest.exclusions import strictest
from ..ingest.policy import Policy, configured
from ..ingest.redaction.forgotten import without_text_to_forget
from ..ingest.screen import rendered
from .ignored import IgnoredFiles

# Each client has its own way of putting the server's name before a tool's.
_OUR_TOOL = re.compile(r"(?i)(?:mcp[_.:]+)?(?:mw|mw-mcp|memorywhale)[-_./:]")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n")) + b"\x7f"
_SEQUENCE = re.compile(
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])|\xc2[\x80-\x9f]|\r(?=\n)"
)
# What follows the file on a line that grep shows around a match.
_CONTEXT = re.compile(r"-\d+-.*")
# Text this far from what is kept cannot make a secret of it, so it is dropped before the redaction.
_MARGIN = 8 << 10


class Rules:
    """As they are when it is made. `is_current` tells whether they still hold."""

    def __init__(self, data: DataDir) -> None:
        self._data = data
        self.config, self._redactor = configured(data)
        self.policy = Policy(data, Settings(terminal=False))
        self.tool_cap = parse_size(self.config.index.tool_text)
        self._pauses = pauses(data)
        max_age = self.config.retention.max_age
        self.oldest = now_ms() - parse_age(max_age) if max_age else 0
        self.mode_in, self.repository_of = cache(self._mode_in), cache(self.policy.repository)
        self.field = lru_cache(1024)(self.policy.field)
        self._mode_anywhere = lru_cache(1024)(self._mode_of_command)
        self._ignored, self._hides_file = IgnoredFiles(), lru_cache(4096)(self._is_hidden)

    def is_current(self) -> bool:
        return configured(self._data)[1] is self._redactor and pauses(self._data) == self._pauses

    def was_paused(self, at: int) -> bool:
        return any(start <= at <= end for start, end in self._pauses)

    def project_of(self, cwd: str) -> str | None:
        repository = self.repository_of(cwd)
        return repository[1] if repository else None

    def hides_file(self, path: str, cwd: str) -> bool:
        return self._hides_file(path.replace("\0", ""), cwd.replace("\0", ""))

    def mode_for(self, command: str, cwd: str) -> Mode:
        """As `Policy.judge` has it, but a directory's rules are read only once."""
        return strictest(
            self.mode_in(cwd), self.mode_in(directory_of(command, cwd)), self._mode_anywhere(command)
        )

    def may_relay(self, makers: Iterable[AgentCall | None]) -> bool:
        """Whether these commands' output may be kept when another call fetches it."""
        return all(each and self.mode_for(each.command, each.cwd) == "full" for each in makers)

    def mode_at(self, path: str) -> Mode:
        """Of a file or a directory."""
        return self.mode_in(path if os.path.isdir(path) else os.path.dirname(path))

    def matches(self, output: str, cwd: str) -> str:
        """What a search of files printed, less the lines from secret ones."""
        lines = output.split("\n")
        starts = {line.partition(":")[0] for line in lines if ":" in line or _CONTEXT.search(line)}
        secret = {start for start in starts if _names_secret(start[:400].removeprefix(f"{cwd}/"))}
        return "\n".join(line for line in lines if line.partition(":")[0] not in secret) if secret else output

    def text(self, text: str, cap: int = 0) -> bytes:
        """Plain and redacted, without our hints, and within the cap."""
        cap = cap or self.policy.settings.field_cap
        text = without_hints(text)
        if "forget" in text:
            text = "\n".join(map(without_text_to_forget, text.split("\n")))
        raw = text.encode(errors="replace")
        if _has_controls(raw):
            raw = _SEQUENCE.sub(b"", raw).replace(b"\r", b"\n").translate(None, _CONTROLS)
        if len(raw) <= cap + 4 * _MARGIN:
            return styled.capped(self._redactor.field(raw), cap)
        reach = cap // 2 + _MARGIN
        head = styled.cut(self._redactor.field(raw[:reach]), cap // 2)[0]
        tail = self._redactor.field(raw[-reach:])
        tail = styled.cut(tail, max(0, len(tail) - cap // 2), round_up=True)[1]
        marker = styled.cut_marker(len(head) + len(tail), len(raw), at_line_start=head.endswith(b"\n"))
        return (head + marker + tail).decode(errors="ignore").encode()

    def output(self, text: str) -> bytes:
        """A command's, as it would have stood on a screen."""
        raw = without_hints(text).encode(errors="replace")
        shown = rendered(raw, self._redactor, piped=True) if _has_controls(raw) else self._redactor.field(raw)
        return styled.capped(shown, self.policy.settings.output_cap)

    def _is_hidden(self, path: str, cwd: str) -> bool:
        whole = os.path.normpath(os.path.join(cwd, path))
        inner = "" if whole == cwd else whole.removeprefix(f"{cwd}/")
        return (
            is_secret(f"{inner}/" if os.path.isdir(whole) else inner)
            or self.mode_at(whole) != "full"
            or (os.path.isabs(whole) and self._ignored.has(whole, cwd))
        )

    def _mode_of_command(self, command: str) -> Mode:
        """What our own queries print is a copy of other memories, which would outlive their removal."""
        asks_us = "mw" in command and any(
            words[0] == "mw" and words[1:2] and words[1] in READERS for words in simple_commands(command)
        )
        return strictest("commands-only" if asks_us else "full", self.policy.judge("", command).mode)

    def _mode_in(self, cwd: str) -> Mode:
        return self.policy.judge(cwd).mode


def is_our_tool(name: str) -> bool:
    return bool(_OUR_TOOL.match(name))


@lru_cache(4096)
def _names_secret(start: str) -> bool:
    name = _CONTEXT.sub("", start)
    return " " not in name and is_secret(name)


def _has_controls(text: bytes) -> bool:
    return len(text.translate(None, _CONTROLS)) < len(text) or b"\xc2\x9b" in text
