"""A command that prints the file in which a client keeps another command's output."""

import json
from pathlib import Path

import pytest
from deliveries import claude_event, deliver
from talk import Talk, index

SAMPLES = Path(__file__).parent.parent / "agent-samples/claude"
STARTED = json.loads((SAMPLES / "background.json").read_text())["tool_response"]
TASKS = STARTED["backgroundOutputPath"].rpartition("/")[0]


def answer(talk, command, facts):
    talk.calls("Bash", {"command": command})
    result = {"type": "tool_result", "tool_use_id": talk.call_id, "content": "started"}
    talk.append(talk.line("user", [result], toolUseResult=facts))


def run_in_background(talk, command, task):
    answer(talk, command, STARTED | {"backgroundTaskId": task})
    end = f"<tool-use-id>{talk.call_id}</tool-use-id><summary>completed (exit code 0)</summary>"
    talk.user(f"<task-notification>{end}")


@pytest.mark.parametrize("route", ["hook", "transcript"])
def test_it_follows_the_rules_of_the_command_that_made_the_output(direct, store, route):
    talk = Talk(direct)
    run_in_background(talk, "op read x", "bsecret01")
    run_in_background(talk, "make", "bbuild001")
    run_in_background(talk, f"tail -f {TASKS}/bsecret01.output", "brelay001")
    saved = f"{talk.path.with_suffix('')}/tool-results/blarge001.txt"
    answer(talk, "sops -d all.yaml", {"stdout": "", "persistedOutputPath": saved})
    # The next read has only its cursor to go by.
    index(direct, store)
    hidden = [
        f"cat {TASKS}/bsecret01.output",
        f"sleep 2; tail -n 5 '{TASKS}/bbuild001.output' \"{TASKS}/bsecret01.output\"",
        f"cd {TASKS} && cat bsecret01.output",
        "cat $tasks/bsecret01.output",
        f"cat {TASKS}/b*.output",
        f"grep -r . {TASKS}",
        f"cat {TASKS}/bunknown1.output",
        f"cat {TASKS}/brelay001.output",
        f"head {saved}",
    ]
    shown = [f"tail {TASKS}/bbuild001.output", "cat /shop/tasks/builder.output"]
    for number, command in enumerate(hidden + shown):
        talk.runs(command, output := "walrus" if command in hidden else f"otter{number}")
        if route == "hook":
            deliver(store, "claude", claude_event(talk, command, output))
    if route == "transcript":
        talk.calls("Read", {"file_path": saved}).gets("walrus")
        talk.calls("Grep", {"pattern": ".", "path": TASKS}).gets("walrus")
        index(direct, store)
    kinds = dict(store.rows("SELECT command, capture_kind FROM runs"))
    assert [kinds[command] for command in hidden + shown] == ["commands-only"] * len(hidden) + ["full"] * 2
    assert b"walrus" not in direct.stored_text() and direct.stored_text().count(b"otter") == 2


def test_a_hook_without_a_transcript_leaves_it_out(direct, store):
    talk = Talk(direct).runs(command := f"cat {TASKS}/bsecret01.output")
    talk.path.unlink()
    deliver(store, "claude", claude_event(talk, command, "walrus"), save=False)
    assert direct.files_holding("bsecret01") and not direct.files_holding("walrus")
