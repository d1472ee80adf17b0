"""What is particular to each line-by-line format, on made-up records."""

import json

import pytest
from jsonl_engines import (
    MS,
    PI_HEADER,
    PLACES,
    SHOP,
    TIME,
    Memory,
    copilot,
    gemini,
    grok,
    grok_says,
    lines,
    muse_run,
    pi,
    pi_calls,
    pi_result,
    place,
    read,
    transcript,
)
from memorywhale.sources import dialogue
from memorywhale.sources.records import Edit, Shell, Turn
from memorywhale.sources.registry import READERS


def gemini_call(tool, given, output, **fields):
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": "c1", "name": tool, "args": given, "status": "success", "result": result}
    return gemini("m1", "gemini", toolCalls=[call | fields])


def editing(engine, worked):
    match engine:
        case "gemini":
            given = {"file_path": "a.py", "old_string": "x", "new_string": "y"}
            return [gemini_call("replace", given, "done", status="success" if worked else "error")]
        case "copilot":
            given = {"path": "a.py", "old_str": "x", "new_str": "y"}
            return [
                copilot(0, "session.start", context={"cwd": SHOP}),
                copilot(1, "tool.execution_start", toolCallId="c1", toolName="edit", arguments=given),
                copilot(2, "tool.execution_complete", toolCallId="c1", success=worked),
            ]
        case "grok":
            diff = {"type": "diff", "path": f"{SHOP}/a.py", "oldText": "x", "newText": "y"}
            status = "completed" if worked else "failed"
            return [
                grok(1, "tool_call", toolCallId="c1", title="search_replace"),
                grok(2, "tool_call_update", toolCallId="c1", status=status, content=[diff]),
            ]
        case "muse":
            given = json.dumps({"path": f"{SHOP}/a.py", "find": "x", "replace": "y"})
            result = {"tool_call_id": "c1", "text": "done" if worked else "tool denied: no"}
            return [
                muse_run(
                    1,
                    "assistant_tool_calls_committed",
                    tool_calls=[{"call_id": "c1", "name": "edit_file", "args": given}],
                ),
                muse_run(2, "tool_result_batch_committed", results=[result]),
            ]
        case _:
            given = {"path": "a.py", "edits": [{"oldText": "x", "newText": "y"}]}
            return [PI_HEADER, pi_calls("a", c1=("edit", given)), pi_result("c1", "done", isError=not worked)]


@pytest.mark.parametrize("engine", PLACES)
def test_only_an_edit_that_took_effect_is_one(tmp_path, engine):
    (edit,) = read(tmp_path, engine, lines(*editing(engine, True))).turns.values()
    assert (edit.path, edit.before, edit.after) == (f"{SHOP}/a.py", "x", "y")
    (refused,) = read(tmp_path, engine, lines(*editing(engine, False))).turns.values()
    assert refused.role == "tool"


def test_gemini_keeps_what_the_user_typed_and_not_what_was_attached(tmp_path):
    attached = [{"text": "see @.env"}, {"text": "\n--- Content from referenced files ---"}, {"text": "A=b"}]
    typed = "I ran the following shell command:\n```sh\necho \\`id\\`\n```\n\n"
    typed += "This produced the following result:\n```\nana\n```"
    found = read(
        tmp_path,
        "gemini",
        lines(gemini("a", "user", attached), {"$rewindTo": "a"}, gemini("b", "user", typed)),
    )
    assert [turn.text for turn in found.of(Turn)] == ["see @.env"]
    assert [shell.call[:4] for shell in found.of(Shell)] == [("terminal", "echo `id`", SHOP, "ana")]
    assert found.tally[dialogue.ABANDONED] == 1


def test_geminis_early_files_and_their_upgrades_are_one_conversation(tmp_path):
    text = "Command: make\nOutput: no\nExit Code: 2\nSignal: (none)\n"
    text += "Background PIDs: (none)\nProcess Group PGID: 7"
    message = gemini_call("run_shell_command", {"command": "make"}, text, resultDisplay="no")
    message |= {"thoughts": [{"subject": "Plan", "description": "make it"}]}
    message |= {"tokens": {"input": 100, "cached": 60, "output": 5, "thoughts": 7, "tool": 3, "total": 115}}
    whole = json.dumps({"sessionId": "s1", "messages": [message, 5]}, indent=2).encode()
    found = read(tmp_path, "gemini", whole, PLACES["gemini"][:-1])
    found.read(place(tmp_path, "gemini", lines({"sessionId": "s1"}, message)))
    thought, shell = found.turns.values()
    assert (thought.role, thought.text, shell.call.stdout, shell.call.exit_code) == (
        "reasoning",
        "Plan\nmake it",
        "no",
        2,
    )
    assert [(each.input, each.output, each.total) for each in found.usage.values()] == [(43, 12, 115)]


