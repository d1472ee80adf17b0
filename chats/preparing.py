"""Turns a reader's records into batches. It needs no store, so it can run beside the writing."""

import os
import re
from collections.abc import Iterable, Iterator
from zlib import crc32

import msgspec

from ..core.calls import AgentCall
from ..core.config import Mode
from ..core.uids import uid_of
from ..ingest.attempts.attempt import Attempt
from ..ingest.attempts.diffs import diff_of
from ..ingest.attempts.roles import directory_of
from ..ingest.exclusions import strictest
from ..ingest.policy import reads_memory
from ..sources.codex_tools import files_in_patch
from ..sources.reader import LATEST_MS, unescaped
from ..sources.records import Checkpoint, Document, Edit, Header, Record, Shell, Tally, Turn, Usage
from ..store import bulk
from .entries import Batch, DocumentEntry, Part, RunEntry, TurnEntry, number_of
from .rules import Rules, is_our_tool

# What a row costs to store, as bytes of text.
_ROW_WEIGHT, _RUN_WEIGHT, _BATCH_WEIGHT = 500, 4000, 200_000
_LONGEST_TITLE = 400
# A shorter id may be a counter, which a model server gives to other calls too.
_SHORTEST_RANDOM_ID = 20
_LARGEST_COUNT = 1 << 50
# Its line numbers count from the start of the stretch that the agent replaced, not of the file.
_HUNK = re.compile(r"(?m)^@@ .* @@$")
_CUT = "long texts, cut in the middle"
EXCLUDED = "records that capture rules or a pause exclude"


