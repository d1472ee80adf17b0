"""Cursor, Jcode, Antigravity, Bob and Hermes, on records made up from descriptions of their formats."""

import json
import re

import pytest
from histories import History
from memorywhale.sources import records
from memorywhale.sources.records import UNFINISHED, Edit, Header, Shell, Turn, Usage

T = 1_800_000_000_000
LOGS = ".gemini/antigravity-cli/brain/one/.system_generated/logs"


def text(words):
    return {"type": "text", "text": words}


def cursor_line(role, *blocks):
    return {"role": role, "message": {"content": list(blocks)}}


def test_cursors_transcripts(tmp_path):
    shop, history = tmp_path / ".my-work" / "shop.v2", History("cursor", tmp_path)
    shop.mkdir(parents=True)
    (tmp_path / "my").mkdir()
    folder = f".cursor/projects/{re.sub(r'[^A-Za-z0-9]+', '-', str(shop)).strip('-')}/agent-transcripts/one"
    call = {"type": "tool_use", "name": "Shell", "input": {"command": "make lint"}}
    history.write(
        f"{folder}/one.jsonl",
        cursor_line(
            "user", text("<timestamp>Monday</timestamp>\n<user_query>\nrun the linter\n</user_query>")
        ),
        cursor_line("user", text("<system_reminder>injected</system_reminder>")),
        cursor_line("assistant", text("On it.\n\n[REDACTED]"), call),
        {"type": "turn_ended"},
        {"type": "hologram"},
    )
    assert history.read().of(Header) == [Header("one", str(shop))]
    assert history.said == [
        ("user", "run the linter"),
        ("assistant", "On it."),
        ("tool", "command: make lint"),
    ]
    assert history.tally == {records.BOOKKEEPING: 2, records.UNKNOWN: 1}
    history.write(f"{folder}/one.jsonl", cursor_line("assistant", text("Clean.")), append=True)
    history.write(f"{folder}/subagents/two.jsonl", cursor_line("user", text("look")))
    assert history.read().said == [("assistant", "Clean."), ("user", "look")]
    assert history.of(Header) == [Header("one", str(shop)), Header("two", str(shop), "", "subagent", "one")]


def test_cursors_usage(tmp_path):
    history = History("cursor", tmp_path)
    schema = (
        "CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value); CREATE TABLE ItemTable (key TEXT UNIQUE, value)"
    )
    history.database(".config/Cursor/User/globalStorage/state.vscdb", schema)
    history.insert("ItemTable", "cursorAuth/accessToken", {"inputTokens": 999})
    history.insert(
        "ItemTable", "aiService.generations", [{"generationUUID": "g", "usage": {"input_tokens": 7}}]
    )
    history.insert("cursorDiskKV", "bubbleId:one:b1", {"tokenCount": {"inputTokens": 0, "outputTokens": 0}})
    history.insert("cursorDiskKV", "bubbleId:one:b2", None)
    history.insert(
        "cursorDiskKV", "composerData:one", {"createdAt": T, "modelConfig": {"modelName": "gpt-5"}}
    )
    assert history.read().of(Usage) == [Usage(key="g", input=7)]
    history.insert("cursorDiskKV", "bubbleId:one:b1", {"tokenCount": {"inputTokens": 9, "outputTokens": 2}})
    assert history.read().records == [Header("one"), Usage(key="b1", at=T, model="gpt-5", input=9, output=2)]


def jcode_call(name, tool, given, output, **result):
    use = {"type": "tool_use", "id": name, "name": tool, "input": given}
    answer = {"type": "tool_result", "tool_use_id": name, "content": output} | result
    return [
        {"id": name, "role": "assistant", "content": [use]},
        {"id": f"{name}+", "role": "user", "content": [answer]},
    ]


def test_jcode_with_its_journal(tmp_path):
    history, name = History("jcode", tmp_path, JCODE_HOME=str(tmp_path / "j")), "j/sessions/session_otter"
    use, answer = jcode_call("a", "bash", {"command": "make"}, "no rule\n\nExit code: 2")
    messages = [
        {"id": "0", "role": "user", "content": [text("<system-reminder>injected</system-reminder>")]},
        {"id": "1", "role": "user", "display_role": "system", "content": [text("injected")]},
        {"id": "2", "role": "user", "content": [text("build it")]},
        {"id": "3", "role": "assistant", "content": [{"type": "anthropic_thinking", "thinking": "hmm"}]},
        {"id": "4", "content": 5},
        use,
    ]
    session = {
        "id": "session_otter",
        "parent_id": "session_fox",
        "working_dir": "/shop",
        "messages": messages,
    }
    history.write(f"{name}.json", session)
    assert history.read().said == [("user", "build it"), ("reasoning", "hmm")]
    assert history.tally == {records.BOOKKEEPING: 2, records.MISSHAPEN: 1, UNFINISHED: 1}
    later = [
        answer,
        *jcode_call("b", "edit", {"file_path": "a.c", "old_string": "x", "new_string": "y"}, "Edited"),
        *jcode_call("c", "bash", {"command": "true"}, "Command completed successfully (no output)"),
        *jcode_call("d", "bash", {"command": "serve", "run_in_background": True}, "started"),
        *jcode_call("e", "bash", {"command": "rm -r x"}, "Error: refused", is_error=True),
    ]
    history.write(f"{name}.journal.jsonl", {"meta": {"title": "Build"}, "append_messages": later})
    assert history.read().ran == [("make", 2, "no rule"), ("true", 0, ""), ("serve", None, "started")]
    assert history.of(Header) == [Header("session_otter", "/shop", "Build", "fork", "session_fox")]
    assert history.of(Edit) == [Edit("b+ 0", "a.c", "x", "y")]
    assert history.said == [("tool", "command: rm -r x")]
    history.write(f"{name}.json", session | {"messages": messages + later})
    (tmp_path / f"{name}.journal.jsonl").unlink()
    assert history.read().records == history.of(Header)


