"""Each client's payloads. Those in agent-samples/ were recorded; the others follow the clients' docs."""

import json
import os
import random
import time
from pathlib import Path

import pytest
from desk import NO_YAML
from memorywhale.hooks.agents.answers import answer, takes_answers
from memorywhale.hooks.agents.payloads import LONGEST_COMMAND, SkippedError, read_call

SAMPLES = Path(__file__).parent.parent / "agent-samples"
RECORDED = ("claude", "codex", "gemini", "copilot", "opencode", "pi")
SHOP = "/home/dev/shop"
BUILD = ["1 target failed", "compiling shop v1.0", "error: cannot find -lfoo"]
LONG = "".join(f"line {n:06}\n" for n in range(1, 200_001)) + "error: the last line\n"
MADE_UP = {
    "cursor": {
        "hook_event_name": "postToolUse",
        "cursor_version": "2.4",
        "conversation_id": "talk",
        "user_email": "ana@example.org",
        "workspace_roots": [SHOP],
        "tool_name": "Shell",
        "tool_input": {"command": "./build.sh"},
        "tool_output": json.dumps({"exitCode": 2, "stdout": "\n".join(BUILD)}),
        "tool_use_id": "one",
        "cwd": SHOP,
        "duration": 41.6,
    },
    "rho": {
        "event": "after_tool_use",
        "workspace": {"root": "/home/dev"},
        "bounds": {"truncated": False, "fields": []},
        "payload": {
            "tool": {"name": "bash", "call_id": "one"},
            "capability": {"shell_command": "./build.sh", "working_directory": SHOP},
            "status": "failed",
            "process": {"exit_code": 2, "stdout": "\n".join(BUILD), "stderr": ""},
            "failure": {"kind": "execution", "message": "exit 2"},
        },
    },
    "codewhale": {
        "schema_version": 1,
        "event": "tool_call_after",
        "tool_name": "exec_shell",
        "session_id": "talk",
        "tool_call_id": "one",
        "execution_receipt": {
            "schema_version": 1,
            "execution": "started",
            "completion": "failed",
            "command": "./build.sh",
            "cwd": SHOP,
            "exit_code": 2,
            "stdout": "\n".join(BUILD),
            "stderr": "",
            "output_mode": "separate",
        }
        | {f"{name}_truncated": False for name in ("command", "cwd", "stdout", "stderr")},
    },
}
CLIENTS = (*RECORDED, *MADE_UP)


def sample(name, changes=None):
    """`changes` are by dotted path."""
    client = name.partition("/")[0]
    text = json.dumps(MADE_UP[client]) if client in MADE_UP else (SAMPLES / f"{name}.json").read_text()
    event = json.loads(text)
    # No test may open a path of the machine that recorded the sample.
    event.pop("transcript_path", None)
    for path, value in (changes or {}).items():
        *parents, last = path.split(".")
        holder = event
        for key in parents:
            holder = holder[key]
        holder[last] = value
    return json.dumps(event).encode()


def read(name, changes=None):
    return read_call(name.partition("/")[0], sample(name, changes))


def reason(client, payload):
    with pytest.raises(SkippedError) as raised:
        read_call(client, payload)
    return str(raised.value)


def gemini(text, shown="", **others):
    content = f'<untrusted_context source="remote">\n{text}\n</untrusted_context>'
    return {"tool_response": {"llmContent": content, "returnDisplay": shown, **others}}


@pytest.mark.parametrize("name", [*(f"{client}/failure" for client in CLIENTS), "copilot/pascal-failure"])
def test_every_client_tells_the_same_failure(name):
    call, client = read(name), name.partition("/")[0]
    assert (call.agent, call.command, call.cwd, call.stderr) == (client, "./build.sh", SHOP, "")
    assert sorted(call.stdout.splitlines()) == BUILD
    assert (call.exit_code, call.interrupted) == (None if client == "codex" else 2, False)
    assert call.call_id and (call.session or client == "rho")
    assert "example.org" not in repr(call)


