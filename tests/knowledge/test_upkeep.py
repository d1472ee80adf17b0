"""What removal, retention, forgetting and compaction do with notes and their like."""

import json
import random

import pytest
from memorywhale.core.config import Retention
from memorywhale.core.ids import Ref
from memorywhale.core.uids import is_uid
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.store import deletion, passages, retention

DERIVED = ("links", "feedback", "contradictions", "recipe_runs")
LONG = "".join(f"line {number} of the build\n" for number in range(5000))


def annotate(mw):
    mw.session(("make", "cannot link vendored openssl\n", 2))
    mw("remember", "link vendored openssl statically", "--for", "c:1")
    mw("link", "n:1", "s:1")
    mw("feedback", "add", "c:1", "helpful")
    mw("feedback", "add", "s:1", "helpful")
    mw("contradictions", "c:1", "n:1")
    mw("recipe", "save", "--run", "1", "--description", "build")


def keep_in_case(mw, run_ids):
    mw("case", "create", "--title", "kept", "--command-ids", run_ids)


@pytest.mark.parametrize("removal", [("rm", "s:1"), ("prune", "--older-than", "30d", "--yes")])
def test_what_was_derived_goes_and_the_note_stays(mw, removal):
    annotate(mw)
    mw.grow_old(40)
    mw.store.execute("UPDATE notes SET created_at = 1")
    mw(*removal)
    assert [mw.count(table) for table in DERIVED] == [0, 0, 0, 0]
    assert (mw.json("show", "n:1")["run_id"], mw.found("statically"), mw.count("recipes")) == (
        None,
        ["n:1"],
        1,
    )


def test_a_removed_note_leaves_only_a_tombstone(mw):
    annotate(mw)
    mw("remember", "older advice")
    mw("memory", "supersede", "2", "1")
    uid = mw.store.value("SELECT uid FROM notes WHERE id = 1")
    assert "no note n:7" in mw.refusal("rm", "n:1", "n:7")
    mw("rm", "n:1")
    assert (mw.count("links"), mw.count("contradictions"), mw.holds("statically")) == (0, 0, False)
    assert mw.store.rows("SELECT uid FROM tombstones") == [(uid,)]
    assert mw.json("show", "n:2")["state"] == "superseded"


def test_a_case_holds_its_runs_until_it_is_deleted(mw):
    mw.session(("ssh box", "", 0), ("make", "boom\n", 2), ("ls", "", 0))
    mw.store.execute("UPDATE runs SET parent_id = 1 WHERE id = 2")
    keep_in_case(mw, "2")
    for target in ("c:2", "c:1", "s:1"):
        assert "`mw case delete 1` releases it" in mw.refusal("rm", target)
    mw.grow_old(40)
    assert mw("prune", "--min-bytes", "999", "--yes") == "nothing to prune\n"
    pruned = mw.json("prune", "--older-than", "30d", "--yes")
    assert (pruned["runs"], pruned["sessions"], mw.count("runs")) == (1, 0, 2)
    assert not retention.is_due(mw.store, Retention(max_age="30d"))
    mw("case", "delete", "1")
    mw("rm", "s:1")
    assert not mw.count("runs")


def test_the_size_limit_spares_cases_and_notes(mw):
    noise = [random.Random(seed).randbytes(250_000).hex("\n", 30) for seed in range(3)]
    mw.session(*[("dump", text, 0) for text in noise])
    keep_in_case(mw, "1")
    mw("remember", "quokka")
    deletion.finish(retention.apply(mw.store, Retention(max_size="2MB")))
    assert mw.json("show", "c:1")["output"] == noise[0]
    assert mw.json("retention", "report")["output_bytes"] < 3 * len(noise[0])
    assert mw.found("quokka") == ["n:1"]