class Preparer:
    def __init__(self, rules: Rules, engine: str, path: str, modified_at: int, tally: Tally) -> None:
        self._rules, self._engine, self._path, self._tally = rules, engine, path, tally
        self._at = self._modified_at = modified_at
        self._batch = Batch(engine)
        self._header, self._cwd, self._first_cwd = Header(""), "", ""
        self._part: Part | None = None

    def batches(self, records: Iterable[Record]) -> Iterator[Batch]:
        """At least one."""
        for record in records:
            if isinstance(record, Checkpoint):
                self._batch.cursor = record.cursor
                continue
            if self._batch.weight >= _BATCH_WEIGHT:
                yield self._batch
                self._batch, self._part = Batch(self._engine), None
            if isinstance(record, Header):
                self._enter(record)
            elif isinstance(record, Document):
                self._add_document(record)
            else:
                self._add(record)
        yield self._batch

    def _enter(self, header: Header) -> None:
        if header.id != self._header.id:
            self._header, self._part, self._cwd, self._first_cwd = Header(header.id), None, "", ""
            self._at = self._modified_at
        known = self._header
        self._cwd = header.cwd or self._cwd
        self._first_cwd = self._first_cwd or self._cwd
        known.title, known.parent = header.title or known.title, header.parent or known.parent
        known.kind = known.kind if header.kind == "main" else header.kind
        if self._part or header.title:
            self._open_part().row |= self._row()

    def _row(self) -> dict[str, str | int | None]:
        rules, header, cwd = self._rules, self._header, self._first_cwd
        title = rules.text(header.title, _LONGEST_TITLE).decode() if header.title else None
        if rules.mode_in(cwd) != "full" or rules.mode_in(self._cwd) != "full":
            title = None
        cwd = "" if rules.mode_in(cwd) == "off" else cwd
        return {
            "native_id": rules.field(header.id),
            "kind": header.kind,
            "parent": rules.field(header.parent) or None,
            "title": title,
            "cwd": rules.field(cwd) or None,
            "project": rules.project_of(cwd),
            "path": rules.field(self._path) or None,
        }

    def _open_part(self) -> Part:
        if self._part is None:
            self._part = Part(uid_of(self._engine, self._header.id), self._row())
            self._batch.parts.append(self._part)
            if self._header.parent and self._header.kind != "fork":
                self._part.parent_uid = uid_of(self._engine, self._header.parent)
        return self._part

    def _add(self, record: Turn | Shell | Edit | Usage) -> None:
        rules, tally = self._rules, self._tally
        self._at = at = record.at if record.at and 0 < record.at < LATEST_MS else self._at
        cwd = (isinstance(record, Shell) and record.call.cwd) or self._cwd
        mode = self._mode_for(record.call) if isinstance(record, Shell) else rules.mode_in(cwd)
        keeps_text = mode == "full"
        if not self._header.id:
            tally["records of no conversation, skipped"] += 1
        elif mode == "off" or rules.was_paused(at) or not (keeps_text or isinstance(record, Shell | Usage)):
            tally[EXCLUDED] += 1
        elif at < rules.oldest:
            tally["records older than the retention limit"] += 1
        elif isinstance(record, Usage):
            self._add_usage(record, at)
        elif isinstance(record, Turn) and record.role == "reasoning" and not rules.config.index.reasoning:
            tally["reasoning turns, left out"] += 1
        elif not isinstance(record, Turn) or record.tool or record.text.strip():
            part = self._open_part()
            part.row.setdefault("opening", number_of(self._engine, record.key, str(at)))
            uid, place = uid_of(part.uid, record.key), rules.field(cwd) or None
            turn = TurnEntry(uid, "tool", at, place, rules.project_of(cwd), rules.field(record.tool) or None)
            if isinstance(record, Shell):
                turn.run = self._run(record.call._replace(cwd=cwd), uid, at, keeps_text)
            else:
                self._fill(
                    turn,
                    self._edit_text(record, turn) if isinstance(record, Edit) else self._text(record, turn),
                )
            part.turns[uid] = turn

    def _mode_for(self, call: AgentCall) -> Mode:
        rules = self._rules
        return strictest(
            rules.mode_in(self._cwd),
            rules.mode_for(call.command, call.cwd or self._cwd),
            "full" if rules.may_relay(call.relays) else "commands-only",
        )

    def _fill(self, turn: TurnEntry, text: bytes) -> None:
        turn.digest, (turn.passages,) = crc32(text), bulk.ready([text])
        turn.copy_uid = uid_of(self._engine, str(turn.at), str(turn.digest))
        self._batch.weight += _ROW_WEIGHT + len(text)

    def _text(self, record: Turn, turn: TurnEntry) -> bytes:
        rules, turn.role = self._rules, record.role
        if record.details:
            details = {k: rules.field(v) if isinstance(v, str) else v for k, v in record.details.items()}
            turn.details = msgspec.json.encode(details).decode()
        if record.role != "tool":
            self._tally[_CUT] += len(record.text) > rules.policy.settings.field_cap
            return rules.text(record.text).strip()
        if is_our_tool(record.tool):
            self._tally["answers of our own tools, left out"] += 1
            return b""
        # A patch that failed to apply is a plain call, and still holds its files' lines.
        for path in filter(None, (record.path, *files_in_patch(record.text))):
            if rules.hides_file(path, self._cwd):
                return self._only_name(path)
        is_shown = not record.output_of or self._mode_for(record.output_of) == "full"
        output = unescaped(record.output) if is_shown else ""
        if "grep" in record.tool.lower():
            output = rules.matches(output, self._cwd)
        if max(len(record.text), len(output)) > rules.tool_cap:
            self._tally[_CUT] += 1
        return b"\n\n".join(rules.text(text, rules.tool_cap) for text in (record.text, output) if text)

    def _edit_text(self, edit: Edit, turn: TurnEntry) -> bytes:
        rules = self._rules
        if rules.hides_file(edit.path, self._cwd):
            return self._only_name(edit.path)
        turn.edited = rules.field(os.path.normpath(os.path.join(self._cwd, edit.path)))
        repository = rules.repository_of(self._cwd)
        name = turn.edited.removeprefix(f"{repository[2] if repository else self._cwd}/")
        self._tally[_CUT] += len(edit.patch) > rules.tool_cap
        if edit.patch:
            return f"--- a/{name}\n+++ b/{name}\n".encode() + rules.text(edit.patch, rules.tool_cap)
        # Each side apart, since a diff may show the inside of a secret without its start.
        diff = diff_of(name, rules.text(edit.before).decode(), rules.text(edit.after).decode(), True)
        self._tally[_CUT] += "[TRUNCATED" in diff or diff.endswith("changed to compare\n")
        return _HUNK.sub("@@", diff).encode()

    def _only_name(self, path: str) -> bytes:
        self._tally["contents of secret, ignored or excluded files, left out"] += 1
        is_open = self._rules.mode_at(os.path.normpath(os.path.join(self._cwd, path))) == "full"
        return self._rules.text(path) if is_open else b""

    def _run(self, call: AgentCall, turn_uid: str, at: int, keeps_output: bool) -> RunEntry:
        rules = self._rules
        command = rules.policy.field(call.command, command=True)
        directory = directory_of(command, call.cwd)
        streams = [
            rules.output(text) if keeps_output and text else b"" for text in (call.stdout, call.stderr)
        ]
        call = call._replace(call_id=call.call_id or turn_uid)
        is_random = len(call.call_id) >= _SHORTEST_RANDOM_ID
        exit_code, duration = (
            n if n is None or abs(n) < _LARGEST_COUNT else None for n in (call.exit_code, call.duration_ms)
        )
        status = "interrupted" if call.interrupted else "finished"
        repository = rules.repository_of(directory)
        row: dict[str, str | int | None] = {
            "agent": rules.field(call.agent),
            "agent_session": rules.field(call.session or self._header.id),
            "capture_kind": "full" if keeps_output else "commands-only",
            "command": command,
            "cwd": rules.field(call.cwd) or None,
            "project": repository[1] if repository else None,
            "status": status,
            "exit_code": exit_code,
            "reported_failure": int(call.failed),
            "started_at": at,
            "duration_ms": duration,
            "reads_memory": int(reads_memory(command)),
        }
        run = Attempt(
            command=command, cwd=call.cwd, exit_code=exit_code, status=status, reported_failure=call.failed
        )
        self._batch.weight += _RUN_WEIGHT + sum(map(len, streams))
        return RunEntry(
            call.key.hex()[:24] if is_random else uid_of(call.key.hex(), str(at)),
            call.common_key,
            row,
            repository,
            bulk.ready(streams, command),
            run.errors_in(b"\n".join(filter(None, streams))),
        )

    def _add_usage(self, usage: Usage, at: int) -> None:
        counts = usage.input, usage.output, usage.cache_read, usage.cache_write_5m, usage.cache_write_1h
        if min(*counts, usage.reasoning) < 0 or usage.total + usage.reasoning > _LARGEST_COUNT:
            self._tally["impossible token counts, skipped"] += 1
            return
        part, uid, field = self._open_part(), uid_of(self._engine, "usage", usage.key), self._rules.field
        usage.key, usage.at = "", at
        usage.model, usage.provider, usage.tier = field(usage.model), field(usage.provider), field(usage.tier)
        if uid not in part.usage or usage.total > part.usage[uid].total:
            part.usage[uid] = usage
        self._batch.weight += _ROW_WEIGHT // 4

    def _add_document(self, document: Document) -> None:
        rules, cwd, at = self._rules, document.cwd, self._modified_at
        if rules.mode_in(cwd) != "full" or rules.was_paused(at):
            self._tally[EXCLUDED] += 1
            return
        text, uid = rules.text(document.text), uid_of(self._engine, "document", document.key)
        (passages,) = bulk.ready([text], rules.field(os.path.basename(self._path)))
        place = rules.field(cwd) or None, rules.project_of(cwd)
        self._batch.documents.append(
            DocumentEntry(uid, rules.field(self._path), at, *place, crc32(text), passages)
        )
        self._batch.weight += _ROW_WEIGHT + len(text)
