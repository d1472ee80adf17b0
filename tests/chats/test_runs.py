"""Shell calls in transcripts, as runs."""

import json

import pytest
from desk import NO_YAML
from memorywhale.core.ids import Ref
from memorywhale.recall.removal import remove
from talk import Talk, hits, index, texts


def hook(box, talk, command, output):
    event = {"session_id": talk.id, "cwd": talk.cwd, "tool_name": "Bash", "tool_input": {"command": command}}
    event |= {"tool_use_id": talk.call_id, "hook_event_name": "PostToolUseFailure", "error": output}
    box.text("mw-remember", "--from-hook", "claude", stdin=json.dumps(event).encode())


@pytest.mark.parametrize("hook_is_first", [True, False])
def test_the_hook_and_the_transcript_make_one_run(direct, store, hook_is_first):
    talk = Talk(direct).runs("python app.py", NO_YAML, 1)
    if not hook_is_first:
        index(direct, store)
    hook(direct, talk, "python app.py", NO_YAML)
    talk.fork(direct)
    index(direct, store, rebuild=True)
    assert store.rows("SELECT id, exit_code, duration_ms, status FROM runs") == [(1, 1, 1000, "finished")]
    assert store.rows("SELECT run_id FROM turns") == [(1,), (1,)]
    assert len(hits(store, "yaml")) == store.value("SELECT count(*) FROM failures") == 1


def test_a_hooked_run_that_was_removed_does_not_come_back(direct, store):
    talk = Talk(direct).user("go").runs("python app.py", NO_YAML, 1)
    hook(direct, talk, "python app.py", NO_YAML)
    remove(store, [Ref("command", 1)])
    index(direct, store)
    assert texts(store, talk.id) == ["go"] and not store.row("SELECT 1 FROM runs")


def test_a_reused_id_is_another_run(direct, store):
    talk = Talk(direct).runs("make", "error: no", 2, "call_0").runs("make", "", 0, "call_0")
    talk.fork(direct)
    Talk(direct, days_ago=3).runs("make", "", 0, "call_0")
    index(direct, store)
    assert store.rows("SELECT exit_code FROM runs ORDER BY started_at") == [(0,), (2,), (0,)]


def test_a_refused_command_is_no_run(direct, store):
    Talk(direct).calls("Bash", {"command": "rm -r x"}).gets("no, leave it", is_error=True)
    index(direct, store)
    assert store.rows("SELECT run_id FROM turns") == [(None,)]


def test_old_transcripts_teach_fixes(direct, store):
    talk = Talk(direct, days_ago=90).runs("python app.py", NO_YAML, 1).runs("pip install pyyaml", "Installed")
    talk.runs("python app.py", "ok").edits("early.py", "a", "b")
    talk.runs("python tool.py", "File \"tool.py\", line 1\nNameError: name 'totl' is not defined", 1)
    talk.edits("tool.py", "print(totl)", "print(total)").edits(".env", "A=1", "A=plain").edits(
        "../far.py", "a", "b"
    )
    index(direct, store)
    talk.runs("python tool.py", "3").edits("late.py", "a", "b").fork(direct)
    index(direct, store)
    diff = "--- a/tool.py\n+++ b/tool.py\n@@\n-print(totl)\n+print(total)\n"
    assert store.rows("SELECT path, is_named, diff FROM edits") == [("tool.py", 1, diff)]
    assert b"A=plain" not in direct.stored_text() and not store.row("SELECT 1 FROM awaited_looks")
    assert "pip install pyyaml" in direct.text("mw", "hint", "ModuleNotFoundError: No module named 'yaml'")
