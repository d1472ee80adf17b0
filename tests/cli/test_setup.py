"""mw setup and mw uninstall."""

import os
import shutil
from pathlib import Path

import pytest
from memorywhale.hooks.integrations.clients import CLIENTS
from sandbox import eventually
from service_manager import StandIn

AGENTS = {program for client in CLIENTS.values() for program in client.programs}


def has_an_agent(directory):
    return any(Path(directory, name).exists() for name in AGENTS)


def tools_of(box, path):
    """Links to the other programs that share a directory with an agent."""
    tools = box.home.parent / "tools"
    tools.mkdir()
    programs = [each for place in filter(has_an_agent, path.split(":")) for each in Path(place).iterdir()]
    for name, program in {each.name: each for each in reversed(programs)}.items():
        if name not in AGENTS:
            (tools / name).symlink_to(program)
    return tools


@pytest.fixture
def manager(box):
    box.env["SHELL"] = shutil.which("bash")
    # Agents that this machine has must not be detected.
    directories = [each for each in box.env["PATH"].split(":") if not has_an_agent(each)]
    box.env["PATH"] = ":".join([*directories, str(tools_of(box, box.env["PATH"]))])
    return StandIn(box)


def home_files(box):
    return {
        path: path.read_bytes()
        for path in box.home.rglob("*")
        if path.is_file() and "history" not in path.name
    }


def statuses(report):
    return {step["name"]: step["status"] for step in report["steps"]}


def test_setup_wires_everything_and_uninstall_restores_the_home(box, manager):
    box.write(".codex/config.toml", "# mine\n")
    box.write(".claude/settings.json", '{"model": "opus"}')
    box.write(".cursor/mcp.json", "{broken")
    before = home_files(box)
    report = box.json("setup", "--yes")
    assert statuses(report) == dict.fromkeys(
        ("recording", "picker", "service", "agents", "completions", "quota"), "done"
    )
    assert "approve the hook" in str(report["steps"]) and not (box.home / ".cursor/hooks.json").exists()
    assert box.json("integrate", "codex", "--mcp", "--capture", "--check")["ok"]
    box.text("mw", "integrate", "pi", "--mcp", "--config", "elsewhere.json")
    assert report["ok"] and {each["status"] for each in report["checks"]} == {"ok"}
    assert 'max_size = "2GB"' in Path(box.data.config).read_text()
    assert box.json("daemon", "status")["pid"] == manager.pid
    terminal = box.shell(recorded=False)
    terminal.run("echo always on")
    assert box.output(box.runs(1)[0]) == "always on\n"
    terminal.exit()
    assert set(statuses(box.json("setup", "--dry-run")).values()) == {"skipped"}
    assert box.json("doctor", "--quick")["ok"]

    box.text("mw", "hooks", "install")
    assert "the recordings stay" in box.text("mw", "uninstall", "--yes")
    assert home_files(box) == before
    assert not box.json("daemon", "status")["running"]
    assert box.json("search", "always", env={"MEMORYWHALE_NO_DAEMON": "1"})
    assert "left in" not in box.text("mw", "uninstall", "--purge", "--yes")
    assert not os.path.exists(box.data.root)


def test_nothing_changes_without_consent(box, manager):
    before = home_files(box)
    preview = box.text("mw", "setup", "--dry-run", "--quota", "5GB")
    assert ".bashrc" in preview and ".service" in preview and "past 5GB" in preview
    for command in ("setup", "uninstall"):
        assert "no terminal" in box.refusal("mw", command, stdin=b"y\ny\ny\n", status=2)
    assert "--quota" in box.refusal("mw", "setup", "--yes", "--quota", "plenty", status=2)
    assert "no step 'tea'" in box.refusal("mw", "setup", "--yes", "--skip", "tea", status=2)
    terminal = box.terminal("mw", "setup")
    terminal.until("[Y/n]: ")
    # Python's input() misses a signal that comes between its prompt and its read.
    eventually(lambda: terminal.process.status() == "sleeping")
    terminal.send("\x03")
    assert terminal.wait() == 130 and b"Traceback" not in terminal.child.before
    assert box.text("mw", "uninstall", "--purge", "--yes") == "there is nothing to undo\n"
    assert home_files(box) == before and not os.path.exists(box.data.root)


