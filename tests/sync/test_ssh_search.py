"""Searching, reading and resuming on other machines."""
# ruff: noqa: F401, F811

import json
import os
import shlex
import subprocess

import pytest
from memorywhale.chats import indexing
from memorywhale.cli.machines.reading import _harmless_output
from memorywhale.core.version import PEER_MARK
from memorywhale.store.database import Store
from memorywhale.sync.ssh import machines, scripts
from memorywhale.sync.ssh.wire import GarbledError, RefusedError, Wire
from network import gate, net
from recorded import record
from sandbox import BIN

BANNER = "printf 'Welcome \\033]0;aboard\\a'; echo 'last login' >&2\n"
FAKE = f'#!/bin/sh\n[ "$1" = --peer-check ] && exec echo {PEER_MARK}\n'


def places(hits):
    return sorted((hit["ref"], hit["machine"], hit["command"]) for hit in hits)


def test_all_machines_answer_whatever_their_shell_and_wherever_mw_is(net, need):
    need("zsh", "fish", "dash")
    boat, barn = net.machine("boat", "zsh", "tools"), net.machine("barn", "fish")
    shed, loft = net.machine("shed", "dash", "my $tools'"), net.machine("loft", "bash", "venv")
    boat.write(".zshenv", BANNER)
    boat.write(".zprofile", "PATH=~/tools:$PATH\n")
    boat.write(".local/bin/mw", "#!/bin/sh\necho another program\n").chmod(0o755)
    barn.write(".config/fish/config.fish", BANNER)
    loft.write(".bash_profile", f"{BANNER}. ~/.bashrc\n")
    loft.write(
        ".bashrc", "[[ $- == *i* ]] || return\nPATH=~/venv:$PATH; export MEMORYWHALE_DATA_DIR=~/moved\n"
    )
    loft.env["MEMORYWHALE_DATA_DIR"] = f"{loft.home}/moved"
    loft.configure('machine = "loft-itself"\n')
    named = 'machines = {boat = "boat", big = "barn", shed = "shed", loft = "loft", gone = "down"}\n'
    net.here.write(net.here.data.config, named + 'ssh.programs.shed = "~/my $tools\'/mw"\n', append=True)
    text = "it's $(touch${IFS}pwned) `id` \\ ; linker"
    for number, each in enumerate((net.here, boat, barn, shed, loft)):
        record(each, (f"make {number}", 0, f"{text}\n"))

    answer = net.mw("search", "--exact", text, "--machine", "all", "--json")
    hits = json.loads(answer.output)
    assert places(hits) == [
        ("c:1", "laptop", "make 0"),
        ("c:1@big", "barn-itself", "make 2"),
        ("c:1@boat", "boat-itself", "make 1"),
        ("c:1@loft", "loft-itself", "make 4"),
        ("c:1@shed", "shed-itself", "make 3"),
    ]
    assert {hit["id"] for hit in hits if hit["remote"] in (None, "big")} == {1000000001, "1000000001@big"}
    assert answer.status == 0 and answer.errors.count("\n") == 1
    assert answer.errors.startswith("gone: ") and "refused; it was not searched" in answer.errors
    assert {(each.home / "asked").read_text() for each in (boat, barn, shed)} == {scripts.SERVE + "\n"}
    assert not list(net.root.rglob("pwned"))


def test_a_hit_is_read_where_it_is(net):
    record(net.here, ("local one", 0, "linker\n"))
    record(net.machine("boat"), ("make", 2, "\x1b[31mlinker\x1b[0m failed\n"))
    found = net.mw("search", "linker", "--machine", "boat").output
    assert "c:1@boat" in found and "on boat-itself" in found and "local one" not in found
    assert found.endswith("read on: mw show c:1@boat\n")
    shown = net.mw("show", "c:1@boat", colour=True).output
    assert "s:1@boat" in shown and "c:1@boat" in shown and "mlinker\x1b[" in shown
    run = net.json("show", "c:1", "--machine", "boat")
    assert (run["id"], run["session_id"], run["remote"]) == ("c:1@boat", "s:1@boat", "boat")
    assert run["output"] == "linker failed\n"
    assert net.mw("show", "c:9@boat") == (1, "", "boat: there is no command c:9; `mw history` lists them\n")
    assert net.mw("rm", "c:1@boat").status == 2
    assert net.json("show", "c:1@laptop")["command"] == "local one"


