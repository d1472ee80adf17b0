"""mw play and mw export --cast."""

import json
import re
import stat
import termios

import pytest

RED = r"printf '\033[31mred\033[0m first\n'; sleep 0.4; printf 'second\nhalf'"


def record(box, *lines, **options):
    terminal = box.shell(**options)
    for line in lines:
        terminal.run(line)
    terminal.exit("exit 0")
    return box.runs()


def timeline(box, *arguments):
    return [(scene["seconds"], scene["text"]) for scene in box.json("play", *arguments)]


def played(box, *arguments):
    return box.text("mw", "play", "--idle-limit", "0", *arguments)


def test_a_session_plays_in_colour_with_its_pauses(direct):
    record(direct, RED, "(exit 3)")
    scenes = timeline(direct, "1")
    when = {text: seconds for seconds, text in scenes}
    assert [text for _, text in scenes[:4]] == [f"$ {RED}\n", "red first\n", "second\n", "half"]
    assert when["second\n"] >= 0.39 and when["second\n"] > when["red first\n"]
    assert re.search(r"half\n\$ \(exit 3\)\nc:2 · exit 3", played(direct, "1"))
    assert [seconds for seconds, _ in timeline(direct, "1", "--speed", "4")] == pytest.approx(
        [seconds / 4 for seconds, _ in scenes], abs=0.001
    )

    terminal = direct.terminal("mw", "play", "c:1", "--speed", "100")
    assert re.search(rb"\x1b\[(31|38;5;1)mred\x1b\[0m first\r\nsecond\r\n$", terminal.until("half\r\n"))
    assert terminal.wait() == 0


def test_long_pauses_are_shortened_and_ctrl_c_leaves_the_terminal_clean(direct):
    record(direct, "echo one", "echo two")
    direct.sql("UPDATE runs SET started_at = started_at + 3600000 WHERE id > 1")

    def pause(*options):
        scenes = timeline(direct, "1", *options)
        return round(scenes[2][0] - scenes[1][0], 9)

    assert 2 <= pause() <= 4 and 0.5 <= pause("--idle-limit", "0.5") <= 1
    terminal = direct.terminal("mw", "play", "1", "--idle-limit", "inf")
    modes = termios.tcgetattr(terminal.child.child_fd)
    terminal.until("\r\none\r\n")
    terminal.send("\x03")
    assert terminal.until("\x1b[0m\r\n") in (b"", b"^C")
    assert termios.tcgetattr(terminal.child.child_fd) == modes
    assert (terminal.wait(), terminal.child.before) == (130, b"")


def test_a_replay_starts_at_a_command_or_a_match(direct):
    record(direct, "echo early", "printf '%s\\n' a 'Linker '{,fatal\\ }ERROR b", "echo late")
    assert played(direct, "1", "--from", "c:3").startswith("$ echo late\nlate\n")
    assert played(direct, "1", "--match", "echo LATE").startswith("$ echo late\n")
    shown = played(direct, "1", "--match", "fatal\terror", "--from", "2")
    assert shown.startswith("$ printf") and "early" not in shown
    record(direct, "seq 9 12; echo $((20+1)) x")
    assert played(direct, "2", "--match", "11").splitlines()[1:4] == ["11", "12", "21 x"]
    assert "no line of s:1 has 'absent'" in direct.refusal("mw", "play", "1", "--match", "absent")
    assert "c:5 is not part of s:1" in direct.refusal("mw", "play", "1", "--from", "c:5")


