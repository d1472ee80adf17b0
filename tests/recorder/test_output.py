"""What is stored of real programs' output. Names start with their row in docs/recording.md."""

import os
import re

import psutil
import pytest
from sandbox import SHELLS, eventually

MARKER = re.compile(r"\[TRUNCATED: stored (\d+) of (\d+) bytes\]\n")


def test_x1_output_that_trickles_in_is_stored_whole(box):
    box.shell().run(r"printf 'a\033[3'; sleep 0.6; printf '1mb\303'; sleep 0.6; printf '\251\n'")
    assert box.output(box.runs(1)[0]) == "abé\n"


def test_x2_after_garbage_the_next_command_is_recorded(direct):
    terminal = direct.shell()
    terminal.child.searchwindowsize = 4096
    lines = [
        "head -c 1M /dev/urandom",
        r"printf '\e]0;never ends'",
        r"mkdir $'caf\xe9'; cd caf*; ls ..",
        "echo next",
    ]
    for line in lines:
        terminal.run(line)
    noise, title, listing, following = direct.runs(4)
    assert noise["binary"]
    assert "[BINARY: " in direct.output(noise)
    assert noise["stored_bytes"] < 2000
    assert (direct.output(title), direct.output(listing)[:4]) == ("", "'caf")
    assert (direct.output(following), following["cwd"]) == ("next\n", f"{direct.home}/caf\ufffd")


@pytest.mark.parametrize("daemon", [True, False], ids=["daemon", "no daemon"])
def test_x3_a_flood_keeps_its_start_and_end(box, daemon):
    box.env |= {"MEMORYWHALE_MAX_CAPTURE_BYTES": "200000", "MEMORYWHALE_NO_DAEMON": str(int(not daemon))}
    terminal = box.shell()
    terminal.child.searchwindowsize = 4096
    terminal.child.maxread = 1 << 16
    terminal.run("seq -f 'line %g of the build, which is long enough' 250000; echo error: the end")
    held = sum(
        entry.stat().st_size
        for top in os.scandir(box.data.journal)
        if top.is_dir()
        for entry in os.scandir(top)
        if not daemon
    )
    assert held < 5 << 20
    (run,) = box.runs(1)
    head, stored, original, end = MARKER.split(box.output(run))
    assert head.startswith("line 1 of the build")
    assert end.endswith("line 250000 of the build, which is long enough\nerror: the end\n")
    assert 190_000 < len(head + end) == int(stored) == run["stored_bytes"] < 200_000
    assert 11_600_000 < int(original) == run["original_bytes"] < 11_900_000
    # The cut may fall between two words.
    for part in (head, end.partition("\n")[2]):
        numbers = [int(line.split()[1]) for line in part.splitlines() if line != "error: the end"]
        assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert [bool(box.json("search", f"line {n} of")) for n in (7, 125_000, 249_999)] == [True, False, True]


def test_x3_a_running_command_can_be_read_and_searched(box):
    terminal = box.shell()
    terminal.send("seq 100; echo listening on port$((8000 + 80)); sleep 100\r")
    (hit,) = eventually(lambda: box.json("search", "port8080"))
    assert (hit["status"], hit["snippet"]) == ("running", "listening on port8080")
    assert box.output(1).split("\n")[:100] == [str(n) for n in range(1, 101)]


def test_x4_what_was_finally_on_screen_also_across_a_resize(direct):
    terminal = direct.shell(size=(24, 40))
    terminal.send(r"printf '10%%\r100%%\n%070d\n' 1; read -s; printf '%070d\n' 2" + "\r")
    terminal.until("01\r\n")
    terminal.child.setwinsize(24, 30)
    terminal.run("")
    assert direct.output(direct.runs(1)[0]) == f"100%\n{1:070}\n{2:070}\n"


@pytest.mark.parametrize(
    ("program", "keys"), [("less", "q"), ("vim", ":q\r"), ("less", None)], ids=["less", "vim", "killed"]
)
def test_x5_a_full_screen_program_leaves_a_note_and_no_repaints(direct, need, program, keys):
    need(program)
    direct.write("file", "repainted\n" * 100)
    terminal = direct.shell()
    terminal.send(f"{program} file\r")
    terminal.until("repainted")
    terminal.send(keys) if keys else terminal.shell().children()[0].kill()
    terminal.prompt()
    terminal.run("echo after")
    shown, after = direct.runs(2)
    assert (shown["full_screen"], shown["exit_code"], after["full_screen"]) == (
        True,
        0 if keys else 137,
        False,
    )
    assert direct.json("search", "repainted") == []
    assert direct.output(after) == "after\n"


def test_x5_top_repaints_in_place(box, need):
    need("top")
    box.shell().run("top -n 4 -d 0.2")
    (run,) = box.runs(1)
    assert run["full_screen"]
    assert box.output(run).count("load average") == 1


def test_x7_payloads_reach_neither_text_nor_index(direct):
    direct.write(
        "file", "\x1b]0;payload\x07\x1b]8;;http://payload\x1b\\label\x1b]8;;\x1b\\\x1b]52;c;payload\x07\n"
    )
    direct.shell().run("cat file")
    assert direct.output(direct.runs(1)[0]) == "label\n"
    assert direct.json("search", "payload") == []


@pytest.mark.parametrize(
    ("shell", "victims"),
    [("bash", "keeper"), ("bash", "both"), *((shell, "both and the daemon") for shell in SHELLS)],
)
def test_after_kill_9_it_is_all_still_there(box, need, shell, victims):
    need(shell)
    daemon, terminal = box.daemon(), box.shell(shell)
    terminal.run("echo first")
    terminal.send("seq 50; printf 'unfinished wor%s' d; sleep 100\r")
    terminal.until("unfinished word")
    processes = (
        [terminal.process] + [terminal.relay()] * (victims != "keeper") + [daemon] * ("daemon" in victims)
    )
    for signal in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            signal(process)
    first, cut_short = box.runs(2)
    assert (first["status"], box.output(first)) == ("finished", "first\n")
    assert (cut_short["status"], cut_short["exit_code"]) == ("interrupted", None)
    assert box.output(cut_short) == "".join(f"{n}\n" for n in range(1, 51)) + "unfinished word"
    assert [session["status"] for session in box.json("list")] == ["interrupted"]


def test_an_idle_terminal_writes_nothing(box):
    terminal = box.shell()
    terminal.run("true")
    box.runs(1)
    (directory,) = [entry for entry in os.scandir(box.data.journal) if entry.is_dir()]
    eventually(lambda: not os.listdir(directory))
    changed = os.stat(directory).st_mtime_ns
    terminal.run("")
    terminal.send("typed but not run")
    terminal.until("not run")
    assert os.stat(directory).st_mtime_ns == changed


def test_a_deleted_data_directory_is_made_again(box):
    terminal = box.shell()
    terminal.run(f"rm -rf {box.data.root}; sleep 0.5")
    terminal.run("echo again")
    assert eventually(lambda: box.json("search", "again"))[0]["command"] == "echo again"


def test_a_recorded_terminal_is_not_recorded_twice(direct):
    assert b"mw: this terminal is being recorded already" in direct.shell().run("mw")
