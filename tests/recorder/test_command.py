"""mw-run and mw-remember."""

import os
import signal
import subprocess

import pytest
from sandbox import eventually


def test_streams_pass_through_and_are_kept_apart(box):
    script = r"cat; printf 'a\tb  \n\n'; printf 'oops\377' >&2; exit 3"
    done = box.call("mw-run", "--notes", "project:sea", "--", "sh", "-c", script, stdin=b"input\n")
    assert (done.returncode, done.stdout, done.stderr) == (3, b"input\na\tb  \n\n", b"oops\xff")
    run = box.json("show", "c:1")
    assert (run["stdout"], run["stderr"]) == ("input\na\tb  \n\n", "oops\ufffd")
    assert run["output"] == run["stdout"] + run["stderr"]
    assert (run["argv"], run["exit_code"], run["project"]) == (["sh", "-c", script], 3, "sea")
    assert (run["cwd"], run["session_id"]) == (str(box.home), None)


def test_options_after_the_command_are_the_commands(direct):
    direct.write("sub/file", "")
    assert direct.text("mw-run", "--cwd", "sub", "sh", "-c", 'pwd; echo "$@"', "sh", "--notes", "-h", "") == (
        f"{direct.home}/sub\n--notes -h \n"
    )
    assert direct.runs(1)[0]["cwd"] == f"{direct.home}/sub"


def started(box, script):
    argv = ["mw-run", "sh", "-c", script]
    process = subprocess.Popen(
        argv, env=box.env, cwd=box.home, stdout=subprocess.PIPE, start_new_session=True
    )
    assert process.stdout.readline() == b"early\n"
    return process


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGINT, -signal.SIGINT)])
def test_output_streams_and_signals_reach_the_command(box, number, code):
    with started(box, "echo early; exec sleep 100") as process:
        assert eventually(lambda: box.json("search", "early"))[0]["status"] == "running"
        process.send_signal(number)
        assert process.wait() == code
    assert box.runs(1)[0]["exit_code"] == 128 + number


def test_a_killed_mw_run_comes_back_as_interrupted(direct):
    with started(direct, "echo early; exec sleep 100") as process:
        os.killpg(process.pid, signal.SIGKILL)
    (run,) = direct.runs(1)
    assert (run["status"], run["exit_code"], direct.output(run)) == ("interrupted", None, "early\n")


def test_a_reader_that_leaves_ends_the_command_as_usual(direct):
    assert direct.text("bash", "-c", "mw-run yes | head -1; echo ${PIPESTATUS[0]}") == "y\n141\n"


def test_a_background_job_does_not_hold_it_up_and_keeps_its_output(box):
    with started(box, "(until [ -e go ]; do sleep 0.05; done; echo late) & echo early") as process:
        assert process.wait() == 0
        box.write("go", "")
        assert process.stdout.read() == b"late\n"


def test_inherited_descriptors_and_environment_reach_the_command(direct):
    assert direct.text("bash", "-c", "mw-run cat <(echo through)") == "through\n"
    del direct.env["LANG"]
    assert direct.text("mw-run", "env") == direct.text("env")


def test_commands_that_cannot_run(direct):
    assert "nowhere: command not found" in direct.refusal("mw-run", "nowhere", status=127)
    assert "Permission denied" in direct.refusal("mw-run", "./.bashrc", status=126)
    assert "/nowhere is not a directory" in direct.refusal("mw-run", "--cwd", "/nowhere", "ls")
    assert "missing argument" in direct.refusal("mw-run", status=2)
    assert [run["exit_code"] for run in direct.runs(2)] == [127, 126]


def test_each_stream_is_capped_at_one_mib(direct):
    printed = direct.call("mw-run", "sh", "-c", "echo warning >&2; seq 1500000; echo failed >&2").stdout
    run = direct.json("show", "c:1")
    assert (1 << 20) - 200 < len(run["stdout"]) <= 1 << 20
    assert run["stdout"].startswith("1\n2\n")
    assert run["stdout"].endswith("\n1500000\n")
    assert f" of {len(printed)} bytes]" in run["stdout"]
    assert run["stderr"] == "warning\nfailed\n"


def test_remember_stores_what_it_is_told_and_runs_nothing(box):
    flags = ["--cwd", "/somewhere", "--exit", "127", "--stdout", "out", "--stderr", "err", "--notes", "why"]
    assert box.text("mw-remember", *flags, "--", "touch", "a file") == "remembered c:1\n"
    run = box.json("show", "c:1")
    assert (run["command"], run["cwd"], run["exit_code"]) == ("touch 'a file'", "/somewhere", 127)
    assert (run["output"], run["notes"], run["duration_ms"]) == ("out\nerr", "why", None)
    assert not (box.home / "a file").exists()
    assert box.json("show", f"c:{box.remember('make')}")["exit_code"] is None


def test_every_field_is_capped_around_a_marker(direct):
    direct.env["MEMORYWHALE_MAX_CAPTURE_BYTES"] = "300"
    long = "start" + "é" * 1000 + "end"
    run = direct.json("show", f"c:{direct.remember('echo', long, stdout=long, notes=long)}")
    for name in ("stdout", "notes", "command"):
        assert "start" in run[name]
        assert "end" in run[name]
        assert "\ufffd" not in run[name]
        assert len(run[name].encode()) <= 300
    assert " of 2008 bytes]" in run["notes"]
    assert " of 2008 bytes]" in run["stdout"]


def test_a_cap_that_is_no_number_is_named_and_the_default_used(direct):
    done = direct.call("mw-run", "echo", "whole", env={"MEMORYWHALE_MAX_CAPTURE_BYTES": "1MB"})
    assert done.stderr.count(b"\n") == 1
    assert b"'1MB' is not a positive byte count" in done.stderr
    assert direct.output(1) == "whole\n"


def test_many_at_once_lose_nothing(box):
    box.text("sh", "-c", "for n in $(seq 16); do mw-run echo $n >/dev/null & done; wait")
    assert sorted(int(run["argv"][1]) for run in box.runs(16)) == list(range(1, 17))
