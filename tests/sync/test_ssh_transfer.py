"""mw push and mw pull."""
# ruff: noqa: F401, F811

import io
import json
import os
import shutil
import socket
import tarfile
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from memory_tools import Whale
from memorywhale.cli.machines import transfer as command
from memorywhale.core.errors import MwError
from memorywhale.store.database import Store
from memorywhale.sync.changes import sending
from memorywhale.sync.ssh import exchange, fetching, transfer
from memorywhale.sync.ssh.wire import CutError, GarbledError, Wire
from network import gate, net
from recorded import record

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def boat(net, monkeypatch):
    """Answered by a thread, which costs far less than ssh and a second Python."""
    far = net.machine("boat")

    def answer(end):
        with end, closing(Store(far.data)) as store, suppress(CutError):
            wire = Wire(end.fileno(), end.fileno())
            kind, body = wire.receive_any()
            getattr(exchange, f"answer_{kind}")(store, wire, exchange.decoded(body, exchange.Opening))

    @contextmanager
    def connected(machine, warn, may_ask):
        ours, theirs = socket.socketpair()
        thread = threading.Thread(target=answer, args=[theirs])
        thread.start()
        try:
            yield Wire(ours.fileno(), ours.fileno(), warn)
        finally:
            ours.close()
            thread.join()

    monkeypatch.setattr(transfer, "connected", connected)
    return far


def work(box, *commands, project=None):
    record(
        box,
        *((each, 0, f"{each} done\n") for each in commands),
        notes=f"project:{project}" if project else "",
    ).close()


def commands(box):
    return sorted(each for (each,) in box.sql("SELECT command FROM runs"))


def sent(net, *arguments):
    return net.json(*arguments)["sent"]["by_kind"].get("run", 0)


def test_the_first_push_asks_and_so_does_a_wider_one(net, boat, monkeypatch):
    work(net.here, "make shop", project="shop")
    work(net.here, "make diary", project="diary")
    refused = net.mw("push", "boat", "project:shop")
    assert refused.status == 1 and "1 command" in refused.errors and "needs --yes" in refused.errors
    assert "shop" in refused.errors and "diary" not in refused.errors
    assert net.mw("push", "boat", "--dry-run").output.startswith("would send to boat: 2 ")
    assert commands(boat) == []

    assert net.mw("push", "boat", "project:shop", "--yes").status == 0
    work(net.here, "test shop", project="shop")
    assert sent(net, "push", "boat", "project:SHOP") >= 1
    assert [net.mw("push", "boat", *wider).status for wider in ([], ["project:diary"])] == [1, 1]
    with monkeypatch.context() as patch:
        patch.setattr(command, "agrees", lambda *_: False)
        assert net.mw("push", "boat").errors == "nothing was sent\n"
    assert commands(boat) == ["make shop", "test shop"]

    monkeypatch.setattr(command, "agrees", lambda *_: True)
    assert net.mw("push", "boat").status == 0
    assert commands(boat) == ["make diary", "make shop", "test shop"]


def test_a_host_that_has_become_another_machine_asks_again(net, boat):
    work(net.here, "one")
    net.json("push", "boat", "--yes")
    boat.configure('machine = "stranger"')
    work(net.here, "two")
    assert "needs --yes" in net.mw("push", "boat").errors


def test_only_what_is_new_is_sent_whatever_is_selected_in_turn(net, boat):
    work(net.here, "a1", project="a")
    work(net.here, "b1", project="b")
    work(boat, "far1", project="a")
    assert [sent(net, "push", "boat", f"project:{name}", "--yes") for name in "abab"] == [1, 1, 0, 0]
    assert sent(net, "pull", "boat", "--dry-run") == 1 and "far1" not in commands(net.here)
    assert [sent(net, "pull", "boat"), sent(net, "pull", "boat"), sent(net, "pull", "boat", "project:a")] == [
        1,
        0,
        0,
    ]
    work(net.here, "c1", project="c")
    work(net.here, "a2", project="A")
    wider = net.json("push", "boat", "--yes")
    assert wider["sent"]["by_kind"] == wider["merged"]["added"] == {"run": 2, "session": 2}
    assert wider["merged"]["known"] == {}
    assert [sent(net, "push", "boat"), sent(net, "push", "boat", "project:c")] == [0, 0]
    assert commands(boat) == commands(net.here) == ["a1", "a2", "b1", "c1", "far1"]
    assert net.mw("push", "boat", "project:typo")[1:] == (
        "nothing new to send to boat\n",
        "there is no project 'typo'\n",
    )


