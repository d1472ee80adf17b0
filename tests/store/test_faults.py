"""A full disk, a network home, a damaged database, an upgrade, and files that would grow for ever."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from memorywhale.core import filesystems, paths
from memorywhale.core.version import VERSION
from memorywhale.ingest import saving
from memorywhale.ipc import frames
from memorywhale.recall import history
from memorywhale.recorder import allowance
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store import damage
from memorywhale.store.database import Store, StoreReplacedError
from sandbox import eventually


@pytest.fixture
def small_disk(box):
    disk = box.home / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "small", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a tmpfs takes root")
    box.env["MEMORYWHALE_DATA_DIR"] = str(disk / "data")
    yield disk
    box.close()
    subprocess.run(["umount", "--lazy", disk], check=True)


def overwrite_tables(box):
    """Leaves the schema sound, so that the damage shows only in use."""
    box.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    pages = box.sql("SELECT rootpage FROM sqlite_schema WHERE tbl_name IN ('runs', 'passages')")
    for page in filter(None, (page for (page,) in pages)):  # a trigger has none
        # In another process: closing the file here would drop this one's locks on it.
        options = [f"of={box.data.store}", "bs=4096", f"seek={page - 1}", "count=1", "conv=notrunc"]
        subprocess.run(["dd", "if=/dev/zero", *options], capture_output=True, check=True)
    box.sql("UPDATE change_counter SET value = value + 1")


def test_b1_a_full_disk_costs_one_notice_and_a_marked_gap(box, small_disk):
    terminal = box.shell()
    terminal.run("echo before")
    box.runs(1)
    # An open segment would have room left in its block.
    eventually(lambda: not list(Path(box.data.journal).glob("*/*.seg")))
    with contextlib.suppress(OSError):
        (small_disk / "filler").write_bytes(bytes(9 << 20))
    shown = terminal.run("echo lost; sleep 0.6") + terminal.run("echo $((6 * 7))")
    late = box.shell()
    assert b"42" in shown
    shown += terminal.run(f"rm {small_disk}/filler; sleep 0.4") + terminal.run("echo after")
    assert shown.count(b"mw: ") == 1
    late.run("echo late")
    outputs = {run["command"]: box.output(run) for run in box.runs(6)}
    assert outputs["echo lost; sleep 0.6"] == "[GAP: 6 bytes were not recorded]\n"
    assert [outputs[f"echo {word}"] for word in ("before", "after", "late")] == [
        "before\n",
        "after\n",
        "late\n",
    ]


def test_b1_we_leave_the_last_free_space_and_go_on_when_there_is_more(box, small_disk):
    (small_disk / "filler").write_bytes(bytes(5 << 20))
    store, writer = Store(box.data), JournalWriter(box.data, {}, 1 << 30)
    writer.event(frames.START, {"command": "flood"})
    for n in range(300):
        writer.output(os.urandom(5000).hex("\n", 20).replace("\n", "\r\n").encode())
        if n % 10 == 0:
            writer.seal()
            saving.catch_up(store)
        assert shutil.disk_usage(small_disk).free > 256 << 10
    assert "nearly full" in writer.problem
    (small_disk / "filler").unlink()
    writer.output(b"\r\nthe end\r\n")
    writer.release()
    assert saving.catch_up(store) == []
    assert b"".join(history.output(store, 1)).endswith(b"bytes were not recorded]\nthe end\n")


def test_b1_a_recording_that_could_not_make_its_files_does_so_later(box, small_disk):
    store = Store(box.data)
    used = os.statvfs(small_disk).f_files - os.statvfs(small_disk).f_ffree
    subprocess.run(["mount", "-o", f"remount,nr_inodes={used + 1}", small_disk], check=True)
    writer = JournalWriter(box.data, {"notes": "kept"}, 1 << 20)
    writer.event(frames.START, {"command": "early"})
    assert "No space left" in writer.problem
    subprocess.run(["mount", "-o", "remount,nr_inodes=1000", small_disk], check=True)
    writer.output(b"at last")
    assert writer.journal.is_alive()
    writer.release()
    assert saving.catch_up(store) == []
    assert [session.notes for session in history.sessions(store, limit=9)] == ["kept"]
    assert b"".join(history.output(store, 1)) == b"at last"


@pytest.mark.parametrize("local_disk", [True, False])
def test_b2_a_network_home_gets_a_store_for_each_host(box, monkeypatch, local_disk):
    root, disk = box.data.root, box.home / "var-tmp"
    disk.mkdir()
    device = os.stat(box.home).st_dev
    mounts = "1 0 0:999 / / rw - ext4 a rw\n"
    mounts += f"2 1 {os.major(device)}:{os.minor(device)} / /h rw shared:1 - nfs4 s:/h rw\n"
    monkeypatch.setattr(filesystems, "_MOUNTS", str(box.write("mountinfo", mounts)))
    monkeypatch.setattr(paths, "_LOCAL_DISK", str(disk))
    monkeypatch.setattr(paths, "is_local_disk", lambda _: local_disk)
    data = paths.DataDir(root)
    Store(data).close()
    assert (data.network, data.config, paths.DataDir(root).store) == (
        "nfs4",
        f"{root}/config.toml",
        data.store,
    )
    place = f"{disk}/" if local_disk else f"{root}/hosts/{os.uname().nodename}/"
    assert all(path.startswith(place) for path in (data.store, data.journal, data.run, data.log))
    assert os.stat(data.local).st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("own_rule", "swept"), [(None, True), ("q /var/tmp 1777 root root -", False), ("#", False)]
)
def test_b2_a_directory_that_the_system_sweeps_is_no_place_for_a_store(box, monkeypatch, own_rule, swept):
    box.write("lib/tmp.conf", "\n# q /var/tmp 1777 root root 1d\nq /var/tmp/ 1777 root root 30d\n")
    if own_rule:
        box.write("etc/tmp.conf", own_rule)
    monkeypatch.setattr(filesystems, "_SWEEP_RULES", (box.home / "lib", box.home / "etc"))
    assert filesystems.is_swept("/var/tmp") == swept


def test_b2_a_link_chooses_the_place_for_this_host(box):
    os.makedirs(f"{box.data.root}/hosts", 0o700)
    os.symlink(box.home / "scratch", f"{box.data.root}/hosts/{os.uname().nodename}")
    box.daemon()
    box.remember("elsewhere")
    audit = box.json("audit")
    assert (audit["store"], audit["runs"]) == (f"{box.home}/scratch/store.db", 1)
    assert os.listdir(box.data.root) == ["hosts"]


@pytest.mark.usefixtures("cold")
def test_b3_many_processes_set_one_damaged_store_aside_once(direct):
    junk = b"not a database " * 100
    direct.write(direct.data.store, junk)
    done = direct.call("sh", "-c", "for n in 1 2 3 4 5 6; do mw-run true & done; wait")
    (aside,) = damage.set_aside_files(direct.data)
    assert (done.stderr.count(b"\n"), aside in done.stderr.decode()) == (1, True)
    assert Path(aside).read_bytes() == junk
    assert len(direct.runs()) == 6
    assert direct.json("audit")["damaged_stores"] == [aside]


def test_b3_an_open_terminal_is_told_once_and_goes_on_being_recorded(box):
    terminal = box.shell()
    terminal.run("echo before")
    box.runs(1)
    eventually(box.indexed)
    overwrite_tables(box)
    shown = terminal.run("echo after")
    while b"damaged" not in shown:
        shown += terminal.run("sleep 0.3")
    shown += terminal.run("echo later")
    assert shown.count(b"mw: ") == 1
    assert terminal.exit() == 0
    outputs = {run["command"]: box.output(run) for run in box.runs() if run["command"].startswith("echo")}
    assert (outputs["echo after"], outputs["echo later"]) == ("after\n", "later\n")
    assert len(damage.set_aside_files(box.data)) == 1


def test_b3_a_connection_to_the_old_file_neither_commits_nor_harms_the_new_one(direct):
    old, idle = Store(direct.data), Store(direct.data)
    with pytest.raises(StoreReplacedError), old.writing():
        old.next_change()
        damage.set_aside(direct.data, os.stat(direct.data.store), "a test")
        new = Store(direct.data)
        new.execute("UPDATE change_counter SET value = 77")
    idle.close()
    assert Store(direct.data).value("SELECT value FROM change_counter") == 77
    assert old.value("SELECT value FROM change_counter") == 77


def test_b3_one_unreadable_passage_costs_only_itself(direct):
    run = direct.remember("make", stdout="out")
    direct.sql("UPDATE texts SET body = x'00'")
    assert direct.output(run).startswith("[DAMAGED")


def test_b4_an_open_terminal_hears_both_versions_once(box):
    terminal = box.shell()
    terminal.run("true")
    box.runs(1)
    box.sql("UPDATE migrated_by SET version = '9.1.0'; PRAGMA user_version = 99")
    shown = b""
    while b"9.1.0" not in shown:
        shown += terminal.run("sleep 0.3")
    shown += terminal.run("sleep 0.6") + terminal.run("true")
    assert (shown.count(b"mw: "), f"this is mw {VERSION}".encode() in shown) == (1, True)
    assert box.sql("SELECT count(*) FROM runs") == [(1,)]
    assert Path(box.data.log).read_text().count("9.1.0") == 1


def test_b5_a_journal_that_nobody_saves_stops_growing(direct, monkeypatch):
    monkeypatch.setattr(allowance, "LARGEST_BACKLOG", 100_000)
    writer = JournalWriter(direct.data, {}, 20_000)
    for n in range(30):
        writer.event(frames.START, {"command": f"step {n}"})
        writer.output(b"123456789\r\n" * 1000)
        writer.seal()
    assert sum(path.stat().st_size for path in Path(writer.journal.directory).iterdir()) < 130_000
    store = Store(direct.data)
    saving.catch_up(store)
    writer.output(b"\r\nagain\r\n")
    writer.release()
    saving.catch_up(store)
    assert b"".join(history.output(store, 30)) == b"[GAP: 11000 bytes were not recorded]\nagain\n"


def test_b5_the_daemon_cuts_the_logs_down(box):
    store, reader = Store(box.data), Store(box.data)
    with reader.reading():
        store.execute("CREATE TABLE bulk AS SELECT zeroblob(20000000)")
    box.write(box.data.log, "old line\n" * 200_000)
    box.daemon()
    eventually(lambda: os.path.getsize(f"{box.data.store}-wal") < 1 << 20)
    assert os.path.getsize(box.data.log) < 1000
