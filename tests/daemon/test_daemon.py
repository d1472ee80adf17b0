"""Real daemons. Names start with their row in docs/recording.md."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import zmq
from memorywhale.ipc import client
from memorywhale.ipc.address import event_socket, request_socket, socket_directory
from sandbox import eventually, is_gone


def running_pid(box):
    return box.json("daemon", "status")["pid"]


def saved(box):
    """The finished commands in the store, seen without the saving that a query might do."""
    if not os.path.exists(box.data.store) or not box.sql("SELECT 1 FROM sqlite_schema WHERE name = 'runs'"):
        return []
    return [
        command for (command,) in box.sql("SELECT command FROM runs WHERE status != 'running' ORDER BY id")
    ]


@pytest.fixture
def connect():
    context = zmq.Context()

    def connected(kind, path):
        connection = context.socket(kind)
        connection.rcvtimeo, connection.linger = 10_000, 0
        connection.connect(f"ipc://{path}")
        return connection

    yield connected
    context.destroy(0)


def test_start_status_restart_stop(box):
    assert box.json("daemon", "status") == {"running": False, "pid": None, "backlog": 0, "serving": None}
    assert not os.path.exists(box.data.root)
    first = box.json("daemon", "start")
    assert first["running"]
    assert box.json("daemon", "start") == first
    assert box.json("daemon", "restart")["pid"] not in (None, first["pid"])
    assert "running already" in box.refusal("mw", "daemon", "run")
    assert [box.json("daemon", "stop")["running"] for _ in range(2)] == [False, False]


def test_it_starts_on_first_use_unless_forbidden(box):
    box.text("mw-run", "true", env={"MEMORYWHALE_NO_DAEMON": "1"})
    box.text("mw", "history", env={"MEMORYWHALE_NO_DAEMON": "1"})
    assert not os.path.exists(box.data.log)
    box.text("mw", "history")
    assert eventually(lambda: running_pid(box))


def test_the_backlog_counts_what_is_not_yet_searchable(box):
    box.shell(env={"MEMORYWHALE_NO_DAEMON": "1"}).run("true")
    assert box.json("daemon", "status")["backlog"] == 1
    box.daemon()
    eventually(lambda: box.json("daemon", "status")["backlog"] == 0)
    assert saved(box) == ["true"]


def test_it_keeps_nothing_of_the_callers_environment_or_directory(box):
    box.write("argparse.py", "raise SystemExit")
    box.write("zmq.py", "raise SystemExit")
    daemon = psutil.Process(box.json("daemon", "start", env={"API_KEY": "planted"})["pid"])
    assert daemon.cwd() == "/"
    assert b"planted" not in Path(f"/proc/{daemon.pid}/environ").read_bytes()


def test_d1_a_stopped_daemon_holds_nobody_up_and_is_replaced(box):
    daemon, terminal = box.daemon(), box.shell()
    daemon.suspend()
    terminal.run("echo while stopped")
    assert eventually(lambda: box.json("search", "while stopped"))[0]["command"] == "echo while stopped"
    eventually(lambda: running_pid(box) not in (None, daemon.pid))
    assert is_gone(daemon)


def test_d1_a_stopped_daemon_can_be_stopped(box):
    daemon = box.daemon()
    daemon.suspend()
    assert not box.json("daemon", "stop")["running"]
    assert is_gone(daemon)


def test_d1_a_killed_worker_is_replaced(box):
    daemon, terminal = box.daemon(), box.shell()
    eventually(daemon.children)[0].kill()
    terminal.run("true")
    eventually(lambda: saved(box) == ["true"])
    assert running_pid(box) == daemon.pid


def test_d2_killing_it_in_a_flood_loses_and_doubles_nothing(box):
    terminal = box.shell()
    terminal.child.searchwindowsize = 4096
    terminal.send("for n in 0 1 2; do seq $((n * 100000 + 1)) $((n * 100000 + 100000)); read -s; done\r")
    for n in (1, 2, 3):
        daemon = box.daemon()
        terminal.until(f"\n{n}00000\r")
        for process in (daemon, *daemon.children()):
            process.kill()
        terminal.send("\r")
    assert box.output(box.runs(1)[0]) == "".join(f"{n}\n" for n in range(1, 300_001))


def test_d3_twenty_starts_at_once_give_one_daemon(box):
    box.data.create()
    argv = [sys.executable, "-P", "-m", "memorywhale.cli.background"]
    rivals = [subprocess.Popen(argv, env=box.env) for _ in range(20)]
    eventually(lambda: sum(rival.poll() is None for rival in rivals) == 1, 40)
    (winner,) = [rival for rival in rivals if rival.poll() is None]
    assert running_pid(box) == winner.pid
    winner.terminate()
    assert [rival.wait() for rival in rivals] == [0] * 20


def test_d3_leftovers_of_a_crash_are_harmless_and_a_noted_pid_is_not_trusted(box):
    daemon = box.daemon()
    daemon.kill()
    eventually(lambda: is_gone(daemon))
    with subprocess.Popen(["sleep", "100"]) as bystander:
        Path(box.data.run, "daemon.lock").write_text(str(bystander.pid))
        box.json("daemon", "stop")
        assert box.json("daemon", "start")["running"]
        assert bystander.poll() is None
        bystander.kill()


def test_d4_every_shell_finds_the_same_daemon_and_a_lost_socket_is_bound_again(box):
    daemon = box.daemon()
    elsewhere = {"XDG_RUNTIME_DIR": str(box.home), "TMPDIR": str(box.home)}
    assert box.json("daemon", "start", env=elsewhere)["pid"] == daemon.pid
    for _ in range(2):
        os.unlink(request_socket(box.data))
        assert eventually(lambda: running_pid(box)) == daemon.pid


def test_d4_a_daemon_whose_lock_is_deleted_makes_way(box):
    daemon = box.daemon()
    shutil.rmtree(box.data.run, ignore_errors=True)  # the daemon may get to its sockets first
    assert box.json("daemon", "start")["pid"] != daemon.pid
    eventually(lambda: is_gone(daemon))
    assert running_pid(box)


@pytest.mark.parametrize("state", ["killed", "stopped", "forbidden"])
def test_d5_leaving_does_not_depend_on_the_daemon(box, state):
    daemon = None if state == "forbidden" else box.daemon()
    terminal = box.shell(env={"MEMORYWHALE_NO_DAEMON": str(int(daemon is None))})
    if daemon:
        daemon.kill() if state == "killed" else daemon.suspend()
    assert terminal.exit("exit 4") == 4
    eventually(lambda: saved(box) == ["exit 4"])


def test_d6_other_terminals_bring_it_back(box):
    first, second = box.shell(), box.shell()
    first.run("true")
    daemon = psutil.Process(eventually(lambda: running_pid(box)))
    assert daemon not in first.process.children(recursive=True)
    os.killpg(os.getpgid(daemon.pid), signal.SIGKILL)
    first.process.kill()
    second.run("echo later")
    eventually(lambda: "echo later" in saved(box))


def test_d6_sigterm_saves_what_is_waiting_and_ends_both_processes(box):
    with subprocess.Popen(["mw", "daemon", "run"], env=box.env, stdout=subprocess.DEVNULL) as daemon:
        eventually(lambda: running_pid(box))
        box.remember("warm")
        (worker,) = psutil.Process(daemon.pid).children()
        # This recorder sends no receipts.
        box.shell(env={"MEMORYWHALE_NO_DAEMON": "1"}).run("echo unannounced")
        daemon.terminate()
        assert daemon.wait(10) == 0
    assert is_gone(worker)
    assert saved(box) == ["warm", "echo unannounced"]


def test_d7_a_long_path_gets_a_short_private_socket_directory(box):
    box.env["MEMORYWHALE_DATA_DIR"] = str(box.home / ("é" * 40) / "with space")
    box.daemon()
    directory = socket_directory(box.data)
    assert not directory.startswith(str(box.home))
    assert os.stat(directory).st_mode & 0o777 == 0o700
    assert box.json("search", "far") == [] != box.json("show", f"c:{box.remember('far')}")
    box.json("daemon", "stop")
    assert not os.path.exists(directory)


def test_any_zeromq_binding_is_a_client(box, connect):
    daemon = box.daemon()
    events = connect(zmq.SUB, event_socket(box.data))
    events.subscribe(b"saved")
    requests = connect(zmq.REQ, request_socket(box.data))
    requests.send_multipart([b"mw1", b"ping", b""])
    assert f"pid={daemon.pid}".encode() in requests.recv_multipart()[1].split(b"\0")
    box.remember("echo", "whale")
    requests.send_multipart([b"mw1", b"query", b"", b"search", b"--json", b"whale"])
    assert requests.recv_multipart() == [
        b"ok",
        b"0",
        box.text("mw", "search", "--json", "whale").encode(),
        b"",
    ]
    assert events.recv_multipart()[1].startswith(b"recording=")


def test_malformed_messages_get_one_line_and_the_daemon_survives(box, connect):
    daemon = box.daemon()
    requests = connect(zmq.DEALER, request_socket(box.data))
    for message, cause in [
        ([b"\xff\xfe"], b"first frame must be mw1"),
        ([b"mw2", b"ping", b""], b"first frame must be mw1"),
        ([b"mw1"], b"three frames"),
        ([b"mw1", b"dance\n", b""], b"unknown verb"),
        ([b"mw1", b"receipt", b""], b"recording"),
        ([b"mw1", b"receipt", b"recording=../../etc"], b"recording"),
        ([b"mw1", b"query", b"width=wide", b"list"], b"width"),
        ([b"mw1", b"query", b"", b"rm", b"1"], b"answers only"),
        ([b"mw1", b"query", b""], b"answers only"),
    ]:
        requests.send_multipart(message)
        status, line = requests.recv_multipart()
        assert (status, cause in line, b"\n" in line) == (b"error", True, False), line
    requests.send_multipart([b"mw1", b"query", b"", b"search", bytes(5 << 20)])
    with socket.socket(socket.AF_UNIX) as raw:
        raw.connect(request_socket(box.data))
        raw.sendall(b"GET / HTTP/1.1\r\n\r\n" * 10)
    assert client.send_receipt(box.data, "0" * 24, closed=True, wait=True) == ""
    assert (running_pid(box), box.json("list")) == (daemon.pid, [])


def test_it_makes_way_for_a_newer_installation_but_not_an_older_one(box):
    daemon = box.daemon()
    assert client.request(box.data, b"query", {"build": "0.0.1+1"}, b"list") == [b"local", b"leaving=0"]
    assert running_pid(box) == daemon.pid
    assert client.request(box.data, b"query", {"build": "99.0.0+1"}, b"list") == [b"local", b"leaving=1"]
    eventually(lambda: is_gone(daemon))
