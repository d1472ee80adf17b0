"""One conversation in each line-by-line format, and a way to read it. Only three are recordings."""

import json
from collections import Counter
from pathlib import Path

from memorywhale.sources.records import Checkpoint, Header, Usage
from memorywhale.sources.registry import READERS

SAMPLES = Path(__file__).parent / "agent-samples"
SHOP, TIME, MS = "/home/dev/shop", "2027-01-02T09:00:00.000Z", 1798880400000
PROMPT, ANSWER = "Build the project and tell me what is wrong.", "The build fails because libfoo is missing."
ERROR = "error: cannot find -lfoo"
PLACES = {
    "gemini": ".gemini/tmp/shop/chats/session-1.jsonl",
    "copilot": ".copilot/session-state/s1/events.jsonl",
    "pi": ".pi/agent/sessions/--shop--/2027-01-02T09-00-00-000Z_s1.jsonl",
    "omp": ".omp/agent/sessions/-shop/2027-01-02T09-00-00-000Z_s1.jsonl",
    "openclaw": ".openclaw/agents/main/sessions/s1.jsonl",
    "grok": ".grok/sessions/%2Fhome%2Fdev%2Fshop/s1/updates.jsonl",
    "muse": ".local/share/muse/sessions/2027/01/02/s1/session.jsonl",
}


def lines(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def pi(name, role, content, **fields):
    message = {"role": role, "content": content} | fields
    return {"type": "message", "id": name, "timestamp": TIME, "message": message}


def pi_calls(name, **calls):
    blocks = [
        {"type": "toolCall", "id": key, "name": tool, "arguments": given}
        for key, (tool, given) in calls.items()
    ]
    return pi(name, "assistant", blocks)


def pi_result(call, text, **fields):
    return pi(f"r{call}", "toolResult", [{"type": "text", "text": text}], toolCallId=call, **fields)


def grok(number, kind, **fields):
    meta = {"eventId": f"e{number}", "agentTimestampMs": MS + number}
    return {"params": {"_meta": meta, "update": {"sessionUpdate": kind} | fields}}


def grok_says(number, who, text):
    return grok(number, f"{who}_chunk", content={"type": "text", "text": text})


def muse(number, kind, payload, stream="s1"):
    envelope = {"id": f"r{number}", "stream": {"kind": "session", "id": stream}}
    return envelope | {"recorded_at": (MS + number) * 1000, "payload_type": kind, "payload": payload}


def muse_run(number, kind, stream="s1", **fields):
    return muse(number, "runtime.session", {"kind": "run", "event": {"kind": kind} | fields}, stream)


def copilot(number, kind, **data):
    return {"type": kind, "id": f"e{number}", "timestamp": MS + number, "data": data}


def gemini(name, kind, content="", **fields):
    return {"id": name, "type": kind, "timestamp": TIME, "content": content} | fields


PI_HEADER = {"type": "session", "version": 3, "id": "s1", "timestamp": TIME, "cwd": SHOP}


def _like_pi(tool, text, **result):
    return lines(
        PI_HEADER,
        {"type": "model_change", "model": "acme/big"},
        pi("a", "user", PROMPT),
        pi_calls("b", c1=(tool, {"command": "./build.sh"}), c2=("read", {"path": "Makefile"})),
        pi_result("c2", "all: shop"),
        pi_result("c1", text, **result),
        pi("d", "assistant", ANSWER, usage={"input": 30, "output": 20, "cacheRead": 10}),
    )


_TOKENS = {"inputTokens": 40, "cachedReadTokens": 10, "outputTokens": 20, "costUsdTicks": 5e8}
MADE_UP = {
    "omp": lines({"type": "title", "title": "First"})
    + _like_pi(
        "bash",
        f"{ERROR}\n\nWall time: 0.10 seconds\n\nCommand exited with code 2",
        isError=True,
        details={"exitCode": 2},
    ),
    "openclaw": _like_pi(
        "exec",
        f"{ERROR}\n\n(Command exited with code 2)",
        details={"status": "completed", "exitCode": 2, "aggregated": ERROR, "cwd": SHOP},
    ),
    "grok": lines(
        grok_says(1, "user_message", PROMPT),
        grok(
            2, "tool_call", toolCallId="c1", title="run_terminal_command", rawInput={"command": "./build.sh"}
        ),
        grok(3, "tool_call_update", toolCallId="c1", status="in_progress"),
        grok(
            4,
            "tool_call_update",
            toolCallId="c1",
            status="completed",
            rawOutput={"exit_code": 2, "output": list(ERROR.encode())},
        ),
        grok_says(5, "agent_message", ANSWER[:27]),
        grok_says(6, "agent_message", ANSWER[27:]),
        grok(7, "turn_completed", prompt_id="p1", usage=_TOKENS | {"modelUsage": {"big": _TOKENS}}),
    ),
    "muse": lines(
        muse(1, "runtime.session.metadata", {"kind": "metadata", "record": {"workspace_root": SHOP}}),
        muse(2, "run.model.configured", {"record": {"model_id": "big"}}),
        muse(3, "runtime.user_intent.accepted", {"model_messages": [{"content": [{"text": PROMPT}]}]}),
        muse_run(4, "started", prompt=PROMPT),
        muse_run(
            5,
            "assistant_tool_calls_committed",
            tool_calls=[{"call_id": "c1", "name": "bash", "args": '{"command": "./build.sh"}'}],
        ),
        {"retained_marker": "omitted_live_only"},
        muse_run(
            6,
            "tool_result_batch_committed",
            results=[{"tool_call_id": "c1", "text": json.dumps({"output": ERROR, "exit_code": 2})}],
        ),
        muse_run(7, "assistant_message_committed", text=ANSWER),
        muse_run(
            8,
            "model_completed",
            model="same-as-main",
            usage={"input_tokens": 40, "cached_tokens": 10, "output_tokens": 20},
        ),
        muse_run(9, "model_completed", stream="child", usage={"input_tokens": 999}),
    ),
}


def transcript(engine, name="basic"):
    return MADE_UP.get(engine) or (SAMPLES / engine / f"transcript-{name}.jsonl").read_bytes()


def place(home, engine, text, name=None):
    path = home / (name or PLACES[engine])
    path.parent.mkdir(parents=True, exist_ok=True)
    if engine == "gemini":
        (home / ".gemini/tmp/shop/.project_root").write_text(SHOP)
    path.write_bytes(text)
    return path


class Memory:
    """What the indexer would keep of one or more reads."""

    def __init__(self, engine, *paths):
        self.engine, self.tally, self.header = engine, Counter(), None
        self.turns, self.usage, self._cursors = {}, {}, {}
        for path in paths:
            self.read(path)

    def read(self, path):
        header, count = None, 0
        for record in READERS[self.engine].read(str(path), self._cursors.get(path, b""), self.tally):
            if isinstance(record, Checkpoint):
                self._cursors[path] = record.cursor
            elif isinstance(record, Header):
                header = self.header = record
            else:
                assert header
                (self.usage if isinstance(record, Usage) else self.turns)[record.key] = record
                count += 1
        return count

    def of(self, kind):
        return [record for record in self.turns.values() if isinstance(record, kind)]


def read(home, engine, text, name=None):
    return Memory(engine, place(home, engine, text, name))
