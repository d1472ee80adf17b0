import json
import os
import random
import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from memorywhale.core.errors import MwError
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.recall.evidence.diff import LineDiff
from memorywhale.recall.evidence.rerun import plan_rerun
from recorded import mw, record

NEW_YEAR_MS = 1_767_225_600_000


def patched(old, hunks):
    new, at = [], 0
    for line in hunks:
        if header := re.fullmatch(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", line):
            start = int(header[1]) - (header[2] != b"0")
            new, at = new + old[at:start], start
            assert len(new) == int(header[3]) - (header[4] != b"0")
            continue
        if line[:1] != b"+":
            assert old[at] == line[1:]
            at += 1
        if line[:1] != b"-":
            new.append(line[1:])
    return new + old[at:]


_lines = st.lists(
    st.sampled_from([b"", b"a", b"a", b"b"]) | st.integers(0, 30).map(b"%d".__mod__), max_size=40
)


@given(_lines, _lines)
def test_the_diff_turns_one_output_into_the_other(old, new):
    assert patched(old, LineDiff(old, new).hunks()) == new


def test_large_outputs_are_compared_quickly():
    started, dice = time.process_time(), random.Random(1)
    old = [b"tick %d" % (n % 7) for n in range(100_000)]
    diff = LineDiff(old, [*old[:10], b"new", *old[10:90_000], *old[90_001:]])
    assert (diff.changed_lines(), diff.is_coarse) == ((1, 1), False)
    old, new = ([b"%d" % dice.randrange(9) for _ in range(30_000)] for _ in range(2))
    diff = LineDiff(old, new)
    assert diff.is_coarse
    assert patched(old, diff.hunks()) == new
    assert time.process_time() - started < 5


def test_compare_marks_fields_and_shows_the_diff(box):
    record(box, ("make", 2, "a\n\x1b[31mb\x1b[0m\nerror: no rule\n"), ("make", 0, "a\nb\ndone \u202e\n"))
    text = mw(box, "compare", "c:1", "1000000002").output
    assert re.search(r"command +make\n.*exit_code +DIFFERENT\n +c:1 +2\n +c:2 +0\n", text, re.S)
    assert "--- c:1\n+++ c:2\n@@ -1,3 +1,3 @@\n a\n b\n-error: no rule\n+done \\u202e\n" in text
    cut = json.loads(mw(box, "compare", 1, 2, "--limit=2", "--json").output)
    assert (cut["truncated"], cut["lines_added"], cut["diff"].count("\n")) == (True, 1, 4)
    assert "no lines differ" in mw(box, "compare", 1, 1).output
    assert (mw(box, "compare", 1, "s:1").status, mw(box, "compare", 1, 9).status) == (2, 1)


def test_the_timeline_is_in_order_and_its_days_are_the_callers(box):
    record(box, ("first", 0, ""), ("second\nline", 1, ""), ("third", 0, ""), notes="project:demo")
    store = record(box, ("elsewhere", 0, ""))
    add_note(store, "project:demo a lesson", Origin(cwd=str(box.home)))
    store.execute("UPDATE runs SET started_at = ? + (id - 1) * 86400000", NEW_YEAR_MS)
    store.execute("UPDATE sessions SET started_at = ?", NEW_YEAR_MS)
    store.execute("UPDATE notes SET created_at = ? + 9 * 86400000", NEW_YEAR_MS)

    def refs(*arguments, zone="UTC"):
        answer = mw(box, "timeline", "--project=Demo", "--json", *arguments, zone=zone)
        return " ".join(event["ref"] for event in json.loads(answer.output))

    assert refs() == "s:1 c:1 c:2 c:3 n:1"
    assert (refs("--limit=2"), refs("--limit=2", "--latest")) == ("s:1 c:1", "c:3 n:1")
    assert refs("--after=2026-01-02", "--before=2026/1/3") == "c:2 c:3"
    assert refs("--before=20260101", "--type=command", zone="America/New_York") == "c:1 c:2"
    answer = mw(box, "timeline", "--after=2026-01-02", "--limit=1", zone="UTC")
    assert answer.output == "2026-01-02 00:00\tcommand\tc:2 exit 1 second\\nline\n"
    assert "first 1" in answer.errors
    for bad in ("--after=01/02/2026", "--after=2026-02-30", "--after=2026-02-02 --before=2026-02-01"):
        assert mw(box, "timeline", *bad.split()).status == 2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("host = 'jetson'", "ran on jetson"),
        ("machine = 'other'", "ran on other"),
        ("cwd = cwd || '/gone'", "is gone"),
        ("cwd = NULL", "directory is unknown"),
        ("capture_kind = 'inferred'", "did not report"),
        ("parent_id = 1", "inside c:1"),
    ],
)
def test_replay_refuses_what_belongs_elsewhere(box, change, reason):
    store = record(box, ("sudo -i", 0, ""), ("rm -r build", 0, ""))
    assert plan_rerun(store, 2).argv == ["/bin/sh", "-c", "rm -r build"]
    store.execute(f"UPDATE runs SET {change} WHERE id = 2")
    with pytest.raises(MwError, match=reason):
        plan_rerun(store, 2)


def test_replay_refuses_an_altered_line_even_with_yes(box):
    record(
        box, ("touch ran --password=hunter2secret", 0, ""), ("touch ran " + "x " * 200, 0, ""), field_cap=99
    )
    for run_id, reason in ((1, "redacted"), (2, "truncated")):
        answer = mw(box, "replay", run_id, "--yes")
        assert (answer.status, reason in answer.errors) == (1, True)
    assert not (box.home / "ran").exists()


def test_replay_asks_then_runs_the_arguments_as_they_were(direct):
    place = direct.write("a dir/keep", "").parent
    argv = ["sh", "-c", 'echo "$1" >> ran; echo said; exit 7', "-", "$(two words); *"]
    direct.remember(*argv, cwd=place, notes="project:demo")
    assert "needs --yes" in mw(direct, "replay", 1).errors
    for answer, status in (("", 1), ("y", 7)):
        terminal = direct.terminal("mw", "replay", "c:1")
        assert b"'$(two words); *'\r\n  in ~/a dir" in terminal.until("[y/N] ")
        assert not (place / "ran").exists()
        assert terminal.exit(answer) == status
    assert (place / "ran").read_text() == "$(two words); *\n"
    _, again = direct.runs()
    assert [again[name] for name in ("argv", "cwd", "exit_code", "project")] == [argv, str(place), 7, "demo"]


def test_replay_uses_the_shell_that_the_line_was_typed_in(direct, need):
    need("zsh", "fish")
    direct.text("mw", "global", "on")
    terminal = direct.shell("bash", recorded=False)
    for line in ("exec 3>&1", "echo 1", "zsh", "echo ${ZSH_VERSION:+zsh}", "exit", "exec fish", "echo 3"):
        terminal.prompts = 0 if line.endswith(("sh", "exit")) else terminal.prompts
        terminal.run(line)
    terminal.exit()
    echoes = [run["id"] for run in direct.runs() if run["command"].startswith("echo")]
    plans = [json.loads(mw(direct, "replay", each, "--dry-run", "--json").output) for each in echoes]
    assert [os.path.basename(plan["shell"]) for plan in plans] == ["bash", "zsh", "fish"]
    done = direct.call("mw", "replay", str(echoes[1]), "--yes")
    assert (done.returncode, done.stdout) == (0, b"zsh\n")
