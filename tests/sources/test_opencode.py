"""OpenCode's real databases, and made-up records for its other generations and for ZCode."""

import json
from pathlib import Path

import pytest
from histories import History
from memorywhale.hooks.agents.clients import opencode as hook
from memorywhale.sources import records
from memorywhale.sources.records import UNFINISHED, Edit, Header, Shell, Turn, Usage

SAMPLES = Path(__file__).parent.parent / "agent-samples/opencode"
DATA = ".local/share/opencode"
SESSION = "ses_d28a8f5ccffeQ2cycaFO8A8ZBS"
T = 1_800_000_000_000
CASES = {
    "basic": ["success", "failure"],
    "edge": [
        *("success-with-stderr", "grep-no-match", "failure-no-output", "not-found", "large-failure"),
        *("ansi-and-bad-utf8", "workdir", "timeout", "cd"),
    ],
}
TOKENS = {"input": 12, "output": 40, "reasoning": 5, "cache": {"read": 800, "write": 20}}


def sample(home, name="basic"):
    history = History("opencode", home)
    history.database(f"{DATA}/opencode.db", (SAMPLES / f"transcript-{name}.sql").read_text())
    return history


def add(history, name, *parts, role="assistant", session=SESSION, **fields):
    history.insert("message", name, session, T, T, {"role": role, "time": {"created": T}} | fields)
    for number, part in enumerate(parts):
        history.insert("part", f"{name}_{number}", name, session, T, T, part)


def tool(name, given, status="completed", **state):
    return {"type": "tool", "tool": name, "callID": "c", "state": {"status": status, "input": given} | state}


def test_a_real_conversation(tmp_path):
    history = sample(tmp_path).read()
    assert history.of(Header) == [Header(SESSION, "/home/dev/shop", "Fix the build")]
    assert history.said == [
        ("user", '"Build the project and tell me what is wrong."'),
        ("assistant", "The build fails because libfoo is missing."),
    ]
    assert [code for _, code, _ in history.ran] == [0, 2, 0]
    totals = history.db.execute("SELECT tokens_input + tokens_output FROM session").get
    assert sum({usage.key: usage.total for usage in history.of(Usage)}.values()) == totals == 60
    assert history.tally == {records.BOOKKEEPING: 8}


@pytest.mark.parametrize("name", CASES)
def test_real_calls_are_those_of_the_hook_and_hold_no_hint(tmp_path, name):
    history = sample(tmp_path, name).read()
    calls = {shell.call.key: shell.call._replace(duration_ms=None) for shell in history.of(Shell)}
    for case in CASES[name]:
        hooked = hook.read((SAMPLES / f"{case}.json").read_bytes())
        found = calls[hooked.key]
        if case == "large-failure":
            # The sample's middle was clipped.
            assert (found.stdout[:200], found.stdout[-200:]) == (hooked.stdout[:200], hooked.stdout[-200:])
            found = found._replace(stdout=hooked.stdout)
        assert found == hooked
    assert "MW-HINT" not in repr(history.records)


def test_only_the_stretch_around_a_changed_row_is_read_again(tmp_path):
    history = sample(tmp_path)
    for number in range(100):
        add(history, f"msg_{number:03}", {"type": "text", "text": f"old {number}"})
    add(history, "msg_last", tool("bash", {"command": "make"}, "running"))
    assert history.read().tally[UNFINISHED] == 1
    history.db.execute("UPDATE project SET name = 'shop'")
    assert history.read().records == []
    done = json.dumps(tool("bash", {"command": "make"}, metadata={"output": "no rule\n", "exit": 2}))
    history.db.execute("UPDATE part SET data = ?, time_updated = ? WHERE id = 'msg_last_0'", (done, T + 1))
    assert history.read().ran == [("make", 2, "no rule\n")]
    assert len(history.said) < 16
    # The same length, and a clock that went back.
    history.db.execute(
        "UPDATE part SET data = replace(data, 'old', 'new'), time_updated = 5 WHERE id = 'msg_007_0'"
    )
    assert ("assistant", "new 7") in history.read().said