@pytest.mark.parametrize("client", RECORDED)
def test_outputs_are_bare(client):
    success = read(f"{client}/success")
    assert (success.stdout.rstrip("\n"), success.failed) == ("hello from shop", False)
    assert success.exit_code == (None if client == "codex" else 0)
    assert success.call_id != read(f"{client}/failure").call_id
    assert read(f"{client}/failure-no-output").stdout == read(f"{client}/grep-no-match").stdout == ""
    assert "café \ufffd" in read(f"{client}/ansi-and-bad-utf8").stdout
    assert read(f"{client}/cd").cwd == SHOP


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("claude/grep-no-match", {}, ("", None, False, False)),
        ("claude/background", {}, ("", None, False, False)),
        ("claude/timeout", {}, ("started", None, False, True)),
        ("claude/subagent-failure", {"error": "Exit code 3"}, ("", 3, True, False)),
        ("claude/failure", {"error": "it broke", "exit_code": "7"}, ("it broke", 7, True, False)),
        ("claude/failure", {"error": "child: exit code 9"}, ("child: exit code 9", None, True, False)),
        (
            "claude/failure",
            {"error": "Exit code 143\nCommand timed out after 2m 0s\na"},
            ("a", None, True, True),
        ),
        ("claude/failure", {"error": "Exit code 1\nUser rejected"}, ("User rejected", 1, True, False)),
        ("claude/failure", {"error": "a", "is_interrupt": True}, ("a", None, True, True)),
        ("claude/success", {"tool_response.stdout": "Exit code 2"}, ("Exit code 2", 0, False, False)),
        ("gemini/background", {}, ("", None, False, False)),
        (
            "gemini/success",
            gemini("Output: a\nSignal: 9\nProcess Group PGID: 5", "a"),
            ("a", None, False, True),
        ),
        ("gemini/success", gemini("Output: a\nError: b\nExit Code: 1"), ("a\nError: b", 1, False, False)),
        ("gemini/success", gemini("Output: a\nError: b", error={"message": "b"}), ("a", None, True, False)),
        ("gemini/success", gemini("Output: a\nBackground PIDs: 6, 7"), ("a", 0, False, False)),
        (
            "gemini/success",
            gemini("Output: a\nExit Code: 1\nProcess Group PGID: 5", "a\nExit Code: 1"),
            ("a\nExit Code: 1", 0, False, False),
        ),
        (
            "gemini/success",
            gemini("Output: a\nExit Code: 1", [[{"text": "a"}], [{"text": "Exit Code: 1  "}], []]),
            ("a\nExit Code: 1", 0, False, False),
        ),
        (
            "gemini/success",
            gemini("Output: Exit Code: 1\nExit Code: 1", "Exit Code: 1"),
            ("Exit Code: 1", 1, False, False),
        ),
        (
            "gemini/success",
            gemini(
                "Command was cancelled by user before it could complete."
                " Below is the output before it was cancelled:\na"
            ),
            ("a", None, False, True),
        ),
        ("gemini/success", gemini("A model's summary.", "a"), ("a", None, False, False)),
        (
            "gemini/success",
            {"tool_response.llmContent": ["Output: a", {"text": "b"}]},
            ("a\nb", 0, False, False),
        ),
        ("copilot/success", {"toolResult": None, "error": "no shell"}, ("no shell", None, True, False)),
        ("claude/success", {"tool_response": None}, ("", None, False, False)),
        ("copilot/background", {}, ("", None, False, False)),
        ("copilot/success", {"toolArgs": '{"command": "ls"}'}, ("hello from shop", 0, False, False)),
        ("opencode/timeout", {}, ("started\n", None, False, True)),
        ("pi/timeout", {}, ("started\n", None, True, True)),
        ("pi/failure-no-output", {"event.structuredContent": None}, ("", 3, True, False)),
        ("cursor/", {"tool_output": "plain"}, ("plain", None, False, False)),
        (
            "cursor/",
            {"hook_event_name": "postToolUseFailure", "failure_type": "timeout"},
            ("", None, True, True),
        ),
        (
            "rho/",
            {"payload.process": None, "payload.failure": None, "payload.status": "succeeded"},
            ("", None, False, False),
        ),
        (
            "codewhale/",
            {
                f"execution_receipt.{k}": v
                for k, v in [("completion", "killed"), ("exit_code", None), ("stdout", "")]
            },
            ("", None, False, True),
        ),
    ],
)
def test_how_it_ended(name, changes, expected):
    call = read(name, changes)
    assert (call.stdout, call.exit_code, call.failed, call.interrupted) == expected


