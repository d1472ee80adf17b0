"""mw daemon install and uninstall, and the definitions that they use."""

import plistlib
import subprocess
from pathlib import Path

import psutil
import pytest
from sandbox import BIN, eventually, is_gone
from service_manager import StandIn

ROOT = Path(__file__).parent.parent.parent
AWKWARD = """my "data" 100%h $HOME it's \\ é"""


def verify(box, unit, **variables):
    """systemd's own reading of a unit. It starts nothing, and talks to no manager."""
    env = {"XDG_RUNTIME_DIR": str(box.home)} | variables
    done = box.call("systemd-analyze", "--user", "verify", str(unit), env=env)
    assert done.returncode == 0, done
    return (done.stdout + done.stderr).decode()


@pytest.mark.parametrize("program", ["systemctl", "launchctl"])
def test_the_service_takes_over_saves_and_goes(box, program):
    manager = StandIn(box, program)
    box.env["MEMORYWHALE_DATA_DIR"] = str(box.home / AWKWARD)
    self_started, terminal = box.daemon(), box.shell()
    definition = Path(box.json("daemon", "install")["definition"])
    assert definition.is_relative_to(box.home) and definition.exists()
    assert box.json("daemon", "status")["pid"] == manager.pid != self_started.pid
    eventually(lambda: is_gone(self_started))
    terminal.run("echo served")
    assert box.output(box.runs(1)[0]) == "served\n"
    terminal.exit()

    first = manager.pid
    assert box.json("daemon", "restart")["pid"] == manager.pid != first
    assert box.text("mw", "daemon", "uninstall") == f"removed {definition}\n"
    assert not definition.exists() and not manager.pid
    assert box.text("mw", "daemon", "uninstall") == "no service is installed\n"


def test_systemd_reads_the_shipped_and_the_installed_unit(box, need):
    need("systemd-analyze")
    StandIn(box)
    assert verify(box, ROOT / "systemd/memorywhale.service") == ""
    box.env["MEMORYWHALE_DATA_DIR"] = str(box.home / AWKWARD)
    unit = box.json("daemon", "install")["definition"]
    assert verify(box, unit) == ""
    understood = {line.strip() for line in verify(box, unit, SYSTEMD_LOG_LEVEL="debug").splitlines()}
    assert understood >= {
        f"Environment: MEMORYWHALE_DATA_DIR={box.data.root}",
        f"Environment: MW_LAUNCHER={BIN}/mw",
        "Restart: on-failure",
        "TimeoutStopSec: 2s",
        "KillMode: mixed",
    }


def test_the_shipped_agent_restarts_only_on_failure_and_is_silent_without_mw(box):
    agent = plistlib.loads((ROOT / "launchd/memorywhale.plist").read_bytes())
    assert (agent["RunAtLoad"], agent["KeepAlive"], agent["ExitTimeOut"]) == (
        True,
        {"SuccessfulExit": False},
        2,
    )
    assert box.text(*agent["ProgramArguments"]) == ""
    box.write(".local/bin/mw", '#!/bin/sh\necho "$@"').chmod(0o755)
    assert box.text(*agent["ProgramArguments"]) == "daemon run --take-over\n"


def test_the_end_of_the_service_loses_nothing_and_is_no_failure(box):
    """Exit 0 is what keeps the manager from restarting a daemon that was stopped or replaced."""
    terminal = box.shell()
    terminal.run("echo before")
    command = [BIN / "mw", "daemon", "run", "--take-over"]
    services = []
    for _ in range(2):
        services.append(subprocess.Popen(command, env=box.env, stdout=subprocess.DEVNULL))
        eventually(lambda: box.json("daemon", "status")["pid"] == services[-1].pid)
    terminal.run("echo during")
    for process in psutil.Process(services[1].pid).children():
        process.kill()
    services[1].terminate()
    assert [service.wait(15) for service in services] == [0, 0]
    terminal.run("echo after")
    assert [box.output(run) for run in box.runs(3)] == ["before\n", "during\n", "after\n"]


def test_without_a_manager_it_says_so_and_leaves_nothing(box):
    manager = StandIn(box)
    manager.refuse()
    assert "systemd runs no service manager for this user" in box.refusal("mw", "daemon", "install")
    assert "no systemd or launchd" in box.refusal("mw", "daemon", "install", env={"PATH": str(BIN)})
    manager.refuse("restart")
    assert "restart memorywhale-" in box.refusal("mw", "daemon", "install")
    assert not list(box.home.rglob("*.service"))


def test_uninstall_works_while_the_manager_is_out_of_reach(box):
    manager = StandIn(box)
    unit = Path(box.json("daemon", "install")["definition"])
    link = unit.parent / "default.target.wants" / unit.name
    link.parent.mkdir()
    link.symlink_to(unit)
    manager.refuse()
    box.text("mw", "daemon", "uninstall")
    assert not unit.exists() and not link.is_symlink()
