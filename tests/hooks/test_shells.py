"""What each shell reports, through the real recorder. Names start with their row in docs/recording.md."""

import os
import subprocess

import pytest
from sandbox import eventually

# What a shell reports is the same whoever saves it, and a daemon for each test costs much.
pytestmark = pytest.mark.usefixtures("direct")

RC = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}


def commands(box, count):
    return [run["command"] for run in box.runs(count)]


def bash_with(box, rc, **options):
    box.write(".bashrc", rc + "\n", append=True)
    return box.shell(**options)


def test_each_command_becomes_a_run(box, shell):
    repository = box.write("src/whale/README", "").parent
    subprocess.run(["git", "init", "-q", repository], check=True, env=box.env)
    box.write(
        "src/whale/.git/config",
        '[remote "origin"]\n url = https://me:pw@Example.com/sea/whale.git\n',
        append=True,
    )
    terminal = box.shell(shell)
    for line in (
        "cd src/whale",
        "sh -c 'echo out; echo err >&2; sleep 0.2; exit 3'",
        "false | sh -c 'exit 4' | true",
    ):
        terminal.run(line)
    entered, failed, pipeline = box.runs(3)
    assert (entered["cwd"], entered["repository"], entered["project"]) == (str(box.home), None, None)
    assert (failed["exit_code"], failed["status"], failed["agent"]) == (3, "finished", "terminal")
    assert (failed["cwd"], failed["project"], failed["stage_exit_codes"]) == (str(repository), "whale", None)
    assert failed["repository"]["id"] == "remote:example.com/sea/whale"
    assert failed["duration_ms"] >= 200
    assert box.output(failed) == "out\nerr\n"
    assert (pipeline["exit_code"], pipeline["stage_exit_codes"]) == (0, [1, 4, 0])
    assert [(session["status"], session["run_count"]) for session in box.json("list")] == [("recording", 3)]
    assert terminal.exit("exit 5") == 5
    assert [session["status"] for session in box.json("list")] == ["finished"]


def test_the_users_start_up_files_run_once(box, shell):
    box.write(RC[shell], "echo rc >>~/seen; alias hello='echo greetings'\n", append=True)
    box.write(".zshenv", "echo env >>~/seen\n", append=True)
    assert b"greetings" in box.shell(shell).run("hello")
    assert (box.home / "seen").read_text() == ("env\nrc\n" if shell == "zsh" else "rc\n")


def test_zsh_keeps_the_users_zdotdir(box, need):
    need("zsh")
    (box.home / "dots").mkdir()
    for name in (".zshrc", ".zshenv"):
        (box.home / name).rename(box.home / "dots" / name)
    box.shell("zsh", env={"ZDOTDIR": str(box.home / "dots")}).run("printenv ZDOTDIR")
    assert box.output(box.runs(1)[0]) == f"{box.home}/dots\n"


def test_other_shells_get_a_plain_transcript(box):
    terminal = box.terminal("mw", "--notes", "project:plain", env={"SHELL": "/bin/sh", "PS1": "ready1> "})
    terminal.prompt()
    terminal.send("echo fort$((6 * 7))\r")
    assert eventually(lambda: box.json("search", "fort42"))[0]["status"] == "running"
    assert terminal.exit("exit 2") == 2
    (run,) = box.runs(1)
    assert (run["command"], run["capture_kind"], run["exit_code"], run["project"]) == (
        "sh",
        "transcript",
        2,
        "plain",
    )


def test_a_start_up_file_that_leaves_for_another_shell_gives_a_transcript(box):
    terminal = bash_with(box, "PS1='ready1> ' exec sh")
    terminal.send("echo fort$((6 * 7))\r")
    assert eventually(lambda: box.json("search", "fort42"))[0]["command"] == "bash"


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_h1_status_and_last_argument_are_as_without_us(box, need, name):
    need(name)
    stages = "${PIPESTATUS[*]}" if name == "bash" else "$pipestatus"
    hook = "PROMPT_COMMAND=spy" if name == "bash" else "precmd_functions+=(spy)"
    box.write(RC[name], f'spy() {{ echo "hook $? {stages}" >>~/seen; }}; {hook}\n', append=True)
    lines = [
        "false",
        "echo $? >>~/seen",
        "false | true",
        f"echo {stages} >>~/seen",
        "mkdir -p x",
        "echo $_ >>~/seen",
    ]
    lines += ["echo ${!:-0} >>~/seen"]
    seen = []
    for recorded in (False, True):
        terminal = box.shell(name, recorded=recorded)
        for line in lines:
            terminal.run(line)
        seen.append((box.home / "seen").read_text())
        (box.home / "seen").unlink()
    assert seen[1] == seen[0]
    assert [run["exit_code"] for run in box.runs(7)[:3]] == [1, 0, 0]