@pytest.mark.parametrize(
    ("name", "changes", "cwd"),
    [
        *((f"{client}/workdir", {}, f"{SHOP}/src") for client in ("codex", "gemini", "opencode")),
        ("gemini/workdir", {"tool_input.dir_path": "../blog/"}, "/home/dev/blog"),
        ("opencode/workdir", {"input.args.workdir": "lib"}, f"{SHOP}/lib"),
        ("claude/cd", {"tool_input.command": "cd shop && make && cd ./src/"}, "/home/dev"),
        ("claude/cd", {"tool_input.command": f"cd {SHOP}/src && make"}, f"{SHOP}/src"),
        ("claude/cd", {"tool_input.command": "(cd src && make)"}, f"{SHOP}/src"),
        ("claude/cd", {"tool_input.command": "cd src; make; cd -"}, f"{SHOP}/src"),
        ("claude/cd", {"cwd": ""}, ""),
        ("claude/failure", {"tool_input.command": "cd shop"}, SHOP),
        ("claude/failure", {"cwd": "relative"}, ""),
        ("cursor/", {"cwd": "", "tool_input.working_directory": "src"}, f"{SHOP}/src"),
        ("rho/", {"bounds.fields": ["payload.capability.working_directory"]}, "/home/dev"),
    ],
)
def test_the_directory_is_where_the_command_started(name, changes, cwd):
    assert read(name, changes).cwd == cwd


def test_claudes_note_on_the_directory_is_no_output():
    call = read("claude/cd", {"tool_response.stderr": f"\nShell cwd was reset to {SHOP}/src"})
    assert (call.stderr, call.cwd) == ("", f"{SHOP}/src")


def test_durations_and_the_keys_that_a_transcript_can_give():
    durations = [read(name).duration_ms for name in ("claude/failure", "pi/large-failure.clipped", "cursor/")]
    assert durations == [10, 100, 42]
    assert read("claude/failure", {"duration_ms": -5}).duration_ms is None
    assert read("gemini/failure").call_id == "f4251bdf-048c-4d6a-b2a9-f6b0992f7a65:111"
    pascal = read("copilot/pascal-failure")
    assert pascal == read(
        "copilot/failure",
        {"sessionId": pascal.session, "timestamp": 1798909204363},
    )._replace(stdout=pascal.stdout)


@pytest.mark.parametrize("name", [" Claude-Code", "GEMINI-CLI", "Codex"])
def test_aliases_and_letter_case(name):
    client = name.strip().lower().partition("-")[0]
    assert read_call(name, sample(f"{client}/success")).agent == client


@pytest.mark.parametrize(
    "name", ["copilot/pascal-failure", "copilot/failure", "cursor/", "codex/failure", "gemini/failure"]
)
def test_a_client_that_runs_claudes_hook_is_itself(name):
    assert read_call("claude", sample(name)) == read(name)


def test_each_answer_has_its_clients_form():
    answers = {client: answer(read(f"{client}/failure"), 'a "b"\nc') for client in CLIENTS}
    for client, event in [
        ("claude", "PostToolUseFailure"),
        ("codex", "PostToolUse"),
        ("gemini", "AfterTool"),
    ]:
        specific = {"hookEventName": event, "additionalContext": 'a "b"\nc'}
        assert json.loads(answers[client]) == {"hookSpecificOutput": specific}
    assert json.loads(answers["copilot"]) == {"additionalContext": 'a "b"\nc'}
    assert json.loads(answers["cursor"]) == {"additional_context": 'a "b"\nc'}
    assert answers["opencode"] == answers["pi"] == b'a "b"\nc\n'
    assert answers["rho"] == answers["codewhale"] == b""
    assert [each for each in CLIENTS if not takes_answers(read(f"{each}/failure"))] == ["rho", "codewhale"]


@pytest.mark.parametrize(
    ("name", "changes", "start", "end"),
    [
        ("claude/large", {}, "line 000001\n", "only part of the output]\n"),
        ("claude/large-failure", {}, "line 000001\n", "only part of the output]\n"),
        ("codex/large-failure", {}, "line 000001\n", "-lfoo\n"),
        ("copilot/large-failure", {"timestamp": 0}, "line 000001\n", "only part of the output]\n"),
        ("opencode/large-failure", {"output.metadata.outputPath": None}, "[TRUNCATED", "1 target failed\n"),
        ("pi/large-failure.clipped", {"event.structuredContent": None}, "[TRUNCATED", "-lfoo"),
        ("rho/", {"bounds.fields": ["payload.process.stdout"]}, "[TRUNCATED", "-lfoo"),
        (
            "codewhale/",
            {"execution_receipt.stdout_truncated": True},
            "1 target",
            "only part of the output]\n",
        ),
    ],
)
def test_a_cut_stays_marked(name, changes, start, end):
    output = read(name, changes).stdout
    assert output.startswith(start) and output.endswith(end) and "truncated" in output.lower()


