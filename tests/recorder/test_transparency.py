"""The recorder must not be noticed. Names start with their row in docs/recording.md."""

import hashlib
import os
import re
import signal
import sys
import termios
import threading
import time

import psutil
import pytest
from sandbox import eventually, is_gone

# A daemon costs more than most of these tests, so only those that could tell the difference have one.
pytestmark = pytest.mark.usefixtures("direct")


def both(box, steps, shell="bash", **options):
    """What the same steps give without the recorder, and with it."""
    return [steps(box.shell(shell, recorded=recorded, **options)) for recorded in (False, True)]


@pytest.mark.parametrize("name", ["bash", "zsh"])
@pytest.mark.usefixtures("with_daemon")
def test_the_screen_gets_the_same_bytes(box, need, name):
    need(name)
    lines = [
        "echo hi",
        "printf abc",
        "false",
        "",
        "ls /nowhere",
        r"printf '\e[31m\xff\e]7770;x\a\e'",
        "set -x",
        "true",
    ]
    bare, recorded = both(box, lambda terminal: [typed_at_rest(terminal, line) for line in lines], name)
    assert recorded == bare


def typed_at_rest(terminal, line):
    # Until the line editor has the terminal, the kernel would echo as well.
    eventually(lambda: not termios.tcgetattr(terminal.child.child_fd)[3] & termios.ICANON)
    return terminal.run(line)


@pytest.mark.usefixtures("with_daemon")
def test_t1_a_journal_that_cannot_be_written_costs_a_gap_and_one_notice(box):
    terminal = box.shell()
    terminal.send("echo before; read; echo lost; read; echo; echo after\r")
    terminal.until("before\r\n")
    relay, limits = terminal.relay(), terminal.relay().rlimit(psutil.RLIMIT_FSIZE)
    relay.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    terminal.send("\r")
    terminal.until("lost\r\n")
    relay.rlimit(psutil.RLIMIT_FSIZE, limits)
    shown = terminal.run("") + terminal.run("echo second")
    assert shown.count(b"mw: ") == 1
    first, second = box.runs(2)
    assert box.output(first) == "before\n[GAP: 8 bytes were not recorded]\n\nafter\n"
    assert box.output(second) == "second\n"


# No known mark makes the parser fail, so a fault is planted.
FAULTY_PARSER = """
from memorywhale.hooks import marks
unquote = marks.unquote
marks.unquote = lambda quoted: 1 / 0 if quoted == b"%zz" else unquote(quoted)
"""


def test_t1_a_failing_parser_stops_the_recording_but_not_the_shell(box):
    planted = box.write("planted/sitecustomize.py", FAULTY_PARSER)
    terminal = box.shell(env={"PYTHONPATH": str(planted.parent)})
    shown = terminal.run(r"sleep 0.3; printf '\e]7770;%s;D\037\037\037\037%%zz\a' $_mw_token")
    shown += terminal.run("echo still $((6 * 7))")
    assert shown.count(b"mw: recording stopped") == 1
    assert b"still 42" in shown
    assert terminal.exit("exit 3") == 3
    (run,) = box.runs(1)
    assert (run["exit_code"], box.output(run)) == (None, "[GAP: some output was not recorded]\n")


@pytest.mark.usefixtures("with_daemon")
def test_t1_a_killed_relay_is_replaced_and_the_shell_goes_on(box):
    terminal = box.shell()
    terminal.send("echo one; read; echo two\r")
    terminal.until("one\r\n")
    relay = terminal.relay()
    eventually(lambda: relay.status() == psutil.STATUS_SLEEPING)
    relay.kill()
    eventually(lambda: is_gone(relay))
    terminal.run("")
    terminal.run("echo three")
    assert [box.output(run) for run in box.runs(2)] == ["one\n\ntwo\n", "three\n"]


def test_t2_a_large_paste_arrives_whole(box):
    terminal, paste = box.shell(), "".join(f"{n:099}\n" for n in range(2000))
    terminal.send("echo go$?; tee pasted\r")
    terminal.until("go0")
    writer = threading.Thread(target=terminal.send, args=(paste + "\x04",))
    writer.start()
    terminal.child.searchwindowsize = 200
    terminal.prompt()
    writer.join()
    assert (box.home / "pasted").read_text() == paste


