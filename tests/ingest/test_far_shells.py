"""Work inside ssh and its like, against a real sshd of the test's own."""

import os
import shutil
import socket

import pexpect
import pytest
from memorywhale.ingest.commandlines import destination
from memorywhale.ingest.farshell import Ended, FarShell, FarState, Started
from sandbox import START_UP_FILES, eventually
from sshd import SSHD, running_sshd

# What a shell reports is the same whoever saves it, and a daemon for each test costs much.
pytestmark = pytest.mark.usefixtures("direct")

FAR_PROMPTS = {
    ".bashrc": r"PS1='\[\e]0;title\a\e[32m\]ann@boat\[\e[0m\]:\w\$ '; HISTCONTROL=ignoreboth" + "\n",
    ".zshrc": "PS1='ann@boat %~ %# '\n",
    ".config/fish/config.fish": "set fish_greeting\n"
    "function fish_prompt; printf 'ann@boat %s> ' (prompt_pwd); end\n",
}


@pytest.fixture
def far(box, need):
    """`ssh far` leads to a HOME of its own on loopback. Returns that directory."""
    need("ssh", SSHD or "sshd")
    home = box.home.parent / "far"
    for name, text in (START_UP_FILES | FAR_PROMPTS).items():
        box.write(home / name, text)
    box.write(home / ".bash_profile", ". ~/.bashrc\n")
    box.write(home / "shell", "bash")
    enter = f'cd {home}; [ -z "$SSH_ORIGINAL_COMMAND" ] && exec $(cat shell) -l'
    with running_sshd(box, home, enter + '; exec bash -c "$SSH_ORIGINAL_COMMAND"'):
        yield home
    shutil.rmtree(home / ".local/share/MemoryWhale/run", ignore_errors=True)


def work_far_away(box, lines, line="ssh far"):
    terminal = box.shell()
    terminal.send(f"{line}\r")
    for typed in lines:
        terminal.child.expect(rb"(?:[$#%>] |\x1b\[K)(?:\x1b[^\r\n]*|\r(?:\x1b\[\d+C)?)?\Z")
        while terminal.child.expect([rb"(?s).+", pexpect.TIMEOUT], timeout=0.25) == 0:
            pass
        terminal.send(f"{typed}\r")
        terminal.until("\n")
    terminal.prompt()
    return terminal


def summary(box, runs):
    return [(run["command"], run["exit_code"], box.output(run)) for run in runs]


def test_a_plain_far_shell_is_split_by_its_prompt(box, far, shell):
    box.write(far / "shell", shell)
    box.write(far / "old.log", "ann@boat:~$ make\nnot a command\n")
    work_far_away(box, ["cat old.log", "", " echo hidden", "cd /usr", "printf abX\x7fc", "exit 3"])
    parent, *children = box.runs(5)
    assert (parent["command"], parent["exit_code"], parent["host"]) == ("ssh far", 3, None)
    assert summary(box, children[:3]) == [
        ("cat old.log", None, "ann@boat:~$ make\nnot a command\n"),
        ("cd /usr", None, ""),
        ("printf abc", None, "abc"),
    ]
    assert {(run["parent_id"], run["host"], run["capture_kind"], run["status"]) for run in children} == {
        (1, "boat", "inferred", "finished")
    }
    assert [run["cwd"] for run in children] == ["~", "~", "/usr", "/usr"]
    assert b"hidden" not in box.stored_text()


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_the_remote_snippet_makes_it_exact(box, far, need, name):
    need(name)
    box.write(far / "shell", name)
    box.write(
        far / f".{name}rc", "PS1='odd prompt> '\n" + box.text("mw", "hooks", "print", "--remote"), append=True
    )
    line = "echo 'a;b %41'; sh -c 'exit 4'"
    work_far_away(box, [line, line, " echo hidden", "cd /usr", "printf abc", "exit"])
    children = box.runs(6)[1:]
    assert summary(box, children[:4]) == [(line, 4, "a;b %41\n")] * 2 + [
        ("cd /usr", 0, ""),
        ("printf abc", 0, "abc"),
    ]
    assert (children[3]["cwd"], children[3]["host"]) == ("/usr", socket.gethostname())


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ('hosts."f*" = "off"', []),
        ('hosts.boat = "off"', ["ssh far"]),
        ('hosts.far = "commands-only"', ["ssh far", "cd /usr", "echo zq7$?", "exit"]),
        ('paths."/usr" = "off"', ["ssh far", "cd /usr"]),
        ('no_output = ["echo"]', ["ssh far", "cd /usr", "echo zq7$?", "exit"]),
    ],
)
def test_exclusions_apply_there_too(box, far, config, expected):
    box.configure(f"[capture]\n{config}")
    work_far_away(box, ["cd /usr", "echo zq7$?", "exit"]).run("true")
    assert [run["command"] for run in box.runs(len(expected) + 1)] == [*expected, "true"]
    assert b"zq70" not in box.stored_text()


