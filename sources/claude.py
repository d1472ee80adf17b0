"""Claude Code: `projects/<directory>/<session>.jsonl`, its sub-agents' files, and its saved memories."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from ..core.calls import AgentCall
from . import records
from .claude_shell import failure, without_reset_notice
from .jsonl import Translator, read_lines
from .outputs import without_end
from .reader import Reader, arguments_text, document, epoch_ms, homes
from .records import Edit, Header, Record, Shell, Tally, Turn, Usage

_NOTHING = msgspec.Raw(b"null")
_BOOKKEEPING = {
    *("progress", "system", "file-history-snapshot", "queue-operation", "pr-link", "last-prompt", "mode"),
    *(
        "agent-name",
        "permission-mode",
        "attachment",
        "atis-latch",
        "tools-used",
        "call-started",
        "cost-state",
    ),
    *("api-request", "api-request-route", "api-request-shape", "api-request-blob"),
}
_OWN_NAME = re.compile(r"agent-|[0-9a-f]{8}-[0-9a-f-]{27}$")
_NOT_TYPED = ("<local-command-", "<task-notification>", "[Request interrupted by user")
_REMINDER = re.compile(r"(?s)<system-reminder>.*?(?:</system-reminder>|\Z)\n?")
_SLASH_COMMAND = re.compile(
    r"(?s)<command-name>(.*?)</command-name>(?:.*?<command-args>(.*)</command-args>)?"
)
_OWN_OUTPUT = re.compile(r"(?s)<bash-stdout>(.*)</bash-stdout>(?:<bash-stderr>(.*)</bash-stderr>)?")
_TASK_END = re.compile(r"(?s)<tool-use-id>([^<]+)</tool-use-id>.*exit code (\d{1,3})\)?</summary>")


class Claude(Reader):
    engine = "claude"
    patterns = ("*/*.jsonl", "*/*/subagents/**/agent-*.jsonl", "*/memory/**/*.md")

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        found = homes(environment, "CLAUDE_CONFIG_DIR", f"{home}/.claude", f"{home}/.config/claude")
        return [f"{path.removesuffix('/projects')}/projects" for path in found]

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        if path.endswith(".md"):
            project = path.rpartition("/memory/")[0]
            yield document(path, os.path.relpath(path, os.path.dirname(project)), tally, _cwd_of(project))
        else:
            yield from read_lines(_Transcript(path, tally), cursor)


class _Line(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    message: msgspec.Raw = _NOTHING
    tool_use_result: msgspec.Raw = _NOTHING
    attachment: msgspec.Raw = _NOTHING
    uuid: str | None = None
    session_id: str | None = None
    request_id: str | None = None
    # The client's own name for the request. Some model servers give none, and reuse message ids.
    request_ref: str | None = None
    cwd: str | None = None
    timestamp: str | float | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    cost: float | None = msgspec.field(default=None, name="costUSD")
    custom_title: str | None = None
    ai_title: str | None = None
    summary: Any = None


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: "str | list[_Block] | dict[str, Any] | None" = None
    is_error: bool | None = None


class _Lifetimes(msgspec.Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None


class _Counts(msgspec.Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_creation: _Lifetimes | None = None
    output_tokens_details: dict[str, Any] | None = None
    speed: str | None = None
    iterations: "list[_Counts] | None" = None
    # Of an iteration.
    type: str | None = None
    model: str | None = None


class _Message(msgspec.Struct, gc=False):
    content: str | list[_Block] | None = None
    id: str | None = None
    model: str | None = None
    usage: _Counts | None = None


class _Attachment(msgspec.Struct):
    type: str = ""
    prompt: str | list[_Block] | None = None


class _ShellResult(msgspec.Struct, rename="camel"):
    stdout: str | None = None
    stderr: str | None = None
    interrupted: bool | None = None
    # Present when a code other than 0 is taken for success, as grep's 1 is.
    return_code_interpretation: str | None = None
    background_task_id: str | None = None
    persisted_output_path: str | None = None


class _EditResult(msgspec.Struct, rename="camel"):
    original_file: str | None = None


_line, _message = msgspec.json.Decoder(_Line).decode, msgspec.json.Decoder(_Message).decode


class _Transcript(Translator):
    def __init__(self, path: str, tally: Tally) -> None:
        super().__init__(path, tally)
        self._id, self._cwd = os.path.basename(path).removesuffix(".jsonl"), None
        self._has_own_title = False
        # By id: calls that await their results, with their time and directory, and those left running.
        self._calls: dict[str, tuple[_Block, int | None, str]] = {}
        self._running: dict[str, Shell] = {}
        self._typed: Shell | None = None

    def translate(self, line: bytes) -> Iterable[Record]:
        record = _line(line)
        if record.session_id and not _OWN_NAME.match(self._id):
            self._id = record.session_id
        if record.type in ("user", "assistant"):
            return self._said(record, _message(record.message))
        if record.type == "attachment" and b'"queued_command"' in line:
            # What the user typed, or a task reported, while the agent was at work.
            queued = msgspec.json.decode(record.attachment, type=_Attachment)
            if queued.type == "queued_command":
                return self._said(record, _Message(queued.prompt))
        if record.type in ("custom-title", "ai-title", "summary"):
            return self._titled(record)
        self.tally[records.BOOKKEEPING if record.type in _BOOKKEEPING else records.UNKNOWN] += 1
        return ()

    def _titled(self, record: _Line) -> Iterator[Record]:
        if record.custom_title:
            self._has_own_title = True
            self.keep("title")
        title = record.custom_title or (not self._has_own_title and (record.ai_title or record.summary))
        if isinstance(title, str):
            yield Header(self._id, title=title)

    def _said(self, record: _Line, message: _Message) -> Iterator[Record]:
        if self._cwd is None or (record.cwd and record.cwd != self._cwd):
            self._cwd = record.cwd or ""
            self.keep("header")
            # In a sub-agent's file, the session id is the parent's.
            parent = (record.session_id or "") if self._id.startswith("agent-") else ""
            yield Header(self._id, self._cwd, kind="subagent" if parent else "main", parent=parent)
        at, content, name = epoch_ms(record.timestamp), message.content, record.uuid or str(self.span[0])
        for number, block in enumerate(
            [_Block("text", content)] if isinstance(content, str) else content or ()
        ):
            key = f"{name} {number}"
            if block.type == "tool_use":
                self._calls[block.id] = block, at, self._cwd
                self.keep(block.id)
            elif block.type == "tool_result":
                yield from self._answered(record, block, key, at)
            elif block.type == "thinking":
                yield Turn(key, "reasoning", block.thinking, at)
            elif block.type == "text" and record.type == "assistant":
                yield Turn(key, "system" if message.model == "<synthetic>" else "assistant", block.text, at)
            elif block.type == "text":
                yield from self._from_user(record, block.text, key, at)
        if message.usage and message.model != "<synthetic>":
            request = record.request_id or record.request_ref or ""
            key = f"{message.id} {request}" if message.id else f"{self._id} {name}"
            yield _usage(key, at, message.model or "", message.usage, record.cost)
            for number, step in enumerate(message.usage.iterations or ()):
                # Another model's advice is left out of the request's own counts.
                if step.type == "advisor_message":
                    yield _usage(f"{key} {number}", at, step.model or "", step, None)

    def _from_user(self, record: _Line, text: str, key: str, at: int | None) -> Iterator[Record]:
        if text.startswith("<bash-input>"):
            command = text.removeprefix("<bash-input>").removesuffix("</bash-input>")
            call = AgentCall("terminal", command, self._cwd or "", call_id=key, session=self._id)
            self._typed = Shell(key, call, at, "Bash")
            self.keep("typed")
        elif self._typed and (output := _OWN_OUTPUT.match(text)):
            typed, self._typed = self._typed, None
            typed.call = typed.call._replace(stdout=output[1], stderr=output[2] or "")
            self.release("typed")
            yield typed
        elif text.startswith("<task-notification>") and (end := _TASK_END.search(text)):
            if shell := self._running.pop(end[1], None):
                self.release(end[1])
                self.release(f"running {end[1]}")
                yield msgspec.structs.replace(shell, call=shell.call._replace(exit_code=int(end[2])))
        elif record.is_meta or text.startswith(_NOT_TYPED):
            self.tally[records.BOOKKEEPING] += 1
        elif text.startswith("<command-") and (slash := _SLASH_COMMAND.search(text)):
            yield Turn(key, "user", f"{slash[1]} {slash[2] or ''}", at)
        else:
            yield Turn(key, "system" if record.is_compact_summary else "user", _unreminded(text), at)

    def _answered(self, record: _Line, result: _Block, key: str, at: int | None) -> Iterator[Record]:
        if result.tool_use_id not in self._calls:
            # Nothing says whose output it is, so no rule could be applied to it.
            self.tally["results without their call, skipped"] += 1
            return
        use, began, cwd = self._calls[result.tool_use_id]
        given, output = use.input if isinstance(use.input, dict) else {}, _text_of(result)
        command, path = given.get("command"), given.get("file_path") or given.get("path")
        path, found = path if isinstance(path, str) else "", None
        if use.name == "Bash" and isinstance(command, str):
            call = AgentCall("claude", command, cwd, call_id=use.id, session=record.session_id or self._id)
            call = call._replace(duration_ms=max(0, at - began) if at and began else None)
            found = self._ran(Shell(key, call, began, "Bash"), record, result, output)
        elif path and not result.is_error and (change := _change(use.name, given, record)):
            found = Edit(key, path, *change, at=at, tool=use.name)
        del self._calls[use.id]
        if use.id not in self._running:
            self.release(use.id)
        yield found or Turn(key, "tool", arguments_text(use.input), began, use.name, output, path)

    def _ran(self, shell: Shell, record: _Line, result: _Block, output: str) -> Shell | None:
        if result.is_error:
            call = failure(shell.call, output)
            # With no code, the text is whatever the user typed when refusing.
            if not call or (call.exit_code is None and not call.interrupted):
                return None
            shell.call = call
            return shell
        facts = _object(record.tool_use_result, _ShellResult) or _ShellResult()
        stdout = output if facts.stdout is None else facts.stdout
        is_unknown = facts.interrupted or facts.return_code_interpretation or facts.background_task_id
        shell.call = shell.call._replace(
            stdout=without_end(stdout) if facts.persisted_output_path else stdout,
            stderr=without_reset_notice(facts.stderr or ""),
            exit_code=None if is_unknown else 0,
            interrupted=bool(facts.interrupted),
        )
        if facts.background_task_id:
            self._running[shell.call.call_id] = shell
            self.keep(f"running {shell.call.call_id}")
        return shell


def _change(tool: str, given: dict[str, Any], record: _Line) -> tuple[str, str] | None:
    if tool == "Write":
        replaced = _object(record.tool_use_result, _EditResult)
        return (replaced and replaced.original_file) or "", str(given.get("content", ""))
    edits = given.get("edits") if tool == "MultiEdit" else [given] if tool == "Edit" else None
    if not isinstance(edits, list) or not all(isinstance(edit, dict) for edit in edits):
        return None
    before, after = (
        "\n".join(str(edit.get(side, "")) for edit in edits) for side in ("old_string", "new_string")
    )
    return before, after


def _object(raw: msgspec.Raw, kind: type[Any]) -> Any:
    return msgspec.json.decode(raw, type=kind) if memoryview(raw)[:1] == b"{" else None


def _text_of(result: _Block) -> str:
    if isinstance(result.content, list):
        return _unreminded("\n".join(block.text for block in result.content if block.text))
    return _unreminded(arguments_text(result.content or ""))


def _unreminded(text: str) -> str:
    """Without what the client added for the model, where hooks' answers may be."""
    return _REMINDER.sub("", text) if "<system-reminder>" in text else text


def _usage(key: str, at: int | None, model: str, counts: _Counts, cost: float | None) -> Usage:
    for_an_hour = (counts.cache_creation and counts.cache_creation.ephemeral_1h_input_tokens) or 0
    thinking = (counts.output_tokens_details or {}).get("thinking_tokens")
    return Usage(
        key=key,
        at=at,
        model=model,
        tier="fast" if counts.speed == "fast" else "",
        input=counts.input_tokens or 0,
        output=counts.output_tokens or 0,
        cache_read=counts.cache_read_input_tokens or 0,
        cache_write_5m=max(0, (counts.cache_creation_input_tokens or 0) - for_an_hour),
        cache_write_1h=for_an_hour,
        reasoning=thinking if isinstance(thinking, int) else 0,
        cost=cost,
    )


def _cwd_of(project: str) -> str:
    """The folder's name has lost its punctuation, so a transcript in it has to tell."""
    for path in glob.iglob(f"{glob.escape(project)}/*.jsonl"):
        for record in read_lines(_Transcript(path, Tally()), b""):
            if isinstance(record, Header) and record.cwd:
                return record.cwd
    return ""
