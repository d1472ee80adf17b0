import json
import os
import select
import subprocess
from datetime import UTC, datetime

import pytest
from memorywhale.core.version import VERSION
from sandbox import eventually

# A daemon costs more than most of these tests, so only those that could tell the difference have one.
pytestmark = pytest.mark.usefixtures("direct")


@pytest.fixture
def used(box):
    """A session of two commands and an `exit`, then one remembered command."""
    terminal = box.shell("bash", "--live", "--notes", "fix the project:whale build")
    terminal.run(r"printf '\e[31mred\e[0m linker error\n'; false")
    terminal.run("echo fine")
    terminal.exit()
    box.remember("cargo", "check", exit_code=101, stderr="error: linker `cc` not found")
    return box


@pytest.mark.usefixtures("with_daemon")
@pytest.mark.usefixtures("cold")
def test_the_json_contract(used):
    runs, (session,), hits = used.json("history"), used.json("list"), used.json("search", "linker", "error")
    assert [(run["id"], run["exit_code"], run["session_id"]) for run in runs] == [
        (4, 101, None),
        (3, 0, 1),
        (2, 0, 1),
        (1, 1, 1),
    ]
    assert {(run["agent"], run["status"], run["cwd"]) for run in runs} == {
        ("terminal", "finished", str(used.home))
    }
    assert abs((datetime.now(UTC) - datetime.fromisoformat(runs[0]["started_at"])).total_seconds()) < 300
    assert [run["id"] for run in used.json("history", "--failed", "--limit", "1")] == [4]
    assert (session["id"], session["status"], session["notes"]) == (
        1,
        "finished",
        "fix the project:whale build",
    )
    assert (session["project"], runs[1]["project"]) == ("whale", "whale")
    assert used.json("list", "--project", "other") == []
    assert used.json("show", "c:1") == runs[3] | {"output": "red linker error\n"}
    assert used.json("show", "1000000001") == used.json("show", "command", "1") == used.json("show", "C:1")
    assert "$ echo fine\nfine\n" in used.json("show", "1")["transcript"]
    assert used.json("show", "s:1") == used.json("show", "4000000001") == used.json("show", "#1")
    assert [(hit["id"], hit["source"], hit["snippet"]) for hit in hits] == [
        (1_000_000_001, "command", "red linker error"),
        (1_000_000_004, "command", "error: linker `cc` not found"),
    ]
    assert hits[0]["score"] > hits[1]["score"] > 0
    assert hits[1]["created_at"] == runs[0]["started_at"]
    assert [(hit["id"], hit["source"]) for hit in used.json("search", "whale")] == [
        (4_000_000_001, "session")
    ]


@pytest.mark.usefixtures("with_daemon")
def test_one_answer_with_and_without_the_daemon(used):
    used.daemon()
    queries = [
        "list",
        "history",
        "history --failed --json",
        "show 1",
        "show c:4",
        "show c:9",
        "search linker",
    ]
    queries += [
        "search --limit 1 e\udcff",
        "search",
        "history --limit 0",
        "history --bogus",
        "last",
        "show x",
    ]
    for zone in ("Asia/Tokyo", "XYZ+3"):
        for query in queries if zone == "XYZ+3" else queries[:1]:
            answers = [
                used.call("mw", *query.split(), env={"MEMORYWHALE_NO_DAEMON": n, "TZ": zone}) for n in "01"
            ]
            assert len({(done.returncode, done.stdout, done.stderr) for done in answers}) == 1, query
    started = used.json("list")[0]["started_at"]
    for zone in ("Asia/Tokyo", "XYZ+3"):
        local = used.text("date", "-d", started, "+%F %H:%M", env={"TZ": zone}).strip()
        assert local in used.text("mw", "list", env={"TZ": zone})