def test_status_says_when_a_remote_tmux_hides_the_work(box, far, need):
    need("tmux")
    box.shell().send(f"ssh -t far tmux -S {far}/tmux new bash\r")
    try:
        (warning,) = eventually(lambda: box.json("status")["warnings"])
    finally:
        box.call("tmux", "-S", f"{far}/tmux", "kill-server")
    assert "on far, such as tmux, hides" in warning


def test_a_recorded_login_survives_a_killed_client_and_copies_are_untouched(box, far, need):
    need("rsync", "scp")
    there = {"HOME": str(far), "MEMORYWHALE_DATA_DIR": ""}
    box.write(far / ".bashrc", START_UP_FILES[".bashrc"])
    box.text("mw", "global", "on", env=there)
    data = box.write("data", bytes(range(256)) * 100)
    box.text("scp", "-S", f"{box.home}/bin/ssh", "data", "far:copy")
    box.text("rsync", "far:copy", "back")
    done = box.call("ssh", "-n", "far", "cat copy; exit 5")
    assert (done.returncode, done.stdout, done.stderr) == (5, data.read_bytes(), b"")
    assert (box.home / "back").read_bytes() == data.read_bytes()
    assert not os.listdir(far / ".local/share/MemoryWhale/run")

    client = box.terminal("ssh", "far")
    client.prompt()
    client.send("for step in $(seq 9999); do echo built $step; sleep 0.005; done\r")
    client.until("built 100\r")
    client.process.kill()
    eventually(lambda: [each["status"] for each in box.json("list", env=there)] == ["interrupted"])
    lines = box.json("show", "c:1", env=there)["output"].splitlines()
    assert lines[:100] == [f"built {n}" for n in range(1, 101)]


def steps(*reads):
    far, found = FarShell(FarState(), b"", (80, 24)), []
    for step in (step for read in reads for step in far.feed(read)):
        if isinstance(step, bytes) and found and isinstance(found[-1], bytes):
            found[-1] += step
        else:
            found.append(step)
    return found


@pytest.mark.parametrize(
    ("prompt", "host", "cwd"),
    [
        ("root@3f2a:/app# ", "3f2a", "/app"),
        ("[ann@boat src]$ ", "boat", ""),
        ("(venv) ann@boat:~/my dir$ ", "boat", "~/my dir"),
        ("alpine:~# ", "alpine", "~"),
        ("/ # ", None, "/"),
        ("sh-5.2$ ", None, ""),
        ("# ", None, ""),
    ],
)
def test_a_serial_console_that_sends_byte_by_byte(prompt, host, cwd):
    shown = f"boot\r\n{prompt}uname -x\b \br\r\n6.1\r\n{prompt}".encode()
    assert steps(*(bytes([byte]) for byte in shown)) == [
        *(b"boot\r\n", Ended(None), Started("uname -r", host, cwd), b"6.1\r\n", Ended(None))
    ]


def test_typed_ahead_commands_that_arrive_in_one_read():
    shown = b"".join(b"\x1b[?2004ha@b:~$ echo %d\r\n\x1b[?2004l\r%d\r\n" % (n, n) for n in (1, 2))
    assert [step.command for step in steps(shown) if isinstance(step, Started)] == ["echo 1", "echo 2"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ssh -4 -p 22 -o A=b -vi key ann@boat", ("boat", True)),
        ("ssh boat cat old.log", ("boat", False)),
        ("cd x && sshpass -p a ssh -tt boat sudo -i", ("boat", True)),
        ("docker exec -it -u root web /bin/bash", ("web", True)),
        ("docker run --rm alpine cat log", ("alpine", False)),
        ("sudo picocom -b 115200 /dev/ttyUSB0", ("/dev/ttyUSB0", True)),
        ("sudo -i", (None, True)),
        ("cat ssh.log", None),
        ("bash script.sh", None),
        ("echo ssh", None),
        ("git ssh-setup; grep shell file", None),
    ],
)
def test_where_a_command_leads(line, expected):
    assert destination(line) == expected
