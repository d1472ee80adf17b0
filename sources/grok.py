"""Grok: `sessions/<directory>/<session>/updates.jsonl`, a log of Agent Client Protocol updates."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import msgspec

from ..core.calls import AgentCall
from . import records
from .damage import decoded
from .dialogue import ABANDONED, NO_TEXT, Call, Dialogue
from .jsonl import read_lines
from .outputs import unreminded
from .reader import Reader, epoch_ms, homes, stamp, whole_file
from .records import Checkpoint, Edit, Header, Record, Role, Tally, Turn, Usage

_ROLES: dict[str, Role] = {
    "user_message_chunk": "user",
    "agent_message_chunk": "assistant",
    "agent_thought_chunk": "reasoning",
}
_BOOKKEEPING = (
    *("hook_", "plan", "retry_state", "task_", "subagent_", "auto_compact", "compaction_"),
    *("available_commands_update", "current_mode_update"),
)
# Fewer than the lines that a cursor can keep.
_MOST_CHUNKS = 120
_EXIT_LINE = re.compile(r"\Aexit: .*\n?")


class Grok(Reader):
    engine = "grok"
    patterns = ("*/*/updates.jsonl",)

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        return [f"{base}/sessions" for base in homes(environment, "GROK_HOME", f"{home}/.grok")]

    def version(self, path: str) -> str:
        summary = f"{os.path.dirname(path)}/summary.json"
        return f"{stamp(path)} {stamp(summary) if os.path.exists(summary) else ''}"

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        updates = _Updates(path, tally, _header(os.path.dirname(path), tally))
        yield updates.header
        for record in read_lines(updates, cursor):
            if isinstance(record, Checkpoint):
                yield from updates.so_far()
            yield record


class _Info(msgspec.Struct):
    id: str = ""
    cwd: str = ""


class _Summary(msgspec.Struct):
    info: _Info = msgspec.field(default_factory=_Info)
    generated_title: str | None = None
    session_summary: str | None = None
    session_kind: str | None = None
    parent_session_id: str | None = None


def _header(folder: str, tally: Tally) -> Header:
    project, name = os.path.split(folder)
    summary, cwd = _Summary(), unquote(os.path.basename(project))
    with suppress(OSError):
        cwd = whole_file(f"{project}/.cwd", tally).decode(errors="replace").strip()
    try:
        with suppress(OSError):
            summary = decoded(whole_file(f"{folder}/summary.json", tally), _Summary, tally)
    except ValueError:
        tally[records.DAMAGED] += 1
    parent, is_child = summary.parent_session_id or "", (summary.session_kind or "").startswith("subagent")
    return Header(
        summary.info.id or name,
        summary.info.cwd or (cwd if os.path.isabs(cwd) else ""),
        summary.generated_title or summary.session_summary or "",
        "subagent" if is_child else "fork" if parent else "main",
        parent,
    )


class _Tool(msgspec.Struct):
    name: str = ""


class _Meta(msgspec.Struct, rename="camel"):
    event_id: str = ""
    agent_timestamp_ms: float | None = None
    hide_from_scrollback: bool | None = None
    tool: _Tool | None = msgspec.field(default=None, name="x.ai/tool")


class _Content(msgspec.Struct, rename="camel"):
    type: str = ""
    text: str = ""
    content: "_Content | None" = None
    path: str = ""
    old_text: str | None = None
    new_text: str = ""


class _Counts(msgspec.Struct, rename="camel"):
    # With both cache counts.
    input_tokens: int = 0
    output_tokens: int = 0
    cached_read_tokens: int = 0
    cache_creation_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd_ticks: float | None = None
    model_usage: "dict[str, _Counts] | None" = None


class _Update(msgspec.Struct, rename="camel"):
    session_update: str = ""
    content: _Content | list[_Content] | None = None
    tool_call_id: str = ""
    tool_name: str | None = msgspec.field(default=None, name="tool_name")
    title: str | None = None
    status: str | None = None
    raw_input: Any = None
    raw_output: Any = None
    summary: str | None = None
    prompt_id: str | None = msgspec.field(default=None, name="prompt_id")
    usage: _Counts | None = None
    meta: _Meta | None = msgspec.field(default=None, name="_meta")


class _Parameters(msgspec.Struct):
    update: _Update
    meta: _Meta | None = msgspec.field(default=None, name="_meta")


class _Line(msgspec.Struct):
    params: _Parameters | None = None
    timestamp: float | str | None = None


class _Bash(msgspec.Struct):
    output: list[int] | None = None
    output_for_prompt: str = ""
    exit_code: int | None = None
    signal: str | int | None = None
    timed_out: bool | None = None


_line = msgspec.json.Decoder(_Line).decode


class _Updates(Dialogue):
    def __init__(self, path: str, tally: Tally, header: Header) -> None:
        super().__init__(path, tally, header)
        # A message comes in chunks, which may split a word or a secret.
        self._chunks: list[Turn] = []

    def so_far(self) -> list[Turn]:
        text = unreminded("".join(chunk.text for chunk in self._chunks))
        return [msgspec.structs.replace(self._chunks[0], text=text)] if text.strip() else []

    def records(self, line: bytes) -> Iterable[Record]:
        record = _line(line)
        if not record.params:
            self.pass_over(is_known=False)
            return
        update, meta = record.params.update, record.params.meta or _Meta()
        kind, at = update.session_update, epoch_ms(meta.agent_timestamp_ms or record.timestamp)
        key = f"{meta.event_id or self.span[0]} {at}"
        if kind.startswith(_BOOKKEEPING) or (update.meta and update.meta.hide_from_scrollback):
            self.pass_over()
            return
        if self._chunks and (_ROLES.get(kind) != self._chunks[0].role or self._is_full()):
            yield from self.so_far()
            self._chunks.clear()
            self.release_all("chunk ")
        if kind in _ROLES and isinstance(update.content, _Content) and update.content.text:
            self._chunks.append(Turn(key, _ROLES[kind], update.content.text, at))
            self.keep(f"chunk {len(self._chunks)}")
        elif kind in _ROLES:
            self.tally[NO_TEXT] += 1
        elif kind in ("tool_call", "tool_call_update"):
            yield from self._used(update, key, at)
        elif kind == "turn_completed":
            self.give_up()
            yield from _usage(update, f"{update.prompt_id or self.header.id} {meta.event_id or at}", at)
        elif kind == "session_recap":
            yield Turn(key, "system", update.summary or "", at)
        else:
            self.tally[ABANDONED if kind == "rewind_marker" else records.UNKNOWN] += 1

    def _is_full(self) -> bool:
        """A long message goes on in a new turn, if possible from the end of a line."""
        count = len(self._chunks)
        return count >= _MOST_CHUNKS or (2 * count >= _MOST_CHUNKS and self._chunks[-1].text.endswith("\n"))

    def _used(self, update: _Update, key: str, at: int | None) -> Iterator[Record]:
        if update.session_update == "tool_call":
            name = (update.meta and update.meta.tool and update.meta.tool.name) or update.tool_name
            self.ask(update.tool_call_id, name or update.title or "", update.raw_input, at)
        if update.status not in ("completed", "failed"):
            self.tally.update([records.BOOKKEEPING] if update.session_update != "tool_call" else [])
            return
        raw = update.raw_output if isinstance(update.raw_output, dict) else {}
        bash = msgspec.convert(raw, _Bash) if "exit_code" in raw else None
        if not (call := self.answer(update.tool_call_id)):
            return
        parts = update.content if isinstance(update.content, list) else []
        text = "\n".join(part.content.text for part in parts if part.content) or raw.get("output_for_prompt")
        text, succeeded = unreminded(str(text or "")), update.status == "completed"
        if bash and call.given("command"):
            yield call.shell(key, _ended(call, bash, self.header.id, text))
        elif succeeded and (diffs := [part for part in parts if part.type == "diff"]):
            for number, diff in enumerate(diffs):
                yield Edit(
                    f"{key} {number}", diff.path, diff.old_text or "", diff.new_text, "", at, call.tool
                )
        else:
            yield from call.outcome(key, text, succeeded=succeeded and (not raw or "EditsApplied" in raw))


def _ended(call: Call, bash: _Bash, session: str, text: str) -> AgentCall:
    if bash.output:
        text = bytes(bash.output).decode(errors="replace")
    elif bash.output_for_prompt:
        text = unreminded(_EXIT_LINE.sub("", bash.output_for_prompt))
    was_stopped = bool(bash.timed_out or bash.signal)
    return call.command("grok", session)._replace(
        stdout=text,
        exit_code=None if was_stopped else bash.exit_code,
        interrupted=was_stopped and bash.signal != "backgrounded",
    )


def _usage(update: _Update, key: str, at: int | None) -> Iterator[Usage]:
    for model, counts in (update.usage.model_usage or {"": update.usage}).items() if update.usage else ():
        yield Usage(
            key=f"{key} {model}",
            at=at,
            model=model,
            input=counts.input_tokens,
            output=counts.output_tokens,
            cache_read=counts.cached_read_tokens,
            cache_write_5m=counts.cache_creation_tokens,
            reasoning=counts.reasoning_tokens,
            cost=counts.cost_usd_ticks / 1e10 if counts.cost_usd_ticks else None,
        ).less_cache()
