"""Muse: `sessions/<year>/<month>/<day>/<session>/session.jsonl`, with sub-agents in folders below."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from .dialogue import Call, Dialogue
from .jsonl import read_lines
from .reader import Reader, epoch_ms, from_json, homes
from .records import Header, Record, Role, Tally, Turn, Usage

_BOOKKEEPING = (
    *("runtime.", "session.", "subagent.", "tool_batch.", "approval_wait.", "async.", "command."),
    *("peer_message.", "reminder."),
)
_BOOKKEEPING_EVENTS = (
    *("context_", "goal_", "hook_", "inbox_", "memory_", "model_", "provider_", "reasoning_", "reminder_"),
    *("resource_", "run_", "skill_", "started", "task_", "todo_", "tool_result", "user_", "workflow_"),
)
_SAID: dict[str, Role] = {
    "assistant_message_committed": "assistant",
    "reasoning_committed": "reasoning",
    "reasoning_summary_committed": "reasoning",
}
_MIRRORED = "records of another session, skipped"


class Muse(Reader):
    engine = "muse"
    patterns = ("**/session.jsonl",)

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        usual = (f"{data}/muse" for data in homes(environment, "XDG_DATA_HOME", f"{home}/.local/share"))
        bases = homes(environment, "MUSE_DATA_DIR", *homes(environment, "MUSE_HOME", *usual))
        return homes(environment, "MUSE_SESSIONS_DIR", *(f"{base}/sessions" for base in bases))

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        *_, parent, between, name, _ = ["", "", *path.split("/")]
        is_child = between in ("subagent", "subagents")
        header = Header(name, kind="subagent", parent=parent) if is_child else Header(name)
        return read_lines(_Log(path, tally, header), cursor)


class _Text(msgspec.Struct):
    text: str = ""
    tool_call_id: str = ""


class _Message(msgspec.Struct):
    content: list[_Text] = []


class _ToolCall(msgspec.Struct):
    name: str
    call_id: str = ""
    args: Any = None


class _Counts(msgspec.Struct):
    # With the cache's counts, as output is with reasoning.
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Event(msgspec.Struct):
    kind: str = ""
    prompt: str | None = None
    text: str | None = None
    replacement: _Text | None = None
    tool_calls: list[_ToolCall] = []
    results: list[_Text] = []
    model: str | None = None
    usage: _Counts | None = None


class _Facts(msgspec.Struct):
    workspace_root: str | None = None
    cwd: str | None = None
    provider_id: str | None = None
    model_id: str | None = None


class _Payload(msgspec.Struct):
    kind: str = ""
    # Their shapes depend on the kind.
    event: msgspec.Raw = msgspec.Raw(b"{}")
    record: msgspec.Raw = msgspec.Raw(b"{}")
    model_messages: list[_Message] = []


class _Stream(msgspec.Struct):
    kind: str = "session"
    id: str = ""


class _Line(msgspec.Struct):
    id: str | None = None
    stream: _Stream | None = None
    recorded_at: float | None = None
    payload_type: str = ""
    payload: _Payload | None = None
    retained_marker: Any = None
    retained_frame: Any = None


class _ShellResult(msgspec.Struct):
    output: str = ""
    exit_code: int | None = None


_line, _event = msgspec.json.Decoder(_Line).decode, msgspec.json.Decoder(_Event).decode


class _Log(Dialogue):
    def __init__(self, path: str, tally: Tally, header: Header) -> None:
        super().__init__(path, tally, header)
        self._folder, self._provider, self._model = header.id, "", ""

    def records(self, line: bytes) -> Iterable[Record]:
        record = _line(line)
        kind, payload = record.payload_type, record.payload
        key, at = record.id or str(self.span[0]), epoch_ms(record.recorded_at)
        stream = record.stream.id if record.stream and record.stream.kind == "session" else ""
        if payload and stream and "stream" not in self.kept:
            self.describe("stream", id=stream)
        if not payload:
            self.pass_over(is_known=bool(record.retained_marker or record.retained_frame))
        elif stream not in ("", self.header.id, self._folder):
            self.tally[_MIRRORED] += 1
        elif payload.kind in ("metadata", "route_facts") or kind == "run.model.configured":
            facts = msgspec.json.decode(payload.record, type=_Facts)
            self._provider, self._model = facts.provider_id or self._provider, facts.model_id or self._model
            cwd = facts.workspace_root or facts.cwd
            self.describe(f"{kind} {bool(cwd)} {bool(facts.model_id)}", cwd=cwd)
        elif kind == "runtime.user_intent.accepted" and payload.model_messages:
            self.keep("intent")
            texts = (part.text for message in payload.model_messages for part in message.content)
            yield Turn(key, "user", "\n".join(filter(None, texts)), at)
        elif kind == "session.fork.created":
            self.describe("fork", kind="fork")
        elif payload.kind == "run":
            yield from self._ran(_event(payload.event), key, at)
        else:
            self.pass_over(is_known=kind.startswith(_BOOKKEEPING))

    def _ran(self, event: _Event, key: str, at: int | None) -> Iterator[Record]:
        # A version that records intents has told of the prompt already.
        if event.kind == "started" and event.prompt and "intent" not in self.kept:
            yield Turn(key, "user", event.prompt, at)
        elif event.kind in _SAID and event.text:
            yield Turn(key, _SAID[event.kind], event.text, at)
        elif event.kind == "context_compaction_installed" and event.replacement:
            yield Turn(key, "system", event.replacement.text, at)
        elif event.kind == "assistant_tool_calls_committed":
            for call in event.tool_calls:
                self.ask(call.call_id, call.name, from_json(call.args), at)
        elif event.kind == "tool_result_batch_committed":
            for result in event.results:
                if asked := self.answer(result.tool_call_id):
                    yield from self._answered(asked, result.text, f"{key} {asked.id}")
        elif event.kind == "model_completed" and event.usage:
            yield self._usage(event.usage, event.model, f"{key} {at}", at)
        elif event.kind == "terminal":
            self.give_up()
        else:
            self.pass_over(is_known=event.kind in _SAID or event.kind.startswith(_BOOKKEEPING_EVENTS))

    def _answered(self, call: Call, text: str, key: str) -> list[Record]:
        has_run = not text.startswith(("tool denied:", "tool failed:"))
        if not (has_run and call.tool == "bash" and call.given("command", "cmd")):
            return call.outcome(key, text, succeeded=has_run)
        result = _ShellResult(text)
        with suppress(ValueError):
            result = msgspec.json.decode(text, type=_ShellResult)
        command = call.command("muse", self.header.id)
        return [call.shell(key, command._replace(stdout=result.output, exit_code=result.exit_code))]

    def _usage(self, counts: _Counts, model: str | None, key: str, at: int | None) -> Usage:
        return Usage(
            key=key,
            at=at,
            model=model if model and model != "same-as-main" else self._model,
            provider=self._provider,
            input=counts.input_tokens or 0,
            output=counts.output_tokens or 0,
            cache_read=counts.cache_read_tokens or counts.cached_tokens or 0,
            cache_write_5m=counts.cache_write_tokens or 0,
            reasoning=counts.reasoning_tokens or 0,
        ).less_cache()