@pytest.mark.parametrize(("provider", "fresh"), [("claude", 900), ("openai", 300), ("gemini", 300)])
def test_jcodes_input_includes_the_cache_for_some_providers(tmp_path, provider, fresh):
    history = History("jcode", tmp_path)
    message = {"id": "m", "token_usage": {"input_tokens": 900, "cache_read_input_tokens": 600}}
    history.write(".jcode/sessions/session_a.json", {"provider_key": provider, "messages": [message]})
    assert [(usage.input, usage.cache_read) for usage in history.read().of(Usage)] == [(fresh, 600)]


def test_antigravitys_log(tmp_path):
    def call(name, **given):
        return {"name": name, "args": {key: json.dumps(value) for key, value in given.items()}}

    def steps(first, *found):
        return [{"step_index": first + n, "type": kind} | fields for n, (kind, fields) in enumerate(found)]

    history, times = History("antigravity", tmp_path), "Created At: then\nCompleted At: now\n\n\t\t"
    calls = [
        call("run_command", CommandLine="make lint", Cwd="/shop"),
        call("replace_file_content", TargetFile="/shop/a.c", TargetContent="x", ReplacementContent="y"),
        call("run_command", CommandLine="make"),
        call("run_command", CommandLine="never answered"),
    ]
    history.write(f"{LOGS}/overview.txt", {"type": "USER_INPUT", "content": "a poorer copy"})
    history.write(".gemini/antigravity/conversations/two.pb", "encrypted")
    history.write(
        f"{LOGS}/transcript.jsonl",
        *steps(
            0,
            ("USER_INPUT", {"content": "<USER_REQUEST>\nlint it\n</USER_REQUEST><META>injected</META>"}),
            ("EPHEMERAL_MESSAGE", {"content": "injected"}),
            ("PLANNER_RESPONSE", {"thinking": "hmm", "tool_calls": calls}),
            (
                "RUN_COMMAND",
                {"content": f"{times}The command failed with exit code: 2\n\t\tOutput:\n\t\tno ruff\n"},
            ),
        ),
    )
    assert history.read().of(Header) == [Header("one", "/shop")]
    assert (history.said, history.ran) == (
        [("user", "lint it"), ("reasoning", "hmm")],
        [("make lint", 2, "no ruff\n")],
    )
    assert history.tally == {records.BOOKKEEPING: 1, "encrypted conversations, skipped": 1}
    later = steps(
        4,
        ("RUN_COMMAND", {"content": f"{times}The command completed successfully."}),
        ("CODE_ACTION", {"content": "changed"}),
        ("PLANNER_RESPONSE", {"content": "Done."}),
    )
    history.write(f"{LOGS}/transcript.jsonl", *later, append=True)
    assert history.read().ran == [("make", 0, "")]
    assert [(edit.path, edit.before, edit.after) for edit in history.of(Edit)] == [("/shop/a.c", "x", "y")]
    assert history.said == [("tool", "CommandLine: never answered"), ("assistant", "Done.")]


def protobuf(numbers, value):
    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    for number in reversed(numbers):
        is_number = isinstance(value, int)
        value = (
            varint(8 * number) + varint(value)
            if is_number
            else varint(8 * number + 2) + varint(len(value)) + value
        )
    return value