def test_t3_the_recorder_follows_the_shell_into_a_directory(box, shell):
    terminal, project = box.shell(shell), box.write("my pröject/file", "").parent
    shown = terminal.run(r"cd my*; printf '\e]7;file://host/there\a'")
    assert b"\x1b]7;file://host/there\x07" in shown
    eventually(lambda: terminal.process.cwd() == str(project))
    terminal.run("mkdir gone; cd gone; rmdir ../gone")
    assert b"alive" in terminal.run("echo al'ive'")


def test_t3_also_for_a_shell_without_hooks(box):
    terminal = box.terminal("mw", env={"SHELL": "/bin/sh"})
    terminal.send("cd /usr\r")
    eventually(lambda: terminal.process.cwd() == "/usr")


@pytest.mark.usefixtures("with_daemon")
def test_t4_the_outer_terminal_shows_only_our_own_names(box):
    terminal = box.shell()
    processes = [terminal.process, terminal.relay(), daemon := box.daemon(), *eventually(daemon.children)]
    eventually(lambda: [each.name() for each in processes] == ["mw", "mw-relay", "mw-daemon", "mw-ingest"])
    assert not [each for each in processes if "python" in " ".join(each.cmdline())]


@pytest.mark.usefixtures("with_daemon")
def test_t5_a_disowned_job_neither_delays_the_exit_nor_dies(box):
    terminal = box.shell()
    terminal.run("sleep 300 & disown")
    (job,) = terminal.shell().children()
    try:
        terminal.send("echo last $((6 * 7)); exit 7\r")
        terminal.until("last 42")
        assert terminal.wait() == 7
        assert not is_gone(job)
    finally:
        job.kill()
    assert (box.runs(2)[1]["exit_code"], box.output(2)) == (7, "last 42\nexit\n")


def test_t5_a_job_that_keeps_printing_does_not_hold_the_exit(box):
    terminal = box.shell()
    terminal.child.searchwindowsize = 200
    assert terminal.exit("timeout 30 yes & disown; exit 7") == 7


def test_t5_a_shell_killed_by_a_signal(box):
    assert box.shell().exit("kill -9 $$") == 128 + 9
    assert [run["status"] for run in box.runs(1)] == ["interrupted"]


@pytest.mark.parametrize("ending", ["close", signal.SIGTERM, signal.SIGHUP, signal.SIGALRM])
@pytest.mark.usefixtures("with_daemon")
def test_t6_the_shell_is_hung_up_and_the_session_closed(box, ending):
    terminal = box.shell()
    terminal.send("trap 'echo >hung-up; exit' HUP; echo sho''wn; while sleep 0.05; do :; done\r")
    terminal.until("shown")
    family = [terminal.process, *terminal.process.children()]
    if ending == "close":
        terminal.child.ptyproc.fileobj.close()
    else:
        terminal.process.send_signal(ending)
    eventually(lambda: all(map(is_gone, family)))
    assert (box.home / "hung-up").exists()
    assert [session["status"] for session in box.json("list")] == ["interrupted"]
    assert box.output(1).startswith("shown")


@pytest.mark.parametrize("delay", [0.03, 0.06, 0.09, 0.12, None])
def test_t6_the_modes_are_restored_also_during_start_up(box, delay):
    script = "stty -g; mw </dev/tty & echo $! >pid; wait; stty -g; echo over"
    terminal = box.terminal("sh", "-c", script, env={"SHELL": "/bin/bash"})
    before = terminal.until("\r\n")
    recorder = psutil.Process(
        int(eventually(lambda: (box.home / "pid").exists() and (box.home / "pid").read_text()))
    )
    time.sleep(delay) if delay else terminal.prompt()
    family = recorder.children()
    recorder.terminate()
    assert before in terminal.until("over")
    eventually(lambda: all(map(is_gone, family)))
    assert "recording" not in [session["status"] for session in box.json("list")]


@pytest.mark.usefixtures("with_daemon")
def test_t7_signals_limits_and_descriptors_are_as_without_us(box):
    def steps(terminal):
        terminal.run("yes | head -1 >seen; grep -E 'Sig(Blk|Ign)' /proc/self/status >>seen; ulimit -a >>seen")
        terminal.run("umask >>seen; ls /proc/self/fd >>seen; stty -a >>seen")
        return (box.home / "seen").read_text()

    def as_a_terminal_would():
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)

    bare, recorded = both(box, steps, preexec_fn=as_a_terminal_would)
    assert recorded == bare
    assert [run["stage_exit_codes"] for run in box.runs(2)] == [None, None]