def test_no_half_of_a_secret_is_left_at_a_cut():
    start, end = "token ghp_a1B2a1B2", "c3D4c3D4 used"
    notice = "Warning: truncated output (original token count: 9)\n\n"
    cut_by_pi = {"output": f"{start}\n\n[... 9 bytes omitted ...]\n\n{end}", "truncated": True}
    for name, changes in [
        ("claude/failure", {"error": f"Exit code 1\n{start}\n\n... [9 characters truncated] ...\n\n{end}"}),
        ("claude/large", {"tool_response.stdout": start}),
        ("codex/failure", {"tool_response": f"{notice}{start}…9 chars truncated…{end}"}),
        ("pi/failure", {"event.structuredContent": cut_by_pi}),
        ("rho/", {"payload.process.stdout": end, "bounds.fields": ["payload.process.stdout"]}),
    ]:
        output = read(name, changes).stdout
        assert ("token" in output or "used" in output) and "a1B2" not in output and "c3D4" not in output


@pytest.fixture(params=["claude", "copilot", "opencode"])
def saving(request, tmp_path):
    """The path that the client would save to, and a function from the path that it names to the output."""
    client = request.param
    path = (
        tmp_path
        / {
            "claude": "session/tool-results/b1.txt",
            "copilot": "1798909131117-copilot-tool-output-100-14bfa572.txt",
            "opencode": "tool-output/tool_2d75",
        }[client]
    )
    path.parent.mkdir(parents=True, exist_ok=True)

    def output(named):
        if client == "claude":
            named = {"tool_response.persistedOutputPath": str(named)}
            return read("claude/large", named | {"transcript_path": f"{tmp_path}/session.jsonl"}).stdout
        if client == "opencode":
            return read("opencode/large-failure", {"output.metadata.outputPath": str(named)}).stdout
        return copilot_output(named)

    return path, output


def copilot_output(named, seconds_later=0):
    text = json.loads(sample("copilot/large-failure"))["toolResult"]["textResultForLlm"]
    text = text.replace(text.partition("Saved to: ")[2].partition("\n")[0], str(named))
    changes = {"toolResult.textResultForLlm": text, "timestamp": (time.time() + seconds_later) * 1000}
    return read("copilot/large-failure", changes).stdout


def test_a_saved_output_gives_its_start_and_end(saving):
    path, output = saving
    path.write_text(LONG)
    lines = output(path).splitlines()
    assert (lines[0], lines[-1], len(lines) < 25_000) == ("line 000001", "error: the last line", True)
    (marker,) = set(lines) - set(LONG.splitlines())
    assert marker.endswith(f" of {len(LONG)} bytes]")
    path.write_text(LONG[:60_000])
    assert output(path) == LONG[:60_000]


def test_no_other_file_is_read(saving, tmp_path):
    path, output = saving
    other, unread = tmp_path / "other.txt", output(path)
    other.write_text(LONG)
    assert "[TRUNCATED" in unread and output(other) == output(f"{path}\0") == unread
    for make in (path.symlink_to, path.hardlink_to, lambda _: os.mkfifo(path)):
        make(other)
        assert output(path) == unread
        path.unlink()


def test_a_printed_copy_of_copilots_notice_reads_nothing(tmp_path):
    path = tmp_path / "1798909131117-copilot-tool-output-100-14bfa572.txt"
    path.write_text(LONG)
    assert "the last line" not in copilot_output(path, seconds_later=60)
    path.write_text(f"another call's\n{LONG}")
    assert "the last line" not in copilot_output(path)


@pytest.mark.parametrize(
    ("name", "changes", "why"),
    [
        ("claude/success", {"tool_name": "Read", "tool_input": [], "tool_response": 5}, "not the shell"),
        ("gemini/success", {"tool_name": "read_file"}, "not the shell"),
        ("copilot/success", {"toolName": "read_bash"}, "not the shell"),
        ("opencode/success", {"input.tool": "mw_stats", "output": {"content": []}}, "not the shell"),
        ("pi/success", {"event.toolName": "read"}, "not the shell"),
        ("rho/", {"payload.tool.name": "read"}, "not the shell"),
        ("cursor/", {"hook_event_name": "afterShellExecution"}, "not the end"),
        ("claude/failure", {"error": "Permission to use Bash has been denied."}, "never ran"),
        ("gemini/success", gemini("No", error={"type": "policy_violation"}), "never ran"),
        ("copilot/success", {"toolResult.resultType": "denied"}, "never ran"),
        ("pi/timeout", {"event.content": [{"type": "text", "text": "Blocked by user"}]}, "never ran"),
        (
            "cursor/",
            {"hook_event_name": "postToolUseFailure", "failure_type": "permission_denied"},
            "never ran",
        ),
        ("rho/", {"payload.failure.kind": "policy_denied"}, "never ran"),
        ("codewhale/", {"execution_receipt": {"schema_version": 1, "execution": "no"}}, "never ran"),
        ("codewhale/", {"execution_receipt": None}, "Full Access"),
        ("codewhale/", {"execution_receipt.command_truncated": True}, "whole command"),
        ("codewhale/", {"schema_version": 2}, "schema version"),
        ("rho/", {"payload.capability": None, "payload.status": "succeeded"}, "whole command"),
        ("cursor/", {"cwd": "", "workspace_roots": ["/a", "/b"]}, "no absolute directory"),
        ("claude/success", {"tool_input.command": ["ls"]}, "wrong type"),
        ("claude/success", {"tool_input.command": " \n"}, "is empty"),
        ("claude/success", {"tool_input.command": "x" * (LONGEST_COMMAND + 1)}, "longer than 262,144"),
    ],
)
def test_what_is_skipped_and_why(name, changes, why):
    assert why in reason(name.partition("/")[0], sample(name, changes))


