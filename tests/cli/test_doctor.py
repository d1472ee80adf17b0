"""mw doctor and mw doctor capture."""

import json
import os
import shutil
from pathlib import Path

import psutil
import pytest
from sandbox import BIN, eventually
from service_manager import StandIn


def doctor(box, *arguments, **options):
    """What is not ok, by check. Each names a fix, and the exit status agrees."""
    done = box.call(str(BIN / "mw"), "doctor", "--quick", *arguments, "--json", **options)
    assert done.stderr == b""
    report = json.loads(done.stdout)
    faults = {each["check"]: each for each in report["checks"] if each["status"] != "ok"}
    assert all(each["fix"] for each in faults.values())
    assert (
        done.returncode == (not report["ok"]) == any(each["status"] == "failed" for each in faults.values())
    )
    return faults


def files(box):
    return {path: path.is_file() and path.read_bytes() for path in box.home.parent.rglob("*")}


@pytest.fixture
def patient(direct):
    direct.env["SHELL"] = shutil.which("bash")
    return direct


def test_a_healthy_installation_passes_and_is_left_untouched(patient):
    for _ in range(2):
        before = files(patient)
        assert doctor(patient) == {}
        assert files(patient) == before
        patient.remember("true")
    before, shown = files(patient), patient.text("mw", "doctor")
    assert "B, sound" in shown and "\nIntegrations\nok       mw-mcp           answers, with 9 tools" in shown
    assert files(patient) == before


def test_each_fault_is_found_and_names_its_fix(patient):
    patient.remember("true")
    patient.configure("[redact]\npatterns = ['(']\n")
    os.chmod(patient.data.journal, 0o755)
    patient.write(".mwignore", "capture = of\n")
    rust = patient.write("cargo/mw", "#!/bin/sh\n")
    old_bash = patient.write("bash", "#!/bin/sh\necho 'GNU bash, version 3.2.57(1)-release'\n")
    for program in (rust, old_bash):
        program.chmod(0o755)
    os.utime(patient.write(f"{patient.data.journal}/{'a' * 24}/{1:020}.seg", b"raw"), (0, 0))
    env = {
        "PATH": f"{rust.parent}:{patient.env['PATH']}",
        "SHELL": str(old_bash),
        "MEMORYWHALE_NO_DAEMON": "",
    }
    faults = doctor(patient, env=env)
    assert set(faults) == {"config", "permissions", "capture here", "PATH", "shell", "backlog"}
    assert {each["status"] for each in faults.values()} == {"failed"}
    assert "bash 3.2" in faults["shell"]["detail"] and str(rust) in faults["PATH"]["detail"]
    patient.text("sh", "-c", faults["permissions"]["fix"])
    shown = patient.call("mw", "doctor", "--quick").stdout.decode()
    assert "ok       permissions" in shown and "fix:  `mw-recover`" in shown


def test_wiring_below_other_start_up_code_is_found(patient):
    patient.text("mw", "global", "on")
    assert doctor(patient) == {}
    patient.write(".bashrc", "echo instant prompt\n" + (patient.home / ".bashrc").read_text())
    assert "move the block to the top" in doctor(patient)["wiring"]["fix"]


def test_a_store_that_cannot_be_used(patient):
    patient.remember("true")
    patient.sql("PRAGMA user_version = 999")
    assert doctor(patient)["store"]["fix"] == "upgrade mw"
    patient.sql("PRAGMA user_version = 1; PRAGMA application_id = 5")
    assert "another program's" in doctor(patient)["store"]["detail"]
    patient.sql(f"PRAGMA application_id = {int.from_bytes(b'MWpy')}")
    with open(patient.data.store, "r+b") as store:
        store.seek(5 * 4096)
        store.write(b"\xff" * 8192)
    assert "is damaged" in doctor(patient)["store"]["detail"]
    os.rename(patient.data.store, f"{patient.data.root}/damaged-20270101-000000-abcd.db")
    assert doctor(patient)["store"]["status"] == "warning"
    blocked = {"MEMORYWHALE_DATA_DIR": str(patient.home / ".bashrc/data")}
    assert "not a directory" in doctor(patient, env=blocked)["data directory"]["detail"]


def test_a_full_disk(patient):
    """The real command, told that every filesystem has one block left."""
    program = (
        "import os; real = os.statvfs;"
        "os.statvfs = lambda path: os.statvfs_result((*real(path)[:3], 1, 1, *real(path)[5:]));"
        "from memorywhale.cli.launch import mw; mw()"
    )
    done = patient.call(str(BIN / "python"), "-c", program, "doctor", "--quick")
    assert done.returncode == 1 and b"failed   free space" in done.stdout


def test_a_silent_daemon_and_a_service_that_is_down_or_stale(box):
    manager = StandIn(box)
    box.env["SHELL"] = shutil.which("bash")
    unit = Path(box.json("daemon", "install")["definition"])
    assert doctor(box) == {}
    daemon = psutil.Process(manager.pid)
    daemon.suspend()
    try:
        faults = doctor(box)
    finally:
        daemon.resume()
    assert (faults["daemon"]["fix"], faults["service"]["fix"]) == ("mw daemon restart", "mw daemon start")
    unit.write_text(unit.read_text().replace(str(BIN), "/gone"))
    assert doctor(box)["service"]["fix"] == "mw daemon install"


def test_the_probe_captures_and_leaves_nothing(box, shell):
    temporary = box.home / "tmp"
    temporary.mkdir()
    before = files(box)
    report = box.json("doctor", "capture", env={"SHELL": shutil.which(shell), "TMPDIR": str(temporary)})
    assert [(each["check"], each["status"]) for each in report["checks"][:7]] == [
        (stage, "ok")
        for stage in ("terminal", "daemon", "record", "search", "config", "capture here", "wiring")
    ]
    eventually(lambda: files(box) == before)


def test_the_probe_tells_of_a_shell_without_hooks_and_of_one_that_does_not_start(direct):
    assert doctor(direct, "capture", env={"SHELL": "/bin/sh"})["record"]["status"] == "warning"
    assert set(doctor(direct, "capture", env={"SHELL": shutil.which("false")})) == {"terminal"}