def test_a_conversation_is_read_and_resumed_there(net):
    boat, name = net.machine("boat"), "a'b;$(touch pwned)"
    lines = [
        {"type": role, "uuid": role, "sessionId": name, "cwd": str(boat.home), "timestamp": 1.78e9}
        | {"message": {"content": f"the {role} speaks"}}
        for role in ("user", "assistant")
    ]
    path = boat.write(f".claude/projects/x/{name}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    indexing.index(Store(boat.data), [("claude", str(path))], gently=True)
    boat.write(".bash_profile", "PATH=~/agents:$PATH; export KEY=k1\n")
    boat.write("agents/claude", '#!/bin/sh\n[ -t 0 ] && echo "<$KEY|$PWD|$*>"; exit 7\n').chmod(0o755)

    page = net.mw("chat", "2000000001@boat", "--limit", 1).output
    assert "the user speaks" in page and "2000000001@boat" in page
    assert shlex.split(page.splitlines()[-1])[3:6] == [name, "--machine", "boat"]
    terminal = net.here.terminal("mw", "resume", f"{name}@boat")
    terminal.until(f"<k1|{boat.home}|--resume {name}>")
    assert terminal.wait() == 7
    asked = (boat.home / "asked").read_text()
    assert "pwned" not in asked and not os.path.exists(asked.split()[-1])


def test_machines_that_hang_or_want_a_password_cost_a_warning(net):
    net.here.configure('machine = "laptop"\nssh.timeout = 1\n')
    net.machine("boat", place=None).write(".local/bin/mw", f"{FAKE}exec cat >/dev/null 3>&1").chmod(0o755)
    record(net.here, ("make", 0, "linker\n"))
    answer = net.mw("search", "linker", "--machine=local", "--machine", "mute,boat")
    assert answer.status == 0 and answer.output.startswith("c:1 ")
    assert [line.partition(":")[0] for line in answer.errors.splitlines()] == ["mute", "boat"]
    net.here.configure("ssh.timeout = 60\n")
    assert "must work without a question" in net.mw("search", "linker", "--machine", "locked").errors


def test_no_mw_or_another_version_gets_one_line(net):
    net.machine("boat", place=None).write(".local/bin/mw", "#!/bin/sh\nexit 2\n").chmod(0o755)
    newer = f"{FAKE}printf '{PEER_MARK} ready 99 9.9\\033[2J\\n'"
    net.machine("barn", place=None).write(".local/bin/mw", newer).chmod(0o755)
    net.machine("shed", "dash", place=None)
    older, other, none = net.mw("search", "x", "--machine", "boat,barn,shed").errors.splitlines()[:3]
    assert "/.local/bin/mw is an older mw or another program" in older
    assert other.startswith("barn has mw 9.9 [2J and this is")
    assert none.startswith("shed: mw was not found")


@pytest.mark.parametrize("host", ["-oProxyCommand=true", "a b", "a;b", "$(id)", "a\nb", ""])
def test_only_a_host_name_reaches_ssh(net, host):
    for arguments in (("search", "x", "--machine", host), ("show", f"c:1@{host}")):
        answer = net.mw(*arguments)
        assert answer.status == 2 and "is not a host name" in answer.errors


def test_a_name_that_only_stored_rows_have_is_not_dialled(net):
    record(net.here, ("old", 0, "linker\n"), machine="Jetson")
    record(net.here, ("imported", 0, "linker\n"), machine="boat")
    store = record(net.here, ("own", 0, "linker\n"))
    assert places(net.json("search", "linker", "--machine", "jetson")) == [("c:1", "Jetson", "old")]
    assert [each.name for each in machines.plan(store, ["jetson", "boat", "laptop"]).remote] == ["boat"]


def test_the_daemon_leaves_ssh_to_the_caller(net):
    del net.here.env["MEMORYWHALE_NO_DAEMON"]
    net.here.daemon()
    net.here.write("bin/ssh", '#!/bin/sh\necho "agent $SSH_AUTH_SOCK" >&2; exit 255').chmod(0o755)
    env = {"PATH": f"{net.here.home}/bin:{BIN}", "SSH_AUTH_SOCK": "mine"}
    assert net.here.refusal("mw", "show", "c:1@boat", env=env) == "mw: boat: agent mine\n"


def test_what_a_machine_answers_cannot_steer_the_terminal():
    hostile = "a\x1b]52;c;eA==\a\x1b[2J\x9b\r\t\x1b[31mb\n"
    assert _harmless_output(hostile, False) == b"a\\x1b]52;c;eA==\\x07\\x1b[2J\\x9b\\r\tb\n"
    assert _harmless_output(hostile, True).endswith(b"\\r\t\x1b[31mb\n\x1b[0m")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as echo:
        wire = Wire(echo.stdout.fileno(), echo.stdin.fileno())
        wire.send("refusal", ("no\x1b[2J\nway", False))
        with pytest.raises(RefusedError, match=r"^no \[2J way$"):
            wire.receive_any()
        wire.write(b"Connection closed\n")
        with pytest.raises(GarbledError):
            wire.receive_any()
