"""The totals of `mw usage` beside ccusage's, on the same files."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

MW = str(Path(sys.executable).with_name("mw"))
START, ZONE = 1_793_000_000, "Asia/Kolkata"
CLAUDE_MODELS = ("claude-opus-4-6", "claude-sonnet-4-5-20250929", "claude-haiku-4-5-20251001")
CODEX_MODELS = ("gpt-5.2-codex", "gpt-5.3-codex", "gpt-5.4")
chance = random.Random(6)


def iso(at):
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%S}.000Z"


def new_id():
    return str(uuid.UUID(int=chance.getrandbits(128), version=4))


def save(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


def claude_requests(truth, session, at, cached, **more):
    """Each response is streamed over several lines, the earlier ones with part of its output."""
    model, lines = chance.choice(CLAUDE_MODELS), []
    for step in range(chance.randint(5, 60)):
        fresh, output, read, brief, hourly = map(chance.randrange, (50, 3000, cached, 4000, 4000))
        truth.update(requests=1, input=fresh, output=output, cache_read=read, cache_write=brief + hourly)
        usage = {"input_tokens": fresh, "cache_read_input_tokens": read}
        usage["cache_creation_input_tokens"] = brief + hourly
        usage["cache_creation"] = {"ephemeral_5m_input_tokens": brief, "ephemeral_1h_input_tokens": hourly}
        if step % 20 == 19:
            advice = {"type": "advisor_message", "model": "claude-opus-4-7", "input_tokens": 50_000}
            usage["iterations"] = [advice | {"output_tokens": 900}]
            truth.update(requests=1, input=50_000, output=900)
        message = {"id": f"msg_{new_id()}", "role": "assistant", "model": model, "content": "Done."}
        line = {"type": "assistant", "sessionId": session, "requestId": f"req_{new_id()}", "cwd": "/shop"}
        line |= {"timestamp": iso(at + 60 * step), "version": "2.1.358", **more}
        for part in [*[min(output, 1)] * chance.randrange(3), output]:
            said = message | {"usage": usage | {"output_tokens": part}}
            lines.append(line | {"uuid": new_id(), "message": said})
    return lines


def claude_files(home, truth, cached=150_000):
    folder = home / ".claude/projects/-shop"
    for number in range(200):
        session, fork, at = new_id(), new_id(), START + 20_000 * number
        save(folder / f"{session}.jsonl", lines := claude_requests(truth, session, at, cached))
        if number % 3 == 0:
            copied = [line | {"sessionId": fork} for line in lines]
            save(folder / f"{fork}.jsonl", copied + claude_requests(truth, fork, at + 4000, cached))
        if number % 4 == 0:
            own = claude_requests(truth, session, at + 30, cached, isSidechain=True)
            save(folder / f"{session}/subagents/agent-a{number}.jsonl", own)


def codex_file(home, truth, at, earlier=(), totals=(), **header):
    """Counters are cumulative and come again unchanged. A child begins with a copy of its parent."""
    name, totals = new_id(), Counter(totals)
    header = {
        "id": name,
        "timestamp": iso(at),
        "cwd": "/shop",
        "source": "cli",
        "model_provider": "openai",
    } | header
    entries = [(at, "session_meta", header), *((at, *entry[1:]) for entry in earlier)]
    entries.append((at + 5, "event_msg", {"type": "task_started", "turn_id": new_id()}))
    entries.append(
        (at + 5, "turn_context", {"model": (model := chance.choice(CODEX_MODELS)), "cwd": "/shop"})
    )
    settings = {"service_tier": "priority" if model == "gpt-5.3-codex" and at % 7 < 3 else "default"}
    entries.append((at + 5, "event_msg", {"type": "thread_settings_applied", "thread_settings": settings}))
    for step in range(1, chance.randint(5, 60)):
        fresh, read, output = 1 + chance.randrange(9000), chance.randrange(150_000), chance.randrange(3000)
        truth.update(requests=1, input=fresh, output=output, cache_read=read)
        last = {"input_tokens": fresh + read, "cached_input_tokens": read, "output_tokens": output}
        last |= {"reasoning_output_tokens": output // 3, "total_tokens": fresh + read + output}
        totals.update(last)
        count = {"type": "token_count", "info": {"total_token_usage": dict(totals), "last_token_usage": last}}
        entries += [(at + 60 * step + again, "event_msg", count) for again in range(chance.randint(1, 2))]
    path = (
        f".codex/sessions/{datetime.fromtimestamp(at, UTC):%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{name}.jsonl"
    )
    save(
        home / path, [{"timestamp": iso(when), "type": kind, "payload": what} for when, kind, what in entries]
    )
    return name, entries, totals


def codex_files(home, truth):
    for number in range(200):
        name, entries, totals = codex_file(home, truth, at := START + 20_000 * number)
        if number % 3 == 0:
            codex_file(home, truth, at + 4000, entries, totals, forked_from_id=name)
        if number % 4 == 0:
            source = {"subagent": {"thread_spawn": {"parent_thread_id": name, "depth": 1}}}
            codex_file(home, truth, at + 5000, entries, totals, source=source)


def sample_files(home, engine, folder):
    for path in (folder / engine).glob("transcript-*.jsonl"):
        lines = [json.loads(line) for line in path.read_bytes().splitlines()]
        if engine == "codex":
            name = lines[0]["payload"].get("id") or new_id()
            place = f".codex/sessions/2027/01/02/rollout-2027-01-02T16-58-20-{name}"
        else:
            said = next(line for line in lines if line["type"] == "assistant")
            place = f".claude/projects/-shop/{said['sessionId']}"
            place += f"/subagents/agent-{said['agentId']}" if "agentId" in said else ""
        save(home / f"{place}.jsonl", lines)


def call(home, *argv):
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "TZ": ZONE, "MEMORYWHALE_NO_DAEMON": "1"}
    environment["MEMORYWHALE_DATA_DIR"] = str(home / "data")
    return subprocess.run(argv, env=environment, stdout=subprocess.PIPE, check=True).stdout


def compare(ccusage, title, engine, write):
    with tempfile.TemporaryDirectory() as root:
        home, truth = Path(root), Counter()
        write(home, truth)
        call(home, MW, "index")
        ours = json.loads(call(home, MW, "usage", "--json"))
        theirs = json.loads(call(home, ccusage, engine, "daily", "--offline", "--json", "--timezone", ZONE))
    total, their_total = ours["total"], theirs["totals"]
    days = {row["name"]: row["tokens"] for row in ours["rows"]}
    their_days = {row["date"]: row["totalTokens"] for row in theirs["daily"]}
    written = f"{truth.total() - truth['requests']:,}" if truth else "?"
    print(
        f"{title}: {total['requests']:,} requests, {written} tokens written, same days: {days == their_days}"
    )
    print(f"  mw       {total['tokens']:>15,}  ${total['cost']}, unpriced: {total['unpriced_models']}")
    their_cost = their_total.get("totalCost", their_total.get("costUSD"))
    print(f"  ccusage  {their_total['totalTokens']:>15,}  ${their_cost}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ccusage", required=True, help="the program")
    parser.add_argument("--samples", type=Path, default=Path(__file__).parent.parent / "tests/agent-samples")
    asked = parser.parse_args()
    for case in (
        ("Claude, samples", "claude", lambda home, _: sample_files(home, "claude", asked.samples)),
        ("Codex, samples", "codex", lambda home, _: sample_files(home, "codex", asked.samples)),
        ("Claude, generated", "claude", claude_files),
        ("Claude, generated, long prompts", "claude", lambda home, truth: claude_files(home, truth, 400_000)),
        ("Codex, generated", "codex", codex_files),
    ):
        compare(asked.ccusage, *case)
