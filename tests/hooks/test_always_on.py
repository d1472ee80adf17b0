"""`mw global on`, on real shells. Names start with their row in docs/always-on.md."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from sandbox import eventually, is_gone

# A daemon costs more than most of these tests, so only those that could tell the difference have one.
pytestmark = pytest.mark.usefixtures("direct")

RC = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}


@pytest.fixture
def wired(box):
    box.text("mw", "global", "on")
    return box


def opened(box, shell, *options, **more):
    terminal = box.terminal(shell, *options, **more)
    terminal.shown = terminal.prompt()
    return terminal


def commands(box, count):
    return [run["command"] for run in box.runs(count)]


def status_in(box, terminal):
    terminal.run("mw status --json >~/status")
    return json.loads((box.home / "status").read_text())


def point_at(box, python):
    for script in Path(box.data.shell).glob("init.*"):
        script.write_text(script.read_text().replace(sys.executable, str(python)))


def home_files(box):
    return {path: path.read_bytes() for path in box.home.rglob("*") if path.is_file()}


@pytest.mark.usefixtures("with_daemon")
def test_the_very_first_terminal_is_recorded_and_exits_as_the_shell_did(wired, shell):
    terminal = opened(wired, shell)
    terminal.run("echo first")
    assert b"mw" not in terminal.shown
    assert wired.output(wired.runs(1)[0]) == "first\n"
    assert status_in(wired, terminal)["reason"] == "command by command"
    assert terminal.exit("exit 7") == 7
    assert [session["status"] for session in wired.json("list")] == ["finished"]


@pytest.mark.parametrize("fault", ["no python", "crash", "uninstalled"])
def test_s1_a_broken_install_gives_a_plain_shell(wired, shell, fault):
    if fault == "uninstalled":
        for script in Path(wired.data.shell).glob("init.*"):
            script.write_text(script.read_text().replace("version.py", "gone.py"))
    else:
        python = wired.write("python", "#!/bin/sh\necho Traceback >&2; exit 1")
        python.chmod(0o755) if fault == "crash" else python.unlink()
        point_at(wired, python)
    terminal = opened(wired, shell)
    assert terminal.shown.count(b"\n") == terminal.shown.count(b"mw: ") == (fault != "uninstalled")
    assert b"works" in terminal.run("echo wor''ks")
    assert terminal.exit("exit 3") == 3


def test_s1_a_data_directory_that_cannot_be_written_is_named(wired, shell):
    shutil.rmtree(wired.data.journal)
    wired.write(wired.data.journal, "")
    assert b"mw: cannot write to the data directory" in opened(wired, shell).shown


def test_s1_stray_modules_do_no_harm_and_the_off_switches_need_no_python(wired):
    for name in ("select", "ptyprocess", "argparse"):
        wired.write(f"{name}.py", "raise SystemExit")
    assert b"=1" in opened(wired, "bash", env={"PYTHONPATH": str(wired.home)}).run("echo =$MW_RECORDING")
    assert status_in(wired, opened(wired, "bash", env={"MW_OFF": "1"}))["reason"] == "MW_OFF is set"
    wired.write(".mw-off", "")
    assert status_in(wired, opened(wired, "bash"))["reason"] == "~/.mw-off exists"


@pytest.mark.parametrize("relay_too", [False, True])
def test_s1_after_kill_9_the_outer_shell_takes_over(wired, shell, relay_too):
    terminal = opened(wired, shell)
    terminal.run("echo before")
    (keeper,) = terminal.process.children()
    os.killpg(keeper.pid, signal.SIGKILL) if relay_too else keeper.kill()
    terminal.prompts = 0
    terminal.until("mw: the recorder failed")
    terminal.prompt()
    terminal.send("sh -c 'echo go$?; exec sleep 100'\r")
    terminal.until("go0\r\n")
    terminal.send("\x03")
    terminal.prompt()
    assert commands(wired, 1) == ["echo before"]


@pytest.mark.usefixtures("with_daemon")
def test_s2_s3_a_shell_with_work_to_do_is_left_alone(wired, shell):
    script = wired.write("script", "echo ran $MW_RECORDING.\nexit 3\n")
    for options in (["-ilc", script.read_text()], ["-c", script.read_text()], ["-i", str(script)]):
        terminal = wired.terminal(shell, *options)
        assert terminal.wait() == 3
        assert b"mw" not in terminal.child.before
        assert b"1." not in terminal.child.before
    done = wired.call(shell, "-l", stdin=script.read_bytes())
    assert (done.returncode, done.stderr) == (3, b"")
    opened(wired, shell, env={"VSCODE_RESOLVING_ENVIRONMENT": "1"}).exit()
    assert os.listdir(wired.data.journal) == os.listdir(wired.data.run) == []


def test_s4_no_typed_ahead_byte_is_lost(wired, shell):
    terminal = wired.terminal(shell)
    terminal.send("echo early >>seen\recho ha")
    terminal.prompt()
    terminal.prompt()
    terminal.run("lf >>seen")
    assert (wired.home / "seen").read_text() == "early\nhalf\n"
    assert commands(wired, 2) == ["echo early >>seen", "echo half >>seen"]


@pytest.mark.usefixtures("with_daemon")
def test_s5_s6_a_login_shell_is_the_same_and_reads_each_file_once(box, shell):
    box.write(".bash_profile", ". ~/.bashrc\n")
    for name in (
        ".bash_profile",
        ".bash_logout",
        ".zshenv",
        ".zprofile",
        ".zlogin",
        ".zlogout",
        *RC.values(),
    ):
        box.write(name, f"echo {name} >>~/seen\n", append=True)
    is_login = {"bash": "shopt login_shell", "zsh": "echo $options[login]", "fish": "status"}[shell]
    seen = []
    for _ in ("without", "with"):
        login = f"exec env --default-signal bash -c 'exec -a -{shell} {shutil.which(shell)}'"
        terminal = opened(box, "sh", "-c", login, env={"SHELL": "/bin/other"})
        terminal.run(f"{is_login} >>seen; echo $0 $SHELL $SHLVL $PATH >>seen")
        terminal.run("grep -e SigBlk -e SigIgn /proc/self/status | cut -c 18- >>seen")
        terminal.exit("exit" if shell == "fish" else "logout")
        seen.append((box.home / "seen").read_text())
        (box.home / "seen").unlink()
        box.text("mw", "global", "on")
    assert seen[1] == seen[0]
    assert [session["shell"] for session in box.json("list")] == [os.path.realpath(shutil.which(shell))]


def test_s6_sourcing_the_start_up_file_by_hand_starts_nothing(box, shell):
    terminal = opened(box, shell)
    box.text("mw", "global", "on")
    terminal.run(
        f"source ~/{ {'bash': '.bashrc', 'zsh': '.zshenv', 'fish': '.config/fish/conf.d/00-mw.fish'}[shell] }"
    )
    assert "before recording was turned on" in status_in(box, terminal)["reason"]


def test_t3_new_tabs_see_the_shells_directory(wired):
    terminal = opened(wired, "bash")
    terminal.run("cd /usr")
    eventually(lambda: psutil.Process(os.tcgetpgrp(terminal.child.child_fd)).cwd() == "/usr")


@pytest.mark.usefixtures("with_daemon")
def test_t6_closing_the_window_leaves_nothing_behind(wired, shell):
    terminal = opened(wired, shell)
    terminal.send("echo sho''wn; sleep 100\r")
    terminal.until("shown\r")
    family = [terminal.process, *terminal.process.children(recursive=True)]
    terminal.child.ptyproc.fileobj.close()
    eventually(lambda: all(map(is_gone, family)))
    assert wired.output(wired.runs(1)[0]).startswith("shown\n")


@pytest.mark.parametrize("way", ["ENV", "init file", "ZDOTDIR"])
def test_s7_an_injected_integration_reaches_the_inner_shell(wired, need, way):
    need("zsh")
    injected = "set +o posix; unset ENV; . ~/.bashrc; integrated() { echo integrated$MW_RECORDING; }"
    script = str(wired.write("shellIntegration.sh", injected))
    wired.write(
        "injected/.zshenv", "unset ZDOTDIR; . ~/.zshenv; integrated() { echo integrated$MW_RECORDING; }"
    )
    argv, env = {
        "ENV": (["bash", "--posix"], {"ENV": script}),
        "init file": (["bash", "--init-file", script], {}),
        "ZDOTDIR": (["zsh"], {"ZDOTDIR": str(wired.home / "injected")}),
    }[way]
    opened(wired, *argv, env=env).run("integrated")
    assert wired.output(wired.runs(1)[0]) == "integrated1\n"


def test_s8_a_new_terminal_that_inherits_our_variables_is_its_own_session(wired):
    terminal = opened(wired, "bash", env={"SHELL": "/bin/bash"})
    terminal.send("n=50 script -q /dev/null\r")
    terminal.prompt()
    terminal.run("echo inner")
    assert [(run["command"], run["session_id"]) for run in wired.runs(1)] == [
        ("n=50 script -q /dev/null", 1),
        ("echo inner", 2),
    ]


def test_s8_variables_that_outlived_their_recorder_are_not_believed(wired):
    terminal = wired.terminal("sh", "-c", "true & wait; MW_TOKEN=$!x0 MW_TTY=$(tty) exec bash")
    terminal.prompt()
    terminal.run("echo recorded")
    assert commands(wired, 1) == ["echo recorded"]


def test_s8_nested_shells_and_exec_keep_their_runs(wired, shell):
    terminal = opened(wired, "bash")
    for line in (
        shell,
        "echo inner",
        "false",
        "exit 4",
        "exec bash",
        "echo again",
        f" {shell}",
        "echo hidden",
        "exit",
        "echo last",
    ):
        terminal.prompts = 0 if line.endswith(("bash", shell, "exit", "exit 4")) else terminal.prompts
        terminal.run(line)
    runs = wired.runs(7)
    assert [(run["command"], run["parent_id"], run["status"]) for run in runs] == [
        (line, 1 if 0 < n < 4 else None, "finished")
        for n, line in enumerate(
            [shell, "echo inner", "false", "exit 4", "exec bash", "echo again", "echo last"]
        )
    ]
    assert [runs[n]["exit_code"] for n in (0, 1, 2, 4)] == [4, 0, 1, None]
    assert [wired.output(runs[n]) for n in (1, 5)] == ["inner\n", "again\n"]
    assert len(wired.json("list")) == 1


def test_s8_status_says_when_the_hooks_have_been_removed(wired):
    terminal = opened(wired, "bash")
    terminal.run("unset PROMPT_COMMAND PS0")
    assert "removed the hooks" in status_in(wired, terminal)["reason"]


def test_s9_code_above_our_block_is_spotted_and_on_mends_it(wired):
    rc = wired.home / ".bashrc"
    rc.write_text("exec 3>&1 # an instant prompt\n" + rc.read_text())
    (warning,) = wired.json("status")["warnings"]
    assert "move the block to the top" in warning
    wired.text("mw", "global", "on")
    assert (wired.json("status")["warnings"], rc.read_text().count(">>> memorywhale")) == ([], 1)


@pytest.mark.parametrize("rc", [b"", b"no newline at the end", b"\xef\xbb\xbf# caf\xe9\r\n\r\n"])
def test_s10_on_twice_then_off_restores_every_byte_and_link(box, rc):
    target = box.write("dotfiles/bashrc", rc)
    target.chmod(0o640)
    (box.home / ".bashrc").unlink()
    (box.home / ".bashrc").symlink_to(target)
    before = home_files(box)
    report = box.text("mw", "global", "on")
    assert all(
        name in report for name in (".bashrc", ".bashrc.mw-backup", ".profile", ".zshenv", "00-mw.fish")
    )
    assert "added" not in box.text("mw", "global", "on")
    assert target.read_bytes().count(b">>> memorywhale") == 1
    box.text("mw", "hooks", "install")
    assert "removed" not in box.text("mw", "global", "off")
    assert "removed the block" in box.text("mw", "hooks", "uninstall")
    assert home_files(box) == before
    assert ((box.home / ".bashrc").is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)


def test_s10_a_read_only_file_is_left_alone_and_the_block_printed(box):
    rc = box.home / ".bashrc"
    rc.chmod(0o444)
    before = rc.read_text()
    report = box.text("mw", "global", "on")
    assert rc.read_text() == before
    rc.chmod(0o644)
    rc.write_text(report[report.index("# >>>") :].partition("<<<\n")[0] + "<<<\n" + before)
    assert status_in(box, opened(box, "bash"))["recorded"]


@pytest.mark.usefixtures("with_daemon")
def test_s10_zdotdir_awkward_paths_and_shells_that_stay_open(box, shell):
    box.env["MEMORYWHALE_DATA_DIR"] = str(box.home / "it's $a \\ 100% #1")
    box.env["ZDOTDIR"] = str(box.write("dots/.zshrc", (box.home / ".zshrc").read_text()).parent)
    box.write("dots/.zshenv", "skip_global_compinit=1\n")
    box.text("mw", "global", "on")
    terminal = opened(box, shell)
    box.text("mw", "global", "off")
    assert b"mw" not in terminal.run("echo still")
    opened(box, shell).run("echo unrecorded")
    assert commands(box, 1) == ["echo still"]
    box.text("mw", "daemon", "stop")


def test_s11_a_dumb_terminal_gets_nothing(wired):
    assert status_in(wired, opened(wired, "bash", env={"TERM": "dumb"}))["reason"] == "its terminal is dumb"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give the directory away")
@pytest.mark.usefixtures("with_daemon")
def test_s11_another_accounts_data_directory_is_not_written(wired, shell):
    subprocess.run(["chown", "-R", "65534", wired.data.root], check=True)
    terminal = opened(wired, shell)
    assert b"mw" not in terminal.shown
    assert b"belongs to another account" in terminal.run("mw list")
    assert {path.stat().st_uid for path in Path(wired.data.root).rglob("*")} == {65534}


@pytest.mark.usefixtures("with_daemon")
def test_p2_pause_acts_at_once_from_anywhere_and_outlasts_the_daemon(wired):
    terminal = opened(wired, "bash")
    assert b"paused this terminal" in terminal.run("mw pause")
    wired.json("daemon", "restart")
    terminal.run("echo unseen")
    assert status_in(wired, terminal)["paused"]
    terminal.run("mw unpause")
    terminal.send("echo one; read -s; echo un''seen; read -s; echo; echo two\r")
    terminal.until("one\r\n")
    wired.text("mw", "pause", "s:1")
    terminal.send("\r")
    terminal.until("unseen\r\n")
    wired.text("mw", "unpause", "1")
    terminal.run("")
    assert wired.output(wired.runs(2)[1]) == "one\n[GAP: some output was not recorded]\ntwo\n"

    assert "paused all" in wired.text("mw", "pause")
    assert b"recording is paused" in opened(wired, "bash").shown
    assert wired.text("mw-run", "echo", "unseen") == "unseen\n"
    assert "paused" in wired.refusal("mw-remember", "unseen")
    assert b"still paused" in terminal.run("mw unpause")
    wired.text("mw", "unpause", "--all")
    terminal.run("echo back")
    assert commands(wired, 3)[2:] == ["echo back"]
    assert b"unseen" not in wired.stored_text()


@pytest.mark.usefixtures("with_daemon")
def test_light_hooks_record_commands_without_a_pty_or_output(box, shell):
    box.text("mw", "hooks", "install", shell)
    terminal = opened(box, shell)
    lines = [
        "cd /usr",
        "echo TOKEN=zq7planted | sh -c 'cat; sleep 0.2; exit 3'",
        "echo 'a\nb'",
        "true",
        "true",
    ]
    for line in (*lines[:2], " echo hidden", *lines[2:]):
        terminal.run(line.replace("\n", "\r"))
    assert not terminal.process.children()
    runs = box.runs(5)
    assert [run["command"] for run in runs] == [line.replace("zq7planted", "[REDACTED]") for line in lines]
    failed = runs[1]
    assert (failed["exit_code"], failed["stage_exit_codes"], failed["cwd"]) == (3, [0, 3], "/usr")
    assert (failed["capture_kind"], box.output(failed), failed["duration_ms"] >= 200) == ("hook", "", True)
    assert failed["started_at"][:13] >= box.json("list")[0]["started_at"][:13]
    eventually(lambda: not box.files_holding("zq7planted") and not box.files_holding("echo hidden"))
    assert "commands only" in status_in(box, terminal)["reason"]
    for line in ("mw pause", "echo unseen", "mw unpause"):
        terminal.run(line)
    terminal.exit()
    eventually(lambda: not os.listdir(box.data.journal))
    assert commands(box, 8)[6:] == ["mw pause", "exit"]
    assert box.json("list")[0]["status"] == "finished"


@pytest.mark.usefixtures("with_daemon")
def test_light_hooks_keep_a_command_that_was_cut_short_and_obey_discard(box):
    box.text("mw", "hooks", "install")
    killed, discarding = opened(box, "bash"), opened(box, "bash")
    killed.exit("kill -9 $$")
    for line in ("echo zq7gone", "mw discard", "echo zq7gone"):
        discarding.run(line)
    assert [(run["command"], run["status"]) for run in box.runs(1)] == [("kill -9 $$", "interrupted")]
    eventually(lambda: not box.files_holding("zq7gone"))