@pytest.mark.parametrize("restored", ["here", "there"])
def test_nothing_is_missed_after_a_store_is_restored(net, boat, restored):
    data = (net.here if restored == "here" else boat).data
    work(net.here, "old")
    net.json("push", "boat", "--yes")
    Store(data).wipe_log()
    shutil.copy(data.store, backup := net.here.home / "backup")
    work(net.here, "lost 1", "lost 2")
    net.json("push", "boat")
    Store(data).wipe_log()
    shutil.copy(backup, data.store)
    work(net.here, "new")
    net.json("push", "boat")
    assert commands(boat) == ["lost 1", "lost 2", "new", "old"]


def test_a_killed_connection_resumes_and_what_was_synced_is_found_once(net, monkeypatch):
    boat, names = net.machine("boat"), [f"job {number:02}" for number in range(30)]
    work(net.here, *names)
    work(boat, "job far")
    monkeypatch.setattr(sending, "_BATCH_RECORDS", 4)

    def kill_ssh(done, total):
        for child in psutil.Process().children():
            if child.name() == "ssh":
                child.kill()

    with monkeypatch.context() as patch:
        patch.setattr(command, "progress_bar", contextmanager(lambda label: (yield kill_ssh)))
        cut = net.mw("push", "boat", "--yes")
    assert cut.status == 1 and "the next push goes on from there" in cut.errors
    assert 0 < sent(net, "push", "boat") < len(names)
    assert commands(boat) == [*names, "job far"]

    hits = net.json("search", "job", "limit:99", "--machine", "all")
    assert sorted((hit["command"], hit["remote"]) for hit in hits) == [
        *((name, None) for name in names),
        ("job far", "boat"),
    ]
    assert sent(net, "pull", "boat-itself") == 1
    os.remove(boat.home / "shell")
    offline = net.mw("search", "job", "--machine", "boat", "--json")
    assert [hit["command"] for hit in json.loads(offline.output)] == ["job far"]
    assert "not searched" in offline.errors


def test_a_store_is_not_synced_with_itself(net, boat):
    boat.env["MEMORYWHALE_DATA_DIR"] = net.here.data.root
    work(net.here, "make")
    for verb in ("push", "pull"):
        assert "this very store" in net.mw(verb, "boat", "--yes").errors


def test_a_path_is_pulled_from_a_machine_with_no_mw(net, monkeypatch):
    monkeypatch.setenv("MW_MACHINE", "")
    monkeypatch.setenv("HOME", str(net.here.home))
    boat, name = net.machine("boat", "dash", place=None), "-it's $(touch pwned)"
    boat.env["MEMORYWHALE_DATA_DIR"] = f"{boat.home}/{name}"
    # While it is open, its rows are only in the write-ahead log.
    with closing(record(boat, ("make", 0, "done\n"))):
        assert net.json("pull", "boat", f"{net.here.home}/{name}/store.db")["added"]["commands"] == 1
    assert "nothing new" in net.mw("pull", "boat", "--", f"{name}/store.db").output
    assert commands(net.here) == ["make"] and not list(boat.home.rglob("pwned"))
    assert net.mw("pull", "boat", "absent").errors == "boat: absent is not there, or cannot be read\n"
    assert "name a file in it" in net.mw("pull", "boat", "~").errors


def test_an_archive_stays_inside_its_place(tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        for member in (link, tarfile.TarInfo("link/file"), tarfile.TarInfo("../outside")):
            archive.addfile(member)
    packed.seek(0)
    with pytest.raises(GarbledError, match="outside"):
        fetching._unpack(packed, str(tmp_path / "place"))
    assert os.listdir(tmp_path) == ["place"]


def test_a_machine_with_only_the_rust_tool_gives_its_database_and_logs(net, monkeypatch):
    monkeypatch.setenv("MW_MACHINE", "")
    boat = net.machine("boat", place=None)
    Whale(Path(boat.data.root, "memorywhale.sqlite3"), 17).run(0, "pip", "install", stdout=f"using {TOKEN}\n")
    boat.write(f"{boat.data.root}/sessions/session-2026-05-28T10-00-00+00-00.log", "never recovered\r\n")
    assert net.mw("pull", "boat").status == 0
    assert "using [REDACTED]" in net.mw("search", "using").output
    assert "never recovered" in net.mw("search", "recovered").output
    assert ("laptop",) not in net.here.sql("SELECT machine FROM runs")
    assert net.here.files_holding(TOKEN) == []