def test_h1_fish_keeps_its_status(box, need):
    need("fish")
    terminal = box.shell("fish")
    terminal.run("false | sh -c 'exit 3'")
    assert b"3 / 1 3" in terminal.run("echo $status / $pipestatus")


@pytest.mark.parametrize(
    "rc",
    [
        "PROMPT_COMMAND='theirs;'",
        "PROMPT_COMMAND=(true theirs)",
        "trap theirs DEBUG",
        "rebuild() { theirs; PS0=; PS1='ready$((++n))> '; }; PROMPT_COMMAND=rebuild",
    ],
)
def test_h2_other_hooks_keep_working(box, rc):
    terminal = bash_with(box, f"theirs() {{ calls=$((calls + 1)); }}; {rc}")
    lines = ["echo $calls", "source ~/.bashrc", "false", "echo  $calls", "PROMPT_COMMAND=true", "echo last"]
    shown = b"".join(terminal.run(line) for line in lines)
    runs = box.runs(6)
    assert [(run["command"], run["exit_code"]) for run in runs] == [
        (line, int(line == "false")) for line in lines
    ]
    assert int(box.output(runs[3])) > int(box.output(runs[0])) > 0
    assert b"bash:" not in shown


def test_h2_zsh_hooks_survive_a_start_up_file_that_replaces_the_arrays(box, need):
    need("zsh")
    box.write(
        ".zshrc", "noisy() { echo noise }; precmd_functions=(noisy); preexec_functions=(noisy)\n", append=True
    )
    terminal = box.shell("zsh")
    for line in ("echo a", "echo b", "echo c"):
        assert terminal.run(line).count(b"noise") == 2
    assert [box.output(run) for run in box.runs(3)] == ["a\n", "b\n", "c\n"]


@pytest.mark.parametrize(
    "rc",
    [
        "HISTCONTROL=ignoreboth",
        "HISTCONTROL=ignoreboth:erasedups HISTTIMEFORMAT='%F %T '",
        "HISTCONTROL=ignoreboth; shopt -s histappend; PROMPT_COMMAND='history -a; history -c; history -r'",
        "HISTCONTROL=ignoreboth; PS1='\\[\\e[32m\\]two\\nlines \\[\\e[0m\\]ready$((++n))> '",
        "HISTSIZE=1",
    ],
)
def test_h3_a_repeat_is_recorded_and_a_hidden_command_is_not(box, rc):
    terminal, long = bash_with(box, rc), "echo " + "long " * 30 + "line"
    for line in (
        "echo made",
        "echo made",
        " echo hidden",
        " echo made",
        "\x1b[A" if "SIZE" not in rc else "echo made",
    ):
        terminal.run(line)
    for line in ("!!", long, long):
        terminal.run(line)
    runs = box.runs(6)
    assert [run["command"] for run in runs] == ["echo made"] * 4 + [long] * 2
    assert {box.output(run) for run in runs[:4]} == {"made\n"}
    terminal.exit()
    eventually(lambda: not os.listdir(box.data.journal))
    assert not box.files_holding("hidden")
    assert b"hidden" not in box.stored_text()


def test_h3_a_repeat_found_with_ctrl_r_or_typed_over_several_lines(box):
    terminal = bash_with(box, "HISTCONTROL=ignoreboth")
    for line in ("echo made", "\x12made", "for i in 1\rdo echo $i\rdone", "for i in 1\rdo echo $i\rdone"):
        terminal.run(line)
    assert commands(box, 4) == ["echo made"] * 2 + ["for i in 1; do echo $i; done"] * 2


def test_h3_in_a_paste_each_line_has_its_own_output_and_status(box):
    terminal = bash_with(box, "HISTCONTROL=ignoreboth")
    terminal.run("\x1b[200~echo a\nfalse\nfalse\ncd /usr\npwd\x1b[201~")
    terminal.run("\x1b[200~echo b\n echo hidden\necho c\x1b[201~")
    runs = box.runs(7)
    assert [(run["command"], run["exit_code"], box.output(run)) for run in runs] == [
        ("echo a", 0, "a\n"),
        ("false", 1, ""),
        ("false", 1, ""),
        ("cd /usr", 0, ""),
        ("pwd", 0, "/usr\n"),
        ("echo b", 0, "b\n"),
        ("echo c", 0, "c\n"),
    ]
    assert runs[4]["cwd"] == "/usr"


def test_h3_what_bash_keeps_out_of_its_history_is_not_filed_under_an_earlier_command(box):
    terminal = bash_with(box, "HISTIGNORE='*hidden*'")
    for line in ("echo a", "echo hidden", "set +o history", "echo b", "set -o history", "echo c"):
        terminal.run(line)
    assert [box.output(run) for run in box.runs(3)] == ["a\n", "", "c\n"]


def test_h3_a_leading_space_hides_a_command_in_every_shell(box, shell):
    terminal = box.shell(shell)
    terminal.run(" echo hidden")
    terminal.run("echo shown")
    assert commands(box, 1) == ["echo shown"]


