"""What transcripts share that hold one conversation, with tool calls and results on lines of their own."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ..core.calls import AgentCall
from . import records
from .codex_tools import edits_in_patch
from .jsonl import Translator
from .reader import arguments_text, text_named
from .records import Edit, Header, Record, Shell, Tally, Turn

ABANDONED = "rewinds and branches, whose turns are kept"
NO_CALL = "results without their call, skipped"
NO_RESULT = "calls without a result, skipped"
NO_TEXT = "images and other parts without text, skipped"

_PATHS = ("file_path", "path", "absolute_path", "target_file", "filePath")
_EDITORS = ("edit", "edit_file", "replace", "search_replace", "str_replace", "str_replace_editor")
_WRITERS = ("write", "write_file", "create")
_SIDES = (("old_string", "new_string"), ("old_str", "new_str"), ("oldText", "newText"), ("find", "replace"))


class Call(msgspec.Struct):
    id: str
    tool: str
    arguments: Any
    at: int | None
    cwd: str

    def given(self, *names: str) -> str:
        return text_named(self.arguments, *names)

    @property
    def path(self) -> str:
        path = self.given(*_PATHS)
        return path and os.path.join(self.cwd, path)

    def turn(self, key: str, output: str) -> Turn:
        return Turn(key, "tool", arguments_text(self.arguments or ""), self.at, self.tool, output, self.path)

    def command(self, agent: str, session: str) -> AgentCall:
        cwd = self.given("dir_path", "workdir", "cwd")
        cwd = os.path.join(self.cwd, cwd) if cwd else self.cwd
        return AgentCall(agent, self.given("command", "cmd"), cwd, call_id=self.id, session=session)

    def shell(self, key: str, ended: AgentCall) -> Shell:
        return Shell(key, ended, self.at, self.tool)

    def outcome(self, key: str, output: str, *, succeeded: bool, replaced: str = "") -> list[Record]:
        """For any tool but the shell. `replaced` is what a written file held before."""
        edits = self._edits(key, replaced) if succeeded else []
        return [*edits] or [self.turn(key, output)]

    def _edits(self, key: str, replaced: str) -> list[Edit]:
        if self.tool == "apply_patch":
            patch = self.arguments if isinstance(self.arguments, str) else self.given("input", "patch")
            return list(edits_in_patch(key, patch, self.at))
        if self.path and self.tool in _WRITERS:
            after = self.given("content", "file_text")
            return [Edit(key, self.path, replaced, after, at=self.at, tool=self.tool)]
        if self.path and self.tool in _EDITORS:
            listed = self.arguments.get("edits")
            edits = listed if isinstance(listed, list) and listed else [self.arguments]
            for sides in _SIDES:
                if all(isinstance(edit, dict) and sides[0] in edit for edit in edits):
                    before, after = ("\n".join(str(edit.get(side, "")) for edit in edits) for side in sides)
                    return [Edit(key, self.path, before, after, at=self.at, tool=self.tool)]
        return []


def fetched_from(command: Shell | None, turn: Turn) -> Turn:
    """A turn with a background command's output. If that command is unknown, no rule could be applied."""
    if command:
        return msgspec.structs.replace(turn, output_of=command.call)
    return msgspec.structs.replace(turn, output="")


class Dialogue(Translator):
    """The header goes before the first record, so a file that has lost its own is read all the same."""

    def __init__(self, path: str, tally: Tally, header: Header) -> None:
        super().__init__(path, tally)
        self.header, self._announced = header, None
        self.calls: dict[str, Call] = {}

    def records(self, line: bytes) -> Iterable[Record]:
        raise NotImplementedError

    def translate(self, line: bytes) -> Iterator[Record]:
        before, found = self.header, list(self.records(line))
        if self.header is not self._announced and (found or self.header is not before):
            self._announced = self.header
            yield self.header
        yield from found

    def describe(self, name: str, **fields: str | None) -> None:
        """The line in hand tells more about the conversation."""
        self.header = msgspec.structs.replace(self.header, **{k: v for k, v in fields.items() if v})
        self.keep(name)

    def pass_over(self, *, is_known: bool = True) -> None:
        self.tally[records.BOOKKEEPING if is_known else records.UNKNOWN] += 1

    def ask(self, call_id: str, tool: str, arguments: object, at: int | None) -> None:
        self.calls[call_id] = Call(call_id, tool, arguments, at, self.header.cwd)
        self.keep(f"call {call_id}")

    def answer(self, call_id: str) -> Call | None:
        if not (call := self.calls.pop(call_id, None)):
            # Nothing says whose output it is, so no rule could be applied to it.
            self.tally[NO_CALL] += 1
            return None
        asked = self.kept.pop(f"call {call_id}", None)
        if any(self.kept.get(f"call {other}") == asked for other in self.calls):
            # The line that asked will come again for its other calls, and this one must not stay open.
            self.keep(f"answer {asked} {call_id}")
        else:
            self.release_all(f"answer {asked} ")
        return call

    def give_up(self) -> None:
        """No more results will come for the calls so far."""
        if self.calls:
            self.tally[NO_RESULT] += len(self.calls)
            self.calls.clear()
            self.release_all("call ", "answer ")

    def release_all(self, *prefixes: str) -> None:
        for name in [name for name in self.kept if name.startswith(prefixes)]:
            self.release(name)
