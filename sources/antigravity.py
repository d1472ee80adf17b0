"""Antigravity: a conversation's log under `brain/`, or else its database. Only order pairs results."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import apsw
import msgspec

from ..core.calls import AgentCall
from . import records
from .antigravity_steps import plain_arguments, read_steps, workspace_in
from .damage import survived
from .databases import Database
from .dialogue import NO_CALL
from .files import open_regular
from .jsonl import Translator, read_lines
from .reader import DatabaseReader, epoch_ms, homes, text_named
from .records import Header, Record, Shell, Tally, Turn
from .tool_arguments import outcome, tool_turn

_LOGS = "brain/*/.system_generated/logs"
_BOOKKEEPING = ("SYSTEM_MESSAGE", "EPHEMERAL_MESSAGE", "CONVERSATION_HISTORY", "KNOWLEDGE_ARTIFACTS")
# The tools that each type of result may answer. An empty name is any tool.
_ANSWERS = {
    "RUN_COMMAND": "run_command",
    "VIEW_FILE": "view_file",
    "LIST_DIRECTORY": "list_dir",
    "GREP_SEARCH": "grep_search",
    "SEARCH_WEB": "search_web",
    "CODE_ACTION": ("write_to_file", "replace_file_content", "multi_replace_file_content"),
    "GENERIC": "",
    "ERROR_MESSAGE": "",
}
_REQUEST = re.compile(r"(?s)<USER_REQUEST>\s*+(.*)</USER_REQUEST>")
_TIMES = re.compile(r"(?:(?:Created|Completed) At: .*\n?)*\s*")
_END = re.compile(
    r"The command (?:completed successfully|(?:failed|exited) with (?:exit )?code:? (-?\d{1,3}))\.?\s*"
    r"(?:(?:Output|Stdout):\n\t*)?"
)
_WORKSPACE = re.compile(r"\[URI\] -> \[CorpusName\]:\s*(file://)?(/.*?)(?: -> |$)", re.MULTILINE)
_CWD_SOUGHT_BYTES = 4 << 20


class Antigravity(DatabaseReader):
    engine = "antigravity"
    # A conversation may be kept in several of these forms. The first is the fullest.
    patterns = (
        f"{_LOGS}/transcript_full.jsonl",
        f"{_LOGS}/transcript.jsonl",
        "conversations/*.db",
        f"{_LOGS}/overview.txt",
        "conversations/*.pb",
    )

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        found = homes(environment, "ANTIGRAVITY_HOME", f"{home}/.gemini")
        return [f"{path}/antigravity{profile}" for path in found for profile in ("-cli", "-ide", "")]

    def files(self, root: str) -> Iterable[str]:
        found: dict[str, str] = {}
        for path in super().files(root):
            found.setdefault(_conversation(path), path)
        return found.values()

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        if path.endswith(".pb"):
            tally["encrypted conversations, skipped"] += 1
        elif path.endswith(".db"):
            yield from read_steps(path, _conversation(path), cursor, tally)
        else:
            header = Header(_conversation(path), _cwd(path))
            yield header
            yield from read_lines(_Log(path, tally, header), cursor)


class _Call(msgspec.Struct):
    name: str = ""
    args: Any = None


class _Step(msgspec.Struct):
    type: str = ""
    step_index: int | None = None
    status: str = "DONE"
    created_at: str | float | None = None
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[_Call] | None = None


class _Log(Translator):
    def __init__(self, path: str, tally: Tally, header: Header) -> None:
        super().__init__(path, tally)
        self._header = header
        self._waiting: list[tuple[str, _Call, int | None]] = []

    def translate(self, line: bytes) -> Iterable[Record]:
        step = msgspec.json.decode(line, type=_Step)
        name = f"at {self.span[0]}" if step.step_index is None else str(step.step_index)
        at, text = epoch_ms(step.created_at), step.content or ""
        if step.type in ("USER_INPUT", "PLANNER_RESPONSE"):
            yield from (tool_turn(key, call.name, call.args, began) for key, call, began in self._waiting)
            self._waiting, self.kept = [], {}
        if step.type == "USER_INPUT" and step.status == "DONE":
            request = _REQUEST.search(text)
            yield Turn(name, "user", (request[1] if request else text).strip(), at)
        elif step.type == "PLANNER_RESPONSE":
            if step.thinking:
                yield Turn(f"{name} reasoning", "reasoning", step.thinking, at)
            if text:
                yield Turn(name, "assistant", text, at)
            for number, call in enumerate(step.tool_calls or ()):
                self._waiting.append((f"{name} {number}", _Call(call.name, plain_arguments(call.args)), at))
                self.keep(name)
        elif step.type in _ANSWERS:
            yield from self._answered(step, name, _TIMES.sub("", text, 1))
        elif step.type == "CHECKPOINT":
            yield Turn(name, "system", text, at)
        else:
            self.tally[
                records.BOOKKEEPING if step.type in (*_BOOKKEEPING, "USER_INPUT") else records.UNKNOWN
            ] += 1

    def _answered(self, step: _Step, name: str, text: str) -> Iterator[Record]:
        waiting = next(
            (entry for entry in self._waiting if entry[1].name.startswith(_ANSWERS[step.type])), None
        )
        if not waiting:
            self.tally[NO_CALL] += 1
            return
        self._waiting.remove(waiting)
        self.keep(name)
        # The database has only the result's step, so that is the key in every form.
        key, (_, call, at) = name, waiting
        command, end = text_named(call.args, "CommandLine"), _END.match(text)
        # The shorter log cuts long arguments, and half a command or edit is none.
        is_whole = "<truncated " not in str(call.args)
        took_effect = is_whole and step.status in ("DONE", "RUNNING") and step.type != "ERROR_MESSAGE"
        if call.name != "run_command":
            yield from outcome(key, call.name, call.args, at, text, succeeded=took_effect)
        elif command and is_whole and (end or took_effect):
            ran = AgentCall(
                "antigravity",
                command,
                text_named(call.args, "Cwd") or self._header.cwd,
                text[end.end() :] if end else text,
                exit_code=int(end[1] or 0) if end else None,
                call_id=f"{self._header.id} {key}",
                session=self._header.id,
            )
            yield Shell(key, ran, at, call.name)
        else:
            # The rules that hide a command's output apply only to runs.
            yield tool_turn(key, call.name, call.args, at)


def _conversation(path: str) -> str:
    return os.path.basename(path)[:-3] if path.endswith((".db", ".pb")) else path.split("/")[-4]


def _cwd(path: str) -> str:
    """Sought ahead, so that the rules for a directory also apply to what was said before it was named."""
    steps = f"{path.rsplit('/', 5)[0]}/conversations/{_conversation(path)}.db"
    with suppress(OSError, apsw.Error), Database(steps, Tally()) as database:
        if workspace := workspace_in(database):
            return workspace
    with open_regular(path) as file:
        lines = file.read(_CWD_SOUGHT_BYTES).split(b"\n")
    for line in lines:
        if (b'"Cwd"' in line or b"[CorpusName]" in line) and (step := survived(line, _Step, Tally())):
            if named := _WORKSPACE.search(step.content or ""):
                return unquote(named[2]) if named[1] else named[2]
            for call in step.tool_calls or ():
                if os.path.isabs(cwd := text_named(plain_arguments(call.args), "Cwd")):
                    return cwd
    return ""
