"""Claude Code: `projects/<directory>/<session>.jsonl`, its sub-agents' files, and its saved memories."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import msgspec

from ..core.calls import AgentCall
from . import records
from .claude_lines import (
    Attachment,
    Block,
    Line,
    Message,
    ShellResult,
    change_made,
    object_in,
    text_of,
    usage_of,
)
from .claude_shell import failure, without_reset_notice
from .claude_tasks import files_named, lines_that_made, relayed
from .dialogue import NO_CALL, fetched_from
from .jsonl import Translator, read_lines
from .outputs import unreminded, without_end
from .reader import Reader, arguments_text, document, epoch_ms, homes, text_named
from .records import Edit, Header, Record, Shell, Tally, Turn

_BOOKKEEPING = {
    *("progress", "system", "file-history-snapshot", "queue-operation", "pr-link", "last-prompt", "mode"),
    *("agent-name", "permission-mode", "attachment", "atis-latch", "tools-used", "call-started"),
    *("cost-state", "api-request", "api-request-route", "api-request-shape", "api-request-blob"),
}
_PATHS = ("file_path", "path", "notebook_path")
_OWN_NAME = re.compile(r"agent-|[0-9a-f]{8}-[0-9a-f-]{27}$")
_NOT_TYPED = ("<local-command-", "<task-notification>", "[Request interrupted by user")
_SLASH_COMMAND = re.compile(
    r"(?s)<command-name>(.*?)</command-name>(?:.*?<command-args>(.*)</command-args>)?"
)
_OWN_OUTPUT = re.compile(r"(?s)<bash-stdout>(.*)</bash-stdout>(?:<bash-stderr>(.*)</bash-stderr>)?")
_TASK_FILE = re.compile(r"/tasks/(\w+)\.output\Z")
_TASK_END = re.compile(r"(?s)<tool-use-id>([^<]+)</tool-use-id>.*exit code (\d{1,3})\)?</summary>")
# Each of their lines is read again whenever the transcript grows.
_ENDED_REMEMBERED = 16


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
            transcript = _Transcript(path, tally)
            yield from read_lines(transcript, cursor)
            tally[records.UNFINISHED] += transcript.unanswered()


def makers_of(names: set[str], transcript: str) -> dict[str, Shell]:
    """The commands that wrote these files, for a hook, which is told nothing of earlier ones."""
    earlier = _Transcript(transcript, Tally())
    with suppress(OSError, ValueError):
        for line in lines_that_made(names, transcript):
            list(earlier.translate(line))
    return earlier.tasks


_line, _message = msgspec.json.Decoder(Line).decode, msgspec.json.Decoder(Message).decode


class _Transcript(Translator):
    def __init__(self, path: str, tally: Tally) -> None:
        super().__init__(path, tally)
        self._id, self._cwd = os.path.basename(path).removesuffix(".jsonl"), None
        self._has_own_title = False
        # By id: calls that await their results, with their time and directory, and those left running.
        self._calls: dict[str, tuple[Block, int | None, str]] = {}
        self._running: dict[str, Shell] = {}
        self._typed: Shell | None = None
        # Those whose output went to a file, by its name. That of a background task is the task's id.
        self.tasks: dict[str, Shell] = {}
        # The ids of the last few of them that have ended. Their files are often read only then.
        self._ended: list[str] = []

    def translate(self, line: bytes) -> Iterable[Record]:
        record = _line(line)
        if record.session_id and not _OWN_NAME.match(self._id):
            self._id = record.session_id
        if record.type in ("user", "assistant"):
            return self._said(record, _message(record.message))
        if record.type == "attachment" and b'"queued_command"' in line:
            # What the user typed, or a task reported, while the agent was at work.
            queued = msgspec.json.decode(record.attachment, type=Attachment)
            if queued.type == "queued_command":
                return self._said(record, Message(queued.prompt))
        if record.type in ("custom-title", "ai-title", "summary"):
            return self._titled(record)
        self.tally[records.BOOKKEEPING if record.type in _BOOKKEEPING else records.UNKNOWN] += 1
        return ()

    def unanswered(self) -> int:
        return len(self._calls)

    def _titled(self, record: Line) -> Iterator[Record]:
        if record.custom_title:
            self._has_own_title = True
            self.keep("title")
        title = record.custom_title or (not self._has_own_title and (record.ai_title or record.summary))
        if isinstance(title, str):
            yield Header(self._id, title=title)

    def _said(self, record: Line, message: Message) -> Iterator[Record]:
        if self._cwd is None or (record.cwd and record.cwd != self._cwd):
            self._cwd = record.cwd or ""
            self.keep("header")
            # In a sub-agent's file, the session id is the parent's.
            parent = (record.session_id or "") if self._id.startswith("agent-") else ""
            yield Header(self._id, self._cwd, kind="subagent" if parent else "main", parent=parent)
        at, content, name = epoch_ms(record.timestamp), message.content, record.uuid or str(self.span[0])
        for number, block in enumerate(
            [Block("text", content)] if isinstance(content, str) else content or ()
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
            yield usage_of(key, at, message.model or "", message.usage, record.cost)
            for number, step in enumerate(message.usage.iterations or ()):
                # Another model's advice is left out of the request's own counts.
                if step.type == "advisor_message":
                    yield usage_of(f"{key} {number}", at, step.model or "", step, None)

    def _from_user(self, record: Line, text: str, key: str, at: int | None) -> Iterator[Record]:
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
                self._keep_ended(end[1])
                yield msgspec.structs.replace(shell, call=shell.call._replace(exit_code=int(end[2])))
        elif record.is_meta or text.startswith(_NOT_TYPED):
            self.tally[records.BOOKKEEPING] += 1
        elif text.startswith("<command-") and (slash := _SLASH_COMMAND.search(text)):
            yield Turn(key, "user", f"{slash[1]} {slash[2] or ''}", at)
        else:
            yield Turn(key, "system" if record.is_compact_summary else "user", unreminded(text), at)

    def _answered(self, record: Line, result: Block, key: str, at: int | None) -> Iterator[Record]:
        if result.tool_use_id not in self._calls:
            # Nothing says whose output it is, so no rule could be applied to it.
            self.tally[NO_CALL] += 1
            return
        use, began, cwd = self._calls[result.tool_use_id]
        given, output = use.input if isinstance(use.input, dict) else {}, text_of(result)
        command, path = given.get("command"), next(filter(None, map(given.get, _PATHS)), "")
        path, found = path if isinstance(path, str) else "", None
        if use.name == "Bash" and isinstance(command, str):
            call = AgentCall("claude", command, cwd, call_id=use.id, session=record.session_id or self._id)
            duration_ms = max(0, at - began) if at and began else None
            call = call._replace(duration_ms=duration_ms, relays=relayed(command, self.tasks))
            found = self._ran(Shell(key, call, began, "Bash"), record, result, output)
        elif path and not result.is_error and (change := change_made(use.name, given, record)):
            found = Edit(key, path, *change, at=at, tool=use.name)
        del self._calls[use.id]
        if use.id not in self._running and use.id not in self._ended:
            self.release(use.id)
        if not found:
            found = Turn(key, "tool", arguments_text(use.input), began, use.name, output, path)
            if task := _task_read(use.name, given, path):
                found = fetched_from(self.tasks.get(task), found)
            elif makers := relayed(path, self.tasks):
                found.output_of = AgentCall("claude", "", cwd, relays=makers)
        yield found

    def _ran(self, shell: Shell, record: Line, result: Block, output: str) -> Shell | None:
        if result.is_error:
            call = failure(shell.call, output)
            # With no code, the text is whatever the user typed when refusing.
            if not call or (call.exit_code is None and not call.interrupted):
                return None
            shell.call = call
            return shell
        facts = object_in(record.tool_use_result, ShellResult) or ShellResult()
        stdout = output if facts.stdout is None else facts.stdout
        is_unknown = facts.interrupted or facts.return_code_interpretation or facts.background_task_id
        shell.call = shell.call._replace(
            stdout=without_end(stdout) if facts.persisted_output_path else stdout,
            stderr=without_reset_notice(facts.stderr or ""),
            exit_code=None if is_unknown else 0,
            interrupted=bool(facts.interrupted),
        )
        if facts.background_task_id:
            self._running[shell.call.call_id] = self.tasks[facts.background_task_id] = shell
            self.keep(f"running {shell.call.call_id}")
        elif facts.persisted_output_path:
            self.tasks |= dict.fromkeys(files_named(facts.persisted_output_path), shell)
            self._keep_ended(shell.call.call_id)
        return shell

    def _keep_ended(self, call_id: str) -> None:
        self.keep(f"ended {call_id}")
        self._ended.append(call_id)
        if len(self._ended) > _ENDED_REMEMBERED:
            oldest = self._ended.pop(0)
            for name in (oldest, f"running {oldest}", f"ended {oldest}"):
                self.release(name)


def _task_read(tool: str, given: object, path: str) -> str:
    """The background task whose output a tool fetches, if it is such a call."""
    if tool in ("BashOutput", "TaskOutput"):
        return text_named(given, "task_id", "bash_id", "shell_id")
    return saved[1] if (saved := _TASK_FILE.search(path)) else ""


def _cwd_of(project: str) -> str:
    """The folder's name has lost its punctuation, so a transcript in it has to tell."""
    for path in glob.iglob(f"{glob.escape(project)}/*.jsonl"):
        for record in read_lines(_Transcript(path, Tally()), b""):
            if isinstance(record, Header) and record.cwd:
                return record.cwd
    return ""