@pytest.mark.usefixtures("with_daemon")
def test_a_forwarded_query_imports_nothing_heavy(used):
    used.daemon()
    imports = used.call("mw", "search", "linker", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.decode()
    ours = {line.rpartition("|")[2].strip() for line in imports.partition("| site\n")[2].splitlines()}
    assert "memorywhale.ipc.client" in ours
    assert not ours & {"click", "zmq", "msgspec", "apsw", "json", "socket", "subprocess"}


def test_colours_only_on_a_terminal(used):
    def shown(**env):
        terminal = used.terminal("mw", "show", "c:1", env=env)
        terminal.wait()
        return terminal.child.before

    assert b"\x1b[38;5;1mred" in shown()
    assert b"\x1b" not in shown(NO_COLOR="1") + used.call("mw", "show", "c:1").stdout


def test_search_takes_options_of_other_programs_as_words(box):
    box.remember("git", "push", "--force", "-q", "--json")
    for words in (["--force"], ["-q", "push"], ["--limit", "5", "--", "--json"]):
        assert [hit["command"] for hit in box.json("search", *words)] == ["git push --force -q --json"]
    assert box.json("search", "") == []


@pytest.mark.usefixtures("with_daemon")
def test_our_own_searches_are_not_found(box):
    terminal = box.shell()
    terminal.run("echo needle")
    box.runs(1)
    assert b"needle" in terminal.run("mw search needle | cat")
    box.runs(2)
    assert [hit["command"] for hit in box.json("search", "needle")] == ["echo needle"]


@pytest.mark.parametrize("daemon", ["0", "1"], ids=["daemon", "no daemon"])
def test_last_is_this_terminals_previous_output(box, daemon):
    box.env["MEMORYWHALE_NO_DAEMON"] = daemon
    if daemon == "0":
        box.daemon()
    terminal, other = box.shell(), box.shell()
    assert b"no command has finished" in terminal.run("mw last")
    terminal.run(r"printf '\e[31mbad\e[0m\n'; false")
    other.run("echo elsewhere; false")
    terminal.send("echo good\rmw last >a\rmw last | cat >b\rmw last --failed >c\r")
    for _ in range(4):
        terminal.prompt()
    assert [(box.home / name).read_text() for name in "abc"] == ["good\n", "good\n", "bad\n"]
    assert "not being recorded" in box.refusal("mw", "last")


@pytest.mark.parametrize("daemon", ["0", "1"], ids=["daemon", "no daemon"])
def test_tail_follows_other_terminals_line_by_line(box, daemon):
    box.env["MEMORYWHALE_NO_DAEMON"] = daemon
    box.remember("too early")
    watcher, terminal = box.shell(), box.shell()
    watcher.send("mw tail\r")
    watcher.until("following")
    terminal.send("seq 3; printf 'half '; read -s; echo line; seq 4 9000; false\r")
    shown = watcher.until("3\r\n") + b"3\r\n"
    terminal.run("")
    shown += watcher.until("exit 1")
    assert shown.split(b"\r\n")[2:-1] == [
        b"1",
        b"2",
        b"3",
        b"half line",
        *(b"%d" % n for n in range(4, 9001)),
    ]
    watcher.send("\x03")
    assert b"Traceback" not in watcher.prompt()


@pytest.mark.usefixtures("with_daemon")
def test_tail_joins_a_running_command_near_its_end(box):
    box.shell().send("seq 100; sleep 100\r")
    eventually(lambda: box.runs() and box.output(1).endswith("100\n"))
    with subprocess.Popen(["mw", "tail", "--json"], env=box.env, stdout=subprocess.PIPE, bufsize=0) as tail:
        events = [
            json.loads(tail.stdout.readline())
            for _ in range(2)
            if select.select([tail.stdout], [], [], 15)[0]
        ]
        tail.kill()
    assert [event["event"] for event in events] == ["started", "output"]
    assert events[1]["text"].split() == [str(n) for n in range(91, 101)]


def test_rm_removes_all_that_is_named_or_nothing(used):
    assert "no command c:9" in used.refusal("mw", "rm", "c:4", "c:9")
    assert used.text("mw", "rm", "command", "2") == "removed c:2\n"
    assert "fine" not in used.json("show", "1")["transcript"]
    assert used.json("rm", "1") == {"removed": ["s:1"]}
    assert ([run["id"] for run in used.runs()], used.json("list"), used.json("search", "whale")) == (
        [4],
        [],
        [],
    )


@pytest.mark.usefixtures("with_daemon")
def test_an_answer_too_large_for_the_daemon_is_whole_and_a_closed_pipe_is_quiet(box):
    box.daemon()
    box.text("mw-run", "seq", "500000", env={"MEMORYWHALE_MAX_CAPTURE_BYTES": "9000000"})
    assert box.output(1).split() == [str(n) for n in range(1, 500_001)]
    assert box.text("sh", "-c", "mw show c:1 | head -n 3").endswith("\n1\n")


def test_mistakes_get_one_line(used):
    for arguments, status, cause in [
        ("show 4", 1, "the command with that number is c:4"),
        ("show c:99", 1, "no command c:99"),
        ("show n:1", 1, "no note n:1"),
        ("show banana", 2, "not an id"),
        ("show 99999999999999999999", 2, "not an id"),
        ("show 1 2", 2, "one id"),
        ("rm command", 2, "an id must follow"),
        ("history --limit many", 2, "--limit"),
        ("serch x", 2, "no such command"),
        ("--notes x list", 2, "take no command"),
        ("search " + " ".join(map(str, range(100))), 2, "at most 64 words"),
    ]:
        assert cause in used.refusal("mw", *arguments.split(), status=status)
    assert "SHELL" in used.refusal("mw", env={"SHELL": "/nowhere"})


@pytest.mark.usefixtures("with_daemon")
def test_a_data_directory_that_cannot_be_written_costs_only_the_recording(box):
    box.env["MEMORYWHALE_DATA_DIR"] = str(box.home / ".bashrc" / "data")
    for argv in (["mw", "list"], ["mw-remember", "x"], ["mw-recover"], ["mw", "daemon", "start"]):
        assert "cannot write to the data directory" in box.refusal(*argv)
    done = box.call("mw-run", "sh", "-c", "echo ran; exit 3")
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (3, b"ran\n", 1)
    terminal = box.terminal("mw", env={"SHELL": "/bin/bash"})
    assert b"this shell is not recorded" in terminal.prompt()
    assert terminal.exit("exit 6") == 6


def test_the_default_data_directory(direct):
    del direct.env["MEMORYWHALE_DATA_DIR"]
    direct.remember("x")
    direct.text("mw-remember", "x", env={"XDG_DATA_HOME": str(direct.home / "xdg")})
    assert all((direct.home / base / "MemoryWhale/store.db").exists() for base in (".local/share", "xdg"))
    direct.env["MEMORYWHALE_DATA_DIR"] = str(direct.home / "xdg/MemoryWhale")


@pytest.mark.usefixtures("with_daemon")
def test_version_and_help(box):
    assert box.text("mw", "--version") == box.text("mw", "-V") == f"mw {VERSION}\n"
    assert box.text("mw", "search", "-h").startswith("Usage: mw search")
    assert "'search'" in box.refusal("mw", "serach", status=2)
    assert not os.path.exists(box.data.root)


def test_a_terminal_that_only_inherited_the_variables_cannot_discard_the_session(box):
    terminal = box.shell()
    assert b"not being recorded" in terminal.run("script -qc 'mw discard' /dev/null")
    assert len(box.runs(1)) == 1


def test_a_reader_that_is_held_up_does_not_keep_a_removal_from_finishing(direct):
    direct.text("mw-run", "seq", "150000")
    direct.remember("zq7word")
    with subprocess.Popen(["mw", "show", "c:1"], env=direct.env, stdout=subprocess.PIPE) as paged:
        paged.stdout.read(1000)
        direct.text("mw", "rm", "c:2")
        assert not direct.files_holding("zq7word")
        assert b"\n150000\n" in paged.stdout.read()


def test_closed_standard_streams_do_no_harm(direct):
    direct.text("sh", "-c", "mw-run echo kept <&- >&- 2>&-; mw history >&-")
    assert direct.output(1) == "kept\n"
