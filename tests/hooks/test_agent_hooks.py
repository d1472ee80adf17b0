"""`mw-remember --from-hook`, as a process. Each client's payloads are tested in test_payloads.py."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from desk import NO_TORCH, NO_YAML
from memorywhale.hooks.agents.skips import recent_skips
from sandbox import eventually

HOOK = ("mw-remember", "--from-hook", "claude")
_calls = count()


def payload(command, output="", code=0, **others):
    event = {"session_id": "one", "cwd": "/shop", "tool_name": "Bash", "tool_input": {"command": command}}
    event |= {"tool_use_id": f"toolu_{next(_calls)}", "duration_ms": 2000}
    if code:
        event |= {"hook_event_name": "PostToolUseFailure", "error": f"Exit code {code}\n{output}"}
    else:
        event |= {"hook_event_name": "PostToolUse", "tool_response": {"stdout": output, "stderr": ""}}
    return json.dumps(event | others).encode()


@pytest.fixture(params=["daemon", "no daemon"])
def either(request, box):
    if request.param == "daemon":
        box.daemon()
    else:
        box.env["MEMORYWHALE_NO_DAEMON"] = "1"
    return box


def test_an_agent_is_told_the_fix_that_another_found(either):
    def hook(*arguments, env=None, **others):
        return either.text(*HOOK, stdin=payload(*arguments, **others), env=env)

    assert [hook("python app.py", NO_YAML, 1), hook("pip install pyyaml"), hook("python app.py")] == [""] * 3
    either.runs(3)
    answer = json.loads(hook("pytest", NO_YAML, 2, session_id="two", cwd="/blog"))["hookSpecificOutput"]
    assert answer["hookEventName"] == "PostToolUseFailure"
    assert "\n  | $ pip install pyyaml" in answer["additionalContext"]
    assert (
        hook("pytest", NO_TORCH, 2)
        == hook("pytest", NO_YAML, 2, env={"MEMORYWHALE_HOOK_FEEDBACK": "0"})
        == ""
    )
    assert hook("./show-log", f"before\n{answer['additionalContext']}\nafter") == ""
    runs = either.runs(7)
    assert {key: runs[0][key] for key in ("agent", "exit_code", "duration_ms", "cwd")} == {
        "agent": "claude",
        "exit_code": 1,
        "duration_ms": 2000,
        "cwd": "/shop",
    }
    assert either.output(max(run["id"] for run in runs)) == "before\nafter"
    assert either.sql("SELECT run_id, evidence_id FROM hints") == [(4, 1)]


def test_a_fix_that_was_just_tried_in_vain_is_not_offered_again(direct):
    def hook(*arguments):
        return direct.text(*HOOK, stdin=payload(*arguments))

    for _ in range(2):
        hook("python app.py")
        answer = hook("python app.py", NO_YAML, 1)
        hook("pip install pyyaml")
    assert "pyyaml" in answer
    assert hook("python app.py", NO_YAML, 1) == ""


def test_a_second_delivery_is_one_run_and_a_reused_id_is_two(either):
    for output in ("one", "one", "two"):
        either.text(*HOOK, stdin=payload("date", output, tool_use_id="call_0"))
    assert [either.output(run) for run in either.runs(2)] == ["one", "two"]
    either.text("mw", "rm", "c:1")
    either.text(*HOOK, stdin=payload("date", "one", tool_use_id="call_0"))
    assert len(either.runs()) == 1


def test_bad_input_is_noted_and_never_fails_the_agent(either):
    token = "ghp_" + "a1B2" * 9
    for given in (
        b"",
        b"{",
        b"\xff" * 9,
        b"[" * 100_000,
        json.dumps({"tool_name": "Read", "x": token}).encode(),
    ):
        assert either.text(*HOOK, stdin=given) == ""
    assert either.text("mw-remember", "--from-hook", "nobody", "--bad", stdin=payload("ls")) == ""
    assert either.text("mw-remember", "--from-hook") == ""
    assert (len(recent_skips(either.data)), either.runs(), either.files_holding(token)) == (7, [], [])
    assert b"skipped" in either.call(*HOOK, env={"MEMORYWHALE_HOOK_DIAGNOSTICS": "1"}).stderr


def test_huge_input_and_input_that_never_ends(direct):
    # From a file: on a loaded machine, a pipe would not bring it all in time.
    with open(direct.write("huge", b" " * (65 << 20)), "rb") as huge:
        assert subprocess.check_output(HOOK, stdin=huge, env=direct.env) == b""
    assert "larger than 64 MiB" in recent_skips(direct.data)[0].reason
    with subprocess.Popen(HOOK, stdin=subprocess.PIPE, env=direct.env) as hook:
        hook.stdin.write(payload("ls", "a\n"))
        hook.stdin.flush()
        assert hook.wait(20) == 0
    assert len(direct.runs()) == 1


def test_a_large_output_keeps_its_error_and_loses_its_secret(box):
    box.daemon()
    token, filler = "ghp_" + "a1B2" * 9, "a line of no interest at all\n" * 90_000
    box.text(*HOOK, stdin=payload(f"deploy {token}", f"{filler}{NO_YAML}{filler}{token}\n", 1))
    assert "'yaml'" in box.output(box.runs(1)[0])
    assert eventually(lambda: not box.files_holding(token))
    assert token.encode() not in box.stored_text()


def test_a_url_that_became_part_of_a_path_loses_its_secret(direct):
    password, token = "hunter" + "2wo", "a1B2" * 6
    direct.text(*HOOK, stdin=payload("make", cwd=f"/shop/postgres://app:{password}@db/main"))
    direct.text(*HOOK, stdin=payload("make", cwd=f"/shop/https://{token}@example.com/repo"))
    assert len(direct.runs()) == 2
    assert (direct.files_holding(password), direct.files_holding(token)) == ([], [])


def test_a_frozen_daemon_loses_nothing_and_doubles_nothing(box):
    daemon = box.daemon()
    daemon.suspend()
    box.text(*HOOK, stdin=payload("make", "done"))
    daemon.resume()
    assert [run["command"] for run in box.runs(1)] == ["make"]


def test_a_directory_that_is_off_holds_for_agents_that_change_into_it(direct):
    private = direct.write("private/.mwignore", 'capture = "off"\n').parent
    direct.text(*HOOK, stdin=payload(f"cd {private} && cat diary", "dear diary"))
    direct.text(*HOOK, stdin=payload("cat diary", "dear diary", cwd=""), cwd=private)
    assert (direct.runs(), direct.files_holding("diary")) == ([], [])


def test_a_pause_holds_for_agents(direct):
    direct.text("mw", "pause", "--all")
    direct.text(*HOOK, stdin=payload("ls"))
    assert (direct.runs(), recent_skips(direct.data)[0].reason) == ([], "recording is paused")


def test_sixteen_agents_at_once_lose_nothing(box):
    daemon = box.daemon()
    payloads = [payload(f"job {n}", NO_YAML, n % 2, session_id=f"s{n % 16}") for n in range(96)]
    with ThreadPoolExecutor(16) as agents:
        list(agents.map(lambda given: box.text(*HOOK, stdin=given), payloads))
    assert sorted(run["command"] for run in box.runs(96)) == sorted(f"job {n}" for n in range(96))
    assert daemon.num_fds() < 60
