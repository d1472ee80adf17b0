"""Pi, whose format Oh My Pi and OpenClaw share. Every branch of its tree is read, in file order."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from ..core.calls import AgentCall
from .damage import decoded
from .dialogue import ABANDONED, NO_TEXT, Call, Dialogue
from .jsonl import read_lines
from .outputs import without_start
from .pi_shell import from_text
from .reader import Reader, epoch_ms, homes, whole_file
from .records import Edit, Header, Record, Shell, Tally, Turn, Usage

_BOOKKEEPING = {
    *("thinking_level_change", "label", "custom", "custom_message", "context_edit", "service_tier_change"),
    *("reset_boundary", "ttsr_injection", "credential_pin", "session_init", "mode_change"),
}
_INJECTED = ("system", "developer", "custom", "hookMessage", "fileMention")
_ADDED = "additions to a tool's result, skipped"
_HIDDEN = "commands that the user hid from the model, skipped"
_SKILL = re.compile(r'(?s)\A<skill name="([^"\n]+)" location="[^"\n]*">\n.*?\n</skill>\s*')
_ATTACHED_FILE = re.compile(r'(?ms)^<file name="([^"\n]+)">.*?(?:</file>$|\Z)')
_FILE_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+?)(?:\.jsonl)?")


class Pi(Reader):
    engine = "pi"
    patterns = ("*.jsonl", "*/*.jsonl")

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        agents = homes(environment, "PI_CODING_AGENT_DIR", f"{home}/.pi/agent")
        usual = [_sessions_of(agent, home) for agent in agents if not is_oh_my_pi(agent)]
        return homes(environment, "PI_CODING_AGENT_SESSION_DIR", *usual)

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        return read_lines(Session(self.engine, path, tally), cursor)


def is_oh_my_pi(agent: str) -> bool:
    """One variable moves both programs' directories, and a file must be read as one engine's."""
    has_its_files = any(os.path.exists(f"{agent}/{name}") for name in ("config.yml", "agent.db"))
    return has_its_files and not agent.endswith("/.pi/agent")


def id_in(path: str) -> str | None:
    named = _FILE_NAME.fullmatch(os.path.basename(path))
    return named and named[1]


class _Settings(msgspec.Struct, rename="camel"):
    session_dir: str = ""


def _sessions_of(agent: str, home: str) -> str:
    try:
        chosen = decoded(whole_file(f"{agent}/settings.json", Tally()), _Settings, Tally()).session_dir
    except (OSError, ValueError):
        chosen = ""
    chosen = home + chosen[1:] if chosen.startswith("~/") else chosen
    # A relative one lies in each project, where we cannot find it.
    return os.path.normpath(chosen) if os.path.isabs(chosen) else f"{agent}/sessions"


class _Block(msgspec.Struct):
    type: str = ""
    text: str = ""
    thinking: str = ""
    redacted: bool | None = None
    id: str = ""
    name: str = ""
    arguments: Any = None


class _Cost(msgspec.Struct):
    total: float | None = None


class _Counts(msgspec.Struct, rename="camel"):
    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    for_an_hour: int | None = msgspec.field(default=None, name="cacheWrite1h")
    reasoning: int | None = None
    cost: _Cost | None = None


class Entry(msgspec.Struct, rename="camel"):
    """A line, or the message in it."""

    type: str = ""
    id: str | None = None
    timestamp: str | float | None = None
    message: "Entry | None" = None
    cwd: str | None = None
    parent_session: str | None = None
    branched_from: str | None = None
    title: str | None = None
    name: str | None = None
    summary: str | None = None
    role: str = ""
    content: str | list[_Block] | None = None
    synthetic: bool | None = None
    provider: str | None = None
    model: str | None = None
    model_id: str | None = None
    response_id: str | None = None
    usage: _Counts | None = None
    tool_call_id: str = ""
    is_error: bool | None = None
    duration_ms: float | None = None
    details: Any = None
    command: str = ""
    output: str = ""
    exit_code: int | None = None
    cancelled: bool | None = None
    truncated: bool | None = None
    exclude_from_context: bool | None = None

    def detail(self, name: str, kind: Any) -> Any:
        value = self.details.get(name) if isinstance(self.details, dict) else None
        return value if isinstance(value, kind) else None


_entry = msgspec.json.Decoder(Entry).decode


class Session(Dialogue):
    def __init__(self, engine: str, path: str, tally: Tally) -> None:
        super().__init__(path, tally, Header(id_in(path) or os.path.basename(path).partition(".jsonl")[0]))
        self.engine, self._provider, self._model, self._title = engine, "", "", ""

    def ended(self, call: AgentCall, result: Entry, text: str) -> AgentCall | None:
        """None if the command never ran."""
        return from_text(call._replace(exit_code=None if call.failed else 0), text)

    def typed(self, text: str) -> str:
        """Without what the client added to a prompt."""
        return _ATTACHED_FILE.sub(r"@\1", _SKILL.sub(r"/skill:\1 ", text)).strip()

    def records(self, line: bytes) -> Iterable[Record]:
        entry = _entry(line)
        key, at = entry.id or str(self.span[0]), epoch_ms(entry.timestamp)
        if entry.type == "message" and entry.message:
            yield from self._said(entry.message, key, at or epoch_ms(entry.message.timestamp))
        elif entry.type == "session":
            self.describe("header", id=entry.id, cwd=entry.cwd, title=self._title or entry.title)
            if (parent := entry.parent_session or entry.branched_from) and self.header.kind != "subagent":
                self.describe("header", kind="fork", parent=id_in(parent) or parent)
        elif entry.type == "title":
            # It stands before the header.
            self._title = entry.title or ""
            self.keep("slot")
        elif entry.type in ("session_info", "title_change"):
            self.describe("title", title=entry.name or entry.title)
        elif entry.type == "model_change":
            provider, _, model = (entry.model or "").partition("/")
            self._provider, self._model = entry.provider or provider, entry.model_id or model
            self.keep("model")
        elif entry.type in ("compaction", "branch_summary"):
            self.tally.update([ABANDONED] if entry.type == "branch_summary" else [])
            yield Turn(key, "system", entry.summary or "", at)
        elif not entry.usage:
            self.pass_over(is_known=entry.type in _BOOKKEEPING)
        counted = entry.message or entry
        if counted.usage and (usage := self._usage(counted, counted.usage, key, at)).total:
            yield usage

    def _said(self, message: Entry, key: str, at: int | None) -> Iterator[Record]:
        content = message.content
        blocks = [_Block("text", content)] if isinstance(content, str) else content or []
        texts = [block.text for block in blocks if block.type == "text"]
        self.tally.update(NO_TEXT for block in blocks if block.type not in ("text", "thinking", "toolCall"))
        if message.role == "assistant":
            self.give_up()
            for number, block in enumerate(blocks):
                if block.type == "toolCall":
                    self.ask(block.id, block.name, block.arguments, at)
                elif text := not block.redacted and (block.text or block.thinking):
                    yield Turn(f"{key} {number}", "assistant" if block.text else "reasoning", text, at)
        elif message.role == "toolResult":
            if call := self.answer(message.tool_call_id):
                yield from self._answered(call, message, texts, key)
        elif message.role == "user" and not message.synthetic:
            yield Turn(key, "user", self.typed("\n".join(texts)), at)
        elif message.role == "bashExecution" and message.exclude_from_context:
            self.tally[_HIDDEN] += 1
        elif message.role == "bashExecution":
            output = without_start(message.output) if message.truncated else message.output
            own = AgentCall("terminal", message.command, self.header.cwd, output, exit_code=message.exit_code)
            own = own._replace(interrupted=bool(message.cancelled), session=self.header.id)
            yield Shell(key, own._replace(call_id=f"{key} {at}"), at, "bash")
        elif message.role in ("branchSummary", "compactionSummary"):
            yield Turn(key, "system", message.summary or "", at)
        else:
            self.pass_over(is_known=message.role in (*_INJECTED, "user"))

    def _answered(self, call: Call, result: Entry, texts: list[str], key: str) -> list[Record]:
        is_shell = call.tool in ("bash", "exec") and call.given("command")
        if texts[1:] and (is_shell or self.engine == "pi"):
            # Extensions, such as ours, add parts. The client's own tools give one.
            self.tally[_ADDED] += 1
            del texts[1:]
        text = "\n".join(texts)
        if is_shell:
            took = round(result.duration_ms) if result.duration_ms is not None else None
            command = call.command(self.engine, self.header.id)
            ended = self.ended(command._replace(failed=bool(result.is_error), duration_ms=took), result, text)
            return [call.shell(key, ended) if ended else call.turn(key, text)]
        found = call.outcome(key, text, succeeded=not result.is_error)
        path, diff = result.detail("path", str) or call.path, result.detail("diff", str)
        if isinstance(found[0], Turn) and call.tool == "edit" and path and diff and not result.is_error:
            return [Edit(key, os.path.join(call.cwd, path), patch=diff, at=call.at)]
        return found

    def _usage(self, entry: Entry, counts: _Counts, key: str, at: int | None) -> Usage:
        for_an_hour = counts.for_an_hour or 0
        return Usage(
            # Forks copy entries. Their ids are short, and change when an old file is upgraded.
            key=f"{at} {entry.timestamp} {entry.response_id or ''} {counts.input} {counts.output}"
            if at
            else f"{self.header.id} {key}",
            at=at,
            # That one is how OpenClaw notes a message that it passed on.
            model="" if entry.model == "delivery-mirror" else entry.model or self._model,
            provider=entry.provider or self._provider,
            input=counts.input or 0,
            output=counts.output or 0,
            cache_read=counts.cache_read or 0,
            cache_write_5m=max(0, (counts.cache_write or 0) - for_an_hour),
            cache_write_1h=for_an_hour,
            reasoning=counts.reasoning or 0,
            # Zero is also what a model without known prices gets.
            cost=(counts.cost and counts.cost.total) or None,
        )
