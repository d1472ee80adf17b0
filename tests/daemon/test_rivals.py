"""Processes that meet at the store."""

import json
import os
import threading

import apsw
import pytest
from memorywhale.cli import agent_hook
from memorywhale.ingest import saving
from memorywhale.ipc import frames, hooking
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store import database
from memorywhale.store.database import Store


def test_wiping_the_log_waits_for_a_rival_checkpoint(box, monkeypatch):
    store, rival = Store(box.data), apsw.Connection(box.data.store)
    is_inside, may_leave = threading.Event(), threading.Event()

    def hold_on(_attempts):
        is_inside.set()
        return not may_leave.wait(20)

    def checkpoint():
        try:
            rival.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
        except apsw.BusyError:
            pass

    rival.execute("SELECT 1 FROM runs").fetchall()
    rival.set_busy_handler(hold_on)
    with store.writing():
        store.next_change()
        (thread := threading.Thread(target=checkpoint)).start()
        assert is_inside.wait(20)
    monkeypatch.setattr(database.time, "sleep", lambda _: (may_leave.set(), thread.join()))
    store.wipe_log()
    assert may_leave.is_set() and os.path.getsize(f"{box.data.store}-wal") == 0


def test_a_hook_with_no_daemon_does_not_save_every_backlog_before_its_own_command(box, monkeypatch):
    backlog = JournalWriter(box.data, {"shell": "sh"}, 1 << 20)
    backlog.event(frames.START, {"command": "make"})
    backlog.close()
    monkeypatch.delenv("MEMORYWHALE_NO_DAEMON", raising=False)
    monkeypatch.setattr(agent_hook, "start_daemon", lambda _: True)
    monkeypatch.setattr(agent_hook, "_LONGEST_CATCH_UP", 0)
    payload = {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "cwd": str(box.home)}
    payload |= {"tool_input": {"command": "python app.py"}, "error": "Exit code 1\nKeyError: 'port'"}
    reply = agent_hook.handle_here(box.data, hooking.hook_fields("claude"), json.dumps(payload).encode())
    assert reply[2] == b"" and box.sql("SELECT count(*) FROM runs") == [(0,)]
    assert len([name for name in os.listdir(box.data.journal) if name.endswith(".lock")]) == 2


def test_a_delivery_that_was_cut_short_does_not_displace_the_next(box, monkeypatch):
    payload = {"tool_name": "Bash", "tool_use_id": "call1", "cwd": str(box.home)}
    payload |= {"tool_input": {"command": "make"}, "tool_response": {"stdout": "built"}}
    monkeypatch.setenv("MEMORYWHALE_NO_DAEMON", "1")

    def deliver():
        agent_hook.handle_here(box.data, hooking.hook_fields("claude"), json.dumps(payload).encode())

    def die(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(JournalWriter, "output", die)
        deliver()
    saving.save_all(Store(box.data))
    deliver()
    assert box.sql("SELECT status, exit_code FROM runs") == [("finished", 0)]
    assert os.listdir(box.data.journal) == []