def test_t8_a_slow_terminal_gets_every_byte_in_order(box):
    terminal = box.shell()
    terminal.send("seq 300000; echo done$?\r")
    time.sleep(0.5)
    shown = b""
    while b"done0" not in shown[-70_000:]:
        shown += terminal.child.read_nonblocking(1 << 16)
    assert "".join(f"{n}\r\n" for n in range(1, 300_001)).encode() in shown


def test_t8_ctrl_c_gets_through_while_the_terminal_is_not_reading(box):
    terminal = box.shell()
    terminal.send("yes\r")
    (flood,) = eventually(lambda: [child for child in terminal.shell().children() if child.name() == "yes"])
    time.sleep(0.3)
    terminal.send("\x03")
    eventually(lambda: is_gone(flood))
    with open(f"/proc/{terminal.process.pid}/fdinfo/1") as shared:
        assert not int(re.search(r"flags:\s*(\d+)", shared.read())[1], 8) & os.O_NONBLOCK


def test_t9_the_size_is_followed(box):
    terminal = box.shell(size=(30, 100))
    assert b"30 100" in terminal.run("stty size")
    terminal.send("""sh -c 'trap "stty size" WINCH; echo go$?; while sleep 0.05; do :; done'\r""")
    terminal.until("go0")
    terminal.child.setwinsize(40, 60)
    terminal.until("40 60")


def test_t9_every_key_and_long_replies_pass_unchanged(box):
    keys = bytes(range(256)) * 40 + b"\x1b"
    script = (
        "import hashlib, os, sys, tty; tty.setraw(0); os.write(1, b'\\x1b[c');"
        f"print(hashlib.md5(sys.stdin.buffer.read({len(keys)})).hexdigest())"
    )
    terminal = box.shell()
    terminal.send(f"{sys.executable} {box.write('keys.py', script)}\r")
    terminal.until("\x1b[c")
    terminal.send(keys)
    terminal.until(hashlib.md5(keys).hexdigest())


def test_t9_job_control_keys_work(box):
    terminal = box.shell()
    terminal.send("ulimit -c 0; sh -c 'echo go$?; exec sleep 100'\r")
    terminal.until("go0")
    terminal.send("\x1a")
    assert b"Stopped" in terminal.prompt()
    terminal.send("fg\r")
    (job,) = terminal.shell().children()
    eventually(lambda: job.status() == psutil.STATUS_SLEEPING)
    terminal.send("\x1c")
    terminal.prompt()
    assert [run["exit_code"] for run in box.runs(2)] == [148, 131]


def test_t9_the_inner_terminal_starts_with_the_outer_ones_modes(box):
    terminal = box.terminal("sh", "-c", "stty erase ^H -ixon; stty -g; exec mw", env={"SHELL": "/bin/bash"})
    modes = terminal.until("\r\n")
    terminal.prompt()
    assert modes in terminal.run("stty -g")


def test_t10_variables_that_named_the_outer_terminal_name_the_inner_one(box):
    terminal = box.terminal("sh", "-c", "GPG_TTY=$(tty) exec mw", env={"SHELL": "/bin/bash"})
    terminal.prompt()
    assert b"same unset" in terminal.run('[ "$GPG_TTY" = "$(tty)" ] && echo same "${SSH_TTY-unset}"')


@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C"}, {"LANG": "en_US.ISO-8859-1"}, {"LC_CTYPE": "UTF-8"}])
def test_t11_the_environment_differs_only_by_our_variables(box, shell, locale):
    del box.env["LANG"]

    def steps(terminal):
        shown = terminal.run(r"env >seen; printf '<\351>'")
        assert b"<\xe9>" in shown
        return set((box.home / "seen").read_bytes().splitlines())

    bare, recorded = both(box, steps, shell, env=locale | {"LATIN": os.fsdecode(b"caf\xe9")})
    assert bare <= recorded
    assert {line.partition(b"=")[0] for line in recorded - bare} == {
        b"MW_RECORDING",
        b"MW_SESSION",
        b"MW_TOKEN",
        b"MW_TTY",
    }


def test_what_is_typed_ahead_is_run_once(box):
    terminal = box.terminal("mw", env={"SHELL": "/bin/bash"})
    terminal.send("echo early >>seen\recho ha")
    terminal.prompt()
    terminal.prompt()
    terminal.run("lf >>seen")
    assert (box.home / "seen").read_text() == "early\nhalf\n"


@pytest.mark.usefixtures("with_daemon")
def test_piped_input_is_run_and_ends_the_shell(box):
    done = box.call("mw", stdin=b"echo piped\n", env={"SHELL": "/bin/bash"})
    assert done.returncode == 0
    assert box.output(1) == "piped\n"
