"""Codex's exit codes, from recorded transcripts."""

import io
import json
import os
import random
from pathlib import Path

import pytest
from memorywhale.hooks.agents.payloads import SkippedError, read_call
from memorywhale.sources.codex_shell import execution_in
from memorywhale.sources.files import lines_backwards

SAMPLES = Path(__file__).parent.parent / "agent-samples" / "codex"
BASIC = (SAMPLES / "transcript-basic.jsonl").read_bytes()
(BUILD,) = (line + b"\n" for line in BASIC.splitlines() if b'"exit_code":2' in line)


def read(case, transcript):
    event = json.loads((SAMPLES / f"{case}.json").read_text()) | {"transcript_path": str(transcript)}
    return read_call("codex", json.dumps(event).encode())


@pytest.fixture
def failure_with(tmp_path):
    def call(transcript):
        (tmp_path / "rollout.jsonl").write_bytes(transcript)
        return read("failure", tmp_path / "rollout.jsonl")

    return call


@pytest.mark.parametrize(
    ("case", "transcript", "code"),
    [
        ("success", "basic", 0),
        ("failure", "basic", 2),
        ("grep-no-match", "edge", 1),
        ("large-failure", "edge", 2),
        ("background", "edge", 4),
        ("codemode-success", "codemode", 0),
        ("codemode-failure", "codemode", 2),
        # There the same id is another command's.
        ("failure", "edge", None),
    ],
)
def test_the_exit_code_comes_from_the_transcript(case, transcript, code):
    call = read(case, SAMPLES / f"transcript-{transcript}.jsonl")
    assert (call.exit_code, call.failed, call.duration_ms is None) == (code, bool(code), code is None)


def test_a_command_that_was_waited_for_has_all_its_output():
    call = read("background", SAMPLES / "transcript-edge.jsonl")
    assert call.stdout == "serving\n" and 500 < call.duration_ms < 2000


def test_the_record_gives_the_same_call_as_the_hook(failure_with):
    hooked, recorded = failure_with(BASIC), execution_in(BUILD).call
    assert (hooked.key, hooked.cwd, hooked.session) == (recorded.key, recorded.cwd, recorded.session)
    assert execution_in(BUILD.replace(b"dev/shop", b"my%20shop")).call.cwd == "/home/my shop"


def test_the_newest_whole_record_within_reach_counts(failure_with):
    newer, other = BUILD.replace(b'"exit_code":2', b'"exit_code":5'), b'{"text":"%s"}\n' % (b"x" * 70_000)
    assert failure_with(BUILD + newer + other * 20).exit_code == 5
    assert failure_with(BUILD + newer[:-20]).exit_code == 2
    assert failure_with(BUILD + other * 40).exit_code is None
    assert failure_with(BUILD.replace(b'"exit_code":2', b'"exit_code":-1')).exit_code is None
    with pytest.raises(SkippedError, match="never ran"):
        failure_with(BUILD.replace(b'"status":"failed"', b'"status":"declined"'))


def test_only_a_regular_file_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", tmp_path, tmp_path / "missing", "", f"{tmp_path}/\0", "/" + "x" * 5000):
        assert read("failure", path).exit_code is None


def test_lines_come_back_whole():
    chance = random.Random(1)
    for _ in range(30):
        lines = [b"x" * chance.choice([0, 1, 16_383, 16_384, 50_000]) for _ in range(chance.randint(1, 9))]
        file, reach = io.BytesIO(b"\n".join(lines)), chance.randint(1, 100_000)
        assert list(lines_backwards(file, 1 << 20)) == lines[::-1]
        some = list(lines_backwards(file, reach))
        assert some == lines[::-1][: len(some)] and sum(map(len, some)) <= reach