def test_commands_typed_inside_another_play_in_their_place(direct):
    record(direct, "echo hello; sleep 0.4; echo bye", "echo inner", "echo after")
    direct.sql(
        "UPDATE runs SET parent_id = 1, host = 'far-away', duration_ms = 1, exit_code = 1,"
        " started_at = (SELECT started_at + 200 FROM runs WHERE id = 1) WHERE id = 2;"
        "UPDATE passages SET times = x'91920100' WHERE memory_id = 1000000002;"
        "UPDATE passages SET times = x'929201009202cd0190' WHERE memory_id = 1000000001"
    )
    lines = [line for line in played(direct, "1").splitlines() if not line.startswith("c:")]
    assert lines[1:7] == ["hello", "$ echo inner", "inner", "bye", "$ echo after", "after"]
    assert "inner" in played(direct, "c:1") and "hello" not in played(direct, "c:2")
    assert "far-away" not in direct.text("mw", "export", "--cast", "1")


def test_a_nested_shell_plays_each_line_once(direct):
    direct.text("mw", "global", "on")
    terminal = direct.shell()
    terminal.prompts = 0
    for line in ("bash", "echo in$((1+1))"):
        terminal.run(line)
    terminal.prompts = 1
    terminal.run("exit")
    terminal.run("echo out$((1+2))")
    terminal.exit()
    assert direct.runs()[1]["parent_id"] == 1
    assert re.findall(r"\$ bash|in2|out3", played(direct, "1")) == ["$ bash", "in2", "out3"]


def test_cut_and_long_output_plays_as_it_is_shown(direct):
    cap = {"MEMORYWHALE_MAX_CAPTURE_BYTES": "150000"}
    direct.call("mw-run", "--", "sh", "-c", "seq 60000; printf %070000d 1; echo", env=cap)
    output = direct.output(1)
    assert "[TRUNCATED" in output
    assert played(direct, "c:1").partition("\n")[2] == output


def test_asciinema_plays_an_export(direct, need):
    need("asciinema")
    record(direct, RED, "echo 'é 鯨'")
    assert direct.text("mw", "export", "--cast", "1", "--output", "a.cast") == "wrote a.cast\n"
    cast = direct.home / "a.cast"
    header, *events = map(json.loads, cast.read_text().splitlines())
    assert header == {"version": 2, "width": 100, "height": 30}
    assert [event[0] for event in events] == sorted(event[0] for event in events)
    assert [label for _, code, label in events if code == "m"][:2] == [RED, "echo 'é 鯨'"]
    assert stat.S_IMODE(cast.stat().st_mode) == 0o600
    assert direct.text("mw", "export", "--cast", "1") == cast.read_text()

    theirs = direct.terminal("asciinema", "play", "--speed", "50", "a.cast")
    ours = direct.terminal("mw", "play", "1", "--speed", "50")
    assert (theirs.wait(), ours.wait()) == (0, 0)
    assert "é 鯨\r\n".encode() in ours.child.before
    assert theirs.child.before == ours.child.before


def test_an_export_overwrites_only_when_told_and_command_lines_are_harmless(direct):
    direct.remember("echo", "\x1b]0;title\x07")
    old = direct.write("old.cast", "mine")
    export = ("mw", "export", "--cast", "c:1", "-o", "old.cast")
    assert "--force" in direct.refusal(*export)
    direct.refusal(*export, "--force", "--match", "absent")
    assert old.read_text() == "mine"
    direct.text(*export, "--force", "--size", "80x24")
    assert stat.S_IMODE(old.stat().st_mode) == 0o600 and '"width":80' in old.read_text()
    assert "\\u001b]" not in old.read_text() and "\x1b" not in played(direct, "c:1")
    (direct.home / "link").symlink_to("nowhere")
    assert "not a regular file" in direct.refusal(*export[:-1], "link", "--force")
    assert "No such file" in direct.refusal(*export[:-1], "missing/a.cast")


def test_bad_input_gets_one_line(direct):
    assert "no session 9" in direct.refusal("mw", "play", "9")
    for arguments in (
        "play 1 --speed 0",
        "play 1 --idle-limit nan",
        "play 1 --from s:1",
        "export 1",
        "export --cast 1 --size 80",
        "export --cast 1 --json",
    ):
        assert direct.refusal("mw", *arguments.split(), status=2).startswith("mw: ")