def test_forget_reaches_every_table(mw):
    leak = 'zanzi"bar'
    mw.session(("make", "boom\n", 2))
    add_note(mw.store, f"use {leak}", Origin(agent=leak), details={"why": [leak], "count": 2})
    mw("link", "c:1", "n:1", "rel:zanzibar")
    mw("link", "c:1", "n:1", "rel:wallaby")
    mw("feedback", "add", "c:1", "helpful", "--actor", leak)
    mw("recipe", "save", "--run", "1", "--description", leak, "--criteria", leak)
    mw("case", "create", "--title", leak, "--unresolved", leak, "--command-ids", "1")
    wiped = mw.json("forget", f"{leak}\nzanzibar\nwallaby", "--yes")["memories"]
    assert sorted(wiped) == ["case 1", "feedback 1", "link 1", "link 2", "n:1", "recipe 1"]
    assert not mw.holds("zanzi")
    assert mw.json("show", "n:1")["details"] == {"why": ["[REDACTED]"], "count": 2}
    assert mw.json("remember", f"and {leak} again")["text"] == "and [REDACTED] again"
    assert len(mw.json("unlink", "c:1", "n:1")) == 2


def test_forget_leaves_our_own_words(mw):
    annotate(mw)
    add_note(mw.store, "a lesson", Origin(), details={"lesson": "lesson"})
    words = "lesson\napproved\nactive\nhuman\nfixed\nrelated\nhelpful\npending\nfull"
    assert mw.json("forget", words, "--yes")["memories"] == ["n:2"]
    note = mw.json("show", "n:2")
    assert [note[name] for name in ("kind", "state", "details")] == [
        "lesson",
        "active",
        {"lesson": "[REDACTED]"},
    ]
    assert {each["relation"] for each in mw.json("links", "n:1")} == {"fixed-by", "related"}


def test_forget_reaches_what_was_learned_from_a_failure(mw):
    mw.session(("make", "a.c:1:1: error: zanzibar is undeclared\n", 2), ("make", "", 0))
    edit = {"run_id": 1, "retry_id": 2, "path": "a.c", "changed_at": 0, "diff": "-zanzibar\n+wallaby\n"}
    mw.store.insert("edits", edit | {"is_named": 1})
    mw.store.insert("snapshots", {"run_id": 2, "named_files": ""})
    mw.store.insert("snapshot_files", {"run_id": 2, "path": "a.c", "state": 0, "content": "int zanzibar;"})
    assert mw.json("forget", "zanzibar\npassed", "--yes")["memories"] == ["c:1", "c:2"]
    assert not mw.holds("zanzibar")
    assert mw.store.rows("SELECT outcome FROM failures") == [("passed",)]


def test_what_decisions_are_looked_up_by_follows_forget_and_rm(mw):
    record = {"id": "mem_1", "createdAt": "2026-01-01T00:00:00Z", "decision": "Keep it", "repoId": "r"}
    record |= {"files": ["zanzibar.py", "quokka.py"], "tags": ["zanzibar", "quokka"]}
    mw("why", "import", mw.box.write("one.json", json.dumps(record)))
    derived = (
        "SELECT count(*) FROM (SELECT value FROM decision_keys UNION ALL SELECT value FROM decision_counts)"
    )
    assert mw.store.value(f"{derived} WHERE value LIKE 'zanzibar%'") == 4
    mw("forget", "zanzibar", "--yes")
    assert (mw.holds("zanzibar"), mw.holds("quokka")) == (False, True)
    mw("rm", "n:1")
    assert (mw.holds("quokka"), mw.store.value(derived)) == (False, 0)