def test_antigravitys_database(tmp_path):
    history = History("antigravity", tmp_path)
    schema = "CREATE TABLE steps (idx INTEGER PRIMARY KEY, step_type, status, step_payload)"
    history.database(".gemini/antigravity/conversations/one.db", schema)
    asked = protobuf([2], b"lint it") + protobuf([4, 2, 13], b"file:///my%20shop")
    history.insert("steps", 0, 14, 3, protobuf([5, 1, 1], T // 1000) + protobuf([19], asked))
    history.insert(
        "steps",
        1,
        21,
        3,
        protobuf([5, 4], protobuf([2], b"view_file") + protobuf([3], b'{"AbsolutePath":"/a"}')),
    )
    history.insert("steps", 2, 23, 3, b"\xff\xff")
    history.insert("steps", 3, 777, 3, b"")
    assert history.read().records == [
        Header("one", "/my shop"),
        Turn("0", "user", "lint it", T),
        Turn("1", "tool", "AbsolutePath: /a", tool="view_file", path="/a"),
    ]
    assert history.tally == {records.DAMAGED: 1, records.UNKNOWN: 1}
    history.insert("steps", 2, 23, 3, protobuf([30, 4], b"Clean."))
    assert history.read().said == [("assistant", "Clean.")]
    history.write(
        f"{LOGS.replace('-cli', '')}/transcript.jsonl",
        {"step_index": 0, "type": "USER_INPUT", "content": "lint it"},
    )
    assert history.read().records == [Header("one", "/my shop"), Turn("0", "user", "lint it")]


def test_bob_gives_the_same_records_after_reinserting_its_rows(tmp_path):
    def answer(name, content, failed=False):
        return {"content": content, "toolUsage": {"signature": {"id": name, "isError": failed}}}

    history = History("bob", tmp_path)
    history.database(
        ".bob/db/bob.db",
        """
        CREATE TABLE tasks (id, parent_id, project_id, title, updated_at);
        CREATE TABLE messages (id, task_id, role, data, created_at);
        INSERT INTO tasks VALUES ('t', NULL, 'file:/my%20shop', 'Lint', 1);
        """,
    )
    spend = {"input": 900, "cacheRead": 600, "cacheWrite": 100, "output": 25, "cost": 3}
    calls = [
        {"id": "c1", "name": "execute_command", "arguments": {"command": "make"}},
        {"id": "c2", "name": "spawn_subagent"},
    ]
    child = [{"id": "k", "role": "assistant", "content": "Found it.", "_meta": {"spend": {"output": 4}}}]
    rows = [
        ("system", {"content": "injected"}, {}),
        ("user", {"content": "an expanded skill"}, {"mask": "/lint"}),
        ("assistant", {"content": "hidden", "toolCalls": calls}, {"hide": True, "spend": spend}),
        ("tool", answer("c1", "no rule", True), {}),
        ("tool", answer("c2", "a report") | {"messages": child}, {"subagentId": "kid"}),
        ("assistant", {"content": [text("Done.")]}, {}),
    ]

    def store(order, now):
        history.db.execute("DELETE FROM messages")
        for n, (role, data, meta) in order(list(enumerate(rows))):
            history.insert("messages", f"m{n}", "t", role, data | {"_meta": meta | {"timestamp": T + n}}, now)
        return history.read().records

    assert store(list, 1) == store(reversed, 2)
    assert history.said == [
        ("user", "/lint"),
        ("tool", ""),
        ("assistant", "Found it."),
        ("assistant", "Done."),
    ]
    assert [(header.id, header.cwd, header.parent) for header in history.of(Header)] == [
        ("t", "/my shop", ""),
        ("kid", "/my shop", "t"),
        ("t", "/my shop", ""),
    ]
    assert (history.ran, history.of(Shell)[0].call.failed) == ([("make", None, "no rule")], True)
    assert [(usage.input, usage.total, usage.cost) for usage in history.of(Usage)] == [
        (200, 925, None),
        (0, 4, None),
    ]


def test_hermes_counts_running_totals_once(tmp_path):
    history, largest = History("hermes", tmp_path), {}

    def counted():
        for usage in history.read().of(Usage):
            largest[usage.key] = max(usage, largest.get(usage.key, usage), key=lambda usage: usage.total)
        return sorted((usage.model, usage.total, usage.cost) for usage in largest.values())

    schema = "CREATE TABLE sessions (id PRIMARY KEY, model, input_tokens, estimated_cost_usd, started_at)"
    history.database(".hermes/profiles/work/state.db", schema)
    history.insert("sessions", "idle", "big", 0, None, "2026-03-02T09:00:00Z")
    history.insert("sessions", "s", "big", 600, 1.5, T / 1000)
    assert counted() == [("big", 600, 1.5)]
    history.db.execute(
        "CREATE TABLE session_model_usage (session_id, model, task, input_tokens, estimated_cost_usd)"
    )
    history.insert("session_model_usage", "s", "big", "", 600, 1.5)
    assert counted() == [("big", 600, 1.5)]
    history.insert("sessions", "s", "big", 1000, 2.5, T / 1000)
    history.insert("session_model_usage", "s", "small", "", 300, 0.5)
    history.insert("session_model_usage", "s", "tiny", "title_generation", 50, 0)
    assert counted() == [("big", 700, 2.0), ("small", 300, 0.5), ("tiny", 50, None)]
    assert {usage.at for usage in largest.values()} == {T}