def test_h4_foreign_marks_pass_through_and_ours_do_not(box, shell):
    foreign = b"\x1b]133;D;1\x07\x1b]7770;0123456789abcdef;D\x1f9\x07\x1b]133;C\x1b\\"
    box.write("old.log", b"one\n" + foreign + b"two\n")
    shown = box.shell(shell).run("cat old.log")
    assert foreign in shown
    assert shown.count(b"7770") == 1
    (run,) = box.runs(1)
    assert (run["exit_code"], box.output(run)) == (0, "one\ntwo\n")


def test_h5_one_run_for_each_line_that_ran(box):
    terminal = bash_with(box, """bind -x '"\\C-t": true'""")
    lines = [
        "(echo sub)",
        "f() { :; }",
        "echo a | cat | cat",
        "{ echo x; } >file",
        'echo "$(f; echo y)" >>file',
    ]
    terminal.run("")
    terminal.send("half typed")
    terminal.until("half typed")
    terminal.send("\x03")
    terminal.prompt()
    terminal.send("\x14")
    for line in lines:
        terminal.run(line)
    assert commands(box, 5) == lines
    assert (box.home / "file").read_text() == "x\ny\n"


def test_h5_marks_stay_out_of_a_file_that_the_whole_shell_writes_to(box):
    terminal = box.shell()
    terminal.run("exec >out")
    terminal.send("exec 2>err\recho a\recho b\rexit\r")
    terminal.wait()
    assert (box.home / "out").read_text() == "a\nb\n"
    assert b"7770" not in (box.home / "err").read_bytes()


@pytest.mark.parametrize(
    ("name", "rc"),
    [
        ("bash", "n=0; set -u; shopt -s failglob nullglob; IFS=:"),
        ("bash", "set -aeC; IFS=; alias printf=false history=false"),
        ("bash", "set -o vi -o posix; HISTCONTROL=ignoreboth"),
        ("zsh", "setopt nounset ksh_arrays sh_word_split no_clobber warn_create_global; n=0; IFS=:"),
        ("zsh", "setopt all_export rc_quotes no_prompt_sp; alias printf=false"),
    ],
)
def test_h6_strict_settings_cause_no_errors(box, need, name, rc):
    need(name)
    box.write(RC[name], rc + "\n", append=True)
    terminal = box.shell(name)
    shown = terminal.run("false | true") + terminal.run("echo 'it'\\''s'")
    assert b"_mw" not in shown
    assert [(run["command"], run["stage_exit_codes"], box.output(run)) for run in box.runs(2)] == [
        ("false | true", [1, 0], ""),
        ("echo 'it'\\''s'", None, "it's\n"),
    ]


def test_h6_a_child_shell_that_inherits_the_prompts_is_undisturbed(box):
    terminal = bash_with(box, "export PS0= PS1 PROMPT_COMMAND=true HISTCONTROL=ignoreboth")
    terminal.send("n=50 bash --norc\r")
    terminal.until("ready51> ")
    terminal.send("echo inner\r")
    shown = terminal.until("ready52> ") + terminal.run("exit")
    assert b"7770" not in shown
    assert b"_mw" not in shown
    (run,) = box.runs(1)
    assert "inner" in box.output(run)


def test_h7_many_commands_at_once_and_no_program_is_started_for_them(box, shell):
    terminal = box.shell(shell)
    # With no PATH, a hook that needed a program would fail or complain.
    terminal.run("set -g PATH /nowhere" if shell == "fish" else "PATH=/nowhere")
    terminal.send("".join(f"echo {n}\r" for n in range(200)))
    shown = b"".join(terminal.prompt() for _ in range(200))
    assert b"not found" not in shown
    assert commands(box, 201)[1:] == [f"echo {n}" for n in range(200)]
    assert not terminal.shell().children()


def test_x6_the_line_comes_from_the_shell_and_the_output_is_only_the_output(box, shell):
    terminal = box.shell(shell)
    terminal.run("printf abX\x7fc")
    awkward = "echo 'a;b %41 \\\\ é\nsecond line'"
    terminal.run(awkward.replace("\n", "\r"))
    first, second = box.runs(2)
    assert (first["command"], box.output(first)) == ("printf abc", "abc")
    assert second["command"] == awkward


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_x6_control_bytes_and_heredocs_survive_and_are_shown_harmlessly(box, need, name):
    need(name)
    terminal = box.shell(name)
    terminal.run(": '\x16\x07\x16\x1b[31m\x16\x1f'")
    terminal.run("cat <<E\rtext\rE")
    assert [line.rstrip("\n") for line in commands(box, 2)] == [": '\x07\x1b[31m\x1f'", "cat <<E\ntext\nE"]
    assert "\x1b" not in box.text("mw", "history") + box.text("mw", "show", "1") + box.text(
        "mw", "search", "31m"
    )
