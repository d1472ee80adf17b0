"""GitHub Copilot CLI: `session-state/<session>/events.jsonl`, and its OpenTelemetry exports."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from ..core.calls import AgentCall
from .copilot_shell import whole, without_trailer
from .copilot_usage import Request, Spans
from .dialogue import Call, Dialogue, fetched_from
from .files import open_regular
from .jsonl import read_lines
from .reader import Reader, epoch_ms, files_matching, homes, whole_file
from .records import Header, Record, Shell, Tally, Turn

_BOOKKEEPING = (
    *("session.", "assistant.", "hook.", "system.", "tool.", "subagent.", "skill.", "permission."),
    *("model.", "abort"),
)
_FIRST_LINE_BYTES = 1 << 16
_GUIDANCE = re.compile(r'\n\nTool "[^"\n]*" \w+\. Additional guidance from \w+ hooks:\n')
_SHELL_ID = re.compile(r"<command [^\n]{0,40}(?:shellId|id): ([^\s>]+)[^\n]*>\Z")
_WORKSPACE = re.compile(r"""(?m)^(cwd|summary|name): +(['"]?)([^|>\s].*?)\2\r?$""")


class Copilot(Reader):
    engine = "copilot"

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        bases = homes(environment, "COPILOT_HOME", f"{home}/.copilot")
        found = [f"{base}/{name}" for base in bases for name in ("session-state", "otel")]
        return found + homes(environment, "COPILOT_OTEL_FILE_EXPORTER_PATH")

    def files(self, root: str) -> Iterable[str]:
        if os.path.isfile(root):
            return [root]
        patterns = ("*/events.jsonl", "*.jsonl") if root.endswith("/session-state") else ("**/*.jsonl",)
        return files_matching(root, patterns)

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        if "session-state" in path.split("/")[-3:-1]:
            return read_lines(_Events(path, tally), cursor)
        base = path.rpartition("/otel/")[0] or os.path.expanduser("~/.copilot")
        return read_lines(Spans(path, tally, partial(_cwd_of, base)), cursor)


def _cwd_of(base: str, session: str) -> str:
    """Spans name no directory, and capture rules go by it."""
    events = _Events(f"{base}/session-state/{os.path.basename(session)}/events.jsonl", Tally())
    with suppress(OSError, ValueError), open_regular(events.path) as file:
        list(events.translate(file.read(_FIRST_LINE_BYTES).partition(b"\n")[0]))
    return events.header.cwd


class _Context(msgspec.Struct):
    cwd: str | None = None


class _Exit(msgspec.Struct, rename="camel"):
    exit_code: int | None = None


class _Result(msgspec.Struct, rename="camel"):
    content: str = ""
    detailed_content: str | None = None
    contents: list[_Exit] = []


class _Error(msgspec.Struct):
    message: str = ""


class _HookInput(msgspec.Struct, rename="camel"):
    session_id: str = ""
    timestamp: int | None = None
    tool_args: Any = None


class _Data(msgspec.Struct, rename="camel"):
    session_id: str | None = None
    context: _Context | None = None
    cwd: str | None = None
    title: str | None = None
    content: str | None = None
    source: str | None = None
    reasoning_text: str | None = None
    summary: str | None = None
    summary_content: str | None = None
    usage: Request | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    arguments: Any = None
    success: bool = True
    result: _Result | None = None
    error: str | _Error | None = None
    shell_execution: _Exit | None = None
    is_user_requested: bool | None = None
    input: _HookInput | None = None


class _Event(msgspec.Struct, rename="camel"):
    type: str = ""
    id: str | None = None
    timestamp: str | float | None = None
    agent_id: str | None = None
    data: msgspec.Raw = msgspec.Raw(b"{}")


_event, _data = msgspec.json.Decoder(_Event).decode, msgspec.json.Decoder(_Data).decode


class _Events(Dialogue):
    def __init__(self, path: str, tally: Tally) -> None:
        folder, stated = path.removesuffix("/events.jsonl"), {}
        with suppress(OSError):
            text = whole_file(f"{folder}/workspace.yaml", tally).decode(errors="replace")
            stated = {name: value for name, _, value in _WORKSPACE.findall(text)}
        name, title = (
            os.path.basename(folder).removesuffix(".jsonl"),
            stated.get("name") or stated.get("summary"),
        )
        super().__init__(path, tally, Header(name, stated.get("cwd", ""), title or ""))
        # The ids that our hook gave to open calls, and the commands left running, by their shell.
        self._hooked: dict[str, str] = {}
        self._running: dict[str, Shell] = {}

    def records(self, line: bytes) -> Iterable[Record]:
        event = _event(line)
        key, at = event.id or str(self.span[0]), epoch_ms(event.timestamp)
        match event.type:
            case "session.start" | "session.resume" | "session.context_changed":
                data = _data(event.data)
                self.describe(event.type, id=data.session_id, cwd=(data.context or data).cwd)
                if event.type == "session.resume":
                    self.give_up()
            case "session.title_changed":
                self.describe("title", title=_data(event.data).title)
            case "user.message" if (data := _data(event.data)).source in (None, "user"):
                yield Turn(key, "system" if event.agent_id else "user", data.content or "", at)
            case "assistant.message":
                data = _data(event.data)
                if data.reasoning_text:
                    yield Turn(f"{key} reasoning", "reasoning", data.reasoning_text, at)
                if data.content:
                    yield Turn(key, "assistant", data.content, at)
            case "assistant.reasoning":
                yield Turn(key, "reasoning", _data(event.data).content or "", at)
            case "session.task_complete":
                yield Turn(key, "assistant", _data(event.data).summary or "", at)
            case "session.compaction_complete":
                yield Turn(key, "system", _data(event.data).summary_content or "", at)
            case "session.usage_record" if request := _data(event.data).usage:
                yield request.usage(self.header.id, key, at)
            case "tool.execution_start" | "tool.user_requested":
                data = _data(event.data)
                self.ask(data.tool_call_id, data.tool_name, data.arguments, at)
            case "hook.start" if b'"postToolUse' in line:
                self._note_hook(_data(event.data).input or _HookInput())
            case "tool.execution_complete":
                yield from self._answered(_data(event.data), key, at)
            case other:
                self.pass_over(is_known=other.startswith((*_BOOKKEEPING, "user.message")))

    def _note_hook(self, given: _HookInput) -> None:
        """A hook is told no call's id, so it goes by the time that it was told."""
        arguments = given.tool_args
        if isinstance(arguments, str) and arguments.startswith("{"):
            arguments = msgspec.json.decode(arguments)
        self.pass_over()
        for call in self.calls.values():
            if given.timestamp and call.arguments == arguments and call.id not in self._hooked:
                self._hooked[call.id] = f"{given.session_id or self.header.id}:{given.timestamp}"
                self.keep(f"call {call.id} hook")
                return

    def _answered(self, data: _Data, key: str, at: int | None) -> Iterator[Record]:
        name = f"call {data.tool_call_id}"
        lines = [self.kept.get(name), self.kept.pop(f"{name} hook", None), self.span]
        call_id = self._hooked.pop(data.tool_call_id, key)
        if not (call := self.answer(data.tool_call_id)):
            return
        error = data.error.message if isinstance(data.error, _Error) else data.error
        result = data.result or _Result(error or "")
        text = _GUIDANCE.split(result.content, 1)[0]
        if call.tool in ("bash", "powershell", "local_shell") and call.given("command") and data.result:
            command = call.command("terminal" if data.is_user_requested else "copilot", self.header.id)
            took = max(0, at - call.at) if at and call.at else None
            command = command._replace(call_id=call_id, failed=not data.success, duration_ms=took)
            shell = call.shell(key, _ended(command, data, result, result.detailed_content or text, at))
            if shell.call.exit_code is None and (left := _SHELL_ID.search(text[-1000:])):
                self._running[left[1]] = shell
                self.kept.update({f"running {left[1]} {n}": span for n, span in enumerate(lines) if span})
            yield shell
        elif shell := call.tool.startswith("read_") and self._running.get(call.given("shellId")):
            yield self._read_on(call, shell, _ended(shell.call, data, result, text, at), key, text)
        elif call.tool.startswith(("read_", "write_")) and call.given("shellId"):
            yield fetched_from(self._running.get(call.given("shellId")), call.turn(key, text))
        else:
            yield from call.outcome(key, text, succeeded=data.success)

    def _read_on(self, call: Call, shell: Shell, ended: AgentCall, key: str, text: str) -> Record:
        if ended.exit_code is None:
            return fetched_from(shell, call.turn(key, text))
        del self._running[call.given("shellId")]
        self.release_all(f"running {call.given('shellId')} ")
        return msgspec.structs.replace(shell, call=ended._replace(duration_ms=None))


def _ended(call: AgentCall, data: _Data, result: _Result, text: str, at: int | None) -> AgentCall:
    output, code = without_trailer(text)
    stated = (each.exit_code for each in (data.shell_execution, *result.contents) if each)
    code = next((each for each in stated if each is not None), code)
    return call._replace(stdout=whole(output, at), exit_code=code)
