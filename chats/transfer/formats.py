"""A conversation as each tool stores one. It holds only text, so no tokens or commands count twice."""

import json
import os
import re
import struct
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ...core.version import VERSION
from .messages import Message

# Where a format demands a model or a maker.
_US = "memorywhale"
_LONGEST_CLAUDE_FOLDER = 200


class Copy(NamedTuple):
    title: str
    cwd: str
    # The user's and the assistant's in turn.
    messages: list[Message]
    # When the last message is dated. The others are a millisecond apart.
    now: int
    # The provider and model that the tool used last, if we know.
    model: tuple[str, str] | None = None

    @property
    def start(self) -> int:
        return self.now - len(self.messages)

    def timed(self) -> Iterator[tuple[int, Message]]:
        return enumerate(self.messages, self.start + 1)


class Session(NamedTuple):
    id: str
    # Below the folder of the tool's sessions.
    path: str
    content: str
    # Other files of the transcript's folder, by name.
    beside: tuple[tuple[str, str], ...] = ()


def claude(copy: Copy) -> Session:
    name, parent = _new_id(), None
    lines: list[object] = [{"type": "custom-title", "customTitle": copy.title, "sessionId": name}]
    for at, (role, text) in copy.timed():
        message: dict[str, Any] = {"role": role, "content": text}
        if role == "assistant":
            message |= {"type": "message", "content": _blocks(text), "stop_reason": "end_turn"}
        line = {"type": role, "uuid": _new_id(), "parentUuid": parent, "isSidechain": False}
        lines.append(line | {"sessionId": name, "cwd": copy.cwd, "timestamp": _iso(at), "message": message})
        parent = line["uuid"]
    return Session(name, f"{_claude_folder(copy.cwd)}/{name}.jsonl", _jsonl(lines))


def codex(copy: Copy) -> Session:
    name = _new_id()
    header = {"id": name, "timestamp": _iso(copy.start), "cwd": copy.cwd, "source": "cli"}
    entries: list[tuple[int, str, object]] = [
        (copy.start, "session_meta", header | {"originator": _US, "cli_version": VERSION})
    ]
    for at, (role, text) in copy.timed():
        block, event = ("input_text", "user_message") if role == "user" else ("output_text", "agent_message")
        # The model is given the item, and the screen the event.
        entries.append(
            (at, "response_item", {"type": "message", "role": role, "content": _blocks(text, block)})
        )
        entries.append((at, "event_msg", {"type": event, "message": text}))
    lines = [{"timestamp": _iso(at), "type": kind, "payload": payload} for at, kind, payload in entries]
    local = datetime.fromtimestamp(copy.start / 1000)
    return Session(name, f"{local:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{name}.jsonl", _jsonl(lines))


def copilot(copy: Copy) -> Session:
    name, start = _new_id(), _iso(copy.start)
    header = {"sessionId": name, "version": 1, "producer": _US, "copilotVersion": VERSION, "startTime": start}
    events = [{"type": "session.start", "timestamp": start, "data": header | {"context": {"cwd": copy.cwd}}}]
    events += (
        {"type": f"{role}.message", "timestamp": _iso(at), "data": {"messageId": _new_id(), "content": text}}
        for at, (role, text) in copy.timed()
    )
    facts = {
        "id": name,
        "cwd": copy.cwd,
        "name": copy.title,
        "created_at": start,
        "updated_at": _iso(copy.now),
    }
    workspace = "".join(f"{key}: {json.dumps(fact, ensure_ascii=False)}\n" for key, fact in facts.items())
    return Session(
        name, f"{name}/events.jsonl", _jsonl(_chained(events, _new_id)), (("workspace.yaml", workspace),)
    )


def cursor(copy: Copy) -> Session:
    name, folder = _new_id(), re.sub("[/.]", "-", copy.cwd.lstrip("/")) or "empty-window"
    lines = [
        {
            "role": role,
            "message": {
                "content": _blocks(f"<user_query>\n{text}\n</user_query>" if role == "user" else text)
            },
        }
        for role, text in copy.messages
    ]
    return Session(name, f"{folder}/agent-transcripts/{name}/{name}.jsonl", _jsonl(lines))