def test_a_dropped_conversation_and_its_calls_leave_only_hashes(mw):
    call = {"type": "tool_use", "id": "zanzibar", "name": "Bash", "input": {"command": "make"}}
    result = {"type": "tool_result", "tool_use_id": "zanzibar", "content": "done"}
    common = {"sessionId": "zanzibar", "cwd": str(mw.box.home), "timestamp": "2020-03-01T10:00:00Z"}
    lines = [
        common | {"type": role, "uuid": f"zanzibar{number}", "message": {"role": role, "content": content}}
        for number, (role, content) in enumerate([("user", "hi"), ("assistant", [call]), ("user", [result])])
    ]
    mw.box.write(".claude/projects/p/one.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    assert mw.box.call("mw", "index").returncode == 0
    mw("prune", "--older-than", "30d", "--yes")
    assert [is_uid(uid) for (uid,) in mw.store.rows("SELECT uid FROM dropped")] == [True, True]


def test_no_text_lies_in_a_table_that_forget_passes_over(mw):
    passed_over = mw.store.rows(
        "SELECT tables.name, columns.name"
        " FROM pragma_table_list AS tables, pragma_table_info(tables.name) AS columns"
        " WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite%' AND (tables.wr OR NOT tables.strict)"
        " AND columns.type = 'TEXT'"
    )
    # The two tests above show that these follow their notes, and that those are only hashes.
    derived = {
        (table, column) for table in ("decision_keys", "decision_counts") for column in ("kind", "value")
    }
    # It follows `usage`, as tests/store/test_totals.py shows.
    derived |= {("usage_sums", column) for column in ("model", "provider", "tier")}
    # Uids, cursors, and the names by which other machines know a host, a role or a project.
    addresses = "awaited_targets hub_places hub_rows hub_shares hub_state mempalace_drawers peer_cursors"
    addresses += " ssh_consents ssh_hosts ssh_selections teammates_tombstones"
    others = {each for each in passed_over if each[0] not in addresses.split()}
    assert others - derived == {("tombstones", "uid"), ("dropped", "uid")}


def test_compaction_previews_and_then_keeps_both_ends(mw):
    mw.session(("build", LONG.replace("line 2500 ", "line zanzibar "), 0))
    assert "would cut" in mw("memory", "compact")
    assert mw.found("zanzibar") == ["c:1"]
    mw("memory", "compact", "--apply", "--max-output-bytes", "2000")
    run = mw.json("show", "c:1")
    head, tail = run["output"].split(f"[TRUNCATED: stored {run['stored_bytes']} of {len(LONG) + 4} bytes]\n")
    assert LONG.startswith(head) and LONG.endswith(tail) and 1900 < len(head + tail) <= 2000
    assert (mw.holds("zanzibar"), mw.found("4999")) == (False, ["c:1"])
    assert mw("memory", "compact", "--apply", "--max-output-bytes", "2000") == "nothing to compact\n"
    mw("memory", "compact", "--apply", "--max-output-bytes", "256")
    assert mw.json("show", "c:1")["output"].count("TRUNCATED") == 1


def test_compaction_shares_the_room_between_streams(mw):
    mw.session(("build", "short\n", 0))
    passages.add(mw.store, Ref("command", 1).memory_id, LONG[:9000].encode(), stream=1)
    mw("memory", "compact", "--apply", "--max-output-bytes", "1000")
    run = mw.json("show", "c:1")
    assert run["output"].startswith("short\nline 0 ") and 900 < run["stored_bytes"] <= 1000


def test_compaction_protects_evidence(mw):
    text = LONG[:3000]
    mw.session(
        ("make", "a.c:1:1: error: boom\n" + text, 2), *[(f"job{each}", text, 0) for each in range(2, 9)]
    )
    failure = {"rank": 9, "fingerprint": 1, "gist": "", "line": "", "specific": 0, "started_at": 0, "task": 0}
    mw.store.insert("failures", failure | {"run_id": 2, "retry_id": 3})
    mw("remember", "advice")
    mw("link", "n:1", "c:4")
    mw.store.execute("UPDATE notes SET run_id = 5")
    keep_in_case(mw, "6")
    mw("recipe", "save", "--run", "7", "--description", "job")
    cuts = mw.json("memory", "compact", "--apply", "--max-output-bytes", "256")["runs"]
    assert ([cut["run_id"] for cut in cuts], mw.count("runs")) == ([8], 8)


def test_a_session_is_compacted_when_large_and_old_or_learned_from(mw):
    def planned(least):
        return [cut["run_id"] for cut in mw.json("memory", "compact", "--min-session-bytes", least)["runs"]]

    for _ in range(2):
        mw.session(("build", LONG[:3000], 0), ("ls", "", 0))
    add_note(mw.store, "learned", Origin(session=mw.store.value("SELECT uid FROM sessions WHERE id = 2")))
    assert planned(0) == []
    mw.grow_old(50)
    assert planned(0) == [3]
    mw.grow_old(150)
    assert (planned(0), planned(3000)) == ([1, 3], [])