def test_a_read_that_stops_at_a_checkpoint_goes_on_from_there(tmp_path):
    history = sample(tmp_path)
    for number in range(64):
        add(history, f"msg_{number:03}", {"type": "text", "text": "word " * 30_000})
    path, first = history.db.filename, []
    for record in history.reader.read(path, b"", history.tally):
        if isinstance(record, records.Checkpoint):
            break
        first.append(record)
    rest = list(history.reader.read(path, record.cursor, history.tally))
    keys = [{turn.key for turn in found if isinstance(turn, Turn)} for found in (first, rest)]
    assert isinstance(rest[0], Header)
    assert len(keys[0] | keys[1]) == 66
    assert 0 < len(keys[1]) < 66


def test_edits_refusals_injected_text_and_damage(tmp_path):
    history = sample(tmp_path).read()
    add(history, "msg_a", {"type": "text", "text": "a file's content", "synthetic": True}, role="user")
    add(
        history,
        "msg_b",
        {"type": "reasoning", "text": "hmm \udc9f"},
        tool("edit", {"filePath": "/a.c", "oldString": "foo", "newString": "bar"}),
        tool("edit", {"filePath": "/b.c", "oldString": "x", "newString": "y"}, "error", error="not found"),
        tool("apply_patch", {"patchText": "*** Begin Patch\n*** Update File: /c.c\n-1\n+2\n*** End Patch"}),
        tool("bash", {"command": "rm -r x"}, "error", error="The user rejected permission"),
        tool("bash", {"command": "ls"}, output="a\n\nMemoryWhale: seen before\n  | make\n"),
        {"type": "hologram"},
        {"type": "text", "text": 5},
        '{"type": "te',
    )
    history.read()
    edits = [(edit.path, edit.before, edit.after, edit.patch) for edit in history.of(Edit)]
    assert edits == [("/a.c", "foo", "bar", ""), ("/c.c", "", "", "-1\n+2\n")]
    assert [turn.path for turn in history.of(Turn) if turn.tool] == ["/b.c", ""]
    assert history.ran[3:] == [("ls", None, "a\n\n")]
    assert ("reasoning", "hmm \ufffd") in history.said
    assert "a file's content" not in repr(history.records)
    counted = (records.UNKNOWN, records.MISSHAPEN, records.DAMAGED, records.SURROGATES)
    assert [history.tally[name] for name in counted] == [1, 1, 1, 1]


def test_a_forks_copy_of_a_request_has_the_same_key(tmp_path):
    history = sample(tmp_path)
    for name in ("msg_original", "msg_copy"):
        add(history, name, modelID="m", cost=0.5, tokens=TOKENS)
    first, second = history.read().of(Usage)[-2:]
    assert first == second
    assert (first.input, first.output, first.total, first.cost) == (12, 45, 877, 0.5)


def test_the_newest_generation_takes_a_session_over(tmp_path):
    history = sample(tmp_path)
    history.db.execute("CREATE TABLE session_message (id, session_id, type, seq, time_created, data)")
    history.insert("session_message", "m0", SESSION, "model-switched", 0, T, {})
    assert len(history.read().ran) == 3
    state = {
        "status": "completed",
        "input": {"command": "make"},
        "content": [{"text": "ok"}],
        "metadata": {"exit": 0},
    }
    content = [
        {"type": "text", "text": "Done."},
        {"type": "tool", "id": "c", "name": "shell", "state": state},
    ]
    history.insert(
        "session_message", "m2", SESSION, "assistant", 2, T, {"content": content, "tokens": TOKENS}
    )
    history.insert("session_message", "m1", SESSION, "user", 1, T, {"text": "build it"})
    history.insert("session_message", "m3", SESSION, "synthetic", 3, T, {"text": "injected"})
    history.insert(
        "session_message",
        "m4",
        SESSION,
        "shell",
        4,
        T,
        {"command": "ls", "exit": 1, "output": {"output": "a"}},
    )
    assert history.read().said == [("user", "build it"), ("assistant", "Done.")]
    assert history.ran == [("make", 0, "ok"), ("ls", 1, "a")]
    assert [usage.total for usage in history.of(Usage)] == [877]