def opencode(copy: Copy) -> Session:
    """For `opencode import`, since its sessions are in a database."""
    name, messages, parent = _opencode_id("ses", ~(copy.start << 12)), [], ""
    # A prompt must name a model, and `opencode run` goes on with that one.
    asked = dict(zip(("providerID", "modelID"), copy.model or (_US, _US), strict=True))
    for at, (role, text) in copy.timed():
        own = _opencode_id("msg", at << 12)
        info = {"id": own, "sessionID": name, "role": role, "time": {"created": at}, "agent": "build"}
        if role == "user":
            info["model"], parent = asked, own
        else:
            info |= {"providerID": _US, "modelID": _US, "parentID": parent}
            info |= {"mode": "build", "finish": "stop", "cost": 0}
            info |= {"path": {"cwd": copy.cwd, "root": copy.cwd}, "time": {"created": at, "completed": at}}
            info["tokens"] = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}
        part = {"id": _opencode_id("prt", at << 12), "sessionID": name, "messageID": own}
        messages.append({"info": info, "parts": [part | {"type": "text", "text": text}]})
    session = {"id": name, "slug": _US, "projectID": "global", "directory": copy.cwd, "title": copy.title}
    session |= {"version": VERSION, "time": {"created": copy.start, "updated": copy.now}}
    return Session(name, f"{name}.json", _jsonl([{"info": session, "messages": messages}]))


def pi(copy: Copy) -> Session:
    name, start = _new_id(), _iso(copy.start)
    nothing = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}
    answer: dict[str, Any] = {"api": _US, "provider": _US, "model": _US, "stopReason": "stop"}
    answer["usage"] = nothing | {"totalTokens": 0, "cost": nothing | {"total": 0}}
    entries: list[dict[str, Any]] = [{"type": "session_info", "timestamp": start, "name": copy.title}]
    for at, (role, text) in copy.timed():
        message = {"role": role, "content": _blocks(text), "timestamp": at} | (
            answer if role != "user" else {}
        )
        entries.append({"type": "message", "timestamp": _iso(at), "message": message})
    header = {"type": "session", "version": 3, "id": name, "timestamp": start, "cwd": copy.cwd}
    numbers = (f"{number:08x}" for number in range(1, 1 << 32))
    folder = re.sub(r"[/\\:]", "-", copy.cwd.removeprefix("/"))
    path = f"--{folder}--/{re.sub('[:.]', '-', start)}_{name}.jsonl"
    return Session(name, path, _jsonl([header, *_chained(entries, numbers.__next__)]))


FORMATS = {write.__name__: write for write in (claude, codex, copilot, cursor, opencode, pi)}


def _claude_folder(cwd: str) -> str:
    """Claude Code works on JavaScript's strings, which are of UTF-16 units."""
    units = [unit for (unit,) in struct.iter_unpack("<H", cwd.encode("utf-16-le", "replace"))]
    folder = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(folder) <= _LONGEST_CLAUDE_FOLDER:
        return folder
    number, digits = 0, ""
    for unit in units:
        number = (31 * number + unit) % (1 << 32)
    number = min(number, (1 << 32) - number)
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{folder[:_LONGEST_CLAUDE_FOLDER]}-{digits or 0}"


def _opencode_id(kind: str, order: int) -> str:
    """OpenCode sorts by these, so they must come before the ones that it makes later."""
    return f"{kind}_{order % (1 << 48):012x}{os.urandom(7).hex()}"


def _chained(entries: list[dict[str, Any]], new_id: Callable[[], str]) -> list[dict[str, Any]]:
    parent = None
    for entry in entries:
        entry["parentId"] = parent
        entry["id"] = parent = new_id()
    return entries


def _new_id() -> str:
    return str(uuid.uuid4())


def _blocks(text: str, kind: str = "text") -> list[dict[str, str]]:
    return [{"type": kind, "text": text}]


def _iso(at: int) -> str:
    return f"{datetime.fromtimestamp(at // 1000, UTC):%Y-%m-%dT%H:%M:%S}.{at % 1000:03}Z"


def _jsonl(lines: list[Any]) -> str:
    """Compact, since tools look for keys as text, and ASCII, since some end a line at U+2028."""
    return "".join(f"{json.dumps(line, separators=(',', ':'))}\n" for line in lines)