def test_a_gemini_subagent_names_its_parent(tmp_path):
    call = gemini_call("run_shell_command", {"command": "ls"}, "Output: a\nProcess Group PGID: 7")
    found = read(
        tmp_path, "gemini", lines({"sessionId": "child"}, call), ".gemini/tmp/shop/chats/s1/child.jsonl"
    )
    assert (found.header.id, found.header.kind, found.header.parent) == ("child", "subagent", "s1")
    assert found.of(Shell)[0].call.call_id == "s1:7"


def test_copilots_spans_and_events_count_a_request_once(tmp_path):
    session = "ee98aff7-3af3-4f32-a28b-97042b8ce1d4"
    events = place(
        tmp_path, "copilot", transcript("copilot"), f".copilot/session-state/{session}/events.jsonl"
    )
    stated = {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": session,
        "gen_ai.usage.output_tokens": 5,
    }
    same = stated | {"gen_ai.response.id": "chatcmpl-mock01", "gen_ai.usage.input_tokens": 10}
    other = stated | {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.cache_read.input_tokens": 70}
    listed = [{"key": key, "value": {"stringValue": str(value)}} for key, value in other.items()]
    nested = {
        "resourceSpans": [
            {"spans": [{"spanId": "b", "attributes": listed, "startTimeUnixNano": f"{MS}000000"}]}
        ]
    }
    total = {"spanId": "c", "attributes": other | {"gen_ai.operation.name": "invoke_agent"}}
    spans = lines({"spanId": "a", "attributes": same, "startTime": [MS // 1000, 0]}, nested, nested, total)
    found = Memory("copilot", events, place(tmp_path, "copilot", spans, ".copilot/otel/spans.jsonl"))
    *_, last = found.usage.values()
    assert (len(found.usage), last.input, last.cache_read, last.at, found.header.cwd) == (5, 30, 70, MS, SHOP)


def test_copilots_background_command_gets_its_end(tmp_path):
    found = read(tmp_path, "copilot", transcript("copilot", "edge"))
    assert [
        (shell.call.stdout, shell.call.exit_code)
        for shell in found.of(Shell)
        if "serving" in shell.call.command
    ] == [("serving", 4)]


def test_copilots_patch_is_an_edit_of_each_file(tmp_path):
    patch = "*** Begin Patch\n*** Update File: a\n@@\n-x\n+y\n*** Add File: b\n+z\n*** End Patch\n"
    start = copilot(1, "tool.execution_start", toolCallId="c1", toolName="apply_patch", arguments=patch)
    injected = copilot(3, "user.message", content="a skill's text", source="skill-pdf")
    found = read(
        tmp_path, "copilot", lines(start, copilot(2, "tool.execution_complete", toolCallId="c1"), injected)
    )
    assert [(edit.path, edit.patch) for edit in found.turns.values()] == [
        ("a", "@@\n-x\n+y\n"),
        ("b", "+z\n"),
    ]


def test_a_pi_fork_adds_no_usage(tmp_path):
    parent = place(tmp_path, "pi", transcript("pi"))
    copy = lines(PI_HEADER | {"id": "s2", "parentSession": str(parent)}) + transcript("pi").split(b"\n", 1)[1]
    found = Memory("pi", parent, place(tmp_path, "pi", copy, "fork.jsonl"))
    assert (found.header.id, found.header.kind, found.header.parent, len(found.usage)) == (
        "s2",
        "fork",
        "s1",
        4,
    )


def test_pis_other_entries(tmp_path):
    skill = '<skill name="pdf" location="/x">\nlong text\n</skill>\n\nread it'
    entries = lines(
        PI_HEADER,
        pi("a", "user", skill),
        pi("b", "user", '<file name="/a/.env">\nA=b\n</file>\nwhy?'),
        pi("c", "bashExecution", None, command="false", exitCode=1),
        pi("d", "bashExecution", None, command="private", excludeFromContext=True),
        {"type": "custom_message", "content": "injected"},
        pi_calls("e", c1=("bash", {"command": "rm x"}), c2=("bash", {"command": "never answered"})),
        pi_result("c1", "Blocked by the user", isError=True),
        pi("f", "assistant", [{"type": "thinking", "thinking": "hm"}]),
        {
            "type": "usage",
            "timestamp": TIME,
            "usage": {"cacheWrite": 9, "cacheWrite1h": 4, "cost": {"total": 0.5}},
        },
    )
    found = read(tmp_path, "pi", entries)
    assert [turn.text for turn in found.of(Turn)] == [
        "/skill:pdf read it",
        "@/a/.env\nwhy?",
        "command: rm x",
        "hm",
    ]
    assert [(shell.call.agent, shell.call.exit_code) for shell in found.of(Shell)] == [("terminal", 1)]
    assert [(each.cache_write_5m, each.cache_write_1h, each.cost) for each in found.usage.values()] == [
        (5, 4, 0.5)
    ]
    assert found.tally[dialogue.NO_RESULT] == 1


def test_pis_setting_and_a_directory_that_is_oh_my_pis(tmp_path):
    def roots(engine):
        return READERS[engine].roots({"PI_CODING_AGENT_DIR": str(tmp_path)}, "/home/dev")

    (tmp_path / "settings.json").write_text('\ufeff{"sessionDir": "~/chats"}')
    assert (roots("pi"), f"{tmp_path}/sessions" in roots("omp")) == (["/home/dev/chats"], False)
    (tmp_path / "config.yml").touch()
    assert (roots("pi"), f"{tmp_path}/sessions" in roots("omp")) == ([], True)


def test_oh_my_pis_new_title_subagent_and_diff(tmp_path):
    found = read(tmp_path, "omp", transcript("omp"))
    before = dict(found.turns)
    found.read(place(tmp_path, "omp", transcript("omp").replace(b"First", b"Later")))
    assert (found.header.title, found.turns) == ("Later", before)
    edit = (
        pi_calls("a", c1=("edit", {"input": "…"})),
        pi_result("c1", "", details={"path": "a", "diff": "+y"}),
    )
    child = read(tmp_path, "omp", lines(PI_HEADER | {"id": "s2"}, *edit), f"{PLACES['omp'][:-6]}/Scout.jsonl")
    assert (child.header.id, child.header.kind, child.header.parent) == ("s2", "subagent", "s1")
    assert [(edit.path, edit.patch) for edit in child.of(Edit)] == [(f"{SHOP}/a", "+y")]


def test_openclaws_renamed_file_adds_nothing(tmp_path):
    prompt = pi("z", "user", 'Sender (untrusted metadata):\n```json\n{"id": 5}\n```\n\nhello')
    found = read(tmp_path, "openclaw", transcript("openclaw") + lines(prompt))
    path, before = tmp_path / PLACES["openclaw"], (dict(found.turns), dict(found.usage))
    found.read(path.rename(f"{path}.reset.2027-01-02"))
    assert (found.header.id, found.turns["z"].text, (found.turns, found.usage)) == ("s1", "hello", before)


def test_groks_long_message_loses_no_chunk_and_its_title_comes_later(tmp_path):
    chunks, found = (
        [grok_says(number, "agent_message", f"{number} ") for number in range(400)],
        Memory("grok"),
    )
    for count in (110, 290, 400):
        found.read(path := place(tmp_path, "grok", lines(*chunks[:count])))
    assert "".join(turn.text for turn in found.of(Turn)).split() == list(map(str, range(400)))
    version = READERS["grok"].version(str(path))
    path.with_name("summary.json").write_text('{"generated_title": "Counting"}')
    found.read(path)
    assert (found.header.title, READERS["grok"].version(str(path)) != version) == ("Counting", True)


def test_an_early_muse_subagent(tmp_path):
    name = PLACES["muse"].replace("s1/", "s1/subagent/s2/")
    found = read(tmp_path, "muse", lines(muse_run(1, "started", "s2", prompt="look")), name)
    assert (found.header.id, found.header.parent, found.of(Turn)[0].text) == ("s2", "s1", "look")
