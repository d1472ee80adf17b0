"""One message with its parts, in any generation of OpenCode's format, from which ZCode's descends."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ..core.calls import AgentCall, without_hints
from . import records
from .opencode_shell import shell_output
from .reader import epoch_ms, text_named
from .records import Header, Record, Shell, Tally, Turn, Usage
from .tool_arguments import outcome

_BOOKKEEPING_PARTS = {
    *("step-start", "step-finish", "snapshot", "patch", "file", "agent", "retry", "compaction", "timeline"),
}
_BOOKKEEPING_MESSAGES = {
    *("system", "synthetic", "skill", "idle", "compaction"),
    *("agent-switched", "model-switched", "location-switched"),
    *("system_reminder", "todo_reminder", "timeline_event"),
}


class _Time(msgspec.Struct, gc=False):
    created: float | None = None
    start: float | None = None
    end: float | None = None
    ran: float | None = None
    completed: float | None = None


class _State(msgspec.Struct, gc=False):
    status: str = ""
    input: Any = None
    output: str | None = None
    content: list[dict[str, Any]] | None = None
    error: Any = None
    metadata: dict[str, Any] | None = None
    time: _Time | None = None


class Part(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    prompt: str = ""
    # The client wrote it, or shows it without sending it.
    synthetic: bool | None = None
    ignored: bool | None = None
    tool: str = ""
    call_id: str = msgspec.field(default="", name="callID")
    state: _State | None = None
    # The newest generation's names.
    name: str = ""
    id: str = ""
    time: _Time | None = None


class _Cache(msgspec.Struct, gc=False):
    read: int = 0
    write: int = 0


class _Tokens(msgspec.Struct, gc=False):
    total: int | None = None
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: _Cache = msgspec.field(default_factory=_Cache)


class Message(msgspec.Struct, gc=False):
    role: str = ""
    time: _Time = msgspec.field(default_factory=_Time)
    # True for a compaction's summary. A user's message has an object here.
    summary: Any = None
    model_id: str = msgspec.field(default="", name="modelID")
    provider_id: str = msgspec.field(default="", name="providerID")
    model: Any = None
    cost: float | None = None
    tokens: _Tokens | None = None
    semantics: Any = None
    # The newest generation has no table of parts.
    text: str | None = None
    content: list[Part] | None = None
    command: str | None = None
    exit: int | None = None
    output: Any = None


class Session:
    def __init__(self, engine: str, header: Header, tally: Tally) -> None:
        self.engine, self.header, self.tally = engine, header, tally

    def said(self, name: str, message: Message, parts: Iterable[Part]) -> Iterator[Record]:
        role, at = message.role, epoch_ms(message.time.created)
        if role in _BOOKKEEPING_MESSAGES or text_named(message.semantics, "kind") in _BOOKKEEPING_MESSAGES:
            self.tally[records.BOOKKEEPING] += 1
            return
        if role == "shell" and message.command:
            output = (
                message.output if isinstance(message.output, str) else text_named(message.output, "output")
            )
            call = AgentCall("terminal", message.command, self.header.cwd, output, exit_code=message.exit)
            yield Shell(name, call._replace(call_id=name, session=self.header.id), at)
            return
        if role not in ("user", "assistant"):
            self.tally[records.UNKNOWN] += 1
            return
        # Keys are not made of parts' ids, which are lost when the client moves to its newest generation.
        counts: Counter[str] = Counter()
        for part in [Part("text", message.text)] if message.text else message.content or parts:
            counts[part.type] += 1
            key = f"{name} {part.type} {counts[part.type]}"
            if part.type in _BOOKKEEPING_PARTS or part.synthetic or part.ignored:
                self.tally[records.BOOKKEEPING] += 1
            elif part.type in ("text", "subtask"):
                yield Turn(key, "system" if message.summary is True else role, part.text or part.prompt, at)
            elif part.type == "reasoning":
                yield Turn(key, "reasoning", part.text, at)
            elif part.type != "tool":
                self.tally[records.UNKNOWN] += 1
            elif part.state and part.state.status in ("completed", "error"):
                yield from self._called(key, part, part.state, at)
            else:
                self.tally[records.UNFINISHED if part.state else records.MISSHAPEN] += 1
        # ZCode counts in a table of its own.
        if self.engine == "opencode" and message.tokens and (usage := _usage(message, message.tokens)).total:
            yield usage

    def _called(self, key: str, part: Part, state: _State, at: int | None) -> Iterator[Record]:
        tool, time, facts = part.tool or part.name, state.time or part.time or _Time(), state.metadata or {}
        began, ended = epoch_ms(time.start or time.ran or time.created), epoch_ms(time.end or time.completed)
        at, succeeded = began or at, state.status == "completed"
        shown = state.output or "\n".join(text_named(item, "text") for item in state.content or ())
        error = state.error if isinstance(state.error, str) else text_named(state.error, "message")
        command = text_named(state.input, "command")
        # A call that was refused is an error with no output.
        if tool.lower() in ("bash", "shell") and command and (succeeded or facts.get("output")):
            workdir, code = text_named(state.input, "workdir"), facts.get("exit")
            # What the model was shown may end with our hint.
            output = facts["output"] if isinstance(facts.get("output"), str) else without_hints(shown)
            call = AgentCall(
                self.engine,
                command,
                os.path.join(self.header.cwd, workdir) if workdir else self.header.cwd,
                shell_output(output, text_named(facts, "outputPath")),
                exit_code=code if isinstance(code, int) else None,
                interrupted=not succeeded or ("exit" in facts and code is None),
                duration_ms=max(0, ended - began) if began and ended else None,
                call_id=part.call_id or part.id or key,
                session=self.header.id,
            )
            yield Shell(key, call, at, tool)
        else:
            yield from outcome(key, tool, state.input, at, without_hints(error or shown), succeeded=succeeded)


def _usage(message: Message, tokens: _Tokens) -> Usage:
    model, cache = message.model_id or text_named(message.model, "id"), tokens.cache
    # Older versions counted reasoning in the output as well.
    is_counted = tokens.total == tokens.input + tokens.output + cache.read + cache.write
    return Usage(
        # A fork copies messages under new ids, with their times and counts.
        key=f"{message.time.created} {model} {tokens.input} {tokens.output} {cache.read} {cache.write}",
        at=epoch_ms(message.time.created),
        model=model,
        provider=message.provider_id or text_named(message.model, "providerID"),
        input=tokens.input,
        output=tokens.output + (0 if is_counted else tokens.reasoning),
        cache_read=cache.read,
        cache_write_5m=cache.write,
        reasoning=tokens.reasoning,
        # Zero stands for a subscription or an unknown price.
        cost=message.cost or None,
    )
