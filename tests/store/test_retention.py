"""Limits, pruning and the reports."""

import json
import os
import random
import time

from memorywhale.core.ids import Ref
from memorywhale.core.uids import new_uid
from memorywhale.ingest import saving
from memorywhale.recall import history, removal, search
from memorywhale.store import passages
from memorywhale.store.database import Store
from sandbox import eventually


def days_ago(days):
    return int((time.time() - days * 86400) * 1000)


def add_session(store, days=0, status="finished", notes=""):
    row = {"uid": new_uid(), "machine": "m", "change": 0, "shell": "sh", "status": status, "notes": notes}
    return store.insert("sessions", row | {"started_at": days_ago(days), "ended_at": days_ago(days)})


def add_run(store, command, output=b"", days=0, **columns):
    row = {
        "uid": new_uid(),
        "machine": "m",
        "change": 0,
        "capture_kind": "full",
        "notes": "",
        "command": command,
    }
    run = store.insert("runs", row | {"status": "finished", "started_at": days_ago(days)} | columns)
    passages.add(store, Ref("command", run).memory_id, output, title=command)
    return run


def filled(box, count, size, **columns):
    store, noise = Store(box.data), random.Random(1)
    with store.writing():
        for n in range(count):
            output = noise.randbytes(size // 2).hex(" ", 8).encode()
            add_run(store, f"build{n}", output, days=(count - n) / 1000, **columns)
    saving.index_all(store)
    return store


def commands(store):
    return [command for (command,) in store.rows("SELECT command FROM runs ORDER BY id")]


def test_a_size_limit_drops_old_output_and_keeps_the_commands(direct):
    store = filled(direct, 60, 20_000)
    word = b"".join(history.output(store, 1))[:16].decode()
    assert "needs --yes" in direct.refusal("mw", "config", "set", "retention.max_size", "2MB")
    direct.text("mw", "config", "set", "retention.max_size", "2MB", "--yes")
    assert direct.output(1) == "[EXPIRED: 21249 bytes of output were dropped by the retention limit]\n"
    assert 1_400_000 < os.path.getsize(direct.data.store) <= 2_000_000
    assert len(commands(store)) == 60
    assert history.run(store, 60).stored_bytes == 21249
    assert [hit.ref for hit in search.search(store, "build0", limit=5)] == ["c:1"]
    assert direct.files_holding(word) == []
    removal.remove(store, [Ref("command", 1)])
    store.execute("INSERT INTO passage_index (passage_index) VALUES ('integrity-check')")


def test_old_commands_go_when_they_alone_are_too_much(direct):
    store = filled(direct, 5000, 20)
    direct.configure("retention.max_size = '2MB'")
    assert saving.catch_up(store) == []
    assert 1_400_000 < store.used_bytes() <= 2_000_000
    left = commands(store)
    assert left == [f"build{n}" for n in range(5000 - len(left), 5000)]
    assert history.run(store, 5000).stored_bytes == 21
    assert not store.rows("SELECT 1 FROM tombstones")


def test_running_commands_are_left_whole_and_push_nothing_out(direct):
    store = filled(direct, 4, 500_000, status="running")
    add_run(store, "older", b"kept", days=5)
    direct.configure("retention.max_size = '2MB'")
    assert saving.catch_up(store) == []
    assert all(
        run.stored_bytes == run.original_bytes for run in history.history(store, failed=False, limit=9)
    )
    assert len(commands(store)) == 5


def test_the_daemon_applies_an_age_limit_by_itself(box):
    store = Store(box.data)
    add_run(store, "old", b"ancientword", days=40, session_id=add_session(store, days=40))
    open_session = add_session(store, days=40, status="recording")
    add_run(store, "server", days=40, status="running", session_id=open_session)
    ssh = add_run(store, "ssh", days=40, status="interrupted")
    add_run(store, "inside", days=1, parent_id=ssh)
    saving.index_all(store)
    box.configure("retention.max_age = '30d'")
    box.daemon()
    eventually(lambda: not box.files_holding("ancientword"))
    assert commands(store) == ["server", "ssh", "inside"]
    assert store.rows("SELECT id FROM sessions") == [(open_session,)]


def test_prune_previews_asks_and_takes_only_noise(direct):
    store = Store(direct.data)
    add_session(store)
    add_run(store, "ls", b"a", session_id=add_session(store, status="interrupted"))
    add_run(store, "make", b"x" * 500, session_id=add_session(store, status="interrupted"))
    add_run(store, "pwd", b"/", session_id=add_session(store))
    add_session(store, notes="on purpose")
    add_session(store, status="recording")
    preview = "2 sessions (s:1, s:2) and 1 command, with 1 B of output"
    assert direct.text("mw", "prune", "--dry-run") == f"would remove {preview}\n"
    assert "needs --yes" in direct.refusal("mw", "prune")
    for answer, status, left in (("", 1, 6), ("y", 0, 4)):
        terminal = direct.terminal("mw", "prune")
        assert preview.encode() in terminal.until("[y/N] ")
        assert (terminal.exit(answer), store.value("SELECT count(*) FROM sessions")) == (status, left)
    assert direct.json("prune", "--min-bytes", "100", "--yes")["session_ids"] == [4]
    assert commands(store) == ["make"]
    assert not store.rows("SELECT 1 FROM tombstones")


def test_prune_by_age_gives_the_space_back(direct):
    empty = Store(direct.data).used_bytes()
    store = filled(direct, 20, 20_000)
    store.execute("UPDATE runs SET started_at = 1 WHERE id < 20")
    assert "not an age" in direct.refusal("mw", "prune", "--older-than", "30", status=2)
    assert direct.json("prune", "--older-than", "30d", "--yes")["runs"] == 19
    assert commands(store) == ["build19"]
    assert os.path.getsize(direct.data.store) < empty + 130_000


def test_a_removed_parent_takes_its_children(direct):
    store = Store(direct.data)
    ssh = add_run(store, "ssh")
    add_run(store, "ls", parent_id=add_run(store, "bash", parent_id=ssh))
    add_run(store, "other")
    removal.remove(store, [Ref("command", ssh)])
    assert (commands(store), store.value("SELECT count(*) FROM tombstones")) == (["other"], 3)


def test_the_reports_count_what_is_kept_and_name_the_rule(direct):
    store = Store(direct.data)
    add_run(store, "small", b"x", days=100, cwd="/a", project="p")
    add_run(store, "large\x1b[2J", b"x" * 2000, cwd="/b\x1b[2J", project="q")
    report = json.loads(direct.text("mw", "retention", "report", "--json"))
    assert (report["runs"], report["output_bytes"], report["largest"][0]["id"]) == (2, 2001, 2)
    assert [project["name"] for project in report["projects"]] == ["q", "p"]
    assert [each["runs"] for each in report["candidates"].values()] == [0, 1, 1, 0]
    rule = direct.write(".mwignore", "capture = 'commands-only'")
    audit = direct.json("audit")
    assert (audit["mode"], audit["rule"], audit["store"]) == ("commands-only", str(rule), direct.data.store)
    assert audit["directories"][0] == {"name": "/b\x1b[2J", "runs": 1, "output_bytes": 2000}
    for shown in (direct.text("mw", "audit"), direct.text("mw", "retention", "report")):
        assert "2 commands, 2.0 kB of output" in shown
        assert "\x1b" not in shown