def test_setup_and_uninstall_ask_on_a_terminal(box, manager):
    manager.refuse()
    terminal = box.terminal("mw", "setup")
    assert b".bashrc" in terminal.until("Record every new terminal? [Y/n]: ")
    terminal.send("\r")
    terminal.until("with ctrl-r? [Y/n]: ")
    terminal.send("\r")
    assert b"not offered, since systemd" in terminal.until("with Tab? [Y/n]: ")
    terminal.send("\r")
    assert b"wrote completions" in terminal.until("under 2GB? [y/N]: ")
    terminal.send("\r")
    assert terminal.wait() == 0 and b"a word from the output was found" in terminal.child.before
    assert not os.path.exists(box.data.config)
    wired = home_files(box)
    for answer, status in (("\r", 1), ("y\r", 0)):
        assert home_files(box) == wired
        terminal = box.terminal("mw", "uninstall")
        assert b".bashrc" in terminal.until("[y/N]: ")
        terminal.send(answer)
        assert terminal.wait() == status
    assert home_files(box) != wired


def test_uninstall_finds_blocks_whose_data_directory_has_gone(direct):
    before = home_files(direct)
    direct.text("mw", "global", "on")
    shutil.rmtree(direct.data.root)
    direct.text("mw", "uninstall", "--yes")
    assert home_files(direct) == before and not os.path.exists(direct.data.root)


def test_a_step_that_fails_does_not_stop_the_next(box, manager):
    manager.refuse("enable")
    done = box.call("mw", "setup", "--yes", "--skip", "recording")
    assert done.returncode == 1 and done.stderr.startswith(b"mw: service: `systemctl --user enable")
    assert "2GB" in Path(box.data.config).read_text()


def test_purge_deletes_only_our_own_files(box):
    root = Path(box.data.root)
    box.configure('machine = "shared"\n')
    box.remember("echo", "ours")
    box.text("mw", "forget", "--yes", "a-leaked-token")
    box.write(root / "damaged-20270101-000000-abcd.db", "ours, once")
    box.text("mw-remember", "--from-hook", "claude", stdin=b"not JSON")
    box.daemon()
    theirs = ["memorywhale.sqlite3", "notes.txt", "journal/monday.md", "run/marathon.gpx", "shell/mine.sh"]
    for name in theirs:
        box.write(root / name, "theirs")
    assert f"would delete {box.data.store}\n" in box.text("mw", "uninstall", "--purge", "--dry-run")
    assert os.path.exists(box.data.store)
    assert "left in" in box.text("mw", "uninstall", "--purge", "--yes")
    left = [str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()]
    assert sorted(left) == sorted([*theirs, "config.toml"])


def test_doctor_and_purge_follow_a_store_that_is_outside_the_data_directory(direct):
    local, link = direct.home / "fast-disk", Path(direct.data.root, "hosts", os.uname().nodename)
    link.parent.mkdir(parents=True)
    link.symlink_to(local)
    direct.remember("true")
    report = direct.json("doctor", "--quick", env={"SHELL": shutil.which("bash")})
    assert str(local) in [each["detail"] for each in report["checks"]]
    direct.text("mw", "uninstall", "--purge", "--yes")
    assert not local.exists()


def test_purge_spares_other_programs_files_of_the_same_name(direct):
    theirs = {
        "store.db": "x" * 200,
        "config.toml": "[server]\nport = 80\n",
        "daemon.log": "theirs",
        "paused": "",
    }
    for name, text in theirs.items():
        direct.write(f"{direct.data.root}/{name}", text)
    direct.text("mw", "uninstall", "--purge", "--yes")
    assert {path.name: path.read_text() for path in Path(direct.data.root).iterdir()} == theirs


def test_open_terminals_stay_quiet_and_bring_nothing_back_after_a_purge(box):
    own, other = box.shell(), box.shell()
    box.text("mw", "hooks", "install")
    hooked = box.shell(recorded=False)
    for terminal in (other, hooked):
        terminal.run("echo pelican")
    box.runs(2)
    assert b"deleted the recordings" in own.run("mw uninstall --purge --yes")
    for terminal in (own, other, hooked):
        assert b"mw:" not in terminal.run("echo pelican; sleep 0.4") + terminal.run("true")
    assert box.files_holding("pelican") == [] and not os.path.exists(box.data.store)
    for terminal in (own, other, hooked):
        assert terminal.exit() == 0 and b"mw:" not in terminal.child.before
    assert not os.path.exists(box.data.root), list(os.walk(box.data.root))
