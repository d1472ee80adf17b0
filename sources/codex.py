"""Codex: `sessions/YYYY/MM/DD/rollout-*.jsonl`, wherever they have been moved, and its saved memories."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from zlib import crc32

import msgspec

from ..core.calls import AgentCall
from . import records
from .codex_lines import Context, Event, Item, Line, Response, Settings, Tag, arguments_of, joined, typed_text
from .codex_shell import command_line, execution_in
from .codex_tools import edits_in_changes, edits_in_patch, result_in
from .codex_usage import Meter
from .jsonl import Translator, read_lines
from .reader import Reader, arguments_text, document, epoch_ms, files_matching, homes
from .records import Header, Kind, Record, Shell, Tally, Turn

_MEMORIES = ("MEMORY.md", "memory_summary.md", "rollout_summaries/*.md")
_ID = re.compile(r"([0-9a-f]{8}-[0-9a-f-]{27})\.jsonl(?:\.zst)?$")
_BOOKKEEPING = {
    *("world_state", "token_usage_record", "compacted", "ghost_snapshot", "additional_tools", "compaction"),
    *("tool_search_call", "tool_search_output"),
}
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec")
# Code mode's scripts. What they ran has records of its own, to which the capture rules can be applied.
_SCRIPTS = ("exec", "wait")


class Codex(Reader):
    engine = "codex"
    patterns = ("**/rollout-*.jsonl", "**/rollout-*.jsonl.zst")

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        found = homes(environment, "CODEX_HOME", f"{home}/.codex")
        return [f"{path}/{name}" for path in found for name in ("sessions", "archived_sessions", "memories")]

    def files(self, root: str) -> Iterable[str]:
        if root.endswith("/memories"):
            return files_matching(root, _MEMORIES)
        found = set(super().files(root))
        return sorted(path for path in found if not (path.endswith(".zst") and path[:-4] in found))

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        if path.endswith(".md"):
            yield document(path, path.rpartition("/memories/")[2], tally)
        else:
            yield from read_lines(_Rollout(path, tally), cursor)


class _Rollout(Translator):
    def __init__(self, path: str, tally: Tally) -> None:
        super().__init__(path, tally)
        named = _ID.search(path)
        self._id, self._is_named = (
            named[1] if named else os.path.basename(path).partition(".")[0],
            bool(named),
        )
        self._cwd, self._has_header, self._own_from, self._meter = "", False, 0, Meter()
        # Calls that await their results, by id, and commands left running, by process.
        self._calls: dict[str, tuple[Response, int | None]] = {}
        self._running: dict[str, Shell] = {}

    def translate(self, line: bytes) -> Iterable[Record]:
        record = msgspec.json.decode(line, type=Line)
        at, payload = epoch_ms(record.timestamp), record.payload
        if record.type in ("session_meta", "turn_context"):
            context = msgspec.json.decode(payload, type=Context)
            return self._header(context, at) if record.type == "session_meta" else self._turn_context(context)
        if record.type not in ("response_item", "event_msg"):
            return self._pass_over(is_known=record.type in _BOOKKEEPING)
        kind = msgspec.json.decode(payload, type=Tag).type
        is_copy = record.ordinal is not None and record.ordinal < self._own_from
        if kind == "token_count":
            info = msgspec.json.decode(payload, type=Event).info
            if info:
                self.keep("tokens")
            found = list(self._meter.usage(self._id, info, at, is_copy)) if info else []
        elif kind == "thread_settings_applied":
            self.keep("settings")
            settings = msgspec.json.decode(payload, type=Event).thread_settings or Settings()
            self._meter.tier, found = (settings.service_tier or "").removesuffix("default"), []
            self.tally[records.BOOKKEEPING] += 1
        elif is_copy:
            found = self._pass_over()
        elif record.type == "event_msg":
            found = list(self._event(kind, payload, line, at))
        elif kind in _BOOKKEEPING:
            found = self._pass_over()
        else:
            found = list(self._response(msgspec.json.decode(payload, type=Response), at))
        return found if self._has_header else [Header(self._id), *found]

    def _pass_over(self, *, is_known: bool = True) -> list[Record]:
        self.tally[records.BOOKKEEPING if is_known else records.UNKNOWN] += 1
        return []

    def _header(self, meta: Context, at: int | None) -> Iterator[Record]:
        # A child may hold a copy of its parent's header.
        if self._has_header or (self._is_named and meta.id and meta.id != self._id):
            return
        self.keep("header")
        self._id, self._cwd, self._has_header = meta.id or self._id, meta.cwd or "", True
        self._own_from = meta.subagent_history_start_ordinal or 0
        role = meta.source.get("subagent") if isinstance(meta.source, dict) else None
        spawn = role.get("thread_spawn") if isinstance(role, dict) else None
        spawner = spawn.get("parent_thread_id") if isinstance(spawn, dict) else None
        parent = str(spawner or meta.parent_thread_id or meta.forked_from_id or "")
        kind: Kind = "subagent" if role or meta.parent_thread_id else "fork" if parent else "main"
        if meta.thread_source == "guardian_review" or role == {"other": "guardian"}:
            kind = "review"
        self._meter.provider = meta.model_provider or ""
        if parent and meta.history_mode != "paginated" and not self._own_from:
            self._meter.forked_at = at
        yield Header(self._id, self._cwd, kind=kind, parent=parent)

    def _turn_context(self, context: Context) -> Iterator[Record]:
        self.keep("context")
        self._cwd, self._meter.model = context.cwd or self._cwd, context.model or self._meter.model
        yield Header(self._id, self._cwd)

    def _event(self, kind: str, payload: msgspec.Raw, line: bytes, at: int | None) -> Iterator[Record]:
        if kind not in ("item_completed", "exec_command_end", "patch_apply_end", "thread_name_updated"):
            self.tally[records.BOOKKEEPING] += 1
            return
        event = msgspec.json.decode(payload, type=Event)
        item = event.item or Item()
        if item.type == "CommandExecution":
            if not (execution := execution_in(line)):
                raise ValueError("a command's record is incomplete")
            self._settle(item.id)
            if not execution.declined:
                yield Shell(item.id, execution.call, execution.started_at or at, "exec_command")
        elif kind == "exec_command_end":
            began, code = self._settle(event.call_id), event.exit_code
            call = self._call(command_line(event.command), event.cwd, event.call_id)
            if event.status != "declined":
                call = call._replace(stdout=event.aggregated_output, exit_code=None if code == -1 else code)
                yield Shell(event.call_id, call, began or at, "exec_command")
        elif isinstance(changes := event.changes or item.changes, dict):
            if event.success or item.status == "completed":
                checked = msgspec.convert(changes, dict[str, dict[str, Any]])
                self._settle(call_id := event.call_id or item.id)
                yield from edits_in_changes(call_id, checked, at)
        elif event.thread_name:
            yield Header(self._id, title=event.thread_name)
        else:
            self.tally[records.BOOKKEEPING] += 1

    def _response(self, item: Response, at: int | None) -> Iterator[Record]:
        if item.type == "message" and item.role in ("user", "assistant"):
            yield from self._turn("user" if item.role == "user" else "assistant", typed_text(item), at)
        elif item.type == "reasoning":
            yield from self._turn("reasoning", joined(item.content or item.summary), at)
        elif item.type == "web_search_call":
            yield from self._turn("tool", arguments_text(item.action or ""), at, "web_search")
        elif item.type in ("function_call", "custom_tool_call", "local_shell_call") and item.call_id:
            self._calls[item.call_id] = item, at
            self.keep(f"{item.call_id} call")
        elif item.type.endswith("call_output") and item.call_id in self._calls:
            yield from self._answered(item.call_id or "", joined(item.output), at)
        else:
            self._pass_over(is_known=item.type.endswith(("message", "call_output")))

    def _turn(self, role: records.Role, text: str, at: int | None, tool: str = "") -> Iterator[Record]:
        if text:
            yield Turn(f"{at or self.span[0]} {role} {crc32(text.encode())}", role, text, at, tool)
        else:
            self.tally[records.BOOKKEEPING] += 1

    def _answered(self, call_id: str, output: str, at: int | None) -> Iterator[Record]:
        item, began = self._calls[call_id]
        given, result = arguments_of(item), result_in(output)
        command = given.get("cmd") or given.get("command")
        patch = item.input or str(given.get("input") or "")
        if isinstance(command, list) and command[:1] == ["apply_patch"]:
            command, patch, item.name = None, str(command[-1]), "apply_patch"
        if item.name == "write_stdin":
            yield from self._polled(call_id, str(given.get("session_id")), output)
            return
        if (item.name in _SHELLS or item.type == "local_shell_call") and command and result:
            line = command_line([*map(str, command)]) if isinstance(command, list) else str(command)
            call = self._call(line, str(given.get("workdir") or ""), call_id)
            call = call._replace(
                stdout=result.output, exit_code=result.exit_code, duration_ms=result.duration_ms
            )
            yield (shell := Shell(call_id, call, began, item.name or "shell"))
            if result.process:
                self._running[result.process] = shell
                self.keep(f"{call_id} result")
                return
        elif item.name == "apply_patch" and (
            result.exit_code == 0 if result else output.startswith("Success")
        ):
            yield from edits_in_patch(call_id, patch, at)
        elif item.name in _SCRIPTS or item.name == "apply_patch":
            self.tally[records.BOOKKEEPING] += 1
        else:
            name = f"{item.namespace}__{item.name}" if item.namespace else item.name
            # With no outcome stated, a command may have run all the same, and its output escape the rules.
            shown = "" if name in _SHELLS else output
            yield Turn(call_id, "tool", arguments_text(given or item.input), began, name, shown)
        self._settle(call_id)

    def _polled(self, call_id: str, process: str, output: str) -> Iterator[Record]:
        """More of a command that was left running. Its lines are kept with that command's."""
        shell, result = self._running.get(process), result_in(output)
        poll = self.kept.get(f"{call_id} call")
        self._settle(call_id)
        if shell and result:
            call = shell.call._replace(stdout=shell.call.stdout + result.output, exit_code=result.exit_code)
            self._running[process] = msgspec.structs.replace(shell, call=call)
            if result.exit_code is not None:
                yield self._running[process]
                self._settle(shell.key)
            elif poll and result.output:
                self.kept[f"{shell.key} poll {call_id}"] = poll
                self.keep(f"{shell.key} result {call_id}")

    def _settle(self, call_id: str) -> int | None:
        """Nothing more is expected of this call. Returns when it began."""
        for name in [name for name in self.kept if name.startswith(f"{call_id} ")]:
            self.release(name)
        self._running = {process: shell for process, shell in self._running.items() if shell.key != call_id}
        return self._calls.pop(call_id, (None, None))[1]

    def _call(self, command: str, directory: str, call_id: str) -> AgentCall:
        cwd = os.path.join(self._cwd, directory) if directory else self._cwd
        return AgentCall("codex", command, cwd, call_id=call_id, session=self._id)
