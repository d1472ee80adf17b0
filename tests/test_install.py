"""The wheel, installed where the checkout cannot help it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import psutil
from sandbox import eventually
from service_manager import StandIn

ROOT = Path(__file__).parent.parent


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-q", *map(str, arguments)], check=True)


def test_the_wheel_works_in_an_awkward_path_follows_an_upgrade_and_is_silent_once_removed(
    box, tmp_path, need
):
    need("zsh", "fish")
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".venv", ".git", "build", "*.egg-info")
    )
    pip("wheel", "--no-deps", "-w", tmp_path, source)
    shutil.rmtree(source)
    (wheel,), target = tmp_path.glob("*.whl"), tmp_path / "my env's 5%"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", target], check=True)
    # The libraries are borrowed. The checkout's own hook is not, since .pth files do not nest.
    (site,) = target.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    install = ("--python", target / "bin/python", "install", "--no-deps", "--ignore-installed", wheel)
    pip(*install)
    box.env["PATH"] = f"{target}/bin:{os.environ['PATH']}"

    terminals = [box.shell(name) for name in ("bash", "zsh", "fish")]
    for terminal in terminals:
        terminal.run("echo before")
    assert len(box.runs(3)) == 3
    manager = StandIn(box)
    box.text("mw", "daemon", "install")
    service = manager.pid
    assert (site / "memorywhale/launchd/memorywhale.plist").exists()
    assert str(ROOT) not in box.text(
        f"{target}/bin/python", "-c", "import memorywhale.core as c; print(c.__file__)"
    )

    pip(*install)
    eventually(lambda: "has been upgraded" in Path(box.data.log).read_text())
    for terminal in terminals:
        terminal.run("echo after")
    assert [box.output(run) for run in box.runs(6)] == ["before\n"] * 3 + ["after\n"] * 3
    build = (site / "memorywhale/core/version.py").stat().st_ctime_ns
    eventually(lambda: f"+{build}" in Path(box.data.log).read_text())
    eventually(lambda: box.json("daemon", "status")["pid"] == service)

    pip("--python", target / "bin/python", "uninstall", "--yes", "memorywhale")
    # The daemon is waiting for the files to come back, yet it must heed the manager.
    eventually(lambda: not psutil.Process(service).children())
    eventually(lambda: box.call("kill", str(service)) and not manager.pid)
    assert box.text(*manager.job["argv"], env=manager.job["env"]) == ""