@pytest.mark.parametrize("client", CLIENTS)
def test_other_events_and_broken_input(client):
    for path in [*SAMPLES.glob(f"{client}/*event-*"), *SAMPLES.glob(f"{client}/*before-tool*")]:
        assert "not the end of a tool call" in reason(client, path.read_bytes())
    assert "empty" in reason(client, b" \n")
    assert "not complete JSON" in reason(client, sample(f"{client}/failure")[:-9])
    assert "wrong type" in reason(client, b"[]")
    assert "too deeply" in reason(client, b'{"a":' + b"[" * 500_000)
    assert "not one of" in reason(f"{client}x", b"{}")


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("odd", [b"\xff", rb"\ud83d", rb"\udc00", rb"\u0000", b"\0"])
def test_odd_bytes_do_not_lose_the_command(client, odd):
    payload = sample(f"{client}/failure").replace(b"build.sh", b"build.sh " + odd + b" now")
    payload = payload.replace(b"v1.0", b"v1.0" + odd)
    for given in (payload, b"\xef\xbb\xbf" + payload + b"\r\n"):
        call = read_call(client, given)
        assert call.command == "./build.sh \ufffd now" and "error: cannot find -lfoo" in call.stdout
        assert call.exit_code == read(f"{client}/failure").exit_code


def test_any_value_in_any_field_is_read_or_skipped():
    def paths(holder):
        for key, value in holder.items():
            yield key
            yield from (f"{key}.{each}" for each in paths(value)) if isinstance(value, dict) else ()

    values = [None, True, -1, 10**30, 1e300, "", "nan", "\0", "0001-01-01", [], [[1]], {}, {"text": 1}]
    names = [f"{client}/{case}" for client in CLIENTS for case in ("success", "failure")]
    chance, read_count = random.Random(1), 0
    for name in [*names, "copilot/pascal-failure", "pi/timeout"]:
        for path in paths(json.loads(sample(name))):
            for value in chance.sample(values, 8):
                try:
                    read_count += bool(read(name, {path: value}).command)
                except SkippedError as error:
                    assert "build" not in str(error) and "shop" not in str(error)
    assert read_count > 500


def test_all_clients_through_the_daemon(box):
    def hook(client, name, changes=None):
        return box.text("mw-remember", "--from-hook", client, stdin=sample(name, changes))

    box.daemon()
    for client in CLIENTS:
        assert hook(client, f"{client}/failure") == ""
    runs = box.runs(len(CLIENTS))
    assert sorted(run["agent"] for run in runs) == sorted(CLIENTS)
    assert [sorted(box.output(run).splitlines()) for run in runs] == [BUILD] * len(CLIENTS)
    assert b"ana@example.org" not in box.stored_text() and box.files_holding("ana@example.org") == []
    for command, output, code in [
        ("python app.py", NO_YAML, 1),
        ("pip install pyyaml", "", 0),
        ("python app.py", "", 0),
    ]:
        result = {"output": output, "exit_code": code}
        hook("pi", "pi/success", {"event.input.command": command, "event.structuredContent": result})
    text = {"tool_result.text_result_for_llm": f"{NO_YAML}<shellId: 1 completed with exit code 1>"}
    assert (
        "pip install pyyaml"
        in json.loads(hook("claude", "copilot/pascal-failure", text))["additionalContext"]
    )
    box.runs(len(CLIENTS) + 4)
    assert [(each["agent"], each["fix"]) for each in box.json("recall")] == [
        ("copilot", "pip install pyyaml")
    ]
