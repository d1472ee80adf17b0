"""Gemini CLI: `tmp/<project>/chats/`. A message is written again, whole, each time that it changes."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from ..core.calls import AgentCall
from . import records
from .damage import decoded
from .dialogue import ABANDONED, NO_TEXT, Call, Dialogue, fetched_from
from .gemini_shell import LOGS_FOLDER, as_asked, background_process, never_ran, shown, stated_end, unwrapped
from .jsonl import read_lines
from .outputs import without_middle
from .reader import Reader, arguments_text, epoch_ms, homes, whole_file
from .records import Header, Record, Shell, Tally, Turn, Usage

# A hook's own `<` is escaped.
_HOOK_CONTEXT = re.compile(r"(?:\n\n)?<hook_context>[^<]*</hook_context>(?:\n\n)?")
_TOO_LARGE = re.compile(r"Output too large\. Showing first .*\n")
_CUT = re.compile(r"\n\n\.\.\. \[[^\]\n]{1,20} characters omitted\] \.\.\.\n\n")
_ATTACHED_FILES = "--- Content from referenced files ---"
_TYPED = re.compile(
    r"(?s)I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n"
    r"```\n(.*)\n```"
)
_ESCAPE = re.compile(r"\\([\\`])")
_UNFINISHED = "notes of calls that had yet to end"
# Early versions state every field, after the command and its directory.
_EARLY_EXIT = re.compile(r"\nExit Code: (\d{1,3})\nSignal: .*\nBackground PIDs: .*\nProcess Group PGID: .*\Z")


class Gemini(Reader):
    engine = "gemini"
    patterns = ("*/chats/session-*.json", "*/chats/*.jsonl", "*/chats/*/*.jsonl")

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        # The second is for the sandbox on macOS.
        places = (".gemini/tmp", ".cache/.gemini/tmp")
        return [f"{base}/{place}" for base in homes(environment, "GEMINI_CLI_HOME", home) for place in places]

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        chat = _Chat(path, tally)
        if not path.endswith(".json"):
            yield from read_lines(chat, cursor)
        elif text := whole_file(path, tally):
            yield from chat.translate(bytes(decoded(text, msgspec.Raw, tally)))


class _Response(msgspec.Struct):
    response: dict[str, Any] = {}


class _Part(msgspec.Struct, rename="camel"):
    text: str | None = None
    thought: Any = None
    function_call: msgspec.Raw = msgspec.Raw()
    function_response: _Response | None = None


class _ToolCall(msgspec.Struct, rename="camel"):
    id: str = ""
    name: str = ""
    args: Any = None
    status: str = ""
    timestamp: str | None = None
    result: str | _Part | list[str | _Part] | None = None
    result_display: msgspec.Raw = msgspec.Raw(b"null")


class _Written(msgspec.Struct, rename="camel"):
    original_content: str | None = None


class _Thought(msgspec.Struct):
    subject: str = ""
    description: str = ""


class _Tokens(msgspec.Struct):
    # With `cached`, and without `tool`.
    input: int = 0
    # Without `thoughts`.
    output: int = 0
    cached: int = 0
    thoughts: int = 0
    tool: int = 0


class _Line(msgspec.Struct, rename="camel"):
    id: str = ""
    type: str = ""
    timestamp: str | None = None
    content: str | _Part | list[str | _Part] | None = None
    display_content: str | _Part | list[str | _Part] | None = None
    tool_calls: list[_ToolCall] | None = None
    thoughts: list[_Thought] | None = None
    tokens: _Tokens | None = None
    model: str | None = None
    session_id: str | None = None
    summary: str | None = None
    messages: list[msgspec.Raw] = []
    update: "_Line | None" = msgspec.field(default=None, name="$set")
    # It shortens what the model sees. We keep what was said.
    patch: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="$patch")
    rewind: str | None = msgspec.field(default=None, name="$rewindTo")


_line = msgspec.json.Decoder(_Line).decode


class _Chat(Dialogue):
    def __init__(self, path: str, tally: Tally) -> None:
        project, _, name = path.rpartition("/chats/")
        parent, name = os.path.split(os.path.splitext(name)[0])
        header = Header(name, kind="subagent" if parent else "main", parent=parent)
        with suppress(OSError):
            header.cwd = whole_file(f"{project}/.project_root", tally).decode(errors="replace").strip()
        super().__init__(path, tally, header)
        self._previous: list[Record] = []
        # The commands that went to the background, by process.
        self._tasks: dict[str, Shell] = {}

    def records(self, line: bytes) -> Iterable[Record]:
        record = _line(line)
        if record.id:
            yield from self._changes(record)
        elif record.session_id:
            self.describe("header", id=record.session_id, title=record.summary)
            for message in record.messages:
                try:
                    yield from self._changes(decoded(bytes(message), _Line, self.tally))
                except ValueError:
                    self.tally[records.MISSHAPEN] += 1
        elif record.update and record.update.summary:
            self.describe("title", title=record.update.summary)
        elif record.rewind:
            self.tally[ABANDONED] += 1
        else:
            self.pass_over(is_known=bool(record.update or record.patch))

    def _changes(self, message: _Line) -> list[Record]:
        previous, self._previous = self._previous, list(self._said(message))
        return [record for record in self._previous if record not in previous]

    def _said(self, message: _Line) -> Iterator[Record]:
        key, at = message.id, epoch_ms(message.timestamp)
        if message.type == "user":
            yield from self._from_user(self._text(message.display_content or message.content), key, at)
        elif message.type == "gemini":
            if thoughts := [f"{each.subject}\n{each.description}".strip() for each in message.thoughts or ()]:
                yield Turn(f"{key} thoughts", "reasoning", "\n\n".join(thoughts), at)
            if text := self._text(message.content):
                yield Turn(key, "assistant", text, at)
            for call in message.tool_calls or ():
                if call.status in ("success", "error", "cancelled"):
                    yield from self._used(call, f"{key} {call.id}", epoch_ms(call.timestamp) or at)
                else:
                    self.tally[_UNFINISHED] += 1
            if tokens := message.tokens:
                yield Usage(
                    key=key,
                    at=at,
                    model=message.model or "",
                    input=max(0, tokens.input - tokens.cached) + tokens.tool,
                    output=tokens.output + tokens.thoughts,
                    cache_read=tokens.cached,
                    reasoning=tokens.thoughts,
                )
        else:
            self.pass_over(is_known=message.type in ("info", "warning", "error"))

    def _from_user(self, text: str, key: str, at: int | None) -> Iterator[Record]:
        text = _HOOK_CONTEXT.sub("", text.partition(_ATTACHED_FILES)[0]).strip()
        if not text or text.startswith("<session_context>"):
            self.pass_over()
        elif typed := _TYPED.fullmatch(text):
            command, output = (_ESCAPE.sub(r"\1", part) for part in typed.groups())
            call = AgentCall(
                "terminal", command, self.header.cwd, output, call_id=key, session=self.header.id
            )
            yield Shell(key, call, at)
        else:
            yield Turn(key, "system" if text.startswith("<state_snapshot>") else "user", text, at)

    def _used(self, used: _ToolCall, key: str, at: int | None) -> Iterable[Record]:
        call = Call(used.id, used.name, used.args, at, self.header.cwd)
        answers = [part.function_response.response for part in _parts(used.result) if part.function_response]
        answer = answers[0] if answers else {"output": self._text(used.result)}
        text = _output(arguments_text(answer.get("output") or answer.get("error") or ""))
        if used.name == "run_shell_command" and call.given("command"):
            # A sub-agent's hooks name the main session.
            command = as_asked(call.command("gemini", self.header.parent or self.header.id))
            ended = stated_end(command._replace(failed=used.status == "error"), text, used.result_display)
            if not ended and used.status == "success" and not never_ran(text):
                code = _EARLY_EXIT.search(text)
                ended = command._replace(stdout=shown(used.result_display), exit_code=code and int(code[1]))
            if not ended and used.status == "cancelled" and (so_far := shown(used.result_display)):
                # The words are those for a call that was still waiting, which has printed nothing.
                ended = command._replace(stdout=so_far, interrupted=True)
            if ended and (process := background_process(text)):
                self._tasks[process] = call.shell(key, ended)
                self.keep(f"task {process}")
            return [call.shell(key, ended) if ended else call.turn(key, text)]
        if used.name == "read_background_output" or LOGS_FOLDER in call.given("file_path", "dir_path"):
            process = used.args.get("pid") if isinstance(used.args, dict) else None
            return [fetched_from(self._tasks.get(str(process)), call.turn(key, text))]
        written = _Written()
        if used.name == "write_file" and memoryview(used.result_display)[:1] == b"{":
            written = msgspec.json.decode(used.result_display, type=_Written)
        succeeded = used.status == "success"
        return call.outcome(key, text, succeeded=succeeded, replaced=written.original_content or "")

    def _text(self, content: str | _Part | list[str | _Part] | None) -> str:
        parts = _parts(content)
        if any(part.text is None and not (part.function_call or part.function_response) for part in parts):
            self.tally[NO_TEXT] += 1
        return "\n".join(part.text for part in parts if part.text and not part.thought)


def _parts(content: str | _Part | list[str | _Part] | None) -> list[_Part]:
    listed = content if isinstance(content, list) else [content] if content else []
    return [_Part(part) if isinstance(part, str) else part for part in listed]


def _output(text: str) -> str:
    if notice := _TOO_LARGE.match(text):
        text = without_middle(text[notice.end() :], _CUT)
    return _HOOK_CONTEXT.sub("", unwrapped(text))