def test_the_json_tree_is_read_unless_the_database_has_the_session(tmp_path):
    history = sample(tmp_path).read()
    for name in ("ses_old", SESSION):
        history.write(f"{DATA}/storage/session/p/{name}.json", {"directory": "/shop", "parentID": "ses_0"})
        history.write(f"{DATA}/storage/message/{name}/msg_1.json", {"role": "user", "time": {"created": T}})
    history.write(f"{DATA}/storage/part/msg_1/prt_1.json", {"type": "text", "text": "hello"})
    assert history.read().records == [
        Header("ses_old", "/shop", "", "subagent", "ses_0"),
        Turn("msg_1 text 1", "user", "hello", T),
    ]
    assert history.tally == {"older copies of conversations, skipped": 1}
    history.write(f"{DATA}/storage/part/msg_1/prt_2.json", {"type": "text", "text": "again"})
    assert history.read().said[-1] == ("user", "again")


def test_zcode(tmp_path):
    history = History("zcode", tmp_path, ZCODE_HOME=f"{tmp_path}/other, {tmp_path}/remote")
    history.database(
        "remote/cli/db/db.sqlite",
        """
        CREATE TABLE session (id, parent_id, directory, title);
        CREATE TABLE message (id, session_id, time_created, time_updated, data, sequence);
        CREATE TABLE part (id, message_id, session_id, time_created, time_updated, data, sequence);
        CREATE TABLE model_usage (id PRIMARY KEY, session_id, model_id, input_tokens, output_tokens,
            cache_read_input_tokens, started_at);
        INSERT INTO session VALUES ('s', NULL, '/shop', 'Lint');
        """,
    )
    for name, sequence, role, kind, part in (
        ("a", 3, "assistant", "assistant_response", {"type": "text", "text": "Clean."}),
        ("b", 2, "assistant", "assistant_response", tool("Bash", {"command": "make lint"}, output="ok")),
        ("c", 1, "user", "todo_reminder", {"type": "text", "text": "injected"}),
        ("d", 0, "user", "user_prompt", {"type": "text", "text": "lint it"}),
    ):
        history.insert(
            "message",
            name,
            "s",
            T,
            T,
            {"role": role, "semantics": {"kind": kind}, "tokens": TOKENS},
            sequence,
        )
        history.insert("part", name, name, "s", T, T, part, 0)
    history.insert("model_usage", "u", "s", "glm-5", None, None, None, T)
    assert history.read().said == [("user", "lint it"), ("assistant", "Clean.")]
    assert (history.ran, history.of(Usage)) == ([("make lint", None, "ok")], [])
    history.insert("model_usage", "u", "s", "glm-5", 900, 25, 600, T)
    assert history.read().records == [
        Header("s", "/shop", "Lint"),
        Usage(key="s u", at=T, model="glm-5", input=300, output=25, cache_read=600),
    ]


def test_the_hooks_run_and_the_transcripts_are_one_and_a_change_is_found(direct):
    history = sample(direct.home)
    for case in CASES["basic"]:
        direct.text("mw-remember", "--from-hook", "opencode", stdin=(SAMPLES / f"{case}.json").read_bytes())
    assert len(direct.runs(2)) == 2
    direct.text("mw", "index")
    assert sorted(run["exit_code"] for run in direct.runs()) == [0, 0, 2]
    history.db.execute("UPDATE part SET data = replace(data, 'is missing', 'went astray')")
    assert direct.json("index")["added"] == {"changed turns": 1}
    shown = direct.text("mw", "chat", SESSION)
    assert ("went astray" in shown, "is missing" in shown) == (True, False)
    assert direct.files_holding("MW-HINT") == []
